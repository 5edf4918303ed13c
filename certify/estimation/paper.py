"""The claims that come from the theory of policy search for output estimation."""

from functools import partial

from lqcert.certify.estimation import convex, lemmas, norm_bounds, path, saddle, weak_pl
from lqcert.certify.rules import ClaimRule, ValueRule

_on_request = partial(ClaimRule, default=False)

PLANT_CLAIMS = (
    _on_request("convex_program", "The convex program brackets the optimum.", convex.convex_program),
    _on_request("lemma_3_1", "The Kalman filter, and all near it, are informative.", lemmas.lemma_3_1),
    _on_request("lemma_3_2", "Z* ≻ 0, and the given filter, if any, has Z_K ⪯ Z*.", lemmas.lemma_3_2),
    _on_request(
        "lemma_3_2_as_printed",
        "Z* ≻ 0, and the given filter attains it only if it is Kalman's.",
        lemmas.lemma_3_2_as_printed,
    ),
    _on_request("lemma_3_3", "P* is positive definite, and is Σ11 − Z*.", lemmas.lemma_3_3),
)

FILTER_CLAIMS = (
    ClaimRule("minimal", "The filter is controllable and observable.", saddle.minimal, role="fact"),
    ClaimRule("saddle", "The summed loss is stationary, and curves downward.", saddle.saddle, role="theory"),
    ClaimRule("weak_pl", "The gradient's norm is at least α × the gap.", weak_pl.weak_pl, role="theory"),
    _on_request("weak_pl_dcl", "The gradient's norm is at least α_DCL × the gap.", weak_pl.weak_pl_dcl),
    _on_request("path", "Informative points on a path lead down to the optimum.", path.path),
    _on_request("corollary_3_1", "The gap in the loss is at most the gap in L_λ.", lemmas.corollary_3_1),
    _on_request("theorem_1", "Informative and stationary, it has the least loss.", lemmas.theorem_1),
    _on_request(
        "theorem_1_as_printed",
        "Informative and stationary, it is a Kalman filter.",
        lemmas.theorem_1_as_printed,
    ),
    _on_request("proposition_4_3", "A polynomial bounds the Lyapunov constant.", norm_bounds.proposition_4_3),
    _on_request("bound_4_1", "‖C_K‖ ≤ √(L_OE × ‖Σ⁻¹‖).", norm_bounds.bound_4_1),
    _on_request(
        "bound_4_1_as_printed",
        "In the units given, ‖C_K‖ ≤ √(L_OE / ‖Σ⁻¹‖).",
        partial(norm_bounds.bound_4_1, as_printed=True),
    ),
)
FILTER_VALUES = (
    ValueRule("alpha", "weak_pl", weak_pl.alpha, meaning="the constant of the weak-PL inequality"),
)
