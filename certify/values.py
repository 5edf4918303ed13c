"""Enclosed quantities, and their decimal bounds, rounded outward."""

import math
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.certificate import Enclosure
from lqcert.reference.arithmetic import Ball
from lqcert.reference.arithmetic.arb_matrices import bits_for

Bound: TypeAlias = Fraction | float  # a float is an infinity
_SPARE_DIGITS = 3
_OUT_OF_EFFORT = "the effort limit allows no more digits"


@dataclass(frozen=True)
class Value:
    """A quantity that the inputs, the settings and the claim's witness define exactly.

    `content` is a `Ball`, an exact `Fraction` or `math.inf`, a list of these, or a matrix. `scale` is the
    size of the terms that cancel in it, against which a value that may be zero counts as zero. `nonnegative`
    records a theorem. `bracket` says why more precision would not narrow it.
    """

    content: Any
    scale: Ball | None = None
    nonnegative: bool = False
    bracket: str | None = None

    @cached_property
    def entries(self) -> NDArray[Any]:
        content = self.content
        return np.array(content.tolist() if hasattr(content, "tolist") else content, dtype=object)

    def bounds(self, entry: Ball | Bound) -> tuple[Bound, Bound]:
        lower, upper = entry.bounds if isinstance(entry, Ball) else (entry, entry)
        return (max(lower, Fraction(0)) if self.nonnegative else lower), upper

    def has_digits(self, digits: int) -> bool:
        wanted = bits_for(digits + 1) + 2
        wide = [x for x in self.entries.flat if isinstance(x, Ball) and x.accurate_bits < wanted]
        if self.bracket or not wide:
            return True
        if self.scale is None or (self.entries.ndim == 0 and wide[0].is_nonzero()):
            return False
        negligible = abs(self.scale) * Fraction(1, 10**digits)
        return all(abs(x).is_at_most(negligible) for x in wide)

    def enclosure(self, digits: int) -> Enclosure:
        pairs = [self._decimals(entry, digits) for entry in self.entries.flat]
        lower, upper = (
            np.array([pair[side] for pair in pairs], dtype=object).reshape(self.entries.shape).tolist()
            for side in (0, 1)
        )
        record = Enclosure(lower=lower, upper=upper)
        if self.bracket or not self.has_digits(digits):
            record["bracket"] = self.bracket or _OUT_OF_EFFORT
        return record

    def _decimals(self, entry: Ball | Bound, digits: int) -> tuple[str, str]:
        lower, upper = self.bounds(entry)
        inexact = isinstance(entry, Ball)
        if isinstance(entry, Ball) and not self.bracket:
            digits = min(digits, max(0, math.ceil(entry.accurate_bits * math.log10(2))))
        digits += _SPARE_DIGITS
        return _rounded(lower, digits, ROUND_FLOOR, inexact), _rounded(upper, digits, ROUND_CEILING, inexact)


@cache
def _context(digits: int, rounding: str) -> Context:
    return Context(prec=digits, rounding=rounding, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])


def _rounded(bound: Bound, digits: int, rounding: str, strictly: bool) -> str:
    """`strictly` keeps the value off the bound, so that any narrow enclosure can confirm it later."""
    if isinstance(bound, float):
        return str(bound)
    if not bound:
        return "0"
    context = _context(digits, rounding)
    number = context.divide(Decimal(bound.numerator), Decimal(bound.denominator))
    if strictly:
        number = context.next_minus(number) if rounding == ROUND_FLOOR else context.next_plus(number)
    return str(number).lower()


def about(value: Ball | Bound) -> str:
    """Three digits, for a sentence. It is no bound."""
    lower, upper = value.bounds if isinstance(value, Ball) else (value, value)
    if isinstance(lower, float) or isinstance(upper, float):
        return "inf"
    middle = (lower + upper) / 2
    context = _context(3, ROUND_HALF_EVEN)
    rounded = context.normalize(context.divide(middle.numerator, middle.denominator))
    return f"{rounded:f}" if -4 <= rounded.adjusted() < 4 else f"{rounded:e}"
