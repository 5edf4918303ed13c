"""Lemmas 3.1 to 3.3, Corollary 3.1 and Theorem 1(ii), tested on the given plant and filter."""

from fractions import Fraction
from typing import Any

from lqcert.certify.estimation.hypotheses import (
    assumed_model,
    fully_assumed_model,
    is_exactly_optimal,
    is_kalman_filter,
    sign,
)
from lqcert.certify.estimation.informativity import controllable_rank, informative_filter, is_informative
from lqcert.certify.estimation.plant import kalman_is_controllable
from lqcert.certify.estimation.shared import FilterWork, PlantWork, stable_filter
from lqcert.certify.estimation.stationarity import require_exactly_stationary
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import Witness
from lqcert.formats.numbers import exact_number, number_to_json
from lqcert.reference.arithmetic import Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.estimation import FilterEvaluation, Realization
from lqcert.reference.linalg.eigenvalues import least_eigenvalue
from lqcert.reference.problems import Filter

_HERE_ONLY = "It holds for these numbers. As a general statement it is false."


def _with_filter(work: PlantWork) -> FilterWork | None:
    return work.with_policy(work.policy) if isinstance(work.policy, Filter) else None


def _informative_around(work: PlantWork, centre: Realization, radius: Fraction) -> bool:
    """True proves stable and informative every filter whose entries are within `radius` of the centre's."""
    balls = work.balls
    box = Realization(*(balls.widen(M, balls.number(radius)) for M in centre))
    try:
        evaluation = FilterEvaluation(assumed_model(work), box)
        return bool(evaluation.stable) and balls.inv(evaluation.Sigma12) is not None
    except PrecisionError:
        return False


def _search_radius(work: PlantWork, centres: list[Realization]) -> Witness:
    digits = 0
    while 4 * digits < work.balls.bits:
        # Twice the radius is tried, so that the proof has room to spare at any other precision.
        if all(_informative_around(work, centre, Fraction(2, 10**digits)) for centre in centres):
            return {"radius": number_to_json(Fraction(1, 10**digits))}
        digits += 1 + digits // 8
    raise PrecisionError("no neighbourhood could be proved informative")


def lemma_3_1(work: PlantWork) -> Finding:
    """K_opt ⊂ K_info ⊂ K_ctrb, and K_info is open."""
    centres, given = [fully_assumed_model(work).kalman_filter], ""
    if (own := _with_filter(work)) and own.policy.order == work.system.n and is_informative(own):
        if controllable_rank(own) < work.system.n:
            return refuted("The filter is informative, but not controllable.")
        centres.append(stable_filter(own).K)
        given = " The same holds around the given filter, which is controllable."
    radius = exact_number(work.witness("lemma_3_1", lambda: _search_radius(work, centres))["radius"])
    if not (radius > 0 and all(_informative_around(work, centre, radius) for centre in centres)):
        raise PrecisionError("the neighbourhood could not be proved informative")
    return proved(
        f"Every filter with entries within {about(radius)} of the Kalman filter's is informative.{given}",
        values={"radius": Value(radius)},
    )


def _shortfall(evaluation: FilterEvaluation) -> Matrix:
    return evaluation.model.Z - evaluation.Z


def _compare_explained(work: FilterWork) -> Finding | bool:
    """Whether Z_K = Z*, or a refutation if Z_K ⪯ Z* fails."""
    if controllable_rank(work) < work.policy.order:
        raise NotApplicable("The filter is not controllable, so Z_K is not defined.")
    least = sign(work, _shortfall)
    if least < 0:
        return refuted("In some direction the filter explains more than the Kalman filter.")
    return (
        least == 0 and sign(work, lambda evaluation: evaluation.arithmetic.trace(_shortfall(evaluation))) == 0
    )


def lemma_3_2(work: PlantWork) -> Finding:
    """With Assumption 2.4: Z* ≻ 0 and Z_K ⪯ Z*."""
    least = least_eigenvalue(work.balls, fully_assumed_model(work).Z)
    if least.is_at_most(0):
        return refuted("Z* is not positive definite.")
    if not least.is_above(0):
        raise PrecisionError("the least eigenvalue of Z* cannot be told from zero")
    reason = f"The least eigenvalue of Z* is about {about(least)}"
    if own := _with_filter(work):
        equal = _compare_explained(own)
        if isinstance(equal, Finding):
            return equal
        reason += ", and Z_K = Z*" if equal else ", and Z_K ⪯ Z* without equality"
    return proved(f"{reason}.", values={"least_eigenvalue": Value(least)})


def lemma_3_2_as_printed(work: PlantWork) -> Finding:
    """Without Assumption 2.4: Z* ≻ 0, Z_K ⪯ Z*, and Z_K = Z* only for a Kalman filter."""
    assumed_model(work)
    if not kalman_is_controllable(work):
        return refuted(
            "Assumptions 2.1 to 2.3 hold, but Z* is exactly singular. It takes Assumption 2.4 too."
        )
    if own := _with_filter(work):
        if own.policy.order != work.system.n:
            raise NotApplicable("The statement is about filters of the plant's order.")
        equal = _compare_explained(own)
        if isinstance(equal, Finding):
            return equal
        if equal and not is_kalman_filter(own):
            return refuted("Z_K = Z* exactly, yet this is no Kalman filter: Z_K does not depend on C_K.")
    return proved(_HERE_ONLY)


def lemma_3_3(work: PlantWork) -> Finding:
    """λmin(P*) > 0, and the Kalman filter's Σ12 and Σ22, which are Z*, are Σ11 − P* to the tolerance."""
    balls, model = work.balls, assumed_model(work)
    sigma = least_eigenvalue(balls, model.P)
    miss = sum(balls.norm(M - model.Z) for M in FilterEvaluation(model, model.kalman_filter).covariance)
    allowed = sigma * work.settings.tolerance
    if sigma.is_at_most(0) or allowed.is_below(miss):
        return refuted("P* is not positive definite, or is not Σ11 − Z*.")
    if not allowed.is_above(miss):
        raise PrecisionError("the least eigenvalue of P* cannot be told from zero")
    return proved(
        f"The least eigenvalue of P* is about {about(sigma)}, and Σ11 − Z* is P* to the tolerance.",
        values={"sigma": Value(sigma)},
    )


def corollary_3_1(work: FilterWork) -> Finding:
    """The two gaps differ by λ (R_info − tr(Z*⁻¹)), so one test serves for every λ."""

    def surplus(evaluation: FilterEvaluation) -> Any:
        arithmetic = evaluation.arithmetic
        return evaluation.regularizer - arithmetic.trace(arithmetic.inv(evaluation.model.Z))

    fully_assumed_model(work)
    evaluation = informative_filter(work)
    if (side := sign(work, surplus)) < 0:
        return refuted("The regulariser is below that of the Kalman filter.")
    value = surplus(evaluation) if side else Fraction(0)
    return proved(
        f"For every λ ≥ 0, the gap in L_λ exceeds that in the loss by λ × about {about(value)}.",
        values={"regularizer_gap": Value(value)},
    )


def _require_informative_stationary(work: FilterWork) -> None:
    fully_assumed_model(work)
    if work.settings.lam:
        raise NotApplicable("The statement is about λ = 0.")
    informative_filter(work)
    require_exactly_stationary(work)


def theorem_1(work: FilterWork) -> Finding:
    _require_informative_stationary(work)
    if is_exactly_optimal(work):
        return proved("The filter is informative and stationary, and its loss is exactly the least.")
    return refuted("The filter is informative and stationary, but its loss is not the least.")


def theorem_1_as_printed(work: FilterWork) -> Finding:
    _require_informative_stationary(work)
    if is_kalman_filter(work):
        return proved(_HERE_ONLY)
    return refuted("The filter is informative and exactly stationary, yet not similar to the Kalman filter.")
