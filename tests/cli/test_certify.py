import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

from lqcert import examples
from lqcert.cli.main import run

MOTOR, FILTER, SADDLE = (str(examples.path(name)) for name in ("dc_motor", "dc_motor_filter", "example_3_2"))
PLANT = {"A": -np.eye(2), "C": np.eye(2), "W1": np.eye(2), "W2": np.eye(2)}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([MOTOR], 0),
        ([MOTOR, FILTER], 0),
        ([MOTOR, FILTER, "--tolerance", "1e-40"], 1),
        ([MOTOR, FILTER, "--set", "W2=5"], 1),
        ([SADDLE], 1),
        ([SADDLE, "--require", "stationary,controllable"], 0),
        ([SADDLE, "--require", "weak_pl"], 3),
        ([MOTOR, "--require", "optimal"], 3),
        ([MOTOR, "--require", "optimun"], 2),
        ([MOTOR, "--require", ""], 2),
        ([MOTOR, "--digits", "0"], 2),
        ([MOTOR, "--digits", "999999"], 2),
        ([MOTOR, "--tolerance", "0"], 2),
        ([MOTOR, "--lam", "-1"], 2),
        ([MOTOR, "--json", MOTOR], 2),
        (["absent.json"], 2),
        ([], 2),
    ],
)
def test_exit_status(arguments, status):
    assert run(["certify", *arguments]) == status


@pytest.mark.parametrize(
    ("entries", "key"),
    [
        (PLANT | {"C": np.ones((2, 3))}, "C"),
        (PLANT | {"A": np.full((2, 2), np.nan)}, "A"),
        (PLANT | {"A": 1j * np.eye(2)}, "A"),
        (PLANT | {"W2": np.diag([1, -1])}, "W2"),
        ({key: M for key, M in PLANT.items() if key != "W1"}, "W1"),
    ],
)
def test_bad_input_is_one_line_with_file_key_and_remedy(entries, key, tmp_path, capsys):
    np.savez(tmp_path / "mine.npz", **entries)
    assert run(["certify", str(tmp_path / "mine.npz")]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert f"mine.npz: {key}: " in line and "; " in line


def test_a_filter_under_other_names_is_judged_by_the_command_offered(tmp_path, capsys):
    np.savez(tmp_path / "mine.npz", **PLANT, Af=-np.eye(2), Bf=np.eye(2), Cf=np.eye(2))
    assert run(["certify", str(tmp_path / "mine.npz")]) == 2
    message = capsys.readouterr().err
    assert "mine.npz: Af, Bf, Cf would not be read" in message
    assert run(shlex.split(message.splitlines()[-1])[1:]) == 1


def test_the_headline_does_not_hide_a_refuted_optimum(capsys):
    assert run(["certify", SADDLE, "--require", "stationary"]) == 0
    headline = capsys.readouterr().out.partition("\n")[0]
    assert headline.startswith("Proved") and headline.endswith("It is not optimal, which was not required.")


def test_a_fault_of_ours_is_never_a_verdict(monkeypatch):
    monkeypatch.setattr("lqcert.certify.certify", lambda *_, **__: 1 / 0)
    assert run(["certify", MOTOR]) == 4


def test_the_certificate_records_its_command_and_inputs(tmp_path):
    run(["certify", MOTOR, "--digits", "50", "--json", str(tmp_path / "proof.json")])
    data = json.loads((tmp_path / "proof.json").read_text())
    assert data["format"] == 2 and "--digits 50" in data["provenance"]["command"]
    assert list(data["provenance"]["files"]) == [MOTOR] and len(data["values"]["optimal_loss"]["lower"]) > 50


def test_help_imports_no_numerical_library():
    script = "import sys; from lqcert.cli.main import run; run(['--help']); sys.exit('numpy' in sys.modules)"
    assert (
        b"certify" in subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    )


def test_a_solved_policy_replaces_the_start_that_stands_beside_the_plant(tmp_path, capsys):
    (tmp_path / "start.json").write_text('{"A": -1, "C": 1, "W1": 3, "W2": 1, "A_K": -5, "B_K": 1, "C_K": 1}')
    start, solved = str(tmp_path / "start.json"), str(tmp_path / "solved.json")
    assert run(["solve", start, "--output", solved]) == 0
    assert run(["certify", start, solved]) == 0 and "replaces A_K, B_K, C_K" in capsys.readouterr().out
