"""‖∇L_λ‖ ≥ α (L_λ − min L_λ), tested for two α that use neither the gradient nor the gap."""

import math

from lqcert.certify.estimation.hypotheses import excess, is_exactly_optimal, is_kalman_filter, lifted_path
from lqcert.certify.estimation.shared import FilterWork, stable_filter
from lqcert.certify.estimation.stationarity import gradient_norm
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import per_precision
from lqcert.reference.arithmetic import Ball
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.estimation.derivatives import dimension, lifting_jacobian
from lqcert.reference.estimation.lifting import joint_norm
from lqcert.reference.linalg.eigenvalues import least_eigenvalue

JACOBIAN_ROWS = 120


def _per_distance(work: FilterWork, rate: Ball | int, distance: Ball) -> Ball | float:
    """rate / distance, for a distance that vanishes exactly at a Kalman filter."""
    if distance.is_above(0):
        return rate / distance
    if is_kalman_filter(work):
        return math.inf
    raise PrecisionError("the filter cannot be told from the Kalman filter")


@per_precision
def path_alpha(work: FilterWork) -> Ball | float:
    """1 / ‖K′(0)‖."""
    return _per_distance(work, 1, lifted_path(work).speed)


def dcl_alpha(work: FilterWork) -> Ball | float:
    """σmin(∇Φ) / ‖z − z*‖, with the Kalman filter's z*."""
    balls, path = work.balls, lifted_path(work)
    rows = dimension(path.K) + work.system.n * (work.system.n + 1)
    if rows > JACOBIAN_ROWS * work.settings.effort:
        raise EffortError(f"the Jacobian of Φ, with {rows:,} rows, is past the effort limit")
    J = lifting_jacobian(stable_filter(work))
    square = least_eigenvalue(balls, J @ J.mT)
    if not square.is_above(0):
        raise PrecisionError("the least singular value of ∇Φ cannot be told from zero")
    return _per_distance(work, square.sqrt(), joint_norm(balls, path.direction))


def dominance(work: FilterWork, alpha: Ball | float, **values: Value) -> Finding:
    """Test the inequality for any α > 0."""
    lifted_path(work)
    if is_exactly_optimal(work):
        return proved("L_λ is exactly its minimum, so every α will do.", values=values)
    gap = excess(stable_filter(work), work.settings.lam)
    slope, floor = work.balls.number(gradient_norm(work).content), gap * alpha
    sides = f"The gradient's norm is about {about(slope)}, and α × the gap about {about(floor)}."
    values["objective_gap"] = Value(gap)
    return (proved if at_most(floor, slope, "α × the gap") else refuted)(sides, values=values)


def weak_pl(work: FilterWork) -> Finding:
    return dominance(work, path_alpha(work))


def alpha(work: FilterWork) -> Value:
    return Value(path_alpha(work))


def weak_pl_dcl(work: FilterWork) -> Finding:
    alpha = dcl_alpha(work)
    return dominance(work, alpha, alpha_dcl=Value(alpha))
