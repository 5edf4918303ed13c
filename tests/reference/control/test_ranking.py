import json
import math

import numpy as np
import pytest
from lqr_instances import rational_problem

from lqcert.cli.main import run
from lqcert.examples import path
from lqcert.formats.errors import InputError
from lqcert.reference import LQRProblem
from lqcert.reference.control import ControllerEvaluation, LQRModel, policy_gradient, shift_system
from lqcert.reference.control.ranking import rank_initial_states

# Two states that feed each other, and two that keep to themselves.
MIXED = LQRProblem([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0.9, 0], [0, 0, 0, 0.1]], "I", "I", 0, 6)


def test_exploring_and_large_directions_come_first():
    ranking = rank_initial_states(MIXED, budget=2)
    assert [choice.states for choice in ranking.choices[:2]] == [(0, 2), (1, 2)]
    assert ranking.choices[-1].states == (2, 3) and ranking.choices[-1].error == pytest.approx(1)
    assert ranking.choices[0].explorable_dimension == 3 and len(ranking.choices) == 6
    assert ranking and "{1, 3}" in ranking.headline


def test_fixed_steps_are_those_of_a_single_run():
    best = rank_initial_states(MIXED, budget=1, step="1e-3", steps=300).choices[0]
    model = LQRModel(LQRProblem(**MIXED.entries() | {"initial_states": np.eye(4)[list(best.states)]}))
    at = ControllerEvaluation(model, policy_gradient(model, step=1e-3, steps=300).K)
    assert best.error == pytest.approx(at.extrapolation_error, rel=1e-12)


def test_a_repeated_candidate_is_a_wasted_choice():
    problem = LQRProblem(**MIXED.entries() | {"initial_states": [[1, 0, 0, 0], [2, 0, 0, 0], [0, 0, 0, 1]]})
    assert rank_initial_states(problem, budget=2).choices[-1].states == (0, 1)


def test_many_choices_are_searched_greedily_and_it_says_so():
    ranking = rank_initial_states(MIXED, budget=2, limit=3)
    assert ranking.choices[0].states == (0, 2) and "can miss the best" in ranking.data["notes"][0]


@pytest.mark.parametrize("horizon", [4, math.inf])
def test_with_a_control_cost_the_score_is_the_cost_from_all_states(horizon):
    problem, _ = rational_problem(3, k=3, horizon=horizon)
    best = rank_initial_states(problem, budget=3).choices[0]
    everywhere = LQRModel(LQRProblem(**problem.entries() | {"initial_states": "I"}))
    assert best.score == pytest.approx(ControllerEvaluation(everywhere, best.K).cost) and math.isnan(
        best.error
    )


def test_divergence_is_no_success():
    ranking = rank_initial_states(shift_system(3, 6, 3), budget=1, step=10, steps=50)
    assert not ranking and "diverged" in ranking.headline and json.loads(ranking.to_json())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"budget": 5}, "from 1 to 4"), ({"step": 1}, "both"), ({"step": -1, "steps": 1}, "positive")],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        rank_initial_states(MIXED, **{"budget": 1} | options)


def test_the_command(tmp_path, capsys):
    shift, report = str(path("shift_system")), tmp_path / "ranking.md"
    assert run(["rank", shift, "--set", "initial_states=I", "--budget", "2", "--report", str(report)]) == 0
    assert "1. candidates {1, 3}" in capsys.readouterr().out and "explorable dimension" in report.read_text()
    assert run(["rank", str(path("dc_motor")), "--budget", "1"]) == 2


def test_a_leader_that_did_not_converge_says_so():
    ranking = rank_initial_states(shift_system(3, 3, 2), budget=1, step=1e-3, steps=2)
    assert ranking.data["facts"]["1. candidates {1}"].endswith("(training: step limit)")
