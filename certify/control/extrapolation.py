"""What a controller does on the states unseen in training, and what training can reach."""

import math

import numpy as np

from lqcert.certify.control.optimality import optimal
from lqcert.certify.control.shared import (
    ControllerWork,
    ProblemWork,
    evaluation,
    model,
    require,
    structure,
    times_powers,
    units,
    unseen_model,
    writable,
)
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.values import Value, about
from lqcert.certify.work import per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.control.exploration import explorable_rows
from lqcert.reference.errors import PrecisionError
from lqcert.reference.feedback.gaps import ROUNDING
from lqcert.reference.linalg.eigenvalues import largest_eigenvalue
from lqcert.reference.linalg.subspaces import independent_rows, row_projector


def error_value(work: ProblemWork, error: Ball, *matrices: Matrix) -> Value:
    """A mean of ‖M x‖² over unit states, which counts as zero against the size of A and these matrices."""
    sizes = (work.balls.inner(M, M) for M in (model(work).A, *matrices))
    return Value(error, sum(sizes, work.balls.number(0)), nonnegative=True)


def baseline_error(work: ProblemWork) -> Value:
    return error_value(work, unseen_model(work).baseline_error)


def baseline_controller(work: ProblemWork) -> Value:
    require(structure(work).why_not_underdetermined)
    return Value(model(work).baseline_controller, work.balls.norm(model(work).deadbeat_controller))


def extrapolation_error(work: ControllerWork) -> Value:
    unseen_model(work)
    return error_value(work, evaluation(work).extrapolation_error, evaluation(work).F)


def worst_unseen_error(work: ControllerWork) -> Value:
    """‖F Π_U‖₂², the error of the worst unseen unit state."""
    unseen = evaluation(work).F @ unseen_model(work).unseen_projector
    if work.system.n > work.settings.elimination_order:
        raise NotApplicable("At this order the report's float64 figure must do.")
    total = work.balls.inner(unseen, unseen)
    worst = largest_eigenvalue(work.balls, unseen.mT @ unseen) if total.is_above(0) else total.hull(0)
    return error_value(work, worst, evaluation(work).F)


def cost_measure(work: ControllerWork) -> Value:
    require(structure(work).why_not_underdetermined)
    at = evaluation(work)
    if not at.finite:
        return Value(math.inf)
    return Value(writable(at.cost_measure), work.balls.trace(at.cost_to_go), nonnegative=True)


@per_case
def _baseline_is_perfect(work: ProblemWork) -> bool:
    """A Π_U = 0, which is so when the rows of A lie in the span of the initial states."""
    rows = np.vstack([work.system.initial_states, work.system.A])
    return len(independent_rows(rows)) == structure(work).seen_dimension


def extrapolates(work: ControllerWork) -> Finding:
    """K is optimal, ‖F x₀‖² ≤ √T ‖x₀‖² for each initial state, and 𝓔(K) ≤ (1 − T) 𝓔(K_no-ext)."""
    require(structure(work).why_not_underdetermined)
    if _baseline_is_perfect(work):
        raise NotApplicable("A sends every unseen state to zero by itself, so there is nothing to learn.")
    error, baseline = evaluation(work).extrapolation_error, model(work).baseline_error
    if not baseline.is_above(0):
        raise PrecisionError("the baseline's error cannot be told from zero")
    improves = at_most(error, baseline * (1 - work.settings.tolerance), "the error on unseen states")
    compared = f"Its error on unseen states is about {about(error / baseline)} times the baseline's"
    if not improves:
        return refuted(f"{compared}.")
    optimality = optimal(work)
    if optimality.verdict == "refuted":
        return refuted(f"{compared}, but it does not minimise the training cost.")
    if optimality.verdict == "undecided":
        return undecided(f"{compared}, but whether it is optimal is undecided.", "See the claim optimal.")
    problem, limit = model(work), work.balls.number(work.settings.tolerance).sqrt()
    states = problem.quadratic_forms(work.balls.eye(problem.n))
    for i, left in enumerate(problem.quadratic_forms(evaluation(work).F.mT @ evaluation(work).F)):
        # The error is a length, so a state may not be left long where Q happens to charge little.
        if not at_most(left, states[i] * limit, "what is left of an initial state"):
            return refuted(
                f"{compared}, but initial state {i + 1} is not sent to zero, though that costs little."
            )
    # Rounding A and K moves √𝓔 by about this much.
    noise = work.balls.norm(model(work).A) * ROUNDING * work.system.n
    gain = baseline.sqrt() - error.sqrt()
    if at_most(gain, noise, "the gain over the baseline"):
        return undecided(
            f"{compared}, but the two differ only at the level of rounding in A.",
            'If A should send the unseen states to zero, give it exactly, with entries such as "1/3".',
        )
    return proved(f"{compared}, and it minimises the training cost.")


@per_case
def explorable(work: ProblemWork) -> Matrix:
    return explorable_rows(work.system, exact_order=work.settings.elimination_order)


@per_precision
def _unexplored_projector(work: ProblemWork) -> Matrix:
    unseen_model(work)
    balls, rows = work.balls, explorable(work)
    if rows.shape[0] == work.system.n:
        raise NotApplicable("No direction is proved to be beyond the reach of training.")
    return balls.eye(work.system.n) - row_projector(balls, balls.matrix(rows))


def exploration_floor(work: ProblemWork) -> Finding:
    """Every iterate is zero on V⊥ ⊆ U, so 𝓔 ≥ ‖A Π_V⊥‖² / dim U, with equality if V = S."""
    projector, dimension = _unexplored_projector(work), explorable(work).shape[0]
    floor = model(work).unseen_error(model(work).A @ projector)
    if dimension == structure(work).seen_dimension:
        reason = "K never changes on an unseen state, so its error always equals the baseline's."
    else:
        reason = (
            f"K never changes outside a subspace of dimension {dimension}, of {work.system.n}, so its error "
            f"stays at or above about {about(floor)}."
        )
    return proved(
        f"In gradient descent from K = 0, with any steps, {reason}",
        facts={"explorable_dimension": dimension},
        values={"error_floor": error_value(work, floor)},
    )


def agrees_with_baseline(work: ControllerWork) -> Finding:
    """‖K Π_V⊥‖ ≤ T ‖K‖, both in the problem's own units. Since V⊥ is unseen, K_no-ext is zero there."""
    projector, rows, K = _unexplored_projector(work), explorable(work), EXACT.matrix(work.policy.K)
    if len(independent_rows(EXACT.block([[rows], [K]]))) == rows.shape[0]:
        return proved("Both are exactly zero there.", facts={"exact": True})
    balls, tolerance = work.balls, work.settings.tolerance
    unexplored, whole = (
        balls.norm(times_powers(work, M, units(work).inputs, -units(work).states))
        for M in (balls.matrix(K) @ projector, balls.matrix(K))
    )
    share = unexplored / whole
    evidence = {"facts": {"exact": False}, "values": {"unexplored_share": Value(share)}}
    if at_most(share, tolerance, "the part of K on unexplored states"):
        return proved(f"Only about {about(share)} of K's norm lies there.", **evidence)
    reason = f"About {about(share)} of K's norm lies there, which exact descent from zero never gives."
    return refuted(reason, **evidence)
