"""How far a controller's cost from each initial state is from the least."""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

import numpy as np

from lqcert.certify.comparison import ROUNDING, Allowance, at_most, compare
from lqcert.certify.control import rivals
from lqcert.certify.control.shared import (
    balanced,
    balanced_model,
    require,
    rescaled,
    setting,
    state_costs,
    times_powers,
    units,
    writable,
)
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.formats.numbers import exact_array, to_json
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.control.gaps import rounding_scale
from lqcert.reference.control.optimum import Optimum, optimum as least_cost
from lqcert.reference.control.units import power_of_two
from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError

_EXACT_WEIGHTS = 'Give Q and R exactly semidefinite, with entries such as "0.1" or "1/3".'


@per_precision
def _optimum(work: Work) -> Optimum:
    """In the problem's own units. Where nothing bounds the cost from below, −∞ does."""
    try:
        return least_cost(balanced_model(work), setting(work))
    except NoSolutionError as error:
        return Optimum(-math.inf, why=str(error))


@per_precision
def _least_costs(work: Work) -> list[Ball]:
    return state_costs(work, _optimum(work).P)


@per_precision
def _costs(work: Work) -> list[Ball]:
    return state_costs(work, balanced(work).cost_to_go)


def _mean(work: Work, costs: list[Ball]) -> Ball:
    return sum(costs, work.balls.number(0)) / len(costs)


def _scale(work: Work, i: int, P: Matrix) -> Ball:
    return rounding_scale(work.balls, units(work), i, P)


def _visits_none(work: Work, i: int, *weights: Matrix) -> bool:
    """Whether these matrices are exactly zero on every state that K visits from initial state i."""
    state, F = EXACT.matrix(work.system.initial_states[[i]]).mT, _closed_loop(work)
    for _ in range(int(min(work.system.horizon + 1, work.system.n))):
        if not all(EXACT.is_zero(M @ state) for M in weights):
            return False
        state = F @ state
    return True


@per_case
def _closed_loop(work: Work) -> Matrix:
    return EXACT.matrix(work.system.A) + EXACT.matrix(work.system.B) @ EXACT.matrix(work.policy.K)


@per_case
def _is_never_charged(work: Work, i: int) -> bool:
    Q, R, K = map(EXACT.matrix, (work.system.Q, work.system.R, work.policy.K))
    return _visits_none(work, i, Q, R @ K)


def _allowance(work: Work, i: int) -> Allowance:
    scale = _scale(work, i, _optimum(work).P)
    if not setting(work).can_cost_nothing(i):
        return Allowance(scale)
    sized = np.isfinite(units(work).sizes[work.system.initial_states[i] != 0]).any()
    return Allowance(scale if sized else None, True, _is_never_charged(work, i))


@per_precision
def _against_bound(work: Work) -> Finding | None:
    """The verdict if the lower bound were the least cost. None if either cost is not finite."""
    if work.policy is None or _optimum(work).P is None or not balanced(work).finite:
        return None
    for i, (cost, least) in enumerate(zip(_costs(work), _least_costs(work), strict=True)):
        if _is_astronomical(cost) and cost.is_above(abs(least) * 2 + _scale(work, i, _optimum(work).P)):
            return refuted(f"The cost from initial state {i + 1} is astronomically far above the least.")
    return compare(
        _costs(work),
        _least_costs(work),
        lambda i: _allowance(work, i),
        work.settings.tolerance,
        part="initial state",
        quantity="cost",
    )


def _is_astronomical(cost: Ball) -> bool:
    try:
        writable(cost)
    except EffortError:
        return True
    return False


def bound_suffices(work: Work) -> bool:
    """Whether the lower bound proves the controller optimal. False only if no precision would make it."""
    finding = _against_bound(work)
    if finding is not None and finding.verdict == "proved":
        return True
    if _optimum(work).provisional:
        raise PrecisionError(_optimum(work).why)
    return False


def _approx_gain(work: Work) -> Floats:
    K = work.policy.K if work.policy else np.zeros((work.system.m, work.system.n))
    return np.asarray(units(work).rescaled_gain(K), dtype=float)


@per_case
def _approx_best(work: Work, alike: bool) -> Floats:
    model = LQRModel(rescaled(work, alike))
    return rivals.approx_best_controller(model, _approx_gain(work), work.settings.effort)


def _approx_dominating(work: Work) -> Floats:
    return rivals.approx_dominating_controller(
        LQRModel(rescaled(work, True)),
        _approx_gain(work),
        _approx_best(work, True),
        float(work.settings.tolerance),
        work.settings.effort,
    )


def _rival(work: Work, claim: str, search: Callable[[], Floats]) -> tuple[Matrix, list[Ball] | None]:
    """The claim's witness K, exactly, and its costs if they are finite. `search` works in balanced units."""

    def witness() -> dict[str, object]:
        K = np.zeros((work.system.m, work.system.n))
        with suppress(OverflowError):
            found = np.nan_to_num(search())
            K = units(work).given_gain(found)
            if work.policy:
                # Gains that the search kept get back the digits that float64 dropped.
                K = np.where(found == _approx_gain(work), work.policy.K, K)
        return {"K": to_json(K)}

    K = exact_array(work.witness(claim, witness)["K"])
    if K.shape != (work.system.m, work.system.n):
        raise ValueError("the rival controller has the wrong shape")
    at = ControllerEvaluation(balanced_model(work), units(work).rescaled_gain(K))
    return EXACT.matrix(K), state_costs(work, at.cost_to_go) if at.finite else None


@per_precision
def _best_found(work: Work) -> list[Ball] | None:
    """The costs of the best controller that a search finds, or of the given one if the bound suffices."""
    finding = _against_bound(work)
    if finding is not None and finding.verdict == "proved":
        return _costs(work)
    return _rival(work, "optimum", lambda: _approx_best(work, units(work).starts_are_alike))[1]


def optimum(work: Work) -> Finding:
    best = _optimum(work)
    if best.K is not None:
        return proved("A static controller attains it.", facts={"bracketed": False})
    if best.cost == math.inf:
        return refuted("(A, B) is not stabilisable, so every controller has an infinite cost.")
    _best_found(work)
    if best.P is None:
        return undecided(f"No lower bound was found: {best.why}.", _EXACT_WEIGHTS)
    return proved(
        f"It is only bracketed, as {best.why}: the Riccati recursion bounds it from below, and the cost of "
        "a static controller from above.",
        facts={"bracketed": True},
        complete=not best.provisional,
    )


def _dominated(work: Work) -> Finding | None:
    """Refutes by a rival that is better from one initial state and worse from none.

    A lower mean would not do, as it depends on the sizes of the initial states. Nor would one better state,
    as the best static controller trades one state against another.
    """
    K, theirs = _rival(work, "optimal", lambda: _approx_dominating(work))
    if theirs is None:
        return None
    best, tolerance, ours = _optimum(work), work.settings.tolerance, _costs(work)
    change = K - EXACT.matrix(work.policy.K)
    # The margin must cover whatever rounding a comparison with the bound excuses, at any precision.
    P = balanced(work).cost_to_go if best.P is None or best.provisional else best.P
    winner, blurred = None, None
    for i, (cost, rival) in enumerate(zip(ours, theirs, strict=True)):
        if cost.is_below(rival):
            return None
        if not cost.is_at_least(rival):
            if _visits_none(work, i, change):
                continue
            raise PrecisionError("a cost cannot be told from another controller's")
        try:
            margin = abs(rival).max(_scale(work, i, P) * ROUNDING) * tolerance
            if winner is None and not at_most(cost - rival, margin, "another controller's gain"):
                winner = i
        except PrecisionError as error:
            blurred = error
    if winner is None:
        if blurred:
            raise blurred
        return None
    cost, rival, sizes = ours[winner], theirs[winner], "astronomically less than K"
    if not _is_astronomical(cost):
        sizes = f"about {about(rival)}, which is {about(cost - rival)} less than K"
    return refuted(
        f"From initial state {winner + 1} another controller costs {sizes}, and from none does it cost more."
    )


def _excess(work: Work) -> str:
    """How far the worst initial state is above its bound."""
    excesses = []
    for i, (cost, least) in enumerate(zip(map(writable, _costs(work)), _least_costs(work), strict=True)):
        scale, least_is_zero, cost_is_zero = _allowance(work, i)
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


def optimal(work: Work) -> Finding:
    best = _optimum(work)
    if not balanced(work).finite:
        return refuted("A + B K is not stable, so the cost is infinite.")
    finding = _against_bound(work)
    if finding is not None and (best.K is not None or finding.verdict == "proved"):
        return finding
    if refutation := _dominated(work):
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


def optimality_condition(work: Work) -> Finding:
    """From x₀ the gap is at least (F x₀)ᵀ Q (F x₀), and with Q ≻ 0 both vanish exactly when F x₀ = 0."""
    require(setting(work).why_not_deadbeat)
    F, Q, tolerance = balanced(work).F, balanced_model(work).Q, work.settings.tolerance
    left, states = state_costs(work, F.mT @ Q @ F), EXACT.matrix(work.system.initial_states)
    remainders = (states @ _closed_loop(work).mT).grid()
    moved = [i for i, row in enumerate(remainders) if any(row)]
    size = _mean(work, [cost * int(i in moved) for i, cost in enumerate(left)])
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


@per_precision
def _negligible(work: Work) -> Ball:
    """The size against which a cost that may be zero has enough digits. No verdict rests on it."""
    return work.balls.number(power_of_two(2 * units(work).starts.min()) * ROUNDING)


def _bracket(work: Work) -> tuple[Ball, Ball, str]:
    """Balls below and above the least cost of a static controller, and why they do not meet."""
    best = _optimum(work)
    given = _costs(work) if work.policy and balanced(work).finite else None
    means = [_mean(work, costs) for costs in (_best_found(work), given) if costs]
    if not means or best.P is None:
        raise NotApplicable("The least cost is not bounded on both sides.")
    lower, upper = _mean(work, _least_costs(work)), writable(means[0].min(means[-1]))
    if not all(Value(end, _negligible(work)).has_digits(work.settings.digits) for end in (lower, upper)):
        raise PrecisionError("the ends of the bracket are not sharp")
    return lower, upper, best.why


def optimal_loss(work: Work) -> Value:
    best = _optimum(work)
    if best.cost == math.inf:
        return Value(math.inf)
    if best.K is not None:
        return Value(_mean(work, _least_costs(work)), _negligible(work))
    lower, upper, why = _bracket(work)
    return Value(lower.hull(upper), bracket=why)


def optimal_controller(work: Work) -> Value:
    """Among many optimal controllers, the baseline is the one to show, unless it might not stabilise."""
    K: Matrix = _optimum(work).K
    if K is None or (setting(work).why_not_underdetermined is None and work.system.horizon < np.inf):
        raise NotApplicable("There is no one optimal controller to show.")
    K = times_powers(work, K, -units(work).inputs, units(work).states)
    return Value(K, work.balls.norm(K))


def loss(work: Work) -> Value:
    if not balanced(work).finite:
        return Value(math.inf)
    return Value(writable(_mean(work, _costs(work))), _negligible(work))


def gap(work: Work) -> Value:
    cost, best = loss(work).content, _optimum(work)
    if best.cost == math.inf:
        raise NotApplicable("Every controller has an infinite cost.")
    if not isinstance(cost, Ball):
        return Value(math.inf)
    if best.K is not None:
        return Value(cost - optimal_loss(work).content, abs(cost) + _negligible(work), nonnegative=True)
    lower, upper, why = _bracket(work)
    return Value((cost - upper).hull(cost - lower), nonnegative=True, bracket=why)
