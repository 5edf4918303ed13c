"""How far a controller's cost is from the least."""

import math
from fractions import Fraction

import numpy as np

from lqcert.certify.control.rivals import approx_best_controller
from lqcert.certify.control.shared import evaluation, model, require, setting, writable
from lqcert.certify.estimation.plant import ROUNDING
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.formats.numbers import exact_array, to_json
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.control import ControllerEvaluation
from lqcert.reference.control.optimum import Optimum
from lqcert.reference.control.optimum import optimum as least_cost
from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError

_FLOOR_STAGES = 32
_EXACT_WEIGHTS = 'Give Q and R exactly semidefinite, with entries such as "0.1" or "1/3".'


@per_precision
def _optimum(work: Work) -> Optimum:
    """Where nothing bounds the cost from below, −∞ does."""
    try:
        return least_cost(model(work), setting(work))
    except NoSolutionError as error:
        return Optimum(-math.inf, why=str(error))


@per_precision
def _floor(work: Work) -> Ball:
    """2⁻⁵² × the first stage cost of the zero controller that is not zero, with the diagonal of Q for Q.

    That controller's whole cost would not do: with an unstable A it is so large that any gap would pass.
    """
    balls, problem, states = work.balls, model(work), EXACT.matrix(work.system.initial_states)
    weights = EXACT.diagonal([abs(Fraction(entry)) for entry in work.system.Q.diagonal()])
    A = EXACT.matrix(work.system.A)
    for _ in range(int(min(problem.horizon + 1, problem.n, _FLOOR_STAGES))):
        if size := EXACT.inner(states, states @ weights):
            return balls.number(size * ROUNDING) * problem.share
        states = states @ A.mT
    return balls.number(0)


def allowance(work: Work, least: Ball) -> Ball:
    return least.max(_floor(work)) * work.settings.tolerance


def bound_suffices(work: Work) -> bool:
    """Whether the lower bound proves the controller optimal. False only if it is proved not to."""
    if work.policy is None:
        return False
    least, cost = _optimum(work).cost, evaluation(work).cost
    if not (isinstance(least, Ball) and isinstance(cost, Ball)):
        return False
    if (cost - least).is_at_most(allowance(work, least)):
        return True
    if (cost - least).is_above(allowance(work, least)):
        return False
    if _costs_nothing(work):
        return True
    raise PrecisionError("the gap cannot be told from the tolerance")


@per_case
def _costs_nothing(work: Work) -> bool:
    """With Q, R ⪰ 0 a cost of exactly zero is the least. No tolerance is left to absorb a ball's radius."""
    return setting(work).Q_semidefinite and setting(work).R_semidefinite and is_never_charged(work)


def is_never_charged(work: Work) -> bool:
    """Whether Q x = 0 and R K x = 0 on every state that the controller visits."""
    A, B, Q, R, states = map(EXACT.matrix, work.system.matrices().values())
    K = EXACT.matrix(work.policy.K)
    F = A + B @ K
    for _ in range(int(min(work.system.horizon + 1, work.system.n))):
        if not (EXACT.is_zero(states @ Q) and EXACT.is_zero(states @ K.mT @ R)):
            return False
        states = states @ F.mT
    return True


@per_precision
def _rival_cost(work: Work) -> Ball | float:
    """The cost of the best controller that a search finds, or of the given one if the bound suffices."""
    if bound_suffices(work):
        return evaluation(work).cost

    def search() -> dict[str, object]:
        return {"K": to_json(approx_best_controller(work.system, work.policy, work.settings.effort))}

    K = exact_array(work.witness("optimum", search)["K"])
    if K.shape != (work.system.m, work.system.n):
        raise ValueError("the rival controller has the wrong shape")
    return ControllerEvaluation(model(work), K).cost


def optimum(work: Work) -> Finding:
    best = _optimum(work)
    if best.K is not None:
        return proved("A static controller attains it.", facts={"bracketed": False})
    if best.cost == math.inf:
        return refuted("(A, B) is not stabilisable, so every controller has an infinite cost.")
    _rival_cost(work)
    if best.cost == -math.inf:
        return undecided(f"No lower bound was found: {best.why}.", _EXACT_WEIGHTS)
    return proved(
        f"It is only bracketed, as {best.why}: the Riccati recursion bounds it from below, and the cost of "
        "a static controller from above.",
        facts={"bracketed": True},
    )


def optimal(work: Work) -> Finding:
    """The gap is at most T × max(the optimal cost, the floor)."""
    cost, best, tolerance = evaluation(work).cost, _optimum(work), work.settings.tolerance
    if not isinstance(cost, Ball):
        return refuted("A + B K is not stable, so the cost is infinite.")
    if bound_suffices(work):
        return proved(f"The cost is within a relative {about(tolerance)} of the least.")
    rival, whose = (
        (best.cost, "the least") if best.K is not None else (_rival_cost(work), "another controller's")
    )
    if isinstance(rival, Ball):
        allowed = allowance(work, rival)
        if (cost - rival).is_above(allowed):
            try:
                sizes = f"about {about(writable(cost))}, about {about(cost - rival)}"
            except EffortError:
                return refuted(f"The cost is astronomically far above {whose}.")
            return refuted(f"The cost is {sizes} above {whose}; the tolerance allows about {about(allowed)}.")
        if not (cost - rival).is_at_most(allowed):
            raise PrecisionError("the cost cannot be compared with another controller's")
    if best.cost == -math.inf:
        return undecided(f"No better controller was found, and no lower bound: {best.why}.", _EXACT_WEIGHTS)
    return undecided(
        f"No better controller was found, but the cost is about {about(writable(cost) - best.cost)} above "
        f"the lower bound, which no static controller need attain: {best.why}.",
        "A tolerance that covers this difference would prove it.",
    )


@per_precision
def optimality_condition(work: Work) -> Finding:
    """J(K) − tr(Q Σ₀) ≥ tr(Q F Σ₀ Fᵀ), and with Q ≻ 0 both sides vanish exactly when F x₀ = 0 on S.

    The cost alone would overlook a state that is short, or that is sent where Q is small.
    """
    require(setting(work).why_not_zeroing)
    problem, balls = model(work), work.balls
    remainder = problem.initial_states @ evaluation(work).F.mT
    size = balls.inner(remainder, remainder @ problem.Q) * problem.share
    exact = EXACT.is_zero(
        EXACT.matrix(work.system.initial_states) @ EXACT.matrix(evaluation(work).F.source).mT
    )
    evidence = {
        "facts": {"exact": exact},
        "values": {"second_stage_cost": Value(Fraction(0) if exact else size)},
    }
    which = "stabilising K" if problem.horizon == math.inf else "K"
    theorem = (
        f"As R = 0, Q ≻ 0 and B has full row rank, the minimisers are the {which} with (A + B K) x₀ = 0."
    )
    allowed, limit = allowance(work, _optimum(work).cost), balls.number(work.settings.tolerance).sqrt()
    excesses = [
        balls.inner(left, left) - balls.inner(state, state) * limit
        for left, state in (
            (remainder[[i], :], problem.initial_states[[i], :]) for i in range(remainder.shape[0])
        )
    ]
    if exact or (size.is_at_most(allowed) and all(excess.is_at_most(0) for excess in excesses)):
        return proved(f"{theorem} This holds {'exactly' if exact else 'to the tolerance'}.", **evidence)
    if size.is_above(allowed):
        return refuted(f"{theorem} What is left after one step costs about {about(size)}.", **evidence)
    for number, excess in enumerate(excesses, 1):
        if excess.is_above(0):
            return refuted(
                f"{theorem} Initial state {number} is not sent to zero, though the cost hardly shows it.",
                **evidence,
            )
    raise PrecisionError("what is left of the initial states cannot be told from the tolerance")


def _bracket(work: Work) -> tuple[Ball, Ball, str]:
    """Balls below and above the least cost of a static controller, and why they do not meet."""
    best = _optimum(work)
    costs = [_rival_cost(work), *([evaluation(work).cost] if work.policy else [])]
    finite = [cost for cost in costs if isinstance(cost, Ball)]
    if not (finite and isinstance(best.cost, Ball)):
        raise NotApplicable("The least cost is not bounded on both sides.")
    upper = writable(finite[0].min(finite[-1]))
    if not all(Value(end, _floor(work)).has_digits(work.settings.digits) for end in (best.cost, upper)):
        raise PrecisionError("the ends of the bracket are not sharp")
    return best.cost, upper, best.why


def optimal_loss(work: Work) -> Value:
    best = _optimum(work)
    if best.K is not None or best.cost == math.inf:
        return Value(best.cost, _floor(work))
    lower, upper, why = _bracket(work)
    return Value(lower.hull(upper), bracket=why)


def optimal_controller(work: Work) -> Value:
    """Among many optimal controllers, the baseline is the one to show, unless it might not stabilise."""
    K: Matrix = _optimum(work).K
    if K is None or (setting(work).why_not_underdetermined is None and work.system.horizon < np.inf):
        raise NotApplicable("There is no one optimal controller to show.")
    return Value(K, work.balls.norm(K))


def loss(work: Work) -> Value:
    cost = evaluation(work).cost
    return Value(writable(cost), _floor(work)) if isinstance(cost, Ball) else Value(math.inf)


def gap(work: Work) -> Value:
    cost, best = loss(work).content, _optimum(work)
    if best.cost == math.inf:
        raise NotApplicable("Every controller has an infinite cost.")
    if not isinstance(cost, Ball):
        return Value(math.inf)
    if best.K is not None:
        return Value(cost - best.cost, abs(cost) + _floor(work), nonnegative=True)
    lower, upper, why = _bracket(work)
    return Value((cost - upper).hull(cost - lower), nonnegative=True, bracket=why)
