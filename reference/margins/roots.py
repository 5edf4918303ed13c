"""Rational polynomials on the imaginary axis, their roots, and the values of others at those roots."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from flint import acb, arb_poly, fmpq, fmpq_poly, fmpz_poly

from lqcert.reference.arithmetic import EXACT, Ball
from lqcert.reference.arithmetic.ball import at_precision, rational
from lqcert.reference.arithmetic.functions import evaluated
from lqcert.reference.errors import PrecisionError

Quantity: TypeAlias = Ball | Fraction | float  # a float is an infinity
X = fmpq_poly([0, 1])


def on_axis(f: fmpq_poly, g: fmpq_poly) -> tuple[fmpq_poly, fmpq_poly]:
    """The real polynomials a and b with f(iw) g(−iw) = a(w²) + i w b(w²)."""
    return split_on_axis(f * g(-X))


def split_on_axis(f: fmpq_poly) -> tuple[fmpq_poly, fmpq_poly]:
    """The same for f(iw) alone."""
    coefficients = f.coeffs()
    return fmpq_poly(coefficients[::2])(-X), fmpq_poly(coefficients[1::2])(-X)


def squared_modulus(f: fmpq_poly) -> fmpq_poly:
    return on_axis(f, f)[0]


def bilinear(f: fmpq_poly, degree: int) -> fmpq_poly:
    """(1 − s)^degree f(z) for z = (1 + s) / (1 − s), which maps s = i tan(θ / 2) to exp(iθ)."""
    coefficients = f(2 * X - 1).coeffs()
    return fmpq_poly([0] * (degree + 1 - len(coefficients)) + coefficients[::-1])(1 - X)


def without_roots_of(f: fmpq_poly, other: fmpq_poly) -> fmpq_poly:
    """A polynomial with simple roots: those of f ≠ 0 that are not roots of the other."""
    simple = f // f.gcd(f.derivative())
    return simple // simple.gcd(other)


def distinct_roots(f: fmpq_poly, bits: int) -> list[acb]:
    """Disjoint balls with one root in each. FLINT gives a real root an imaginary part of exactly zero."""
    return [root for root, _ in at_precision(bits, fmpz_poly.complex_roots, f.numer())]


def simple_fraction(ball: Ball) -> Fraction | None:
    """The number that the ball holds, if that is a short fraction. It is a guess, for an exact test."""
    lower, upper = ball.bounds
    if isinstance(lower, float) or isinstance(upper, float):
        return None
    guess = ((lower + upper) / 2).limit_denominator(1 << min(ball.bits // 3, 256))
    return guess if lower <= guess <= upper else None


def _at(f: fmpq_poly, x: Ball) -> Ball:
    return evaluated(lambda x: arb_poly(f)(x), x)


class Root(NamedTuple):
    """A positive root `x` of a `polynomial` whose roots are simple."""

    polynomial: fmpq_poly
    x: Ball

    def ratio(self, top: fmpq_poly, bottom: fmpq_poly) -> Ball | Fraction:
        """top(x) / bottom(x). A short fraction is found exactly, so that a spec can be met with equality."""
        if not (divisor := _at(bottom, self.x)).is_nonzero():
            raise PrecisionError("the loop's response cannot be enclosed at a critical frequency")
        value = _at(top, self.x) / divisor
        if (guess := simple_fraction(value)) is not None:
            others = self.polynomial // self.polynomial.gcd(top - rational(guess) * bottom)
            if _at(others, self.x).is_nonzero():
                return guess
        return value


def positive_roots(f: fmpq_poly, bits: int) -> list[Root]:
    """Each distinct one. The zero polynomial is taken to have none."""
    if len({c > 0 for c in f.coeffs() if c != 0}) < 2:  # Descartes' rule of signs
        return []
    simple, found = without_roots_of(f, X), []
    for root in distinct_roots(simple, bits):
        if root.imag.is_zero() and root.real > 0:
            found.append(Root(simple, Ball(root.real, bits)))
        elif not (root.imag > 0 or root.imag < 0 or root.real < 0):
            raise PrecisionError("a critical frequency cannot be told from a complex root")
    return found


def exact_ratio(top: fmpq, bottom: fmpq) -> Fraction:
    return EXACT.to_scalar(top / bottom)


def least(quantities: Iterable[Quantity]) -> Quantity:
    """The minimum, which is exact where an exact member is proved to be it, and infinite if there is none."""
    members = list(quantities)
    balls = [each for each in members if isinstance(each, Ball)]
    result: Quantity = min((each for each in members if not isinstance(each, Ball)), default=math.inf)
    for ball in balls:
        if not ball.is_at_least(result):
            result = ball if isinstance(result, float) else ball.min(result)
    return result


def greatest(quantities: Iterable[Quantity]) -> Quantity:
    return -least(-each for each in quantities)
