"""Each initial state's cost against its own least, for a problem in its own `Units`."""

import math
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import Arithmetic, Ball, Matrix, Scalar
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.structure import Structure
from lqcert.reference.control.units import Units, power_of_two
from lqcert.reference.feedback.gaps import Allowance, approx_relative_gaps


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


def approx_worst_gap(at: ControllerEvaluation, P: Matrix, units: Units, structure: Structure) -> Any:
    """The largest relative gap above xᵀ P x, for the problem `units.rescaled(alike=True)`."""

    def allowance(i: int) -> Allowance:
        if not structure.can_cost_nothing(i):
            return Allowance(None)
        shrink = at.arithmetic.number(power_of_two(-2 * units.starts[i]))
        return Allowance(rounding_scale(at.arithmetic, units, i, P) * shrink, least_is_zero=True)

    return max(0.0, *approx_relative_gaps(at.state_costs, at.model.quadratic_forms(P), allowance))
