"""Each initial state's cost against its own least, for a problem in its own `Units`."""

import math
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import Arithmetic, Ball, Matrix, Scalar
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.setting import Setting
from lqcert.reference.control.units import Units, power_of_two

_ROUNDING = 2.0**-52


def rounding_scale(arithmetic: Arithmetic, units: Units, i: int, P: Matrix) -> Scalar:
    """(Σⱼ |xⱼ| sⱼ)² for initial state i as given, where sⱼ is the larger of √|Pⱼⱼ| and the state's size."""
    total = arithmetic.number(0)
    for j in np.flatnonzero(state := units.problem.initial_states[i]):
        size = arithmetic.sqrt(abs(P[int(j), int(j)])) * arithmetic.number(power_of_two(units.states[j]))
        if math.isfinite(units.sizes[j]):
            least = arithmetic.number(power_of_two(units.sizes[j]))
            size = size.max(least) if isinstance(size, Ball) else max(size, least)
        total = total + abs(arithmetic.number(state[j])) * size
    return total * total


def approx_worst_gap(at: ControllerEvaluation, P: Matrix, units: Units, setting: Setting) -> Any:
    """The largest relative gap above xᵀ P x, for the problem `units.rescaled(alike=True)`.

    A least cost of exactly zero is replaced by what rounding excuses, as in the claim `optimal`.
    """
    arithmetic, worst = at.arithmetic, 0.0
    for i, (cost, least) in enumerate(zip(at.state_costs, at.model.quadratic_forms(P), strict=True)):
        scale = abs(least)
        if setting.can_cost_nothing(i):
            shrink = arithmetic.number(power_of_two(-2 * units.starts[i]))
            least, scale = 0, rounding_scale(arithmetic, units, i, P) * shrink * _ROUNDING
        if not cost <= least:
            worst = max(worst, (cost - least) / scale if scale > 0 and cost < math.inf else math.inf)
    return worst
