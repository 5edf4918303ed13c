"""Exact matrices of long binary numbers, cut into limbs so short that BLAS multiplies them without rounding.

All that is assumed of BLAS is that it forms each entry of a product as a sum of the products of entries, in
IEEE float64. Every partial sum is a whole number below 2⁵³, so the order, the rounding mode and fused
operations do not matter.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.reference.arithmetic.magnitudes import Doubles, Magnitudes, bounding, bounding_each, total

LIMB_BITS = 21
# The unit of the last limb, in those of the first, must be far from underflow.
MOST_LIMBS = 44
# A digit is at most 2²⁰ + 1 in size, so this many products and a carry sum to less than 2⁵³.
MOST_TERMS = 8000
_CACHED_ENTRIES = 2**15
_BASE = 2.0**LIMB_BITS
_UNITS = _BASE ** -np.arange(MOST_LIMBS + 4.0)


class Limbs:
    """The matrix Σₖ digits[k] 2^(exponent − 21 k), whose digits are whole numbers of at most 2²⁰ + 1 in size.

    They are stored in float32, which holds them exactly. Neither the first limb nor the last is all zeros.
    """

    def __init__(self, digits: NDArray[np.float32], exponent: int) -> None:
        first, end = 0, len(digits)
        while first < end and _is_zero(digits[first]):
            first += 1
        while first < end and _is_zero(digits[end - 1]):
            end -= 1
        self.digits, self.exponent = digits[first:end], exponent - LIMB_BITS * first
        self.count, self.shape = end - first, digits.shape[1:]

    @classmethod
    def zeros(cls, rows: int, columns: int) -> "Limbs":
        return cls(np.zeros((0, rows, columns), np.float32), 0)

    @classmethod
    def of_floats(cls, values: Doubles, level: int) -> tuple["Limbs", Magnitudes | None]:
        """Finite values down to the bit 2^level, and a bound on what is left out."""
        top = math.frexp(np.abs(values).max())[1] + 1 - LIMB_BITS
        digits, most = list[Any](), _count_down_to(top, level)
        with np.errstate(under="ignore"):
            rest = np.ldexp(values, -top)
        # Only an entry that gives no digit at all can have underflowed.
        lost = (np.abs(rest) < _UNITS[MOST_LIMBS]) & (values != 0)
        if any_lost := lost.any():
            rest[lost] = 0
        while len(digits) < most and not _is_zero(rest):
            digits.append((whole := np.rint(rest)).astype(np.float32))
            rest -= whole
            rest *= _BASE
        error = bounding(np.abs(rest), top - LIMB_BITS * len(digits))
        if any_lost:
            error = total(error, bounding(1.0 * lost, top - LIMB_BITS * MOST_LIMBS))
        return cls(np.array(digits, np.float32).reshape(-1, *values.shape), top), error

    @classmethod
    def of_integers(cls, values: NDArray[np.object_], exponent: int) -> "Limbs":
        """values × 2^exponent, for Python integers of at most 21 × MOST_LIMBS bits."""
        pairs = int(np.abs(values).max()).bit_length() // (2 * LIMB_BITS)

        def sums() -> Iterator[Any]:
            for k in range(pairs + 1):
                part = values >> 2 * LIMB_BITS * k
                yield (part if k == pairs else part & (1 << 2 * LIMB_BITS) - 1).astype(np.float64)
                yield 0.0

        return _carried(sums(), 2 * pairs + 3, values.shape, exponent)

    @property
    def last_exponent(self) -> int:
        return self.exponent - LIMB_BITS * (self.count - 1)

    @cached_property
    def floats(self) -> Doubles:
        """In units of 2^exponent, each to a relative 2⁻⁴⁴: an entry's first digit outweighs all the rest."""
        return np.einsum("k,kij->ij", _UNITS[: self.count], self.digits)

    @cached_property
    def magnitudes(self) -> Magnitudes | None:
        return bounding(np.abs(self.floats), self.exponent)

    def integers(self) -> NDArray[np.object_]:
        """The entries as Python integers, in units of the last limb."""
        result = np.zeros(self.shape, object)
        for start in range(0, self.count, 3):
            word, limbs = np.zeros(self.shape, np.int64), self.digits[start : start + 3]
            for limb in limbs:
                word = (word << LIMB_BITS) + limb.astype(np.int64)
            result = (result << LIMB_BITS * len(limbs)) + word.astype(object)
        return result

    def arranged(self, how: Callable[[Any], Any]) -> "Limbs":
        """For a function that selects, moves or negates entries along the last two axes."""
        return Limbs(how(self.digits), self.exponent)

    def cut(self, level: float) -> tuple["Limbs", Magnitudes | None]:
        """The limbs down to the bit 2^level, and a bound on the rest."""
        count = _count_down_to(self.exponent, level)
        if count >= self.count:
            return self, None
        rest = Limbs(self.digits[count:], self.exponent - LIMB_BITS * count)
        return Limbs(self.digits[:count], self.exponent), rest.magnitudes

    def plus(self, other: "Limbs", signs: tuple[int, int]) -> "Limbs":
        """±self ± other, exactly. The two together must span no more than MOST_LIMBS."""
        if self.count < other.count:
            return other.plus(self, signs[::-1])
        if not other.count:
            return self if signs[0] > 0 else self.arranged(np.negative)
        offset, shift = divmod(other.exponent - self.exponent, LIMB_BITS)
        # The shorter one moves onto the places of the longer, where each of its digits falls into two.
        mine, theirs = max(offset, 0) + 1, max(-offset, 0) + 1
        shape = (max(mine + self.count, theirs + other.count), *self.shape)
        sums = np.zeros(shape, np.float32)
        place = slice(theirs, theirs + other.count)
        np.multiply(other.digits, signs[1] * 2.0**shift, out=sums[place])
        if shift:
            _carry_once(sums[theirs - 1 : place.stop])
        own = sums[mine : mine + self.count]
        (np.add if signs[0] > 0 else np.subtract)(own, self.digits, out=own)
        _carry_once(sums[: place.stop])
        return Limbs(sums, self.exponent + LIMB_BITS * mine)

    def times(self, other: "Limbs", level: float) -> tuple["Limbs", int | None]:
        """The product down to about the bit 2^level, and an e such that what is left out is at most 2ᵉ."""
        (rows, inner), columns = self.shape, other.shape[1]
        terms = inner * min(self.count, other.count)
        if not terms:
            return Limbs.zeros(rows, columns), None
        # The limbs i and j meet at depth i + j. All the depths from d on sum to at most 2^(reach − 21 d).
        top, depths = self.exponent + other.exponent, self.count + other.count - 1
        reach = top + 2 * (LIMB_BITS - 1) + (terms + terms // 1000).bit_length()
        kept = min(depths, max(1, _count_down_to(reach - LIMB_BITS, level)))
        mine, theirs = self.digits[:kept], other.digits[:kept][::-1]
        left = np.ascontiguousarray(mine.transpose(1, 0, 2), np.float64).reshape(rows, -1)
        right = np.ascontiguousarray(theirs, np.float64).reshape(-1, columns)

        def at(depth: int) -> Iterator[Doubles]:
            first, end = max(0, depth + 1 - len(theirs)) * inner, min(depth + 1, len(mine)) * inner
            lag = (len(theirs) - 1 - depth) * inner
            for start in range(first, end, MOST_TERMS):
                stop = min(start + MOST_TERMS, end)
                yield left[:, start:stop] @ right[start + lag : stop + lag]

        last = top - LIMB_BITS * (kept - 1)
        result = _carried(map(at, reversed(range(kept))), kept + 2 + (terms > 2**20), (rows, columns), last)
        error = None if kept == depths else reach - LIMB_BITS * kept
        if (count := _count_down_to(result.exponent, level)) >= result.count:
            return result, error
        # The limbs after the last one kept sum to less than its unit.
        unit = result.exponent - LIMB_BITS * (count - 1)
        return Limbs(result.digits[:count], result.exponent), unit if error is None else max(unit, error) + 1

    def inner(self, other: "Limbs") -> tuple[int, int]:
        """tr(selfᵀ other) exactly, as a mantissa and an exponent."""
        size = math.prod(self.shape)
        mine, theirs = self.digits.reshape(-1, size), other.digits.reshape(-1, size)
        sums = np.zeros((self.count, other.count), object)
        for start in range(0, size, MOST_TERMS):
            left, right = (M[:, start : start + MOST_TERMS].astype(np.float64) for M in (mine, theirs))
            sums += (left @ right.T).astype(np.int64).astype(object)
        mantissa = sum(x << LIMB_BITS * (i + j) for (i, j), x in np.ndenumerate(sums[::-1, ::-1]))
        return int(mantissa), self.last_exponent + other.last_exponent

    def rescaled(self, exponents: NDArray[np.int64]) -> tuple["Limbs", Magnitudes | None]:
        """Each entry times its own power of two, and a bound on the entries too small to keep."""
        top = int(exponents.max())
        lowered = top - exponents
        kept = lowered <= LIMB_BITS * (MOST_LIMBS - self.count)
        drops, shifts = np.divmod(-np.where(kept, lowered, 0), LIMB_BITS)
        moved = np.zeros((self.count - drops.min(), *self.shape))
        factors = np.ldexp(1.0 * kept, shifts.astype(np.int32))
        for k, limb in enumerate(self.digits):
            np.put_along_axis(moved, (k - drops)[None], (limb * factors)[None], axis=0)
        last = self.exponent + top - LIMB_BITS * (len(moved) - 1)
        sizes = None if kept.all() else self.magnitudes
        error = sizes and bounding_each(sizes.values * ~kept, exponents.astype(object) + sizes.exponent)
        return _carried(moved[::-1], len(moved) + 1, self.shape, last), error


def _is_zero(M: NDArray[Any]) -> bool:
    return not ((M.size and M.item(0)) or M.any())


def _count_down_to(exponent: int, level: float) -> int:
    """How many limbs, the first with the unit 2^exponent, reach the bit 2^level; at most MOST_LIMBS."""
    return math.ceil(min(max((exponent - level) / LIMB_BITS + 1, 0), MOST_LIMBS))


def _carry_once(sums: NDArray[np.float32]) -> None:
    """Move what exceeds 2²⁰ one place up, in all places but the first. Each step is exact in float32."""
    band = max(1, _CACHED_ENTRIES // sums[0].size)
    for start in range(1, len(sums), band):
        places = sums[start : start + band]
        carries = places * (1 / _BASE)
        np.rint(carries, out=carries)
        places -= carries * _BASE
        sums[start - 1 : start - 1 + len(places)] += carries


def _carried(sums: Iterable[Any], count: int, shape: tuple[int, ...], last_exponent: int) -> Limbs:
    """Limbs from the whole sums at each place, the last place first. `count` leaves room for the carries.

    A sum is an array or, if it might pass 2⁵³, an iterator over its parts.
    """
    digits, sums = np.empty((count, *shape), np.float32), iter(sums)
    held, carry = np.zeros(shape), np.empty(shape)
    for limb in digits[::-1]:
        parts = next(sums, ())
        earlier = None
        for index, part in enumerate(parts if isinstance(parts, Iterator | tuple) else [parts]):
            if index:
                taken = np.rint(held / _BASE)
                held -= taken * _BASE
                earlier = taken if earlier is None else earlier + taken
            held += part
        held *= 1 / _BASE
        np.rint(held, out=carry)
        held -= carry
        np.multiply(held, _BASE, out=limb)
        held, carry = carry if earlier is None else carry + earlier, held
    assert not held.any()
    return Limbs(digits, last_exponent + LIMB_BITS * (count - 1))
