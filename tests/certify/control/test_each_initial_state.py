"""`optimal` holds each initial state to its own least cost, in whatever units."""

import json

import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from lqcert.certify import certify, verify
from lqcert.reference import Controller, LQRProblem
from lqcert.reference.control.structure import Structure
from lqcert.reference.control.training import train
from lqcert.reference.control.units import Units
from lqcert.reference.search import solve

STAGE_AND_OVEN = np.diag([0.9, 0.99]), np.diag([1e-6, 0.05]), np.diag([1e12, 1]), np.eye(2)
COUPLED = np.array([[1, 0.5], [-0.4, 1.1]]), np.array([[0.2], [1]]), np.eye(2), np.eye(1)


def riccati_gain(A, B, Q, R):
    X = solve_discrete_are(A, B, Q, R)
    return -np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A)


def rescaled(problem, K, seed):
    rng = np.random.default_rng(seed)
    A, B, Q, R, states = problem.matrices().values()
    x, u, starts = (2.0 ** rng.integers(-100, 101, len(M)) for M in (A, R, states))
    matrices = A * np.outer(x, 1 / x), B * np.outer(x, 1 / u), Q / np.outer(x, x), R / np.outer(u, u)
    return LQRProblem(*matrices, problem.horizon, states * np.outer(starts, x), 1), K * np.outer(u, 1 / x)


def optimal(problem, K):
    """The verdict, which must verify, and be the same in other units and at one digit."""
    certificate = certify(problem, Controller(K))
    assert verify(json.loads(certificate.to_json())).faults == []
    other, gain = rescaled(problem, np.array(K), 0)
    assert certify(other, Controller(gain), digits=1).verdict("optimal") == certificate.verdict("optimal")
    return certificate.verdict("optimal")


@pytest.mark.parametrize("seed", range(20))
def test_a_problem_in_other_units_becomes_the_same_one(seed):
    rng = np.random.default_rng(seed)
    A, B, K, states = (
        rng.normal(size=shape) * (rng.random(shape) < 0.4) for shape in ((4, 4), (4, 2), (2, 4), (1, 4))
    )
    states[0, 0] = 1
    problem = LQRProblem(A, B + np.eye(4, 2), np.diag([3, 0, 1e-9, 0]), np.diag([5, 2]), 5, states)
    first, second = (
        Units(problem, Controller(K)),
        Units((other := rescaled(problem, K, seed))[0], Controller(other[1])),
    )
    # A state that is tied to no cost, input or initial state has no size, and can change no cost.
    sized = np.isfinite(first.sizes)
    A1, A2 = (units.rescaled(alike=True).A[np.ix_(sized, sized)] for units in (first, second))
    assert np.array_equal(A1, A2)
    assert np.array_equal(first.rescaled_gain(K), second.rescaled_gain(other[1]))


@pytest.mark.parametrize("horizon", ["inf", 400])
def test_a_costly_state_hides_no_other(horizon):
    problem = LQRProblem(*STAGE_AND_OVEN, horizon, dt=1)
    K = np.diag([riccati_gain(*(M[i : i + 1, i : i + 1] for M in STAGE_AND_OVEN)).item() for i in (0, 1)])
    assert optimal(problem, K) == "proved"
    K[1, 1] = 0.19
    assert optimal(problem, K) == "refuted"
    found = solve(problem)
    assert found and certify(problem, found.policy)


@pytest.mark.parametrize("lengths", [(1, 1), (1, 1e-3), (1e-3, 1)])
def test_the_best_static_controller_is_never_refuted(lengths):
    """It is best for the mean, and each state alone would have another."""
    K = train(LQRProblem(*COUPLED, 3, np.diag(lengths))).K
    assert optimal(LQRProblem(*COUPLED, 3), K) == "undecided"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("error", [0.3, 3e-3])
def test_a_controller_that_every_state_could_improve_on_is_refuted(seed, error):
    rng = np.random.default_rng(seed)
    problem = LQRProblem(rng.normal(size=(3, 3)) / 1.5, rng.normal(size=(3, 2)), "I", "I", 3)
    assert optimal(problem, train(problem).K + error * rng.normal(size=(2, 3))) == "refuted"


def test_solve_and_certify_agree_on_a_bracket():
    problem = LQRProblem(*COUPLED, 3)
    found = solve(problem)
    assert found.exit_status == certify(problem, found.policy).exit_status == 3
    assert found.headline.startswith("Undecided") and "vary with time" in found.data["notes"][-1]
    found = solve(problem, tolerance=0.9)
    assert found and certify(problem, found.policy, tolerance=0.9)


@pytest.mark.parametrize("horizon", ["inf", 4])
def test_a_least_cost_of_zero_excuses_rounding_and_no_more(horizon):
    problem = LQRProblem([[0.3, 0.7], [0, 0.5]], [[0.3], [0]], np.diag([1, 0]), 0, horizon, dt=1)
    K = -np.array([[0.3, 0.7]]) / 0.3
    assert optimal(problem, K) == "proved" and optimal(problem, K * [1, 1 + 1e-9]) == "refuted"


def test_a_state_that_costs_nothing_and_has_no_size_is_undecided():
    problem = LQRProblem(np.diag([0.5, 0.5]), [[1], [0]], np.diag([1, 0]), 1, dt=1)
    K = riccati_gain(*(M.astype(float) for M in (problem.A, problem.B, problem.Q, problem.R))) * [1, 0]
    assert optimal(problem, K) == "proved" and optimal(problem, K + np.array([0, 0.5])) == "undecided"


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"R": 1}, False),
        ({"R": 1, "horizon": 0}, True),
        ({"B": [[0], [1]]}, False),
        ({"horizon": "inf"}, True),
        ({"A": [[0, 1], [0, 3]], "B": [[1], [1]], "horizon": "inf"}, False),
    ],
)
def test_which_states_can_cost_nothing(changes, expected):
    entries = {"A": [[0, 1], [0, 0.5]], "B": [[1], [0]], "Q": np.diag([1, 0]), "R": 0, "horizon": 3, "dt": 1}
    setting = Structure(LQRProblem(**entries | changes))
    assert not setting.can_cost_nothing(0) and setting.can_cost_nothing(1) is expected


@pytest.mark.parametrize("horizon", [500, "inf"])
@pytest.mark.parametrize(("stray", "verdict"), [(1e-17, "proved"), (1e-3, "refuted")])
def test_a_state_without_cost_is_known_beside_a_q_that_is_indefinite_by_rounding(horizon, stray, verdict):
    A, B = np.array([[1, 0.1, 0], [0, 1, 0], [0.1, 0.2, 0.8]]), np.array([[0.005], [0.1], [0.3]])
    Q = np.array([[1, 1, 0], [1, 1 - 2.0**-52, 0], [0, 0, 0]])
    P = solve_discrete_are(A, B, Q, np.eye(1))
    K = -B.T @ P @ A / (1 + B.T @ P @ B)
    K[0, 2] = stray
    assert certify(A=A, B=B, Q=Q, R=1, K=K, dt=0.1, horizon=horizon).verdict("optimal") == verdict
