import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from lqcert import examples
from lqcert.cli.main import run

MOTOR, SHIFT = (str(examples.path(name)) for name in ("dc_motor", "shift_system"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("problem", [MOTOR, SHIFT])
def test_certify_reads_and_proves_what_solve_writes(problem):
    assert run(["solve", problem, "--output", "policy.json", "--report", "search.md"]) == 0
    assert run(["certify", problem, "policy.json"]) == 0
    policy = json.loads(Path("policy.json").read_text())
    assert policy["format"] == 1 and policy["about"]["stop"] == "converged"


def test_the_file_keeps_every_digit():
    assert run(["solve", MOTOR, "--output", "policy.json", "--digits", "60"]) == 0
    assert run(["certify", MOTOR, "policy.json", "--tolerance", "1e-60"]) == 0


def test_a_short_run_exits_3_and_can_be_continued(capsys):
    assert run(["solve", MOTOR, "--output", "first.json", "--max-steps", "3"]) == 3
    assert "Stopped short" in capsys.readouterr().out
    assert run(["solve", MOTOR, "first.json", "--output", "second.json"]) == 0


def test_a_recorded_run_is_certified_and_verified():
    assert run(["solve", MOTOR, "--output", "policy.json", "--record", "run.json"]) == 0
    assert run(["certify", MOTOR, "--run", "run.json", "--json", "certificate.json"]) == 0
    assert run(["verify", "certificate.json"]) == 0
    assert "run.json" in json.loads(Path("certificate.json").read_text())["provenance"]["files"]
    assert run(["certify", MOTOR, "--run", "run.json", "--json", "run.json"]) == 2


def test_ctrl_c_writes_the_best_iterate(monkeypatch):
    @contextmanager
    def progress(description):
        calls = []

        def advance(*arguments):
            calls.append(arguments)
            if len(calls) == 4:
                raise KeyboardInterrupt

        yield advance

    monkeypatch.setattr("lqcert.cli.solve.progress", progress)
    assert run(["solve", MOTOR, "--output", "policy.json"]) == 3
    assert json.loads(Path("policy.json").read_text())["about"]["stop"] == "interrupted"
    assert run(["certify", MOTOR, "policy.json", "--require", "filter_stable"]) == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["plant.json", "--output", "plant.json"],
        ["plant.json", "--output", "policy.txt"],
        ["plant.json", "--output", "policy.json", "--record", "policy.json"],
        ["plant.json", "--output", "missing/policy.json"],
        [SHIFT, "--output", "policy.json", "--record", "run.json"],
    ],
)
def test_bad_outputs_are_refused_before_anything_is_written(arguments):
    text = '{"A": -1, "C": 1, "W1": 3, "W2": 1}'
    Path("plant.json").write_text(text)
    assert run(["solve", *arguments]) == 2
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"plant.json": text}
