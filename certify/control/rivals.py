"""Other controllers, which bound the least cost from above where none need attain the lower bound."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from lqcert.certify.control import approx_rivals
from lqcert.certify.control.lower_bound import (
    against_bound,
    lower_bound,
    own_costs,
    start_scale,
    visits_none,
)
from lqcert.certify.control.shared import (
    ControllerWork,
    ProblemWork,
    balanced,
    balanced_model,
    if_finite,
    is_astronomical,
    rescaled,
    state_costs,
    units,
)
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, refuted
from lqcert.certify.values import about
from lqcert.certify.work import Witness, per_case, per_precision
from lqcert.formats.numbers import exact_array, to_json
from lqcert.reference.arithmetic import EXACT, Ball, Floats, Matrix
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.errors import PrecisionError
from lqcert.reference.feedback.gaps import ROUNDING


def _approx_gain(work: ProblemWork) -> Floats:
    K = work.policy.K if work.policy else np.zeros((work.system.m, work.system.n))
    return np.asarray(units(work).rescaled_gain(K), dtype=float)


@per_case
def _approx_best(work: ProblemWork, alike: bool) -> Floats:
    model = LQRModel(rescaled(work, alike))
    return approx_rivals.approx_best_controller(model, _approx_gain(work), work.settings.effort)


def _approx_dominating(work: ProblemWork) -> Floats:
    return approx_rivals.approx_dominating_controller(
        LQRModel(rescaled(work, True)),
        _approx_gain(work),
        _approx_best(work, True),
        float(work.settings.tolerance),
        work.settings.effort,
    )


def _rival(work: ProblemWork, claim: str, search: Callable[[], Floats]) -> tuple[Matrix, list[Ball] | None]:
    """The claim's witness K, exactly, and its costs if they are finite. `search` works in balanced units."""

    def witness() -> Witness:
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
def best_found(work: ProblemWork) -> list[Ball] | None:
    """The costs of the best controller that a search finds, or of the given one if the bound suffices."""
    if (own := if_finite(work)) and (finding := against_bound(own)) and finding.verdict == "proved":
        return own_costs(own)
    return _rival(work, "optimum", lambda: _approx_best(work, units(work).starts_are_alike))[1]


def dominated(work: ControllerWork) -> Finding | None:
    """Refutes by a rival that is better from one initial state and worse from none.

    A lower mean would not do, as it depends on the sizes of the initial states. Nor would one better state,
    as the best static controller trades one state against another.
    """
    K, theirs = _rival(work, "optimal", lambda: _approx_dominating(work))
    if theirs is None:
        return None
    best, tolerance, ours = lower_bound(work), work.settings.tolerance, own_costs(work)
    change = K - EXACT.matrix(work.policy.K)
    # The margin must cover whatever rounding a comparison with the bound excuses, at any precision.
    P = balanced(work).cost_to_go if best.P is None or best.provisional else best.P
    winner, blurred = None, None
    for i, (cost, rival) in enumerate(zip(ours, theirs, strict=True)):
        if cost.is_below(rival):
            return None
        if not cost.is_at_least(rival):
            if visits_none(work, i, change):
                continue
            raise PrecisionError("a cost cannot be told from another controller's")
        try:
            margin = abs(rival).max(start_scale(work, i, P) * ROUNDING) * tolerance
            if winner is None and not at_most(cost - rival, margin, "another controller's gain"):
                winner = i
        except PrecisionError as error:
            blurred = error
    if winner is None:
        if blurred:
            raise blurred
        return None
    cost, rival, sizes = ours[winner], theirs[winner], "astronomically less than K"
    if not is_astronomical(cost):
        sizes = f"about {about(rival)}, which is {about(cost - rival)} less than K"
    return refuted(
        f"From initial state {winner + 1} another controller costs {sizes}, and from none does it cost more."
    )
