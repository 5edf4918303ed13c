"""The least cost, or a lower bound on it: the least cost of a controller that may vary with time."""

import math
from typing import NamedTuple

import numpy as np

from lqcert.reference.arithmetic import EXACT, FLOAT64, Arithmetic, Balls, Matrix, Scalar
from lqcert.reference.arithmetic.algebraic import FieldArithmetic
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.structure import Structure
from lqcert.reference.equations.solvers import discrete_lyapunov
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.feedback import FeedbackProblem
from lqcert.reference.linalg.definite import definite_floor, is_positive_definite
from lqcert.reference.linalg.subspaces import independent_rows
from lqcert.reference.problems import LQRProblem

# Where the infinite horizon has no stabilising Riccati solution, this many steps of it give a bound.
_STAND_IN_HORIZON = 1024
# The exact recursion stops when n³ × bits, summed over its steps, reaches this.
_EXACT_WORK = 10**8


class Optimum(NamedTuple):
    """No controller costs less than `cost`. `K` attains it; without a K, `why` says why none need do so.

    `P` gives a finite bound for each state x, as xᵀ P x. More precision may raise a `provisional` one.
    """

    cost: Scalar
    K: Matrix | None = None
    why: str = ""
    P: Matrix | None = None
    provisional: bool = False


class _RiccatiSegment(NamedTuple):
    """Optimally controlled steps, which turn the cost-to-go P after them into W + Φᵀ P (I + G P)⁻¹ Φ."""

    Phi: Matrix
    G: Matrix
    W: Matrix


def optimum(model: LQRModel, structure: Structure | None = None) -> Optimum:
    """In `Balls` and `EXACT` the bound is proved. `NoSolutionError` says why there is none.

    Over an infinite horizon the bound is on the controllers that stabilise.
    """
    arithmetic = model.arithmetic
    if structure is None:
        assert isinstance(model.problem, LQRProblem)
        structure = Structure(model.problem)
    if structure.deadbeat_is_optimal:
        return Optimum(arithmetic.inner(model.Q, model.Sigma0), model.deadbeat_controller, P=model.Q)
    horizon, why = model.horizon, "over a finite horizon, the best controller may vary with time"
    provisional = False
    if horizon == math.inf:
        if not structure.stabilisable:
            return Optimum(math.inf, why="no controller stabilises the system")
        try:
            P, K = _steady_optimum(model, structure)
        except NoSolutionError as error:
            why = str(error)
        except PrecisionError:
            why, provisional = "no stabilising solution of the Riccati equation could be enclosed", True
        else:
            return Optimum(arithmetic.inner(P, model.Sigma0), K, P=P)
    if not structure.R_semidefinite:
        raise NoSolutionError("R has a negative eigenvalue at rounding level, which rewards huge controls")
    if horizon == 0:
        return Optimum(arithmetic.inner(model.Q, model.Sigma0), model.gain(), P=model.Q)
    if horizon == math.inf and not structure.Q_semidefinite:
        raise NoSolutionError(why)
    P = _cost_to_go(model, structure, _STAND_IN_HORIZON if horizon == math.inf else int(horizon))
    return Optimum(arithmetic.inner(P, model.Sigma0), why=why, P=P, provisional=provisional)


def _steady_optimum(model: LQRModel, structure: Structure) -> tuple[Matrix, Matrix]:
    """P and K*, with only the distinct inputs in use.

    J(K) − tr(P Σ₀) = tr((K − K*)ᵀ (R + Bᵀ P B) (K − K*) Σ_K), and the solver proves R + Bᵀ P B ≻ 0.
    """
    data, arithmetic, inputs = model.data, model.arithmetic, structure.distinct_inputs
    if not inputs:
        return discrete_lyapunov(data.A.T, data.Q, arithmetic), model.gain()
    if not _is_regular(structure):
        raise NoSolutionError("some control has no positive cost, so the Riccati equation is singular")
    reduced = FeedbackProblem(
        data._replace(B=data.B[:, inputs], R=data.R[np.ix_(inputs, inputs)]), arithmetic
    )
    return reduced.solution, arithmetic.eye(model.m)[:, inputs] @ reduced.optimal_gain


def _is_regular(structure: Structure) -> bool:
    """Whether R + Bᵀ P B turns definite along the recursion. If it ever does, it does within n steps."""
    exact, inputs = LQRModel(structure.problem, EXACT), structure.distinct_inputs
    if is_positive_definite(exact.curvature(exact.Q)[inputs, inputs]):
        return True
    semidefinite = structure.Q_semidefinite and structure.R_semidefinite
    return semidefinite and is_positive_definite(
        exact.curvature(_singular_cost_to_go(exact, exact.n))[inputs, inputs]
    )


def _cost_to_go(model: LQRModel, structure: Structure, horizon: int) -> Matrix:
    """P₀ of the time-varying Riccati recursion from P_H = Q, by doubling.

    Each step is charged for the state that it leads to, so its control weight is R + Bᵀ Q B, which is
    usually definite even if R = 0.
    """
    arithmetic, inputs, exact = model.arithmetic, structure.distinct_inputs, LQRModel(model.problem, EXACT)
    weight = exact.curvature(exact.Q)[inputs, inputs]
    if not (inputs and is_positive_definite(weight)):
        if not structure.Q_semidefinite:
            raise NoSolutionError("Q has a negative eigenvalue at rounding level that free controls may use")
        return arithmetic.matrix(_singular_cost_to_go(exact, horizon))
    B, QA = model.B[:, inputs], model.Q @ model.A
    G = B @ arithmetic.solve(arithmetic.matrix(weight), B.mT)
    Phi = model.A - G @ QA
    total = step = _RiccatiSegment(Phi, G, QA.mT @ Phi)
    for bit in f"{horizon:b}"[1:]:
        total = _joined(arithmetic, total, total, structure)
        if bit == "1":
            total = _joined(arithmetic, step, total, structure)
    return model.Q + total.W


def _joined(
    arithmetic: Arithmetic, early: _RiccatiSegment, late: _RiccatiSegment, structure: Structure
) -> _RiccatiSegment:
    if not (structure.Q_semidefinite or _still_convex(arithmetic, early.G, late.W)):
        raise NoSolutionError("Q has a negative eigenvalue at rounding level that may grow over the horizon")
    inverse = arithmetic.inv(arithmetic.eye(early.G.shape[0]) + early.G @ late.W)
    middle = inverse @ early.Phi
    return _RiccatiSegment(
        late.Phi @ middle,
        late.G + late.Phi @ (inverse @ early.G) @ late.Phi.mT,
        early.W + early.Phi.mT @ (late.W @ middle),
    )


def _still_convex(arithmetic: Arithmetic, G: Matrix, W: Matrix) -> bool:
    """I + tr(G) W ≻ 0 keeps the cost strictly convex in the earlier controls, whose Gramian is G ⪰ 0."""
    M = arithmetic.eye(G.shape[0]) + W * arithmetic.trace(G)
    if isinstance(arithmetic, Balls):
        return definite_floor(arithmetic, M) is not None
    if isinstance(arithmetic, FieldArithmetic):
        return is_positive_definite(M)
    return bool(np.isfinite(FLOAT64.whitener(FLOAT64.matrix(M))).all())


def _singular_cost_to_go(exact: LQRModel, horizon: int) -> Matrix:
    """P ← Q + Aᵀ P A − Aᵀ P B (R + Bᵀ P B)⁺ Bᵀ P A, where a principal submatrix stands for the rest.

    With Q, R ⪰ 0 the cost-to-go only grows with the horizon, so stopping early leaves a bound.
    """
    P, work = exact.Q, 0
    for _ in range(horizon):
        before, weight, coupling = P, exact.curvature(P), exact.coupling(P)
        P = exact.Q + exact.A.mT @ P @ exact.A
        if used := independent_rows(weight):
            P = P - coupling[used, :].mT @ EXACT.solve(weight[used, used], coupling[used, :])
        work += exact.n**3 * EXACT.height(P)
        if EXACT.is_zero(P - before) or work > _EXACT_WORK:
            break
    return P
