"""Upper bounds on the absolute values of a matrix's entries, in float64 with an exponent of their own.

None stands for a matrix of zeros. Nothing here can overflow or underflow: the largest value is about 1, and
a smaller one is raised to 2^-_RANGE unless it is exactly zero. So each operation has a relative error of at
most 2⁻⁵² in any rounding mode, and `_SLACK` covers a sum of 2³⁰ products in any order.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Doubles: TypeAlias = NDArray[np.floating[Any]]

_RANGE = 480
_SLACK = 1 + 2.0**-20


class Magnitudes(NamedTuple):
    """values × 2^exponent. Make one with `bounding`, unless each value is 0 or 1."""

    values: Doubles
    exponent: int

    def arranged(self, how: Any) -> "Magnitudes | None":
        """The bounds of `how(M)`, for a function that only selects and moves entries."""
        return bounding(how(self.values), self.exponent)

    def in_units(self, exponent: int) -> Doubles:
        """Bounds in units of 2^exponent, which must be at least its own."""
        return self.values * 2.0 ** max(self.exponent - exponent, -_RANGE)

    def least_exponent(self) -> float:
        """About log₂ of the smallest value."""
        least = self.values.min()
        return self.exponent + math.frexp(least)[1] if least else -math.inf

    def spread(self) -> int:
        """About how many bits lie between its entries because its rows and columns differ in size."""
        columns, rows = (min(filter(None, self.values.max(axis).tolist()), default=1) for axis in (0, 1))
        return -math.frexp(columns * rows)[1]


def bounding(values: Doubles, exponent: int) -> Magnitudes | None:
    """Bounds for values × 2^exponent, and for their rounding errors. Each is 0, or within 2^±1000."""
    largest = values.max(initial=0)
    if not largest:
        return None
    shift = math.frexp(largest)[1]
    if values.min() < (floor := 2.0 ** (shift - _RANGE)):
        values = np.maximum(values, (values > 0) * floor)
    return Magnitudes(values * (_SLACK * 2.0**-shift), exponent + shift)


def bounding_each(values: Doubles, exponents: NDArray[Any]) -> Magnitudes | None:
    """The same with an exponent for each entry, which may be any Python integer."""
    if not values.any():
        return None
    fractions, own = np.frexp(values)
    exponents = exponents + own
    top = int(exponents[values > 0].max())
    return bounding(np.ldexp(fractions, np.clip(exponents - top, -_RANGE, 0).astype(np.int32)), top)


def total(*terms: Magnitudes | None) -> Magnitudes | None:
    present = [term for term in terms if term]
    if len(present) < 2:
        return present[0] if present else None
    top = max(term.exponent for term in present)
    values = present[0].in_units(top)
    for term in present[1:]:
        values += term.in_units(top)
    return bounding(values, top)


def product(left: Magnitudes | None, right: Magnitudes | None) -> Magnitudes | None:
    return bounding(left.values @ right.values, left.exponent + right.exponent) if left and right else None
