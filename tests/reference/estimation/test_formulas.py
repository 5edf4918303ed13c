import json
import math
from contextlib import suppress

import numpy as np
import pytest
from instances import encloses, exact_covariance, observer, random_filter, random_plant, scipy_gain

from lqcert.reference import (
    EXACT,
    FLOAT64,
    Balls,
    Filter,
    FilterEvaluation,
    GainEvaluation,
    Multiprecision,
    NoSolutionError,
    Plant,
    PlantModel,
    PrecisionError,
    Realization,
    similar,
)

BOTH_TIMES = pytest.mark.parametrize("discrete", [False, True])
ARITHMETICS = [FLOAT64, Multiprecision(100), Balls(100), EXACT]


def evaluate(plant, K, arithmetic=FLOAT64):
    return FilterEvaluation(PlantModel(plant, arithmetic), K)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_the_authors_numbers(shared_data, arithmetic):
    for case in json.loads((shared_data / "golden" / "oe.json").read_text()):
        plant, K = (
            Plant(*(case[key] for key in Plant.MATRICES)),
            Filter(*(case[key] for key in Filter.MATRICES)),
        )
        at = evaluate(plant, K, arithmetic)
        assert float(at.loss) == pytest.approx(case["loss"], rel=1e-9)
        assert float(at.regularizer) == pytest.approx(case["regularizer"], rel=1e-9)
        for name, gradient in (("grad_loss", at.gradient()), ("grad_regularizer", at.regularizer_gradient())):
            size = math.hypot(*(np.linalg.norm(block) for block in case[name].values()))
            for key, block in case[name].items():
                assert FLOAT64.matrix(getattr(gradient, key)) == pytest.approx(
                    np.array(block), abs=1e-9 * size
                )


@BOTH_TIMES
@pytest.mark.parametrize("order", [1, 2, 3])
def test_block_formulas_equal_the_whole_closed_loop_and_balls_hold_them(order, discrete):
    rng = np.random.default_rng(order)
    plant = random_plant(rng, 2, m=3, p=1, discrete=discrete)
    K = random_filter(rng, plant, order)
    Sigma, errors = exact_covariance(plant, K)
    exact = evaluate(plant, K, EXACT)
    assert exact.Sigma.tolist() == Sigma.tolist() and exact.loss == errors.trace()
    lam = 0.25 if order == 2 else 0
    for bits in (8, 24, 200):
        with suppress(*([PrecisionError] if bits < 200 else [])):
            at = evaluate(plant, K, Balls(bits))
            assert exact.objective(lam) in at.objective(lam)
            assert all(
                encloses(*pair)
                for pair in zip(at.gradient(lam), map(list_of, exact.gradient(lam)), strict=True)
            )
    assert abs(at.gap - (at.loss - at.model.optimal_loss)).is_below(1e-40)


def list_of(M):
    return np.array(M.tolist())


def slope(function, arithmetic):
    step = arithmetic.number(2.0**-100)
    return float((function(step) - function(-step)) / (2 * step))


@BOTH_TIMES
def test_gradients_are_the_slopes(discrete):
    rng, arithmetic = np.random.default_rng(5), Multiprecision(300)
    plant = random_plant(rng, 3, m=2, p=1, discrete=discrete)
    model = PlantModel(plant, arithmetic)
    K, D = (model.realization(random_filter(rng, plant)) for _ in range(2))

    def objective(t):
        return FilterEvaluation(
            model, Realization(*(M + N * t for M, N in zip(K, D, strict=True)))
        ).objective(0.5)

    inner = sum(map(arithmetic.inner, FilterEvaluation(model, K).gradient(0.5), D))
    assert float(inner) == pytest.approx(slope(objective, arithmetic), rel=1e-14)

    L = arithmetic.matrix(rng.normal(size=(3, 2)) * 1e-2)
    for form in ("predictor", "filter")[: 1 + discrete]:
        expected = slope(lambda t, form=form: GainEvaluation(model, L + D.B_K * t, form).loss, arithmetic)
        assert float(arithmetic.inner(GainEvaluation(model, L, form).gradient(), D.B_K)) == pytest.approx(
            expected, rel=1e-14
        )


@BOTH_TIMES
def test_the_kalman_filter_is_stationary_and_explains_the_most(discrete):
    model = PlantModel(random_plant(np.random.default_rng(6), 3, discrete=discrete), Balls(200))
    at = FilterEvaluation(model, model.kalman_filter)
    assert all(model.arithmetic.norm(M).is_below(1e-40) for M in (*at.gradient(1), at.Z - model.Z))
    assert abs(at.objective(1) - model.optimal_objective(1)).is_below(1e-40)


def test_similarity_changes_nothing_and_reconditioning_whitens():
    rng = np.random.default_rng(7)
    plant = random_plant(rng, 3)
    K = random_filter(rng, plant)
    at = evaluate(plant, K, EXACT)
    moved = evaluate(plant, similar(EXACT, at.K, EXACT.matrix(rng.normal(size=(3, 3)))), EXACT)
    assert (moved.loss, moved.regularizer) == (at.loss, at.regularizer)
    white = evaluate(plant, evaluate(plant, K).reconditioned())
    assert white.Sigma22 == pytest.approx(np.eye(3), abs=1e-9) and white.loss == pytest.approx(float(at.loss))


def test_the_float64_gap_is_accurate_where_subtraction_is_not():
    plant = random_plant(np.random.default_rng(8), 3)
    K = observer(plant, scipy_gain(plant) * (1 + 1e-9))
    assert evaluate(plant, K).gap == pytest.approx(float(evaluate(plant, K, Balls(300)).gap), rel=1e-4, abs=0)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("pole", [0, 1e-300, 2])
def test_an_unstable_filter_has_no_finite_loss(arithmetic, pole):
    plant = Plant(-1, 1, 3, 1)
    at = evaluate(plant, Filter(pole, 1, 1), arithmetic)
    assert at.loss == at.regularizer == at.gap == at.objective(1) == math.inf
    with pytest.raises(NoSolutionError):
        at.gradient()
    assert GainEvaluation(PlantModel(plant, arithmetic), np.array([[-1.0 - pole]])).loss == math.inf


def test_an_unstable_plant_gives_no_number():
    with pytest.raises(NoSolutionError, match="not stable"):
        _ = evaluate(Plant(1, 1, 3, 1), Filter(-1, 1, 1)).loss


def test_a_batch_equals_its_members():
    rng = np.random.default_rng(9)
    plant = random_plant(rng, 2)
    members = [random_filter(rng, plant), random_filter(rng, plant), Filter(np.eye(2), [1, 1], np.eye(2))]
    batch = evaluate(
        plant, Realization(*(np.stack([getattr(K, key) for K in members]) for key in Filter.MATRICES))
    )
    assert batch.objective(0.1) == pytest.approx([evaluate(plant, K).objective(0.1) for K in members])
    assert batch.gap == pytest.approx([evaluate(plant, K).gap for K in members])
    assert batch.gradient(0.1).A_K[1] == pytest.approx(evaluate(plant, members[1]).gradient(0.1).A_K)


def test_discrete_losses_agree_with_simulation():
    rng = np.random.default_rng(10)
    plant = Plant([[0.7, 0.4], [-0.2, 0.5]], [[1, 0.5]], [[1, 0.3], [0.3, 0.5]], 0.8, [[1, -1]], dt=1)
    K, L = Filter([[0.3, 0.1], [0, -0.4]], [0.5, -0.2], [[0.8, 0.3]]), np.array([[0.4], [0.1]])
    runs = 100_000
    x, state, predicted, updated = np.zeros((4, 2, runs))
    for _ in range(30):
        y = plant.C @ x + math.sqrt(0.8) * rng.normal(size=(1, runs))
        state, predicted = K.A_K @ state + K.B_K @ y, plant.A @ predicted + L @ (y - plant.C @ predicted)
        updated = plant.A @ updated + L @ (y - plant.C @ plant.A @ updated)
        before, x = x, plant.A @ x + np.linalg.cholesky(plant.W1) @ rng.normal(size=(2, runs))
    model = PlantModel(plant)
    for error, loss in (
        (plant.G @ x - K.C_K @ state, evaluate(plant, K).loss),
        (plant.G @ (x - predicted), GainEvaluation(model, L).loss),
        (plant.G @ (before - updated), GainEvaluation(model, L, "filter").loss),
    ):
        assert np.mean(error**2) == pytest.approx(loss, rel=4 * math.sqrt(2 / runs))
