"""Enclosed quantities, and their decimal bounds, rounded outward."""

import math
from dataclasses import dataclass
from decimal import (
    MAX_EMAX,
    MAX_PREC,
    MIN_EMIN,
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
)
from fractions import Fraction
from functools import cache, cached_property
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.certificate import Enclosure
from lqcert.reference.arithmetic import Ball
from lqcert.reference.arithmetic.arb_matrices import bits_for, limbs_of
from lqcert.reference.arithmetic.limb_balls import LimbMatrix

Bound: TypeAlias = Fraction | float  # a float is an infinity
_SPARE_DIGITS = 3
_ROWS_AT_ONCE = 32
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

    @property
    def is_matrix(self) -> bool:
        return self._limbs is not None or self.entries.ndim == 2

    @property
    def _limbs(self) -> LimbMatrix | None:
        """A large matrix, which is handled as a whole and not ball by ball."""
        return None if self.nonnegative else limbs_of(self.content)

    def has_digits(self, digits: int) -> bool:
        wanted = bits_for(digits + 1) + 2
        if self._limbs and not self.bracket:
            middle, radius = self._limbs.approx_logarithms()
            largest = np.logaddexp2(middle, radius)[radius + wanted > middle].max(initial=-math.inf)
            return largest == -math.inf or self._is_negligible(Fraction(2) ** math.ceil(largest), digits)
        wide = [x for x in self.entries.flat if isinstance(x, Ball) and x.accurate_bits < wanted]
        if self.bracket or not wide:
            return True
        if self.scale is None or (self.entries.ndim == 0 and wide[0].is_nonzero()):
            return False
        return all(self._is_negligible(abs(x), digits) for x in wide)

    def _is_negligible(self, size: Ball | Fraction, digits: int) -> bool:
        return self.scale is not None and (abs(self.scale) * Fraction(1, 10**digits)).is_at_least(size)

    def enclosure(self, digits: int) -> Enclosure:
        if self._limbs:
            lower, upper = list[Any](), list[Any]()
            # A few rows at a time, as whole numbers take far more memory than limbs.
            for start in range(0, self._limbs.nrows(), _ROWS_AT_ONCE):
                rows = self._limbs.arranged(
                    itemgetter((..., slice(start, start + _ROWS_AT_ONCE), slice(None)))
                )
                for side, decimals in zip((lower, upper), _all_decimals(rows, digits), strict=True):
                    side += decimals
        else:
            pairs = np.array([self._decimals(entry, digits) for entry in self.entries.flat], dtype=object)
            lower, upper = (side.reshape(self.entries.shape).tolist() for side in pairs.reshape(-1, 2).T)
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


def _all_decimals(M: LimbMatrix, digits: int) -> tuple[Any, Any]:
    """As `Value._decimals`, by whole numbers. The logarithms only choose how many places are written."""
    (lower, upper, unit), (middle, radius) = M.ends(), M.approx_logarithms()
    is_zero = (lower == 0) & (upper == 0)
    middle[is_zero] = 0
    known = np.clip(np.ceil((middle - radius) * math.log10(2)), 0, digits) + _SPARE_DIGITS
    places = (known - 1 - np.floor(np.logaddexp2(middle, radius) * math.log10(2))).astype(int)
    distinct, index = np.unique(places.ravel(), return_inverse=True)
    factors = [
        (Fraction(10) ** count * Fraction(2) ** unit).as_integer_ratio() for count in distinct.tolist()
    ]
    tops, bottoms = np.array(factors, dtype=object)[index].T.reshape(2, *places.shape)
    exactly = Context(prec=MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX, capitals=0)
    scaled, write = np.frompyfunc(exactly.scaleb, 2, 1), np.frompyfunc(exactly.to_sci_string, 1, 1)
    ends = lower * tops // bottoms - 1, upper * tops // bottoms + 2
    lower, upper = (np.where(is_zero, "0", write(scaled(end, -places))).tolist() for end in ends)
    return lower, upper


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
