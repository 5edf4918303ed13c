import math
from fractions import Fraction

import numpy as np
import pytest
from lqr_instances import rational_problem

from lqcert.certify import certify
from lqcert.formats.errors import InputError
from lqcert.reference import EXACT, FLOAT64, Controller, LQRProblem, Multiprecision
from lqcert.reference.control import (
    ControllerEvaluation,
    LQRModel,
    identity_system,
    policy_gradient,
    shift_system,
    stack_problems,
)
from lqcert.reference.control.line_search import line_search_descent
from lqcert.reference.control.training import train
from lqcert.reference.descent.history import Stop
from lqcert.reference.descent.steps import Search

SHIFT_RATIOS = [0.63159, 0.58520, 0.52678, 0.45174]


def ratios(model, K):
    return ControllerEvaluation(model, K).extrapolation_error / model.baseline_error


def shifts():
    return [shift_system(5, 5, seen) for seen in (1, 2, 3, 4)]


def test_the_measured_ratios_of_the_shift_and_identity_systems():
    model = LQRModel(stack_problems([*shifts(), identity_system(5, 5), identity_system(5, 5, 3)]))
    run = policy_gradient(model, step=1e-3, steps=20_000)
    assert ratios(model, run.K) == pytest.approx([*SHIFT_RATIOS, 1, 1], abs=5e-6)
    assert not run.diverged.any()


@pytest.mark.parametrize("horizon", [0, 1, 2, 4])
@pytest.mark.parametrize(("m", "k", "free"), [(1, 1, False), (4, 2, True), (2, 5, False)])
def test_float64_steps_are_the_exact_steps(horizon, m, k, free):
    problem, K = rational_problem(k, m=m, k=k, horizon=horizon, free=free)
    exact = policy_gradient(LQRModel(problem, EXACT), K, step=Fraction(1, 100), steps=2).K
    for model in (LQRModel(problem), LQRModel(stack_problems([problem]))):
        found = policy_gradient(model, K, step=0.01, steps=2).K
        np.testing.assert_allclose(found.reshape(K.shape), FLOAT64.matrix(exact), rtol=0, atol=1e-15)


@pytest.mark.parametrize("horizon", [5, 700, math.inf])
def test_a_long_run_agrees_with_many_digits(horizon):
    problem, K = rational_problem(3, horizon=horizon)
    coarse, fine = (
        policy_gradient(LQRModel(problem, arithmetic), K, step=0.01, steps=100)
        for arithmetic in (FLOAT64, Multiprecision(150))
    )
    np.testing.assert_allclose(coarse.K, FLOAT64.matrix(fine.K), rtol=0, atol=1e-14)
    assert not (coarse.diverged or fine.diverged)


@pytest.mark.parametrize("horizon", [5, math.inf])
def test_divergence_is_reported_for_each_member(horizon):
    problem, _ = rational_problem(3, horizon=horizon)
    run = policy_gradient(LQRModel(stack_problems([problem] * 2)), step=np.array([1e-3, 5]), steps=50)
    assert run.diverged.tolist() == [False, True]
    assert policy_gradient(LQRModel(problem), step=5, steps=10**9).diverged


def test_the_line_search_ends_near_where_small_steps_do():
    model = LQRModel(stack_problems(shifts()))
    assert ratios(model, line_search_descent(model).K) == pytest.approx(SHIFT_RATIOS, abs=0.004)


def test_backtracking_never_raises_the_cost():
    problem, _ = rational_problem(5, horizon=math.inf)
    run = train(problem, search=Search("backtracking", step=100, max_steps=30))
    costs = run.stages[0].history["value"][:, 0]
    assert (np.diff(costs) <= 0).all() and costs[-1] < costs[0]


def test_an_overflowing_run_keeps_its_best_controller():
    run = train(shift_system(3, 6), search=Search("fixed", step=10))
    assert run.stops == [Stop.DIVERGED] and "smaller step" in run.notes[0] and not run.K.any()


@pytest.mark.parametrize("horizon", [0, 1, 7, 100_000, math.inf])
@pytest.mark.parametrize(("m", "k", "free"), [(1, 3, False), (2, 1, False), (2, 3, True), (5, 1, True)])
def test_training_gives_what_certify_requires(horizon, m, k, free):
    problem, _ = rational_problem(3, m=m, k=k, horizon=horizon, free=free)
    certificate = certify(problem, Controller(train(problem).K))
    # With one input and three initial states, no static gain reaches the bound of a time-varying one.
    bracketed = (m, k, free) == (1, 3, False) and horizon in (1, 7)
    assert certificate.verdict("optimal") == ("undecided" if bracketed else "proved")
    assert certificate.verdict("stationary") == "proved"


def test_training_in_bad_units():
    A, B, _, _, _ = (M.astype(float) for M in rational_problem(1)[0].matrices().values())
    x = np.array([1e-6, 1, 1e6])
    problem = LQRProblem(A * np.outer(x, 1 / x), B * x[:, None], np.diag(x**-2), "I", 10, np.diag(x))
    assert certify(problem, Controller(train(problem).K))


def test_a_loop_unstable_on_unseen_states_gets_more_digits():
    problem = LQRProblem([[0.3, 0, 0], [0.1, 3, 1], [0.2, 1, -3]], "I", "I", 0, 100, [[3, 1, 1]])
    start = Controller(LQRModel(problem).baseline_controller)
    assert not certify(problem, start)
    assert certify(problem, Controller(train(problem, start).K))


@pytest.mark.parametrize(("horizon", "free", "m"), [(math.inf, False, 2), (4, True, 3)])
def test_training_to_many_digits(horizon, free, m):
    problem, _ = rational_problem(3, m=m, horizon=horizon, free=free)
    assert certify(problem, Controller(train(problem, digits=30).K), tolerance="1e-55")


def test_an_infinite_horizon_needs_a_stabilising_start():
    problem = LQRProblem([[2]], [[1]], "I", "I", "inf", dt=1)
    with pytest.raises(InputError, match=r"the given K does not stabilise.*finite horizon"):
        train(problem, Controller([[0]]))
    with pytest.raises(InputError, match="K = 0 does not stabilise"):
        train(LQRProblem([[2]], [[0]], "I", "I", "inf", dt=1))
    run = train(problem)
    assert certify(problem, Controller(run.K)) and "Riccati" in run.notes[0]
    assert train(problem, Controller([[-2]])).K.item() == pytest.approx(-(1 + 5**0.5) / 2)


def test_training_leaves_a_local_minimum_of_an_unstable_system():
    rng = np.random.default_rng(25)
    n = rng.integers(2, 6)
    m = rng.integers(1, n + 1)
    A, B = rng.standard_normal((n, n)) * rng.choice([0.6, 1, 3]), rng.standard_normal((n, m))
    problem = LQRProblem(A, B, "I", "I", 20, rng.standard_normal((rng.integers(1, n + 1), n)))
    model, run = LQRModel(problem), train(problem)
    stuck, found = (ControllerEvaluation(model, K).cost for K in (line_search_descent(model).K, run.K))
    assert found < 1e-6 * stuck and "begun again" in run.notes[0] and certify(problem, Controller(run.K))


def test_training_recovers_where_the_cost_of_zero_overflows():
    problem = LQRProblem([[9, 1], [1, 7]], "I", "I", "I", 400)
    assert certify(problem, Controller(train(problem).K), require="optimal")
