import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

from lqcert.reference import FilterEvaluation, Plant, PlantModel, Realization
from lqcert.reference.search.sampled import SampledOracle

CONTINUOUS = Plant([[-1, 1], [0, -2]], [[1, 0]], "I", 0.5)
K = Realization(np.array([[-1.0, 2], [-1, -1]]), np.array([[1.0], [0.5]]), np.eye(2))
CASES = {
    "continuous": (CONTINUOUS, K),
    "fast filter": (CONTINUOUS, Realization(K.A_K * 1e4, K.B_K * 100, K.C_K)),
    "singular noise": (Plant(CONTINUOUS.A, CONTINUOUS.C, [[1, 0], [0, 0]], 1), K),
    "discrete": (Plant([[0.5, 0.3], [0, 0.8]], [[1, 0]], "I", 2, dt=1), K._replace(A_K=K.A_K / 3)),
}


def oracle(plant, samples):
    return SampledOracle(PlantModel(plant), samples, np.random.default_rng(0))


@pytest.mark.parametrize(("plant", "filter_"), CASES.values(), ids=CASES)
def test_the_discretisation_has_exactly_the_steady_covariance(plant, filter_):
    transition, mixing = oracle(plant, 100).discretized(filter_)
    exact = FilterEvaluation(PlantModel(plant), filter_).Sigma
    assert solve_discrete_lyapunov(transition, mixing @ mixing.T) == pytest.approx(exact, abs=1e-10)


def test_the_trajectory_obeys_the_recursion_from_rest():
    sampled = oracle(CONTINUOUS, 300)
    transition, mixing = sampled.discretized(K)
    state, states = np.zeros(4), []
    for noise in np.random.default_rng(0).standard_normal((5, 300)).T:
        states.append(state := transition @ state + mixing @ noise)
    x, _, estimate = sampled.trajectory(K)
    assert pytest.approx(np.array(states), abs=1e-7) == np.vstack([x, estimate]).T


@pytest.mark.parametrize("case", ["continuous", "discrete"])
def test_sampled_answers_are_near_the_exact_ones_and_not_equal(case):
    plant, filter_ = CASES[case]
    answers, exact = oracle(plant, 100_000).ask(filter_), FilterEvaluation(PlantModel(plant), filter_)
    assert 1e-6 < abs(answers.loss / exact.loss - 1) < 0.03
    estimate, truth = (np.hstack([M.ravel() for M in at.gradient()]) for at in (answers, exact))
    assert np.linalg.norm(estimate - truth) < 0.05 * np.linalg.norm(truth)


def test_an_unstable_filter_is_not_simulated():
    answers = oracle(CONTINUOUS, 100).ask(K._replace(A_K=-K.A_K))
    assert answers.loss == answers.regularizer == np.inf
