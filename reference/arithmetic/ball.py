"""A real number known to lie in an interval."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

from flint import arb, ctx, fmpq

Number: TypeAlias = "Ball | Fraction | float | int"
_MOST_EXPONENT = 1 << 19


def at_precision(bits: int, operation: Callable[..., Any], *operands: Any) -> Any:
    """Run a FLINT operation at `bits`.

    FLINT's precision is global. Another thread that changes it can widen a ball, but never falsify one.
    """
    saved, ctx.prec = ctx.prec, bits
    try:
        return operation(*operands)
    finally:
        ctx.prec = saved


def rational(value: Any) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def _end(point: arb, *, upward: bool) -> Fraction | float:
    """An exact point as a fraction, moved outward if it is too large or too small to write down."""
    mantissa, exponent = map(int, point.man_exp())
    sign, away_from_zero = (1 if mantissa > 0 else -1), (mantissa > 0) == upward
    if exponent + mantissa.bit_length() > _MOST_EXPONENT:
        return sign * (math.inf if away_from_zero else Fraction(1 << _MOST_EXPONENT))
    if exponent + mantissa.bit_length() < -_MOST_EXPONENT:
        return Fraction(sign * away_from_zero, 1 << _MOST_EXPONENT)
    return Fraction(mantissa << exponent) if exponent >= 0 else Fraction(mantissa, 1 << -exponent)


class Ball:
    """A real number within midpoint ± radius. Every operation gives a ball that contains the exact result.

    Balls come from `Balls`, or from `Ball.of`; `raw` is FLINT's number, and `bits` the working precision.
    There is no `<`: for overlapping balls a comparison and its opposite are both unproved, so a verdict
    may rest only on an `is_…` method that returns True, never on one that returns False.

    >>> from lqcert.reference import Ball
    >>> root = Ball.of(2, bits=100).sqrt()
    >>> root.is_above(1.41), 2 in root * root, (root * root).is_at_most(2)
    (True, True, False)
    """

    __slots__ = ("bits", "raw")
    __array_ufunc__ = None

    def __init__(self, raw: arb, bits: int) -> None:
        self.raw = raw
        self.bits = bits

    @classmethod
    def of(cls, value: Number, bits: int) -> "Ball":
        if isinstance(value, Ball):
            return cls(value.raw, bits)
        return cls(at_precision(bits, arb, rational(value) if isinstance(value, Fraction) else value), bits)

    def _with(self, operation: Callable[[arb, arb], arb], other: Number) -> "Ball":
        if not isinstance(other, Ball | Fraction | float | int):
            return NotImplemented
        return Ball(at_precision(self.bits, operation, self.raw, Ball.of(other, self.bits).raw), self.bits)

    def __add__(self, other: Number) -> "Ball":
        return self._with(operator.add, other)

    def __sub__(self, other: Number) -> "Ball":
        return self._with(operator.sub, other)

    def __mul__(self, other: Number) -> "Ball":
        return self._with(operator.mul, other)

    def __truediv__(self, other: Number) -> "Ball":
        return self._with(operator.truediv, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Number) -> "Ball":
        return Ball.of(other, self.bits) - self

    def __rtruediv__(self, other: Number) -> "Ball":
        return Ball.of(other, self.bits) / self

    def __neg__(self) -> "Ball":
        return 0 - self

    def __abs__(self) -> "Ball":
        return Ball(at_precision(self.bits, abs, self.raw), self.bits)

    def sqrt(self) -> "Ball":
        """The root of a number that is known not to be negative, though its ball may reach below zero."""
        return Ball(at_precision(self.bits, lambda: self.raw.nonnegative_part().sqrt()), self.bits)

    def max(self, other: Number) -> "Ball":
        return self._with(arb.max, other)

    def min(self, other: Number) -> "Ball":
        return self._with(arb.min, other)

    def hull(self, other: Number) -> "Ball":
        """A ball that holds both, and all between."""
        return self._with(arb.union, other)

    def is_below(self, other: Number) -> bool:
        return bool(self.raw < Ball.of(other, self.bits).raw)

    def is_at_most(self, other: Number) -> bool:
        return bool(self.raw <= Ball.of(other, self.bits).raw)

    def is_above(self, other: Number) -> bool:
        return bool(self.raw > Ball.of(other, self.bits).raw)

    def is_at_least(self, other: Number) -> bool:
        return bool(self.raw >= Ball.of(other, self.bits).raw)

    def is_zero(self) -> bool:
        return bool(self.raw.is_zero())

    def is_nonzero(self) -> bool:
        return self.is_above(0) or self.is_below(0)

    @property
    def bounds(self) -> tuple[Fraction | float, Fraction | float]:
        """The ends, which are infinite if nothing is known."""
        if not self.raw.is_finite():
            return -math.inf, math.inf
        lower, upper = at_precision(self.bits + 128, lambda: (self.raw.lower(), self.raw.upper()))
        return _end(lower, upward=False), _end(upper, upward=True)

    @property
    def accurate_bits(self) -> int:
        """About log₂(|midpoint| / radius); huge for an exact ball."""
        return self.raw.rel_accuracy_bits()

    def __contains__(self, value: Fraction | float | int) -> bool:
        lower, upper = self.bounds
        return lower <= value <= upper

    def __float__(self) -> float:
        """The midpoint, rounded: an approximation and no bound."""
        return float(self.raw)

    def __bool__(self) -> bool:
        raise TypeError("a ball has no truth value; use is_zero or is_nonzero")

    def __repr__(self) -> str:
        return self.raw.str(math.ceil(self.bits * math.log10(2)))
