import numpy as np
import pytest
import sympy
from lqg_instances import random_lqg, scipy_gains

from lqcert.reference import (
    EXACT,
    Balls,
    LQGEvaluation,
    LQGModel,
    LQGProblem,
    ObserverController,
    PrecisionError,
)
from lqcert.reference.loop import Compensator

CASES = [(0, False), (1, False), (1, True)]


def near_the_optimum(model, feedthrough, spread):
    rng = np.random.default_rng(1)
    best = model.optimal_controller(feedthrough)
    return Compensator(*(M * (1 + spread * rng.normal(size=M.shape)) for M in best))


@pytest.mark.parametrize(("dt", "feedthrough"), CASES)
def test_the_optimum_is_stationary_and_the_gap_is_the_weighted_deviation(dt, feedthrough):
    lqg = random_lqg(0, dt)
    model = LQGModel(LQGProblem(**lqg))
    best, least = LQGEvaluation(model, model.optimal_controller(feedthrough)), model.optimal_cost(feedthrough)
    assert best.cost == pytest.approx(least, rel=1e-11)
    assert max(abs(M).max() for M in best.gradient[: 3 + feedthrough]) < 1e-9 * least
    n = len(lqg["A"])
    control = best.loop.control @ best.Sigma @ best.loop.control.T + best.D_K @ lqg["W2"] @ best.D_K.T
    assert model.optimal_control_covariance(feedthrough) == pytest.approx(control) and n == best.loop.order

    near = LQGEvaluation(model, near_the_optimum(model, feedthrough, 1e-3))
    assert near.cost - least == pytest.approx(np.vdot(model.curvature, near.deviation(feedthrough)), rel=1e-6)
    by_scipy = LQGEvaluation(model, ObserverController(*scipy_gains(lqg))).cost
    assert by_scipy > least * 1.01 if feedthrough else by_scipy == pytest.approx(least)


@pytest.mark.parametrize("discrete", [False, True])
def test_cost_and_gradient_agree_with_sympy(discrete):
    """The scalar loop, written out and solved in symbols."""
    theta = a, b, c, d = sympy.symbols("a b c d")
    half, third = sympy.Rational(1, 2), sympy.Rational(1, 3)
    point = {a: third if discrete else -2, b: half, c: -third, d: -half / 4 if discrete else 0}
    s = sympy.symbols("s:3")
    Sigma, F = sympy.Matrix([[s[0], s[1]], [s[1], s[2]]]), sympy.Matrix([[-half + 2 * d, 2 * c], [b, a]])
    inlet = sympy.Matrix([[1, 2 * d], [0, b]])
    noise = inlet * sympy.Matrix([[3, 1], [1, 2]]) * inlet.T
    residual = (F * Sigma * F.T - Sigma if discrete else F * Sigma + Sigma * F.T) + noise
    equations, sources = sympy.linear_eq_to_matrix([residual[0], residual[1], residual[3]], s)
    xx, xk, kk = equations.LUsolve(sources)
    cost = 4 * xx + 2 * -1 * (d * xx + c * xk) + 5 * (d * d * (xx + 2) + 2 * d * c * xk + c * c * kk)

    problem = LQGProblem(A="-1/2", B=2, C=1, Q=4, R=5, N=-1, W1=3, W2=2, W12=1, dt=int(discrete))
    controller = Compensator(*([[str(point[name])]] for name in theta))
    at = LQGEvaluation(LQGModel(problem, EXACT), controller)
    assert at.cost == cost.subs(point)
    for name, block in list(zip(theta, at.gradient, strict=True))[: 3 + discrete]:
        assert block[0, 0] == cost.diff(name).subs(point)


def test_the_cost_agrees_with_a_simulation():
    lqg, rng = random_lqg(2, 1), np.random.default_rng(0)
    model = LQGModel(LQGProblem(**lqg))
    A_K, B_K, C_K, D_K = controller = near_the_optimum(model, True, 0.01)
    x, state, costs = np.zeros((3, 4000)), np.zeros((3, 4000)), []
    for _ in range(150):
        w, v = np.vsplit(np.linalg.cholesky(model.noise) @ rng.normal(size=(5, 4000)), [3])
        y = lqg["C"] @ x + v
        both = np.vstack([x, u := C_K @ state + D_K @ y])
        costs.append((both * (model.weight @ both)).sum(axis=0).mean())
        x, state = lqg["A"] @ x + lqg["B"] @ u + w, A_K @ state + B_K @ y
    assert np.mean(costs[50:]) == pytest.approx(LQGEvaluation(model, controller).cost, rel=0.01)


@pytest.mark.parametrize(("dt", "feedthrough"), CASES)
def test_enclosures_hold_the_exact_answer_at_any_precision(dt, feedthrough):
    problem = LQGProblem(**random_lqg(3, dt, n=2, m=1, p=1))
    controller = near_the_optimum(LQGModel(problem), feedthrough, 1e-5)
    exact, enclosed = LQGEvaluation(LQGModel(problem, EXACT), controller), 0
    for bits in (4, 8, 12, 16, 24, 32, 64):
        at = LQGEvaluation(LQGModel(problem, Balls(bits)), controller)
        try:
            assert exact.cost in at.cost and exact.gradient.B_K[1, 0] in at.gradient.B_K[1, 0]
            enclosed += 1
        except PrecisionError:
            assert bits < 64
    assert enclosed >= 2
