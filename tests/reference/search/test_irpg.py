from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from instances import random_plant
from scipy.linalg import solve_continuous_lyapunov, sqrtm

from lqcert.formats.errors import InputError
from lqcert.reference import Balls, FilterEvaluation, Multiprecision, Plant, PlantModel, Realization
from lqcert.reference.estimation.model import PlantMatrices
from lqcert.reference.search import Stop
from lqcert.reference.search.irpg import METHODS, irpg, irpg_step
from lqcert.reference.search.oracles import ExactOracle, Oracle
from lqcert.reference.search.starts import is_informative, random_start

PLANT = Plant([[-1, 1], [0, -2]], [[1, 0]], "I", 1)
START = Realization(np.array([[-1.0, 2], [-1, -1]]), np.array([[1.0], [0.5]]), np.eye(2))


def instance(seed, n=2, m=1, discrete=False):
    rng = np.random.default_rng(seed)
    plant = random_plant(rng, n, m, discrete=discrete)
    return plant, random_start(ExactOracle(PlantModel(plant)), rng)


def covariance(K):
    closed = np.block([[PLANT.A, np.zeros((2, 2))], [K.B_K @ PLANT.C, K.A_K]])
    noise = np.block([[PLANT.W1, np.zeros((2, 2))], [np.zeros((2, 2)), K.B_K @ K.B_K.T]])
    return solve_continuous_lyapunov(closed, -noise)


def objective(row, lam):
    K = Realization(row[:4].reshape(2, 2), row[4:6].reshape(2, 1), row[6:].reshape(2, 2))
    Sigma, E = covariance(K), np.hstack([PLANT.G, -K.C_K])
    Z = Sigma[:2, 2:] @ np.linalg.solve(Sigma[2:, 2:], Sigma[2:, :2])
    return np.trace(E @ Sigma @ E.T) + lam * np.trace(np.linalg.inv(Z))


def markov_parameters(K):
    A, B, C = (np.array(M.tolist(), dtype=float) for M in K)
    return np.array([C @ np.linalg.matrix_power(A, k) @ B for k in range(4)])


@pytest.mark.parametrize(
    "model", [PlantModel(PLANT), *(PlantModel(PLANT, a(120)) for a in (Multiprecision, Balls))]
)
def test_a_step_is_that_of_algorithm_1_with_differences_for_the_gradient(model):
    S = np.linalg.inv(sqrtm(covariance(START)[2:, 2:]))
    back = np.linalg.inv(S)
    row = np.concatenate([M.ravel() for M in (S @ START.A_K @ back, S @ START.B_K, START.C_K @ back)])
    gradient = [(objective(row + h, 1e-4) - objective(row - h, 1e-4)) / 2e-6 for h in 1e-6 * np.eye(10)]
    row = row - 0.01 * np.array(gradient)
    expected = Realization(row[:4].reshape(2, 2), row[4:6].reshape(2, 1), row[6:].reshape(2, 2))
    stepped = irpg_step(model, START, Fraction(1, 10000), Fraction(1, 100))
    assert markov_parameters(stepped) == pytest.approx(markov_parameters(expected), rel=1e-6)


def test_a_run_with_a_fixed_step_repeats_that_step():
    model, K = PlantModel(PLANT), START
    for _ in range(5):
        K = irpg_step(model, K, 1e-4, 0.01)
    run = irpg(PLANT, START, METHODS["fixed"].with_search(max_steps=5))
    assert (run.stop, run.steps) == (Stop.STEP_LIMIT, 5)
    assert markov_parameters(run.filter) == pytest.approx(markov_parameters(K), rel=1e-10)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "gauss-newton"])
@pytest.mark.parametrize(("n", "discrete"), [(2, False), (3, True)])
def test_a_batch_of_plants_follows_the_single_runs(name, n, discrete):
    plants, starts = zip(*(instance(seed, n, 2, discrete) for seed in range(4)), strict=True)
    stack = PlantMatrices(*(np.stack([getattr(p, key) for p in plants]) for key in Plant.MATRICES), discrete)
    method = METHODS[name].with_search(max_steps=8, **({"step": 1e-5} if name == "fixed" else {}))
    batch = irpg(stack, Realization(*map(np.stack, zip(*starts, strict=True))), method)
    for member, (plant, start) in enumerate(zip(plants, starts, strict=True)):
        alone = irpg(plant, start, method)
        for column in ("loss", "step", "informativity", "gradient_norm"):
            assert batch.history[column][:, member] == pytest.approx(alone.history[column], rel=1e-5)


def test_many_starts_share_one_plant_and_an_unstable_one_spoils_no_other():
    run = irpg(PLANT, START._replace(A_K=np.stack([START.A_K, -START.A_K, 2 * START.A_K])))
    assert run.stop == [Stop.CONVERGED, Stop.DIVERGED, Stop.CONVERGED]
    assert run.history["loss"][-1, ::2] == pytest.approx(PlantModel(PLANT).optimal_loss, rel=1e-12)


def test_the_authors_search_takes_powers_of_a_fifth_and_drops_lam_after_three_failures():
    run = irpg(PLANT, START, METHODS["authors"].with_search(gradient_tolerance=0), dense=10**6)
    steps, lams = run.history["step"], run.history["lam"]
    powers = np.log(steps[steps > 0]) / np.log(0.2)
    assert powers == pytest.approx(np.round(powers), abs=1e-9)
    dropped = np.argmin(lams)
    assert set(lams[:dropped]) == {1e-4} and set(lams[dropped:]) == {0}
    assert not steps[dropped - 3 : dropped].any() and not steps[-3:].any()
    assert run.stop is Stop.STALLED


@pytest.mark.parametrize(("name", "white"), [("plain", False), ("reconditioned", True), ("default", True)])
def test_only_plain_descent_leaves_the_basis_alone(name, white):
    run = irpg(PLANT, START, METHODS[name].with_search(max_steps=10))
    assert np.allclose(FilterEvaluation(PlantModel(PLANT), run.iterates).Sigma22, np.eye(2)) == white


def test_the_default_needs_a_tenth_of_the_authors_steps():
    optimum = PlantModel(PLANT).optimal_loss
    default = irpg(PLANT, START)
    authors = irpg(PLANT, START, METHODS["authors"].with_search(max_steps=10 * default.steps))
    assert default.history["loss"][-1] - optimum < 1e-13 < authors.history["loss"][-1] - optimum


def test_the_search_needs_nothing_but_the_oracles_answers():
    class Answers:
        def __init__(self, at):
            self.loss, self.regularizer, self.gradient = at.loss, at.regularizer, at.gradient
            self.covariance = at.covariance if at.stable else None

    class Sealed(Oracle):
        def ask(self, K, members=None):
            return Answers(FilterEvaluation(PlantModel(PLANT), K))

    oracle = Sealed(PlantModel(PLANT))
    run = irpg(oracle, random_start(oracle, np.random.default_rng(0)))
    assert run.history["loss"][-1] == pytest.approx(PlantModel(PLANT).optimal_loss, rel=1e-12)


def test_a_diverging_run_in_multiprecision_says_so():
    method = replace(METHODS["fixed"].with_search(step=1000.0), lam=Fraction(1, 100))
    assert irpg(PlantModel(PLANT, Multiprecision(100)), START, method).stop is Stop.DIVERGED


@pytest.mark.parametrize("speed", [1e-6, 1, 1e6])
def test_random_starts_are_informative_in_any_unit_of_time(speed):
    plant = Plant(PLANT.A * speed, PLANT.C, PLANT.W1 * speed, 1 / speed)
    oracle = ExactOracle(PlantModel(plant))
    start = random_start(oracle, np.random.default_rng(1))
    assert is_informative(oracle, start)
    assert 0.01 < np.abs(np.linalg.eigvals(start.A_K)).max() / speed < 100


def test_gauss_newton_refuses_a_batch():
    with pytest.raises(InputError, match="one filter at a time"):
        irpg(PLANT, Realization(np.stack([START.A_K] * 2), START.B_K, START.C_K), "gauss-newton")
