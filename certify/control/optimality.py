"""The claims `optimum` and `optimal`, over any horizon, and their form where controls are free."""

import math
from fractions import Fraction

from lqcert.certify.control import steady
from lqcert.certify.control.lower_bound import against_bound, allowance, least_costs, lower_bound, own_costs
from lqcert.certify.control.rivals import best_found, dominated
from lqcert.certify.control.shared import (
    ControllerWork,
    ProblemWork,
    balanced,
    balanced_model,
    exact_closed_loop,
    mean,
    require,
    state_costs,
    structure,
    writable,
)
from lqcert.certify.feedback.solution import culprit
from lqcert.certify.findings import Finding, proved, refuted, undecided
from lqcert.certify.values import Value, about
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.control.model import regulator
from lqcert.reference.errors import PrecisionError
from lqcert.reference.feedback.gaps import ROUNDING

_EXACT_WEIGHTS = 'Give Q and R exactly semidefinite, with entries such as "0.1" or "1/3".'


def _optimum(work: ProblemWork) -> Finding:
    best = lower_bound(work)
    if best.K is not None:
        return proved("A static controller attains it.", facts={"bracketed": False})
    if best.cost == math.inf:
        return refuted(
            "(A, B) is not stabilisable: B does not reach a mode that is not stable, so every controller has "
            f"an infinite cost.{culprit(regulator(work.system))}"
        )
    best_found(work)
    if best.P is None:
        return undecided(f"No lower bound was found: {best.why}.", _EXACT_WEIGHTS)
    return proved(
        f"It is only bracketed, as {best.why}: the Riccati recursion bounds it from below, and the cost of "
        "a static controller from above.",
        facts={"bracketed": True},
        complete=not best.provisional,
    )


def _excess(work: ControllerWork) -> str:
    """How far the worst initial state is above its bound."""
    excesses = []
    for i, (cost, least) in enumerate(zip(map(writable, own_costs(work)), least_costs(work), strict=True)):
        scale, least_is_zero, cost_is_zero = allowance(work, i)
        if least.is_nonzero():
            excess = (cost - least) / abs(least)
            excesses.append((excess.bounds[1], i, f"up to a relative {about(excess)} above its lower bound"))
        elif not (least_is_zero or least.is_zero()):
            raise PrecisionError("a lower bound cannot be told from zero")
        elif not cost_is_zero:
            excused = scale is not None and cost.is_at_most(scale * ROUNDING * work.settings.tolerance)
            excesses.append(
                (0 if excused else math.inf, i, f"about {about(cost)}, against a lower bound of 0")
            )
    _, i, text = max(excesses)
    return f"the cost from initial state {i + 1}, the worst, is {text}"


def _optimal(work: ControllerWork) -> Finding:
    best = lower_bound(work)
    if not balanced(work).finite:
        return refuted("The closed loop is not stable, so the cost is infinite.")
    finding = against_bound(work)
    if finding is not None and (best.K is not None or finding.verdict == "proved"):
        return finding
    if refutation := dominated(work):
        return refutation
    unbeaten = "No controller was found that is better from one initial state and worse from none"
    if best.P is None:
        return undecided(f"{unbeaten}, and no lower bound: {best.why}.", _EXACT_WEIGHTS)
    return undecided(
        f"{unbeaten}, but {_excess(work)}, which no static controller need attain: {best.why}.",
        "A --tolerance that covers this difference would prove it. To ask only whether training converged, "
        "read the claim stationary.",
        complete=not best.provisional,
    )


optimum = steady.steady_or(steady.optimum, _optimum)
optimal = steady.steady_or(steady.optimal, _optimal)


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
