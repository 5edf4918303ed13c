"""Bounds on min L_λ from the convex program and its dual, with no Riccati solver."""

from fractions import Fraction

from lqcert.certify.estimation.hypotheses import (
    continuous_model,
    require_controllable_optimum,
    require_definite_noise,
)
from lqcert.certify.estimation.shared import PlantWork, model_in, solved_model
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, proved, refuted, undecided
from lqcert.certify.values import Value, about
from lqcert.certify.work import Witness
from lqcert.formats.exhibits import Table
from lqcert.formats.numbers import exact_array
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.estimation import FilterEvaluation
from lqcert.reference.linalg.definite import definite_floor, is_positive_semidefinite
from lqcert.reference.problems import Filter

PROGRAM_ORDER = 20
_SHOWN_DIGITS = 12
_REMEDY = "The solver works in float64. Loosen --tolerance, or rely on `optimum`, which needs no solver."


def _is_subsolution(work: PlantWork, P: Matrix) -> bool:
    """P = Pᵀ and [[A P + P Aᵀ + W1, P Cᵀ], [C P, W2]] ⪰ 0: then P lies below every error covariance."""
    plant = model_in(work, EXACT)
    drift, seen = plant.A @ P, plant.C @ P
    lmi = EXACT.block([[drift + drift.mT + plant.W1, seen.mT], [seen, plant.W2]])
    return EXACT.is_zero(P - P.mT) and is_positive_semidefinite(lmi)


def _search(work: PlantWork) -> Witness:
    from lqcert.certify.estimation.approx_witnesses import approx_convex_solution

    K, P = approx_convex_solution(work.system, work.settings.lam)
    # Shrinking P by a share ε adds at least ε W1 to the Riccati residual, which pays for the solver's error.
    shrunk = () if P is None else ((P + P.T) * ((1 - 4.0**-k) / 2) for k in range(24, 0, -1))
    return {
        "filter": K,
        "P": next((P.tolist() for P in shrunk if _is_subsolution(work, EXACT.matrix(P))), None),
    }


def convex_bounds(work: PlantWork) -> tuple[Ball, Ball] | None:
    """tr(G P Gᵀ) + λ tr((Σ11 − P)⁻¹) ≤ min L_λ ≤ L_λ(K), for the witness's P and K, if they qualify."""
    balls, model, lam = work.balls, continuous_model(work), work.settings.lam
    witness = work.witness("convex_program", lambda: _search(work))
    if witness["filter"] is None or witness["P"] is None:
        return None
    P, recovered = (
        EXACT.matrix(exact_array(witness["P"])),
        FilterEvaluation(model, Filter(**witness["filter"])),
    )
    if not (_is_subsolution(work, P) and recovered.stable):
        return None
    lower = balls.trace(model.outputs(balls.matrix(P)))
    if lam:
        explained = model.Sigma11 - balls.matrix(P)
        if definite_floor(balls, explained) is None:
            return None
        lower = lower + balls.trace(balls.inv(explained)) * lam
    return lower, recovered.objective(lam)


def convex_program(work: PlantWork) -> Finding:
    """The bounds are within a relative √T of each other, and the Riccati route's value lies between them."""
    continuous_model(work)
    require_definite_noise(work)
    require_controllable_optimum(work)
    work.settings.limit_order(work.system.n, PROGRAM_ORDER, "the convex program")
    bounds = convex_bounds(work)
    if bounds is None:
        return undecided("The solver gave no point that passes the proof.", _REMEDY)
    (lower, upper), riccati = bounds, solved_model(work).optimal_objective(work.settings.lam)
    evidence = {
        "values": {"lower_bound": Value(lower), "upper_bound": Value(upper), "riccati": Value(riccati)},
        "exhibits": [_comparison(lower, riccati, upper)],
    }
    if riccati.is_below(lower) or riccati.is_above(upper):
        return refuted("The value from the Riccati equation lies outside the bounds.", **evidence)
    width, allowed = upper - lower, upper * work.balls.number(work.settings.tolerance).sqrt()
    apart = f"The bounds on a minimum of about {about(upper)} are about {about(width)} apart"
    if not at_most(width, allowed, "the width of the bounds"):
        return undecided(f"{apart}; the tolerance allows about {about(allowed)}.", _REMEDY, **evidence)
    return proved(f"{apart}, and the value from the Riccati equation agrees with them.", **evidence)


def _comparison(lower: Ball, riccati: Ball, upper: Ball) -> Table:
    def row(route: str, value: Ball | Fraction) -> list[str]:
        bounds = Value(value).enclosure(_SHOWN_DIGITS)
        return [route, bounds["lower"], bounds["upper"]]

    return Table(
        type="table",
        title="Two routes to min L_λ",
        caption="The first and last rows use no Riccati solver.",
        columns=["quantity", "at least", "at most"],
        rows=[
            row("lower bound, from the dual program", lower),
            row("minimum, from the Riccati equation", riccati),
            row("upper bound: the filter recovered from the convex program", upper),
        ],
    )
