"""The cost, the least cost and the gap, as enclosures."""

import math

import numpy as np

from lqcert.certify.control.lower_bound import least_costs, lower_bound, own_costs
from lqcert.certify.control.rivals import best_found
from lqcert.certify.control.shared import (
    ControllerWork,
    ProblemWork,
    balanced,
    if_finite,
    mean,
    structure,
    times_powers,
    units,
    writable,
)
from lqcert.certify.findings import NotApplicable
from lqcert.certify.values import Value
from lqcert.certify.work import per_precision
from lqcert.reference.arithmetic import Ball
from lqcert.reference.control.units import power_of_two
from lqcert.reference.errors import PrecisionError
from lqcert.reference.feedback.gaps import ROUNDING


@per_precision
def _negligible(work: ProblemWork) -> Ball:
    """The size against which a cost that may be zero has enough digits. No verdict rests on it."""
    return work.balls.number(power_of_two(2 * units(work).starts.min()) * ROUNDING)


def _bracket(work: ProblemWork) -> tuple[Ball, Ball, str]:
    """Balls below and above the least cost of a static controller, and why they do not meet."""
    best = lower_bound(work)
    given = own_costs(own) if (own := if_finite(work)) else None
    means = [mean(work, costs) for costs in (best_found(work), given) if costs]
    if not means or best.P is None:
        raise NotApplicable("The least cost is not bounded on both sides.")
    lower, upper = mean(work, least_costs(work)), writable(means[0].min(means[-1]))
    if not all(Value(end, _negligible(work)).has_digits(work.settings.digits) for end in (lower, upper)):
        raise PrecisionError("the ends of the bracket are not sharp")
    return lower, upper, best.why


def optimal_loss(work: ProblemWork) -> Value:
    best = lower_bound(work)
    if best.cost == math.inf:
        return Value(math.inf)
    if best.K is not None:
        return Value(mean(work, least_costs(work)), _negligible(work))
    lower, upper, why = _bracket(work)
    return Value(lower.hull(upper), bracket=why)


def optimal_controller(work: ProblemWork) -> Value:
    """Among many optimal controllers, the baseline is the one to show, unless it might not stabilise."""
    K = lower_bound(work).K
    if K is None or (structure(work).why_not_underdetermined is None and work.system.horizon < np.inf):
        raise NotApplicable("There is no one optimal controller to show.")
    K = times_powers(work, K, -units(work).inputs, units(work).states)
    return Value(K, work.balls.norm(K))


def loss(work: ControllerWork) -> Value:
    if not balanced(work).finite:
        return Value(math.inf)
    return Value(writable(mean(work, own_costs(work))), _negligible(work))


def gap(work: ControllerWork) -> Value:
    cost, best = loss(work).content, lower_bound(work)
    if best.cost == math.inf:
        raise NotApplicable("Every controller has an infinite cost.")
    if not isinstance(cost, Ball):
        return Value(math.inf)
    if best.K is not None:
        return Value(cost - optimal_loss(work).content, abs(cost) + _negligible(work), nonnegative=True)
    lower, upper, why = _bracket(work)
    return Value((cost - upper).hull(cost - lower), nonnegative=True, bracket=why)
