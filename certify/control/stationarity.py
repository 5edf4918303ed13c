"""Whether a controller's gradient is small, beside the terms that cancel in it and beside the cost."""

import math
from fractions import Fraction

from lqcert.certify.control.lower_bound import bound_suffices
from lqcert.certify.control.shared import (
    ControllerWork,
    balanced,
    balanced_with,
    exact_closed_loop,
    is_judged_alike,
    rescaled,
    times_powers,
    units,
    writable,
)
from lqcert.certify.control.steady import RegulatorCosts
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.feedback.stability import stability_finding
from lqcert.certify.feedback.stationarity import is_zero
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.errors import PrecisionError

_LONGEST_EXACT_HORIZON = 200


def closed_loop_stable(work: ControllerWork) -> Finding:
    matrix = "A + B K" if work.policy.sign > 0 else "A − B K"
    if work.system.horizon == math.inf:
        return stability_finding(RegulatorCosts.of(work).stable, matrix, work.system.discrete)
    dynamics = work.balls.dynamics(balanced(work).F, discrete=True)
    if dynamics.evidently_stable is None:
        # The claim is optional here, and eigenvalues clustered on the circle are slow to separate.
        work.settings.limit_rationals(work.balls.exact_value(balanced(work).F) or exact_closed_loop(work))
    return stability_finding(dynamics.stable, matrix, discrete=True)


@per_case
def _has_zero_gradient(work: ControllerWork, alike: bool) -> bool:
    model = LQRModel(rescaled(work, alike), EXACT)
    K, states = model.gain(units(work).rescaled_gain(work.policy.K)), model.initial_states
    controls = states @ K.mT
    if EXACT.is_zero(controls @ model.R) and (
        model.horizon == 0 or EXACT.is_zero(states @ model.A.mT + controls @ model.B.mT)
    ):
        return True
    work.settings.limit_rationals(model.A, model.B, model.Q, model.R, states, K)
    if model.horizon < math.inf:
        work.settings.limit_order(int(model.horizon), _LONGEST_EXACT_HORIZON, "an exact gradient")
    return EXACT.is_zero(ControllerEvaluation(model, K).gradient)


@per_precision
def _is_exactly_stationary(work: ControllerWork, alike: bool) -> bool | None:
    """None where it is not known."""
    if not balanced(work).finite:
        raise NotApplicable("The closed loop is not stable, so the cost is infinite.")
    return is_zero(work.balls, balanced_with(work, alike).gradient, lambda: _has_zero_gradient(work, alike))


def stationary(work: ControllerWork) -> Finding:
    """In a narrow valley, as an unstable F makes, the terms are so large that they alone would pass any K."""
    alike, at = is_judged_alike(work), balanced(work)
    exact = _is_exactly_stationary(work, alike)
    facts = {} if exact is None else {"exact": exact}
    resized = alike and not units(work).starts_are_alike
    gradient = "With the initial states brought to one size, the gradient" if resized else "The gradient"
    if exact:
        return proved(f"{gradient} is exactly zero.", facts=facts)
    (size, cancelled), limit = at.imbalance, work.balls.number(work.settings.tolerance).sqrt()
    allows = f"the tolerance allows about {about(limit)}"
    if not at_most(size, limit * cancelled, "the gradient"):
        return refuted(
            f"{gradient} is about {about(size / cancelled)} of the terms that should cancel in it; {allows}.",
            facts=facts,
        )
    small, slope = f"{gradient} is within about {about(limit)} of its terms' size", at.slope
    if slope.is_at_most(limit * abs(at.cost)):
        return proved(f"{small}, and the cost's relative slope is no larger.", facts=facts)
    if bound_suffices(work):
        return proved(f"{small}, and no step can lower the cost by more than the tolerance.", facts=facts)
    if slope.is_above(limit * abs(at.cost)):
        return refuted(
            f"{small}, but K is on the side of a narrow valley: the cost's relative slope, per relative "
            f"change of the gains, is about {about(slope / abs(at.cost))}; {allows}.",
            facts=facts,
        )
    raise PrecisionError("the slope of the cost cannot be told from the tolerance")


def gradient_norm(work: ControllerWork) -> Value:
    """Of the mean cost as it was given, in the given units."""
    own = units(work)
    if _is_exactly_stationary(work, own.starts_are_alike):
        return Value(Fraction(0))
    at = balanced_with(work, own.starts_are_alike)

    def norm(M: Matrix) -> Ball:
        return work.balls.norm(times_powers(work, M, own.inputs + 2 * own.starts.max(), -own.states))

    scale = sum(map(norm, at.gradient_terms), work.balls.number(0))
    return Value(writable(norm(at.gradient)), scale, nonnegative=True)
