"""The statements of Razin et al. that are about no one problem."""

from collections.abc import Iterator

from lqcert.certify.control import random_system, shift
from lqcert.certify.identities import Identity, Instance
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel


def _identity_system() -> Iterator[Instance]:
    """The step of an induction: where K is a multiple of x₀ x₀ᵀ, so is the gradient."""
    import sympy

    from lqcert.reference.arithmetic.symbolic import Symbolic

    for D, H in ((2, 2), (2, 4), (3, 3)):
        state, eye = sympy.Matrix(sympy.symbols(f"x:{D}")), sympy.eye(D)
        K = sympy.Symbol("k") * state * state.T
        field = Symbolic.over(K)
        model = LQRModel(LQRMatrices(eye, eye, eye, 0 * eye, H, state.T), field)
        at, seen = ControllerEvaluation(model, K), model.seen_projector
        holds = field.is_zero(at.gradient - seen @ at.gradient @ seen) and (
            at.extrapolation_error == model.baseline_error
        )
        yield Instance(f"D = {D}, H = {H}, any initial state", "family", holds)


IDENTITIES = (
    Identity(
        "identity_system",
        "With A = B = Q = I, policy gradient's error on unseen states stays that of the baseline.",
        _identity_system,
    ),
    Identity(
        "shift_formula",
        "On the shift system one step is optimal, with an error ratio of 2 D (2D − 1)/(3 (H + D)²).",
        shift.symbolic_instances,
    ),
    Identity(
        "shift_code",
        "One exact step of the running code gives the shift system's formulas.",
        shift.exact_instances,
    ),
    Identity(
        "random_system",
        "For Gaussian A, a step η ≤ E c₁ / E c₂ lowers the expected error by at least η H (H − 1)/D.",
        random_system.gain_instances,
    ),
)
