"""Filters of a fixed size, their starters, and a user's own recordings."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lqcert.cli.main import run
from lqcert.conformance import check, export_vectors, write_starter
from lqcert.formats.errors import InputError
from lqcert.reference.recursive.recording import as_recording

MODEL = {"A": [[1, 0.5], [0, 1]], "C": "I", "W1": "0.25*I", "W2": "diag(1, 2)", "x0": [[0, 1]], "P0": "I"}
NAN = np.nan


def predict(A, B, W1, x, P, u):
    return A @ x + B @ u, A @ P @ A.T + W1


def update(C, W2, x, P, y):
    L = np.linalg.solve(C @ P @ C.T + W2, C @ P).T
    P = P - L @ C @ P
    return x + L @ (y - C @ x), (P + P.T) / 2


def declaring(**declared):
    return {"kalman_predict": predict, "kalman_update": update, "LQCERT": declared}


@pytest.mark.parametrize(("n", "m", "k"), [(1, 3, 2), pytest.param(7, 1, 4, marks=pytest.mark.slow)])
def test_code_of_a_fixed_size_gets_every_case_in_that_size(n, m, k):
    shapes = set()
    code = declaring(n_states=n, n_measurements=m, n_inputs=k, features="inputs,time_varying,missing") | {
        "kalman_predict": lambda A, B, *rest: shapes.add(("B", *B.shape)) or predict(A, B, *rest),
        "kalman_update": lambda C, *rest: shapes.add(("C", *C.shape)) or update(C, *rest),
    }
    result = check(code, profile="quick", only="kalman_predict,kalman_update,kalman_filter.[vitmd]*")
    assert result and shapes == {("B", n, k), ("C", m, n)}
    assert result.checks["kalman_update.value"]["cases"] == 48
    assert not [name for name, entry in result.checks.items() if "outside" in entry.get("reason", "")]
    assert result.checks["kalman_update.digits"]["status"] == "failed"


def test_other_functions_and_vectors_keep_to_a_fixed_size(tmp_path):
    export_vectors(tmp_path / "v.json", only="discrete_filter_gain", n_states=3, n_measurements=2)
    vectors = json.loads((tmp_path / "v.json").read_text())["vectors"]
    assert len(vectors) > 40 and {np.shape(vector["inputs"]["C"]) for vector in vectors} == {(2, 3)}


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ({"n_states": 0}, "n_states: must be a whole number"),
        ({"n_inputs": 2.5}, "n_inputs: must be a whole number"),
        ({"n_states": 3, "max_order": 2}, "keep one"),
        ({"n_measurements": 2, "features": "partly_missing"}, "needs a kalman_filter of your own"),
    ],
)
def test_bad_sizes(declared, words):
    with pytest.raises(InputError, match=words):
        check(declaring(**declared))


def built_and_checked(command, *options):
    build, _, line = command.partition(" && ")
    subprocess.run(build, shell=True, check=True)
    return run([*shlex.split(line)[1:], "--profile", "quick", *options])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_starter_of_a_fixed_size_passes_until_it_is_broken(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command, source = write_starter("filter.c", fixed_size=True), Path("filter.c")
    assert built_and_checked(command, "--only", "*.value,kalman_predict.inputs") == 0
    text = source.read_text().replace("STATES = 4, MEASUREMENTS = 2", "STATES = 2, MEASUREMENTS = 3")
    source.write_text(text.replace("y[j] - innovation[j]", "innovation[j] - y[j]"))
    assert built_and_checked(command, "--only", "kalman_update.value") == 1
    assert "innovation" in capsys.readouterr().out
    with pytest.raises(InputError, match=r"must end in \.c,"):
        write_starter("filter.py", fixed_size=True)


@pytest.mark.skipif(not (shutil.which("c++") and Path("/usr/include/eigen3").is_dir()), reason="needs Eigen")
@pytest.mark.slow
def test_the_starter_with_eigen_passes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        built_and_checked(write_starter("worker.cpp"), "--only", "kalman_predict.value,kalman_update.value")
        == 0
    )


def recorded(folder, text, **changes):
    (folder / "y.csv").write_text(text)
    (folder / "run.json").write_text(json.dumps(MODEL | {"y": "y.csv"} | changes))
    return folder / "run.json"


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\nNaN,nan\n3,NA\n",
        "east;north\r\n1,5;2\r\n#N/A;#N/A\r\n\r\n3;\r\n;\r\n",
        ",east,north\n0,1.5,2\n1,,\n2,3,\n",
    ],
)
def test_a_recording_may_have_gaps(tmp_path, text):
    recording = as_recording([recorded(tmp_path, text)])
    np.testing.assert_array_equal(recording.run["y"], [[1.5, 2], [NAN, NAN], [3, NAN]])
    assert recording.run["x0"].tolist() == [[0], [1]] and len(recording.files) == 2


@pytest.mark.parametrize(
    ("text", "changes", "words"),
    [
        ("1,2\n,\n3,4\n", {}, "y.csv: line 2 is empty; write NaN"),
        ("1\n\n3\n", {"C": [1, 0], "W2": 1}, "line 2 is empty"),
        ("1,2\n3\n", {}, "line 2 has width 1"),
        ("0.1,1,2\n0.2,3,4\n", {}, "leave out any column of times"),
        ("1,2\n3,4\n", {"W12": 0.5, "gain": 2}, "--ignore W12,gain"),
        ("1,2\n3,4\n", {"dt": 0}, "dt: says continuous time"),
        ("1,2\n3,4\n", {"u": [1, 2]}, "B: is needed"),
        ("1,2\n3,4\n", {"P0": "-1*I"}, "P0: must be positive semidefinite"),
    ],
)
def test_a_bad_recording(tmp_path, text, changes, words):
    with pytest.raises(InputError, match=words):
        as_recording([recorded(tmp_path, text, **changes)])


def test_entries_of_a_recording_are_chosen_as_in_any_problem():
    entries = MODEL | {"z": np.ones((5, 2)), "F": np.ones((5, 2, 2)), "B": [0, 1], "u": [1, 2, 3, 4, 5]}
    assert as_recording([entries]) is None
    found = as_recording([entries], use="A=F,B,C,W1,W2,x0,P0,y=z,u").run
    assert (found["A"].shape, found["y"].shape, found["u"].shape) == ((5, 2, 2), (5, 2), (5, 1))
    assert as_recording([{"A": 1, "C": 1, "W1": 1, "W2": 1, "y": np.ones(50)}]) is None


def test_a_recording_shows_a_fault_that_only_its_data_reaches(tmp_path):
    path, options = (
        recorded(tmp_path, "1,2\n777,4\nnan,nan\n"),
        {"profile": "quick", "only": "kalman_filter.value"},
    )
    assert check(declaring(features="missing"), problems=path, **options)
    assert check(declaring(), problems=path, **options).exit_status == 3
    faulty = declaring(features="missing")
    faulty["kalman_update"] = lambda C, W2, x, P, y: update(C, W2, x, P, np.where(y == 777, 0, y))
    assert check(faulty, **options)
    assert (
        "goes wrong is step 1"
        in check(faulty, problems=path, **options).checks["kalman_filter.value"]["reason"]
    )
