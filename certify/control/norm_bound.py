"""The least error of any training-optimal controller of a given norm, by a convex program and its dual.

Such a controller is K_no-ext + Y with B Y Π_S = 0, so the program is to minimise ‖M + B Y‖² over
‖Y‖² ≤ ρ, where M = A Π_U and ρ = ‖K‖² − ‖K_no-ext‖². The solver suggests one number, the reciprocal ν of
the constraint's multiplier. Both bounds are then proved from Λ = (I + ν B Bᵀ)⁻¹ M, whatever ν is.
"""

import math

import numpy as np

from lqcert.certify.control.extrapolation import error_value
from lqcert.certify.control.shared import ControllerWork, evaluation, model, require, structure
from lqcert.certify.findings import Finding, NotApplicable, proved
from lqcert.certify.values import about
from lqcert.formats.numbers import exact_number
from lqcert.reference.arithmetic import FLOAT64, Ball
from lqcert.reference.control import LQRModel

_NEWTON_STEPS = 100


@np.errstate(all="ignore")
def _approx_dual(problem: LQRModel, budget: float) -> float:
    """ν from cvxpy, in the basis of B's singular vectors, where each row of Y is one number."""
    import cvxpy

    U, gains, _ = np.linalg.svd(FLOAT64.matrix(problem.B), full_matrices=False)
    drifts = np.linalg.norm(U.T @ problem.A @ problem.unseen_projector, axis=1)
    ceiling = 2.0**60 / gains.min() ** 2
    if not all(0 < size < math.inf for size in (budget, ceiling, drifts @ drifts)):
        return 0
    if np.sum((drifts / gains) ** 2) <= budget:
        return ceiling
    size, y = np.linalg.norm(drifts), cvxpy.Variable(len(gains))
    within = cvxpy.sum_squares(y) <= 1
    error = cvxpy.sum_squares(drifts / size - cvxpy.multiply(gains * budget**0.5 / size, y))
    try:
        cvxpy.Problem(cvxpy.Minimize(error), [within]).solve(cvxpy.CLARABEL)
        nu = budget / size**2 / max(np.sum(within.dual_value or 0), 1e-30)
    except cvxpy.SolverError:
        nu = 0
    # The solver gives a few digits. Newton's method on 1/‖Y(ν)‖ = 1/√ρ, in μ = 1/ν, gives the rest.
    mu = 1 / nu if nu else np.linalg.norm(drifts * gains) / budget**0.5
    for _ in range(_NEWTON_STEPS):
        rows = drifts * gains / (gains**2 + mu)
        square = rows @ rows
        mu = max(
            mu + (np.sqrt(square / budget) - 1) * square / np.sum(rows**2 / (gains**2 + mu)), 1 / ceiling
        )
    return float(np.nan_to_num(1 / mu))


def _bounds(work: ControllerWork, budget: Ball, nu: Ball) -> tuple[Ball, Ball]:
    """‖M + B Y‖ ‖Λ‖ ≥ ⟨Λ, M⟩ − √ρ ‖Bᵀ Λ‖ for each feasible Y, and Y = −t Bᵀ Λ is one for small t."""
    balls, problem = work.balls, model(work)
    M, B = problem.A @ problem.unseen_projector, problem.B
    if not problem.baseline_error.is_above(0):
        return balls.number(0), problem.baseline_error
    dual = balls.solve(balls.eye(problem.n) + B @ B.mT * nu, M)
    controls = B.mT @ dual
    length = balls.norm(controls)
    least = ((balls.inner(dual, M) - budget.sqrt() * length) / balls.norm(dual)).max(0)
    reached = problem.unseen_error(M - B @ controls * nu.min(budget.sqrt() / length))
    return problem.unseen_mean(least * least), reached


def norm_bound(work: ControllerWork) -> Finding:
    require(structure(work).why_not_underdetermined)
    if work.system.horizon == math.inf:
        raise NotApplicable(
            "Over an infinite horizon an optimal K must stabilise, which is not a convex demand."
        )
    balls, K, baseline = work.balls, evaluation(work).K, model(work).baseline_controller
    budget = (balls.inner(K, K) - balls.inner(baseline, baseline)).max(0)
    witness = work.witness("norm_bound", lambda: {"nu": _approx_dual(LQRModel(work.system), float(budget))})
    lower, upper = _bounds(work, budget, abs(balls.number(exact_number(witness["nu"]))))
    values = {"least_possible_error": lower, "attained_error": upper}
    return proved(
        f"No training-optimal controller whose norm is at most that of K, or of K_no-ext, has an error below "
        f"about {about(lower)}, and one has about {about(upper)}. K has about "
        f"{about(evaluation(work).extrapolation_error)}.",
        values={name: error_value(work, bound) for name, bound in values.items()},
    )
