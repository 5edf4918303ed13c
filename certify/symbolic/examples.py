"""The paper's suboptimal stationary filters, for every value of their parameter."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from lqcert.certify.identities import Identity, Instance
from lqcert.certify.symbolic.family import Family
from lqcert.certify.symbolic.family_claims import FamilyClaims

_PLANT = {"A": [[-1, 0], [0, -1]], "C": [[1, 0], [0, 1]], "W1": [[3, 0], [0, 3]], "W2": [[1, 0], [0, 1]]}
_ZERO, _FIRST = [[0, 0], [0, 0]], [[1, 0], [0, 0]]


def _claims(parameter: str, A_K: Any, gains: Any) -> FamilyClaims:
    matrices = {**_PLANT, "A_K": A_K, "B_K": gains, "C_K": gains}
    return FamilyClaims(Family({**matrices, "parameters": {parameter: "positive"}}))


def _example_3_2() -> FamilyClaims:
    return _claims("γ", [[-2, 0], ["γ", "-γ"]], _FIRST)


def _bad_stationary(claims: FamilyClaims, loss: Fraction, *also: str) -> Iterator[Instance]:
    everywhere = f"for all {claims.domain.described}"
    for name in ("filter_stable", *also, "stationary", "saddle", "suboptimal"):
        yield Instance(f"{name} {everywhere}", "family", getattr(claims, name).verdict == "proved")
    determinant = claims.field.characteristic_polynomial(claims.steady.Sigma12)[0]
    yield Instance(f"det Σ12 = 0 {everywhere}", "family", not determinant)
    losses = claims.steady.loss, claims.optimal_loss
    yield Instance(f"a loss of {loss} against 2, {everywhere}", "family", losses == (loss, 2))


def _curvature() -> Iterator[Instance]:
    claims = _example_3_2()
    field, H = claims.field, claims.hessian
    floor = field.eye(H.shape[0]) * (3 / field.number(field.symbols[0]))
    for label, finding in (("< 0", claims.saddle), ("> −3/γ", claims.domain.definite(H + floor))):
        yield Instance(f"λmin {label} for all γ > 0", "family", finding.verdict == "proved")


IDENTITIES = (
    Identity(
        "example_3_1",
        "For every ε > 0 the zero filter is a saddle, and not optimal.",
        lambda: _bad_stationary(_claims("ε", [["-ε", 0], [0, "-ε"]], _ZERO), Fraction(3)),
    ),
    Identity(
        "example_3_2",
        "For every γ > 0 the filter is a controllable saddle, and not optimal.",
        lambda: _bad_stationary(_example_3_2(), Fraction(5, 2), "controllable"),
    ),
    Identity("example_3_2_curvature", "Its Hessian's least eigenvalue lies between −3/γ and 0.", _curvature),
    Identity(
        "observable_saddle",
        "For every γ > 0 its transpose is an observable saddle, and not optimal.",
        lambda: _bad_stationary(
            _claims("γ", [[-2, "γ"], [0, "-γ"]], _FIRST), Fraction(5, 2), "filter_observable"
        ),
    ),
)
