import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import linalg

from lqcert.reference import EXACT, Balls, GainEvaluation, NoSolutionError, Plant, PlantModel
from lqcert.reference.feedback import FeedbackEvaluation, FeedbackMatrices, FeedbackProblem
from lqcert.reference.feedback.gaps import Allowance, CostScales, approx_relative_gaps

CASES = [(False, False), (True, False), (True, True)]


def random_data(discrete, singular_R):
    rng = np.random.default_rng(5)
    root = rng.integers(-3, 4, (6, 5)).astype(float)
    if singular_R:
        root[:, 4] = root[:, 3]
    joint = root.T @ root
    A, B, starts = (rng.standard_normal(shape) for shape in ((3, 3), (3, 2), (2, 3)))
    return FeedbackMatrices(A, B, joint[:3, :3], joint[3:, 3:], starts, discrete, joint[:3, 3:])


@pytest.mark.parametrize(("discrete", "singular_R"), CASES)
def test_the_optimum_is_scipys(discrete, singular_R):
    A, B, Q, R, starts, _, N = data = random_data(discrete, singular_R)
    X = (linalg.solve_discrete_are if discrete else linalg.solve_continuous_are)(A, B, Q, R, s=N)
    problem = FeedbackProblem(data)
    best = FeedbackEvaluation(problem, problem.optimal_gain)
    assert problem.solution == pytest.approx(X)
    assert pytest.approx(X) == best.P
    assert problem.optimal_cost == pytest.approx(np.trace(starts @ X @ starts.T))
    assert best.gradient == pytest.approx(np.zeros((2, 3)), abs=1e-8)
    assert (problem.gramian.diagonal() > 0).all()
    assert float(FeedbackProblem(data, Balls(100)).optimal_cost) == pytest.approx(best.cost)


@pytest.mark.parametrize(("discrete", "singular_R"), CASES)
def test_cost_and_gradient_agree_with_scipy_and_differences(discrete, singular_R):
    A, B, Q, R, starts, _, N = data = random_data(discrete, singular_R)
    problem = FeedbackProblem(data)
    K = problem.optimal_gain + 0.01

    def cost(K):
        F, Sigma0, lifted = A + B @ K, starts.T @ starts, np.vstack([np.eye(3), K])
        Sigma = (
            linalg.solve_discrete_lyapunov(F, Sigma0)
            if discrete
            else linalg.solve_continuous_lyapunov(F, -Sigma0)
        )
        return np.trace(np.block([[Q, N], [N.T, R]]) @ lifted @ Sigma @ lifted.T)

    at = FeedbackEvaluation(problem, K)
    slopes = [(cost(K + step) - cost(K - step)) / 2e-6 for step in 1e-6 * np.eye(6).reshape(6, 2, 3)]
    assert at.cost == pytest.approx(cost(K))
    assert at.gradient.ravel() == pytest.approx(slopes, rel=1e-5, abs=1e-6)
    assert 2 * sum(at.gradient_terms) == pytest.approx(at.gradient)
    # Near the optimum the Gauss–Newton decrement is the gap, to second order.
    near = FeedbackEvaluation(problem, problem.optimal_gain + 1e-5)
    assert near.decrement == pytest.approx(near.P - problem.solution, rel=2e-2)


def test_an_unstable_gain_has_an_infinite_cost_and_no_gradient():
    one = np.eye(1)
    at = FeedbackEvaluation(FeedbackProblem(FeedbackMatrices(one, one, one, one, one, False)), [[-1]])
    assert at.cost == math.inf
    with pytest.raises(NoSolutionError, match="not stable"):
        _ = at.gradient


def test_continuous_time_needs_a_definite_R():
    with pytest.raises(NoSolutionError, match="positive definite R"):
        _ = FeedbackProblem(random_data(False, singular_R=True)).solution


@pytest.mark.parametrize("form", ["predictor", "filter"])
def test_the_transposed_optimum_is_the_kalman_gain(form):
    model = PlantModel(Plant([[1, 0.1], [0, 0.9]], [[1, 0]], np.eye(2), [[2]], dt=1))
    L = model.kalman_gain if form == "predictor" else model.riccati.update_gain(model.P)
    assert model.feedback(form).optimal_gain == pytest.approx(-L.T)
    assert GainEvaluation(model, L, form).loss == pytest.approx(model.feedback(form).optimal_cost)


def test_a_state_that_costs_nothing_is_sized_by_the_effort_to_move_it():
    A, B, Q = np.diag([-1.0, -2]), np.array([[0.0], [2]]), np.diag([1.0, 0])
    data = FeedbackMatrices(A, B, Q, np.eye(1), np.eye(2), False)
    scales = CostScales(data)
    assert [scales.costs_nothing(state) for state in data.starts] == [False, True]
    assert [scales.scale(FeedbackProblem(data), state) for state in data.starts] == pytest.approx([0.5, 1])
    assert not CostScales(data._replace(N=np.array([[0], [0.5]]))).costs_nothing([0, 1])
    exact = FeedbackProblem(data, EXACT)
    assert FeedbackEvaluation(exact, [[0, 0]]).costs_nothing(1)
    assert not FeedbackEvaluation(exact, [[0, Fraction(1, 10**30)]]).costs_nothing(1)


def test_rounding_excuses_only_a_least_loss_of_zero():
    allowances = [Allowance(1e30), Allowance(1.0, True), Allowance(None, True), Allowance(None, True, True)]
    gaps = approx_relative_gaps([3.0, 2.0**-54, 1e-300, 1e-300], [2.0, 0, 0, 0], allowances.__getitem__)
    assert list(gaps) == [0.5, 0.25, math.inf, 0]
