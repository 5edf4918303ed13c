"""Whether a controller's gradient vanishes, relative to the terms that cancel in it."""

import math
from contextlib import suppress
from fractions import Fraction

from lqcert.certify.control.optimality import allowance, bound_suffices
from lqcert.certify.control.shared import evaluation, finite_evaluation, writable
from lqcert.certify.estimation.plant import stability_finding
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.errors import EffortError, PrecisionError, SingularError

_LONGEST_EXACT_HORIZON = 200
# Makes the curvature and Σ invertible, once they have unit diagonals.
_RIDGE = 2.0**-128


def closed_loop_stable(work: Work) -> Finding:
    dynamics = work.balls.dynamics(evaluation(work).F, discrete=True)
    if dynamics.evidently_stable is None and work.system.horizon < math.inf:
        # The claim is optional here, and eigenvalues clustered on the circle are slow to separate.
        work.settings.limit_rationals(evaluation(work).F.source)
    return stability_finding(dynamics.stable, "A + B K", discrete=True)


@per_case
def _has_zero_gradient(work: Work) -> bool:
    problem, K = work.system, EXACT.matrix(work.policy.K)
    A, B, _, R, states = map(EXACT.matrix, problem.matrices().values())
    controls = states @ K.mT
    if EXACT.is_zero(controls @ R) and (
        problem.horizon == 0 or EXACT.is_zero(states @ A.mT + controls @ B.mT)
    ):
        return True
    work.settings.limit_rationals(*problem.matrices().values(), work.policy.K)
    if problem.horizon < math.inf:
        work.settings.limit_order(problem.horizon, _LONGEST_EXACT_HORIZON, "an exact gradient")
    return EXACT.is_zero(ControllerEvaluation(LQRModel(problem, EXACT), K).gradient)


@per_precision
def _is_exactly_stationary(work: Work) -> bool | None:
    """None where it is not known."""
    gradient = finite_evaluation(work).gradient
    square = work.balls.inner(gradient, gradient)
    if square.is_zero() or square.is_above(0):
        return square.is_zero()
    with suppress(EffortError):
        return _has_zero_gradient(work)
    return None


def _still_falls(work: Work, share: Ball) -> bool:
    """Whether a step along (R + Bᵀ P₁ B)⁻¹ ∇J Σ⁻¹ is proved to lower the cost as the gradient predicts.

    The step is to gain this share of the cost, and must do so to within a half. In a narrow valley, as an
    unstable F makes, the gradient is small beside its terms however far the cost has yet to fall.
    """
    balls, approx, at = work.balls, work.balls.approx, evaluation(work)
    with suppress(PrecisionError, SingularError):
        if bound_suffices(work):
            return False
        inputs, states = (
            approx.inv(approx.matrix(M + balls.inv(unit @ unit) * _RIDGE))
            for M, unit in zip((at.curvature, at.sweep.Sigma), at.units, strict=True)
        )
        direction = balls.point(inputs @ approx.matrix(at.gradient) @ states)
        slope, fall = balls.inner(direction, at.gradient), allowance(work, at.cost) * share
        fall /= work.settings.tolerance
        if slope.is_above(0):
            cost = ControllerEvaluation(at.model, at.K - balls.point(direction * (fall / slope))).cost
            return isinstance(cost, Ball) and abs(at.cost - fall - cost).is_below(fall / 2)
    return False


def stationary(work: Work) -> Finding:
    exact = _is_exactly_stationary(work)
    facts = {} if exact is None else {"exact": exact}
    if exact:
        return proved("The gradient is exactly zero.", facts=facts)
    (size, cancelled), limit = evaluation(work).imbalance, work.balls.number(work.settings.tolerance).sqrt()
    if size.is_at_most(limit * cancelled):
        if _still_falls(work, limit / 10):
            return refuted(
                "The gradient is small beside its terms, but only because K is in a narrow valley: one step "
                f"along it lowers the cost by over a relative {about(limit / 20)}.",
                facts=facts,
            )
        return proved(f"The gradient is within about {about(limit)} of its terms' size.", facts=facts)
    if size.is_above(limit * cancelled):
        return refuted(
            f"The gradient is about {about(size / cancelled)} of the terms that should cancel in it; the "
            f"tolerance allows about {about(limit)}.",
            facts=facts,
        )
    raise PrecisionError("the gradient cannot be told from the tolerance")


def gradient_norm(work: Work) -> Value:
    if _is_exactly_stationary(work):
        return Value(Fraction(0))
    at, norm = evaluation(work), work.balls.norm
    scale = sum(map(norm, at.gradient_terms), work.balls.number(0))
    return Value(writable(norm(at.gradient)), scale, nonnegative=True)
