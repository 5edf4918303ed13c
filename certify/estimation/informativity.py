"""Whether a filter's state is controllable, and tells something about every direction of the plant's."""

import math
from contextlib import suppress

from lqcert.certify.estimation.plant import FRAGILE, rank_finding, reachable_rank
from lqcert.certify.estimation.shared import (
    PolicyWork,
    exact_filter,
    filter_evaluation,
    model_in,
    noise_inlets,
    stable_filter,
    stable_model,
)
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.settings import MODULAR_ORDER
from lqcert.certify.values import Value, about
from lqcert.certify.work import per_case, per_precision
from lqcert.reference.arithmetic import EXACT, MODULAR, Ball, Matrix
from lqcert.reference.errors import EffortError, PrecisionError, SingularError
from lqcert.reference.estimation import FilterEvaluation
from lqcert.reference.feedback.gaps import ROUNDING
from lqcert.reference.problems import Gain

# Rounding errors in the data are magnified on their way into Σ12.
_FRAGILE_MARGIN = 1000 * ROUNDING
_BARELY_STABLE_ORDER = 20


@per_case
def exact_evaluation(work: PolicyWork) -> FilterEvaluation:
    K = exact_filter(work)
    work.settings.limit_rationals(*work.system.matrices().values(), K.A_K, K.B_K, K.C_K)
    return FilterEvaluation(model_in(work, EXACT), K)


@per_case
def controllable_rank(work: PolicyWork) -> int:
    K = exact_filter(work)
    return reachable_rank(work, K.A_K, K.B_K)


def controllable(work: PolicyWork) -> Finding:
    order = exact_filter(work).A_K.shape[0]
    return rank_finding(controllable_rank(work), order, "the filter's controllability matrix")


def _require_full_order(work: PolicyWork) -> None:
    if exact_filter(work).A_K.shape[0] != work.system.n:
        raise NotApplicable("Informativity is defined only for a filter of the plant's order.")


@per_precision
def _cross_inverse(work: PolicyWork) -> Matrix:
    if isinstance(work.policy, Gain) and stable_model(work).dynamics.evidently_stable is None:  # type: ignore[attr-defined]
        # A gain's other claims do without Σ11, which is slow to enclose at the edge of stability.
        work.settings.limit_order(
            work.system.n, _BARELY_STABLE_ORDER, "the covariance of a barely stable plant"
        )
    return work.balls.inv(stable_filter(work).Sigma12)


@per_case
def is_informative(work: PolicyWork) -> bool:
    """Whether the filter is stable and Σ12 is invertible."""
    _require_full_order(work)
    if not filter_evaluation(work).stable:
        return False
    with suppress(PrecisionError):
        _cross_inverse(work)
        return True
    n = work.system.n
    with suppress(EffortError):
        # Σ12 reaches no direction that the filter's input, or the plant's noise, does not.
        if controllable_rank(work) < n or reachable_rank(work, work.system.A, noise_inlets(work)) < n:
            return False
    work.settings.limit_order(n, MODULAR_ORDER, "the rank of Σ12")
    with suppress(SingularError):
        if MODULAR.rank(FilterEvaluation(model_in(work, MODULAR), exact_filter(work)).Sigma12) == n:
            return True
    return EXACT.rank(exact_evaluation(work).Sigma12) == n


def informative_filter(work: PolicyWork) -> FilterEvaluation:
    if not is_informative(work):
        raise NotApplicable("The filter is not informative.")
    return filter_evaluation(work)


def _margin(work: PolicyWork) -> Ball:
    """1 / ‖ρ⁻¹‖ for the matrix ρ of correlations between x and x̂: at most ρ's distance to a singular one."""
    balls, evaluation, inverse = work.balls, stable_filter(work), _cross_inverse(work)
    state, estimate = (
        balls.diagonal([abs(M[i, i]).sqrt() for i in range(M.shape[0])])
        for M in (evaluation.model.Sigma11, evaluation.Sigma22)
    )
    size = balls.norm(estimate @ inverse @ state)
    if size.is_above(0):
        return 1 / size
    raise PrecisionError("the margin cannot be told from zero")


def informative(work: PolicyWork) -> Finding:
    if not is_informative(work):
        if not filter_evaluation(work).stable:
            return refuted("The filter is not stable.")
        return refuted(
            "Σ12 is exactly singular: the filter's state says nothing about a direction of the plant's."
        )
    reason = "For the numbers as given, Σ12 is invertible"
    try:
        margin = _margin(work)
    except PrecisionError as error:
        final = isinstance(error, EffortError)
        return proved(f"{reason}, by a margin that could not be enclosed.", complete=final)
    reason, values = f"{reason}, by a margin of about {about(margin)}.", {"margin": Value(margin)}
    if margin.is_above(_FRAGILE_MARGIN):
        return proved(reason, values=values, facts={"fragile": False})
    if margin.is_at_most(_FRAGILE_MARGIN):
        return proved(f"{reason} {FRAGILE}", values=values, facts={"fragile": True})
    return proved(reason, values=values, complete=False)


def regularizer(work: PolicyWork) -> Value:
    return Value(filter_evaluation(work).regularizer if is_informative(work) else math.inf)
