import json
import math
from fractions import Fraction

import numpy as np
import pytest
import sympy
from lqr_instances import fractions, rational_problem, simulated_cost

from lqcert.formats.errors import InputError
from lqcert.reference import (
    EXACT,
    FLOAT64,
    Balls,
    LQRProblem,
    Multiprecision,
    NoSolutionError,
    PrecisionError,
)
from lqcert.reference.arithmetic.symbolic import Symbolic
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel, stack_problems
from lqcert.reference.control.horizon import Sweep

QUANTITIES = ("cost", "gradient", "extrapolation_error", "cost_measure")


def evaluated(problem, K, arithmetic=FLOAT64, sweep=None):
    return ControllerEvaluation(LQRModel(problem, arithmetic), K, sweep)


def entries(value):
    return np.ravel(np.array(value.tolist() if hasattr(value, "tolist") else value, dtype=object))


@pytest.mark.parametrize("arithmetic", [FLOAT64, EXACT, Multiprecision(100), Balls(100)], ids=repr)
def test_agrees_with_the_authors_program(shared_data, arithmetic):
    for case in json.loads((shared_data / "golden" / "lqr.json").read_text()):
        problem = LQRProblem(*(case[key] for key in ("A", "B", "Q", "R", "horizon", "initial_states")))
        at = evaluated(problem, np.array(case["K"]), arithmetic)
        assert float(at.cost) == pytest.approx(case["cost"], rel=1e-9)
        error = FLOAT64.matrix(at.gradient) - case["gradient"]
        assert np.linalg.norm(error) <= 1e-9 * np.linalg.norm(case["gradient"])


@pytest.mark.parametrize("horizon", [0, 1, 2, 3, 6, 7, 12])
def test_cost_is_that_of_a_simulation(horizon):
    problem, K = rational_problem(horizon, horizon=horizon, k=1 + horizon % 5)
    at = evaluated(problem, K, EXACT)
    assert at.cost == simulated_cost(problem, K) == EXACT.inner(at.cost_to_go, at.model.Sigma0)
    assert EXACT.is_zero(sum(at.gradient_terms[:3], at.gradient * Fraction(-1, 2)))


def test_the_terms_of_a_long_horizon_tend_to_those_of_an_infinite_one():
    long, endless = (evaluated(*rational_problem(3, horizon=H)).gradient_terms for H in (1001, math.inf))
    np.testing.assert_allclose(long, endless, atol=1e-12)


@pytest.mark.parametrize("horizon", [0, 1, 2, 7])
@pytest.mark.parametrize("k", [1, 2, 5])
def test_the_rollout_agrees_with_the_formula(horizon, k):
    problem, K = rational_problem(k, k=k, horizon=horizon)
    fast, plain, exact = (
        evaluated(problem, K),
        evaluated(problem, K, sweep=Sweep),
        evaluated(problem, K, EXACT),
    )
    assert type(fast.sweep) is not type(plain.sweep)
    for name in ("cost", "gradient", "state_costs"):
        for at in (fast, plain):
            assert np.ravel(getattr(at, name)) == pytest.approx(entries(getattr(exact, name)).astype(float))


@pytest.mark.parametrize(
    "horizon", [0, 1, 3, *(pytest.param(h, marks=pytest.mark.slow) for h in (4, 6)), math.inf]
)
def test_gradient_is_the_derivative_of_the_cost(horizon):
    problem, _ = rational_problem(1, n=2, horizon=horizon)
    K = sympy.Matrix(2, 2, sympy.symbols("k:4"))
    field = Symbolic.over(K)
    at = evaluated(problem, K, field)
    assert field.is_zero(at.gradient - field.matrix(K.applyfunc(field.expression(at.cost).diff)))


@pytest.mark.parametrize("horizon", [0, 1, 9, math.inf])
@pytest.mark.parametrize("bits", [8, 20, 200])
def test_balls_contain_the_exact_values(horizon, bits):
    enclosed = 0
    for seed in range(6):
        problem, K = rational_problem(seed, horizon=horizon)
        exact = evaluated(problem, K, EXACT)
        for name in QUANTITIES if exact.finite else ():
            try:
                balls = entries(getattr(evaluated(problem, K, Balls(bits)), name))
            except PrecisionError:
                assert bits < 200
                continue
            assert all(x in ball for x, ball in zip(entries(getattr(exact, name)), balls, strict=True))
            enclosed += 1
    assert enclosed


@pytest.mark.parametrize("horizon", [5, 600, math.inf])
@pytest.mark.parametrize(("m", "k"), [(1, 1), (2, 2), (5, 2)])
def test_float64_agrees_with_many_digits(horizon, m, k):
    problem, K = rational_problem(3, m=m, k=k, horizon=horizon)
    coarse, fine = evaluated(problem, K), evaluated(problem, K, Multiprecision(200))
    for name in QUANTITIES:
        expected = entries(getattr(fine, name)).astype(float)
        assert np.ravel(getattr(coarse, name)) == pytest.approx(expected, abs=1e-13 * abs(expected).max())


def test_more_states_than_dimensions():
    problem, K = rational_problem(0, k=9)
    assert evaluated(problem, K).cost == pytest.approx(float(simulated_cost(problem, K)), rel=1e-13)


def test_an_unstable_loop_has_an_infinite_cost_and_no_gradient():
    problem = LQRProblem([[1]], [[1]], "I", "I", "inf", dt=1)
    for arithmetic in (FLOAT64, EXACT, Balls(64)):
        at = evaluated(problem, None, arithmetic)
        assert at.cost == math.inf
        with pytest.raises(NoSolutionError, match="not stable"):
            _ = at.gradient


@pytest.mark.parametrize("arithmetic", [FLOAT64, EXACT], ids=["float64", "exact"])
def test_dependent_states_leave_the_same_subspace_unseen(arithmetic):
    A = [[1, 2, 3], [4, 5, 6], [7, 8, 10]]
    states = [[1, 1, 0], [1, 1, 0], [0, 0, 0], [2e-30, 0, 0]]
    assert evaluated(LQRProblem(A, "I", "I", 0, 2, states), None, arithmetic).extrapolation_error == (
        pytest.approx(3**2 + 6**2 + 10**2)
    )
    with pytest.raises(NoSolutionError, match="nothing is unseen"):
        _ = evaluated(LQRProblem(A, "I", "I", 0, 2), None, arithmetic).extrapolation_error


def test_the_baseline_zeroes_seen_states_and_ignores_the_others():
    problem, _ = rational_problem(2, m=5, free=True)
    model = LQRModel(problem, EXACT)
    K = np.array(model.baseline_controller.tolist())
    assert not ((fractions(problem.A) + fractions(problem.B) @ K) @ fractions(problem.initial_states).T).any()
    assert ControllerEvaluation(model, K).extrapolation_error == model.baseline_error
    A, B, states = (M.astype(float) for M in (problem.A, problem.B, problem.initial_states))
    least_norm = -np.linalg.pinv(B) @ A @ np.linalg.pinv(states) @ states
    np.testing.assert_allclose([K.astype(float), LQRModel(problem).baseline_controller], [least_norm] * 2)


@pytest.mark.parametrize("horizon", [3, math.inf])
def test_a_batch_is_its_members(horizon):
    problems, gains = zip(*(rational_problem(k, k=k, horizon=horizon) for k in (1, 2, 4)), strict=True)
    batch = evaluated(stack_problems(problems), np.array(gains, dtype=float))
    for i, (problem, K) in enumerate(zip(problems, gains, strict=True)):
        for name in QUANTITIES if i < 2 else QUANTITIES[:2]:
            np.testing.assert_allclose(getattr(batch, name)[i], getattr(evaluated(problem, K), name))
    assert np.isnan(batch.extrapolation_error[2])


def test_a_batch_needs_one_size():
    with pytest.raises(InputError, match="same sizes"):
        stack_problems([rational_problem(0, n=n)[0] for n in (2, 3)])


def test_imbalance_is_free_of_units():
    problem, K = rational_problem(4)
    A, B, Q, R, states = (M.astype(float) for M in problem.matrices().values())
    x, u = np.array([1e-5, 1, 1e4]), np.array([1e3, 1e-2])
    scaled = LQRMatrices(
        A * np.outer(x, 1 / x), B * np.outer(x, 1 / u), Q / np.outer(x, x), R / np.outer(u, u), 4, states * x
    )
    assert evaluated(scaled, K * np.outer(u, 1 / x)).imbalance == pytest.approx(
        evaluated(problem, K).imbalance
    )
