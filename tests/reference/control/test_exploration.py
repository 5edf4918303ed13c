from fractions import Fraction

import numpy as np
import pytest

from lqcert.reference import EXACT, FLOAT64, LQRProblem
from lqcert.reference.control import (
    ControllerEvaluation,
    LQRModel,
    identity_system,
    policy_gradient,
    shift_system,
)
from lqcert.reference.control.exploration import (
    directions,
    explorable_rows,
    explored_basis,
    worst_unseen_state,
)
from lqcert.reference.control.training import train

RING_AND_ISLAND = LQRProblem([[0, 1, 0], [1, 0, 0], [0, 0, 0.5]], "I", "I", 0, 4, [[1, 0, 0]])
COUPLED = [[2, 1, 0], [1, 2, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("changes", "dimension"),
    [
        ({}, 1),
        ({"A": COUPLED}, 2),
        ({"A": [[1, 1, 0], [0, 1, 0], [0, 0, 1]]}, 2),
        ({"B": COUPLED}, 2),
        ({"Q": COUPLED}, 2),
        ({"R": COUPLED}, 2),
        ({"A": COUPLED, "horizon": 1}, 1),
        ({"A": COUPLED, "horizon": 1, "R": "I"}, 2),
    ],
)
def test_each_matrix_can_lead_training_out_of_the_seen_states(changes, dimension):
    problem = LQRProblem(**identity_system(3, 3).entries() | changes)
    rows = explorable_rows(problem)
    K = policy_gradient(LQRModel(problem, EXACT), step=Fraction(1, 100), steps=3).K
    assert rows.shape[0] == dimension == EXACT.rank(EXACT.block([[rows], [K]]))
    assert EXACT.rank(K) == dimension


def test_exact_iterates_stay_within_the_subspace_on_sparse_systems():
    rng, proper = np.random.default_rng(0), 0
    for _ in range(60):
        A, B, Z, Y = rng.integers(-2, 3, (4, 5, 5)) * (rng.random((4, 5, 5)) < 0.1)
        problem = LQRProblem(A, B + np.eye(5), Z @ Z.T + np.eye(5), Y @ Y.T, 2, [[1, 1, 0, 0, 0]])
        rows = explorable_rows(problem)
        K = policy_gradient(LQRModel(problem, EXACT), step=Fraction(1, 64), steps=3).K
        assert EXACT.rank(EXACT.block([[rows], [K]])) == rows.shape[0]
        proper += rows.shape[0] < 5
    assert proper >= 10


@pytest.mark.parametrize(
    ("problem", "dimension"), [(identity_system(4, 3), 1), (shift_system(4, 4), 4), (RING_AND_ISLAND, 2)]
)
def test_the_subspace_that_a_run_explored(problem, dimension):
    basis = explored_basis(LQRModel(problem), train(problem).iterates)
    np.testing.assert_allclose(basis @ basis.T, np.eye(dimension), atol=1e-12)


def test_directions_split_the_error():
    at = ControllerEvaluation(LQRModel(RING_AND_ISLAND), [[0, -0.25, 0], [-1, 0, 0], [0, 0, 0]])
    found = directions(at, FLOAT64.matrix(explorable_rows(RING_AND_ISLAND)))
    assert [x.kind for x in found] == ["seen", "explored", "unexplored"]
    np.testing.assert_allclose([x.state for x in found], np.eye(3), atol=1e-15)
    assert [(x.error, x.uncontrolled_error) for x in found] == [(0, 1), (0.5625, 1), (0.25, 0.25)]
    state, error = worst_unseen_state(at)
    assert (state.tolist(), error) == ([0, 1, 0], 0.5625)
