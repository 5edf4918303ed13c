import math
from fractions import Fraction

import numpy as np
import pytest
from lqr_instances import open_loop_cost, rational_problem
from scipy.linalg import solve_discrete_are

from lqcert.reference import EXACT, FLOAT64, Balls, LQRProblem, NoSolutionError, PrecisionError
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.control.optimum import optimum

INTEGRATOR = ([[1, 1], [0, 1]], [[0], [1]])
TINY = Fraction(1, 2**55)


@pytest.mark.parametrize("horizon", [1, 2, 5, 11])
@pytest.mark.parametrize(("m", "free"), [(1, False), (2, False), (1, True), (2, True), (3, True), (5, True)])
def test_the_bound_is_the_best_sequence_of_controls(horizon, m, free):
    problem, _ = rational_problem(horizon, m=m, horizon=horizon, free=free)
    exact = optimum(LQRModel(problem, EXACT)).cost
    assert float(exact) == pytest.approx(open_loop_cost(problem), rel=1e-9)
    assert optimum(LQRModel(problem)).cost == pytest.approx(float(exact), rel=1e-12)
    assert exact in optimum(LQRModel(problem, Balls(100))).cost
    for bits in (10, 24):
        try:
            assert exact in optimum(LQRModel(problem, Balls(bits))).cost
        except PrecisionError:
            continue


@pytest.mark.parametrize(
    "problem",
    [
        LQRProblem(*INTEGRATOR, [[1, 0], [0, 0]], 0, 6),
        LQRProblem(INTEGRATOR[0], [[0, 0, 0], [1, 2, 0]], "I", 0, 6),
        LQRProblem(INTEGRATOR[0], [[0, 1], [1, 1]], [[1, 1], [1, 1]], [[1, 0], [0, 0]], 6),
        LQRProblem(INTEGRATOR[0], [[0], [0]], "I", 0, 6),
        LQRProblem(*INTEGRATOR, [[1, 1], [1, 1 - TINY]], 1, 6),
    ],
    ids=["delayed effect", "redundant inputs", "one free input", "no input", "Q indefinite by rounding"],
)
def test_singular_weights(problem):
    exact = optimum(LQRModel(problem, EXACT)).cost
    assert float(exact) == pytest.approx(open_loop_cost(problem), rel=1e-9)
    assert exact in optimum(LQRModel(problem, Balls(100))).cost


@pytest.mark.parametrize("arithmetic", [EXACT, Balls(2000), FLOAT64], ids=["exact", "balls", "float64"])
@pytest.mark.parametrize(
    "problem",
    [
        LQRProblem("I", "I", "I", [[1, 1], [1, 1 - TINY]], 3),
        LQRProblem("I", "I", [[1, 1], [1, 1 - TINY]], 0, 3),
        LQRProblem([[2.5, -1.5], [-1.5, 2.5]], "I", [[1, 1], [1, 1 - TINY]], "I", 40),
    ],
    ids=["R", "Q with free control", "Q on an unstable mode"],
)
def test_a_cost_unbounded_below_by_rounding_gets_no_bound(problem, arithmetic):
    with pytest.raises(NoSolutionError, match="negative eigenvalue"):
        optimum(LQRModel(problem, arithmetic))


def test_the_infinite_horizon_is_the_riccati_equation():
    problem, _ = rational_problem(0, horizon=math.inf)
    model = LQRModel(problem)
    best = optimum(model)
    P = solve_discrete_are(model.A, model.B, model.Q, model.R)
    assert best.cost == pytest.approx(np.vdot(P, model.Sigma0))
    assert ControllerEvaluation(model, best.K).cost == pytest.approx(best.cost, rel=1e-13)


def test_redundant_free_inputs_over_an_infinite_horizon():
    wide, narrow = (
        LQRModel(LQRProblem(INTEGRATOR[0], B, "I", 0, "inf", dt=1)) for B in ([[0, 0], [2, 1]], INTEGRATOR[1])
    )
    assert optimum(wide).cost == pytest.approx(optimum(narrow).cost)
    assert ControllerEvaluation(wide, optimum(wide).K).cost == pytest.approx(optimum(wide).cost)


def test_no_stabilising_controller():
    assert optimum(LQRModel(LQRProblem([[2, 0], [0, 0]], [[0], [1]], "I", 1, "inf", dt=1))).cost == math.inf


def test_no_input_over_an_infinite_horizon():
    assert optimum(LQRModel(LQRProblem([[0.5]], [[0]], "I", 0, "inf", dt=1), EXACT)).cost == Fraction(4, 3)


def test_a_free_control_with_a_marginal_zero_still_gets_a_bound():
    best = optimum(
        LQRModel(LQRProblem([[0, 1], [0, 0]], [[0], [1]], [[1, 1], [1, 1]], 0, "inf", dt=1), Balls(100))
    )
    assert best.K is None and 1 in best.cost
