"""Where controls are free, the optimal controllers are those that send each initial state to zero."""

import math
from fractions import Fraction

from lqcert.certify.control.shared import (
    ControllerWork,
    balanced,
    balanced_model,
    exact_closed_loop,
    mean,
    require,
    state_costs,
    structure,
)
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.errors import PrecisionError


def optimality_condition(work: ControllerWork) -> Finding:
    """From x₀ the gap is at least (F x₀)ᵀ Q (F x₀), and with Q ≻ 0 both vanish exactly when F x₀ = 0."""
    require(structure(work).why_not_deadbeat)
    F, Q, tolerance = balanced(work).F, balanced_model(work).Q, work.settings.tolerance
    left, states = state_costs(work, F.mT @ Q @ F), EXACT.matrix(work.system.initial_states)
    remainders = EXACT.matrix(states @ exact_closed_loop(work).mT).tolist()
    moved = [i for i, row in enumerate(remainders) if any(row)]
    size = mean(work, [cost * int(i in moved) for i, cost in enumerate(left)])
    evidence = {
        "facts": {"exact": not moved},
        "values": {"second_stage_cost": Value(size if moved else Fraction(0))},
    }
    which = "stabilising K" if work.system.horizon == math.inf else "K"
    theorem = (
        f"As R = 0, Q ≻ 0 and B has full row rank, the minimisers are the {which} with (A + B K) x₀ = 0."
    )
    first = state_costs(work, Q)
    for i in moved:
        if left[i].is_above(first[i] * tolerance):
            return refuted(
                f"{theorem} What is left of initial state {i + 1} after one step costs about "
                f"{about(left[i] / first[i])} times as much as that state.",
                **evidence,
            )
    if all(left[i].is_at_most(first[i] * tolerance) for i in moved):
        return proved(f"{theorem} This holds {'to the tolerance' if moved else 'exactly'}.", **evidence)
    raise PrecisionError("what is left of the initial states cannot be told from the tolerance")
