"""The shift system, A e_d = e_{d+1 mod D} from S = {e₁}, where D divides H: one step extrapolates.

The closed forms take D and H as `Fraction`s or as sympy symbols, so those that sympy proves are those that
are compared with the running code.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from lqcert.certify.identities import Instance
from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.control import ControllerEvaluation, LQRModel, policy_gradient, shift_system


def shift_step(D: Any, H: Any) -> Any:
    """The step η that reaches an optimal controller at once."""
    return D / (H * (H + D))


def shift_remainder(d: Any, D: Any, H: Any) -> Any:
    """After that step, F e_d is this multiple of e_{d+1}."""
    return 2 * (d - 1) / (H + D)


def shift_ratio(D: Any, H: Any) -> Any:
    """𝓔(K_pg) / 𝓔(K_no-ext)."""
    return 2 * D * (2 * D - 1) / (3 * (H + D) ** 2)


def shift_bound(D: Any, H: Any) -> Any:
    return 4 * (D - 1) ** 2 / (H + D) ** 2


def symbolic_instances() -> Iterator[Instance]:
    """For all D ≥ 2 and H = c D.

    At K = 0, A is orthogonal, so Pₕ₊₁ = (H − h) I, and the state is e_d at the steps h = d − 1 + j D.
    """
    import sympy

    c, d, j = sympy.symbols("c d j", integer=True, positive=True)
    D = 2 + sympy.Symbol("t", integer=True, nonnegative=True)
    H = c * D
    slope = 2 * sympy.summation(H - (d - 1 + j * D), (j, 0, c - 1))
    remainder = sympy.cancel(1 - shift_step(D, H) * slope)
    ratio = sympy.summation(sympy.expand(remainder**2), (d, 2, D)) / (D - 1)
    for label, holds in {
        "F e_d = 2 (d − 1)/(H + D) e_{d+1}": sympy.cancel(remainder - shift_remainder(d, D, H)) == 0,
        "F e₁ = 0, so K is optimal": remainder.subs(d, 1) == 0,
        "the ratio is 2 D (2D − 1)/(3 (H + D)²)": sympy.cancel(ratio - shift_ratio(D, H)) == 0,
        "it is at most 4 (D − 1)²/(H + D)²": sympy.factor(shift_bound(D, H) - ratio).is_nonnegative is True,
        "it tends to 0 as H grows": sympy.limit(sympy.cancel(ratio), c, sympy.oo) == 0,
    }.items():
        yield Instance(f"{label}, for all D and H", "symbols", bool(holds))


def code_matches(D: int, H: int) -> bool:
    """Whether one exact step of `policy_gradient` gives the closed forms, at a stationary optimum."""
    if D < 2 or H < D or H % D:
        raise InputError("the shift system's formulas need D ≥ 2, and H a positive multiple of D")
    model, sizes = LQRModel(shift_system(D, H), EXACT), (Fraction(D), Fraction(H))
    at = ControllerEvaluation(model, policy_gradient(model, step=shift_step(*sizes), steps=1).K)
    remainders = EXACT.diagonal([shift_remainder(d, *sizes) for d in range(1, D + 1)])
    return (
        EXACT.is_zero(at.F - model.A @ remainders)
        and EXACT.is_zero(at.gradient)
        and at.cost == 1
        and at.extrapolation_error / model.baseline_error == shift_ratio(*sizes) <= shift_bound(*sizes)
    )


def exact_instances() -> Iterator[Instance]:
    for D in (*range(2, 11), 16, 25):
        multiples = (1, 2, 3, 5, 12, 100)
        holds = all(code_matches(D, c * D) for c in multiples)
        yield Instance(f"D = {D}, H/D = {', '.join(map(str, multiples))}", "point", holds)
