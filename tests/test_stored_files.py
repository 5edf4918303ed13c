"""Files that a release wrote must open in every later one. Add to `stored/`, and never regenerate it."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg

from lqcert import examples
from lqcert.certify import certify, verify
from lqcert.conformance import check, check_answers

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("subject", ["filter", "gain", "controller", "regulator", "lqg", "box"])
def test_certificates(subject):
    assert verify(STORED / f"{subject}.certificate.json")


@pytest.mark.parametrize(
    ("name", "fault"),
    [("small_state", "optimal"), ("undated", "time domain"), ("unread", "unread entries")],
)
def test_a_verdict_that_rested_on_a_mended_rule_is_not_confirmed(name, fault):
    result = verify(STORED / f"{name}.certificate.json")
    assert fault in result.faults and "has been mended" in result.data["statements"][fault]["reason"]


def test_the_problem_settles_what_format_1_left_open():
    regulator = {"A": -0.5, "B": 1, "Q": 1, "R": 1, "K": 0}
    assert "dt = 0.25" in (result := verify(STORED / "undated.certificate.json", regulator, dt=0.25)).headline
    assert result
    assert verify(STORED / "unread.certificate.json", A=-1, C=1, W1=3, W2=1)


@pytest.mark.parametrize("example", ["dc_motor", "shift_system"])
def test_policies(example):
    assert certify(examples.path(example), STORED / f"{example}.policy.json").verdict("optimal") == "proved"


def test_a_run():
    assert certify(examples.path("dc_motor"), run=STORED / "dc_motor.run.json").verdict("rate") == "proved"


def test_the_policies_and_the_run_of_a_continuous_plant():
    regulator = {"A": "[0 1; 0 0]", "B": [0, 1], "Q": "I", "R": 1, "dt": 0}
    assert certify(regulator, STORED / "regulator.policy.json")
    assert certify(regulator, run=STORED / "regulator.run.json").verdict("rate") == "proved"
    assert certify(regulator, STORED / "lqg.policy.json", C=[1, 0], W1="I", W2=1)


def test_vectors_of_a_filter(tmp_path):
    path, answers = STORED / "kalman_predict.vectors.json", {}
    for vector in json.loads(path.read_text())["vectors"]:
        A, B, W1, x, P, u = map(np.array, vector["inputs"].values())
        answers[vector["id"]] = [(A @ x + B @ u).tolist(), (A @ P @ A.T + W1).tolist()]
    (tmp_path / "answers.json").write_text(json.dumps({"format": 1, "answers": answers}))
    assert check_answers(path, tmp_path / "answers.json")


def test_vectors(tmp_path):
    path, answers = STORED / "lyapunov.vectors.json", {}
    for vector in json.loads(path.read_text())["vectors"]:
        A, W = (np.array(vector["inputs"][key]) for key in ("A", "W"))
        answers[vector["id"]] = scipy.linalg.solve_continuous_lyapunov(A, -W).tolist()
    (tmp_path / "answers.json").write_text(json.dumps({"format": 1, "answers": answers}))
    assert check_answers(path, tmp_path / "answers.json")


def test_known_failures():
    wrong = {"lyapunov": lambda A, W: W}
    result = check(wrong, only="lyapunov.near_overflow", known_failures=STORED / "known_failures.toml")
    assert result.checks["lyapunov.near_overflow"]["status"] == "known_failure"
