"""Exact statements about the eigenvalues of a rational matrix, from its characteristic polynomial."""

from collections.abc import Callable
from typing import Any

from flint import arb, fmpq_poly

from lqcert.reference.arithmetic.ball import at_precision
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.arithmetic.dense import dense

# Exact remainders grow huge, so balls try first. They fail only where a leading coefficient is (nearly) zero.
_BALL_BITS = (1 << 8, 1 << 11, 1 << 14)


def _sturm_index(f: list[Any], g: list[Any]) -> int | None:
    """The Cauchy index of g/f on the real line, by Sturm's theorem; None if a sign cannot be told.

    Coefficients run from the highest power down, and g has the lower degree.
    """
    index = 0
    while g:
        if g[0] == 0:
            g = g[1:]
            continue
        if not (g[0] > 0 or g[0] < 0):
            return None
        if (len(f) - len(g)) % 2:
            index += 1 if (f[0] > 0) == (g[0] > 0) else -1
        while len(f) >= len(g):
            quotient = f[0] / g[0]
            f = [a - quotient * b for a, b in zip(f[1:], g[1:], strict=False)] + f[len(g) :]
        f, g = g, [-a for a in f]
    return index


def _cauchy_index(f: fmpq_poly, g: fmpq_poly) -> int | None:
    def using(number: Callable[[Any], Any]) -> int | None:
        return _sturm_index(*([number(c) for c in reversed(p.coeffs())] for p in (f, g)))

    for bits in _BALL_BITS:
        if (index := at_precision(bits, using, arb)) is not None:
            return index
    return using(lambda coefficient: coefficient)


def _mirrored_factor(polynomial: fmpq_poly, discrete: bool) -> fmpq_poly:
    """The factor whose roots λ have their mirror image, −λ or 1/λ, among the roots too."""
    mirror = fmpq_poly(polynomial.coeffs()[::-1]) if discrete else polynomial(fmpq_poly([0, -1]))
    return polynomial.gcd(mirror)


def _in_continuous_time(polynomial: fmpq_poly) -> fmpq_poly:
    """z = (1 + s) / (1 − s) maps the left half-plane onto the disc. No root may be −1."""
    result, down = fmpq_poly(0), fmpq_poly(1)
    for coefficient in reversed(polynomial.coeffs()):
        result, down = result * fmpq_poly([1, 1]) + coefficient * down, down * fmpq_poly([1, -1])
    return result


def _on_axis(polynomial: fmpq_poly) -> tuple[fmpq_poly, fmpq_poly]:
    """Real f and g with p(iω) = iⁿ (f(ω) − i g(ω)), where n is the degree of p."""
    n, coefficients = polynomial.degree(), polynomial.coeffs()
    signed = [c * (-1) ** ((n - k) // 2) for k, c in enumerate(coefficients)]
    f = fmpq_poly([0 if (n - k) % 2 else c for k, c in enumerate(signed)])
    return f, fmpq_poly(signed) - f


def has_mirrored_eigenvalues(A: Matrix, discrete: bool) -> bool:
    """Whether λ + μ = 0, or λ μ = 1, for some eigenvalues: exactly when Lyapunov's operator is singular."""
    return _mirrored_factor(dense(A).raw.charpoly(), discrete).degree() > 0


def has_marginal_eigenvalue(A: Matrix, discrete: bool) -> bool:
    """Whether an eigenvalue lies on the imaginary axis, or on the unit circle."""
    polynomial = _mirrored_factor(dense(A).raw.charpoly(), discrete)
    if polynomial(-1 if discrete else 0) == 0:
        return True
    f, g = _on_axis(_in_continuous_time(polynomial) if discrete else polynomial)
    common = f.gcd(g)
    simple = common // common.gcd(common.derivative())
    # The index of the logarithmic derivative counts the real roots.
    return _cauchy_index(simple, simple.derivative()) != 0


def is_stable(A: Matrix, discrete: bool) -> bool:
    """The Routh–Hurwitz test."""
    polynomial = dense(A).raw.charpoly()
    if _mirrored_factor(polynomial, discrete).degree() > 0:
        return False
    index = _cauchy_index(*_on_axis(_in_continuous_time(polynomial) if discrete else polynomial))
    return index == polynomial.degree()
