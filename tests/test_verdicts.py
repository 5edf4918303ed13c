"""Small problems that invite a wrong verdict. Each file in verdicts/ states its exit status and why."""

import json
import shlex
from pathlib import Path

import pytest

from lqcert.certify.api import certify
from lqcert.cli.main import run

FOLDER = Path(__file__).with_name("verdicts")
each_file = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)


@each_file
def test_exit_status(path):
    assert run(["certify", str(path)]) == json.loads(path.read_text())["expected"]["exit"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("no_time_domain", "dt: is missing"),
        ("unread_controller", "K_learned would not be read"),
        ("unread_cross_covariance", "S would not be read"),
        ("unread_discount", "gamma would not be read"),
        ("unread_observer_gain", "L_obs would not be read"),
    ],
)
def test_the_cause_is_named(name, words, capsys):
    run(["certify", str(FOLDER / f"{name}.json")])
    assert words in "".join(capsys.readouterr())


@pytest.mark.parametrize("name", ["unread_controller", "unread_observer_gain"])
def test_the_first_command_offered_refutes_the_unread_gain(name, capsys):
    run(["certify", str(FOLDER / f"{name}.json")])
    command = next(line for line in capsys.readouterr().err.splitlines() if line.startswith("    lqcert"))
    assert run(shlex.split(command)[1:]) == 1


@pytest.mark.parametrize("digits", [1, 30])
@pytest.mark.parametrize(
    "name",
    [
        "clock_in_seconds",
        "few_digits",
        "stage_and_oven",
        "tiny_state_wrong_sign",
        "unstable_local_minimum",
        "valley",
    ],
)
def test_optimal_is_refuted_at_any_digits(name, digits):
    claims = certify(FOLDER / f"{name}.json", digits=digits).data["claims"]
    assert claims["optimal"]["verdict"] == "refuted"
    if name in ("few_digits", "valley"):
        assert claims["stationary"]["verdict"] != "proved"


@pytest.mark.parametrize(
    ("name", "options", "status"),
    [
        ("no_time_domain", "--set dt=0", 0),
        ("no_time_domain", "--set dt=1", 1),
        ("sign_of_dlqr", "--set feedback=u=-Kx", 0),
        ("unread_cross_covariance", "--use dt,A,C,W1,W2,W12=S,L_predictor", 1),
    ],
)
def test_the_remedy_gives_the_right_verdict(name, options, status):
    assert run(["certify", str(FOLDER / f"{name}.json"), *options.split()]) == status
