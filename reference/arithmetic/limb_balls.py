"""Matrices of balls on BLAS: exact limbs for the midpoints, and upper bounds for the radii.

`LimbMatrix` stands in for FLINT's `arb_mat`, under the same names, and reads the same global precision. A
midpoint changes only by exact operations and by `Limbs.cut`, whose bound goes into the radius. The precision
only decides where to cut, so no choice of it can make a ball wrong.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx, fmpq_mat
from numpy.typing import NDArray

from lqcert.reference.arithmetic.limb_choice import MOST_SPREAD, suits_spread
from lqcert.reference.arithmetic.limbs import LIMB_BITS, MOST_LIMBS, Limbs
from lqcert.reference.arithmetic.magnitudes import (
    Doubles,
    Magnitudes,
    bounding,
    bounding_each,
    product,
    total,
)
from lqcert.reference.errors import PrecisionError

_SPAN = LIMB_BITS * (MOST_LIMBS - 2)
_BITS_BELOW_RADIUS = 3
_SPARE_LIMBS = 3  # that are cheaper to carry along than to cut off
_SAMPLES = 100


def _level(sizes: Magnitudes | None, radius: Magnitudes | None) -> float:
    """The exponent of the last bit worth keeping. Rows and columns in small units get their bits too."""
    if not sizes:
        return -math.inf
    level = sizes.exponent - ctx.prec - min(sizes.spread(), MOST_SPREAD)
    return max(level, radius.least_exponent() - _BITS_BELOW_RADIUS) if radius else level


class LimbMatrix:
    __slots__ = ("middle", "radius")

    def __init__(self, middle: Limbs, radius: Magnitudes | None = None) -> None:
        self.middle, self.radius = middle, radius

    @classmethod
    def of_floats(cls, values: Doubles) -> "LimbMatrix":
        if not np.isfinite(values).all():
            raise PrecisionError("a matrix is not finite")
        sizes = np.abs(values)
        top = math.frexp(sizes.max())[1]
        with np.errstate(under="ignore"):
            level = _level(Magnitudes(np.ldexp(sizes, -top), top), None)
        return cls(*Limbs.of_floats(values, int(level)))

    @classmethod
    def of_flint(cls, M: arb_mat) -> "LimbMatrix":
        entries, shape = M.entries(), (M.nrows(), M.ncols())
        if not all(map(arb.is_finite, entries)):
            raise PrecisionError("a matrix is not finite")
        if not entries:
            return cls(Limbs.zeros(*shape))

        def binary(part: Callable[[arb], arb]) -> NDArray[np.object_]:
            pairs = chain.from_iterable(map(arb.man_exp, map(part, entries)))
            return np.fromiter(map(int, pairs), object).reshape(*shape, 2).transpose(2, 0, 1)

        (mantissas, exponents), radius = binary(arb.mid), None
        if not all(map(arb.is_exact, entries)):
            radii, radius_exponents = binary(arb.rad)
            radius = bounding_each(radii.astype(float), radius_exponents)
        if not (present := mantissas != 0).any():
            return cls(Limbs.zeros(*shape), radius)
        top = (exponents + np.frompyfunc(int.bit_length, 1, 1)(mantissas))[present].max()
        unit = max(exponents[present].min(), top - _SPAN)
        shifts = np.where(present, exponents - unit, 0)
        middle = Limbs.of_integers(mantissas << np.maximum(shifts, 0) >> np.maximum(-shifts, 0), unit)
        return cls(middle, total(radius, bounding(1.0 * (shifts < 0), unit)))

    @classmethod
    def of_rationals(cls, M: fmpq_mat) -> "LimbMatrix":
        places = np.random.default_rng(0).integers((M.nrows(), M.ncols()), size=(_SAMPLES, 2)).tolist()
        if math.lcm(*(int(M[i, j].q) for i, j in places)) >> _SPAN:
            return cls.of_flint(arb_mat(M))  # the common denominator would be huge
        whole, denominator = M.numer_denom()
        numerators = np.fromiter(map(int, whole.entries()), object).reshape(M.nrows(), M.ncols())
        length, denominator = int(np.abs(numerators).max()).bit_length(), int(denominator)
        if denominator.bit_count() == 1 and length <= _SPAN:
            return cls(Limbs.of_integers(numerators, 1 - denominator.bit_length())).rounded()
        unit = length - denominator.bit_length() + 1 - min(_SPAN, ctx.prec + MOST_SPREAD)
        quotients = (numerators << max(-unit, 0)) // (denominator << max(unit, 0))
        return cls(Limbs.of_integers(quotients, unit), bounding(1.0 * (numerators != 0), unit)).rounded()

    def nrows(self) -> int:
        return self.middle.shape[0]

    def ncols(self) -> int:
        return self.middle.shape[1]

    def mid(self) -> "LimbMatrix":
        return LimbMatrix(self.middle)

    def sizes(self) -> Magnitudes | None:
        """Bounds on the entries of every matrix within the balls."""
        return total(self.middle.magnitudes, self.radius)

    def is_well_scaled(self) -> bool:
        sizes = self.sizes()
        return not sizes or suits_spread(sizes.spread())

    def entries(self) -> list[arb]:
        unit, mantissas = self.middle.last_exponent, self.middle.integers().ravel().tolist()
        if not self.radius:
            return [arb((mantissa, unit)) for mantissa in mantissas]
        fractions, exponents = np.frexp(self.radius.values.ravel())
        radii, top = np.ceil(fractions * 2.0**29).astype(int).tolist(), self.radius.exponent - 29
        return [
            arb((mantissa, unit), (radius, top + exponent))
            for mantissa, radius, exponent in zip(mantissas, radii, exponents.tolist(), strict=True)
        ]

    def ends(self) -> tuple[NDArray[np.object_], NDArray[np.object_], int]:
        """Whole numbers below and above each ball, and the exponent of their unit."""
        middle, unit = self.middle.integers(), self.middle.last_exponent
        if not self.radius:
            return middle, middle, unit
        fractions, exponents = np.frexp(self.radius.values)
        lowest = self.radius.exponent + int(exponents.min()) - 29
        radii = np.ceil(fractions * 2.0**29).astype(int).astype(object) << exponents - exponents.min()
        middle, radii = middle << max(unit - lowest, 0), radii << max(lowest - unit, 0)
        return middle - radii, middle + radii, min(unit, lowest)

    def approx_logarithms(self) -> tuple[Doubles, Doubles]:
        """log₂ of the size of each midpoint and of each radius."""
        with np.errstate(divide="ignore"):
            middle, radius = (
                np.log2(part.values) + part.exponent if part else np.full(self.middle.shape, -np.inf)
                for part in (self.middle.magnitudes, self.radius)
            )
        return middle, radius

    def to_flint(self) -> arb_mat:
        return arb_mat(self.nrows(), self.ncols(), self.entries())

    def __getitem__(self, index: tuple[int, int]) -> arb:
        digits = self.middle.digits[:, index[0], index[1]].tolist()
        mantissa = reduce(lambda high, digit: (high << LIMB_BITS) + int(digit), digits, 0)
        return _ball(mantissa, self.middle.last_exponent, self.radius, index)

    def arranged(self, how: Callable[[Any], Any]) -> "LimbMatrix":
        """For a function that selects or moves entries along the last two axes, or pads them with zeros."""
        return LimbMatrix(self.middle.arranged(how), self.radius and self.radius.arranged(how))

    def transpose(self) -> "LimbMatrix":
        return self.arranged(lambda M: np.ascontiguousarray(M.mT))

    def rounded(self) -> "LimbMatrix":
        if (self.middle.count - _SPARE_LIMBS) * LIMB_BITS <= ctx.prec:
            return self
        return self._cut(_level(self.middle.magnitudes, self.radius))

    def _cut(self, level: float) -> "LimbMatrix":
        if level <= self.middle.last_exponent and self.middle.count <= MOST_LIMBS:
            return self
        middle, error = self.middle.cut(level)
        return LimbMatrix(middle, total(self.radius, error))

    def widened(self, radius: Magnitudes | None) -> "LimbMatrix":
        return LimbMatrix(self.middle, total(self.radius, radius))

    def __neg__(self) -> "LimbMatrix":
        return LimbMatrix(self.middle.arranged(operator.neg), self.radius)

    def __add__(self, other: "LimbMatrix", sign: int = 1) -> "LimbMatrix":
        if self.middle.shape != other.middle.shape:
            raise ValueError("incompatible shapes for matrix addition")
        top = max((M.middle.exponent for M in (self, other) if M.middle.count), default=0)
        left, right = self._cut(top - _SPAN), other._cut(top - _SPAN)
        middle = left.middle.plus(right.middle, (1, sign))
        return LimbMatrix(middle, total(left.radius, right.radius)).rounded()

    def __sub__(self, other: "LimbMatrix") -> "LimbMatrix":
        return self.__add__(other, -1)

    def __mul__(self, other: "LimbMatrix | arb") -> "LimbMatrix":
        if isinstance(other, arb):
            return self._scaled(other)
        if self.ncols() != other.nrows():
            raise ValueError("incompatible shapes for matrix multiplication")
        left, right, radius = self.middle, other.middle, self._product_radius(other)
        is_long = (left.count + right.count - 1) * LIMB_BITS > ctx.prec or radius
        terms = product(left.magnitudes, right.magnitudes) if is_long else None
        if is_long and not terms:
            return LimbMatrix(Limbs.zeros(self.nrows(), other.ncols()), radius)
        level = _level(terms, radius)
        middle, error = left.times(right, level)
        if error is not None:
            # An entry without terms is exactly zero.
            reached = 1.0 * (terms.values > 0) if terms else np.ones(middle.shape)
            radius = total(radius, Magnitudes(reached, error))
        return LimbMatrix(middle, radius)

    def _product_radius(self, other: "LimbMatrix") -> Magnitudes | None:
        return total(
            self.radius and product(self.radius, other.sizes()),
            other.radius and product(self.middle.magnitudes, other.radius),
        )

    def _scaled(self, factor: arb) -> "LimbMatrix":
        if factor.is_exact() and factor.is_finite() and factor.man_exp()[0] == 1:
            shift, radius = int(factor.man_exp()[1]), self.radius
            middle = Limbs(self.middle.digits, self.middle.exponent + shift)
            return LimbMatrix(middle, radius and Magnitudes(radius.values, radius.exponent + shift))
        column = self._reshaped(self.nrows() * self.ncols(), 1) * LimbMatrix.of_flint(arb_mat([[factor]]))
        return column._reshaped(*self.middle.shape)

    def _reshaped(self, *shape: int) -> "LimbMatrix":
        return self.arranged(lambda M: M.reshape(*M.shape[:-2], *shape))

    def rescaled(self, exponents: NDArray[np.int64]) -> "LimbMatrix":
        middle, error = self.middle.rescaled(exponents)
        radius = self.radius and bounding_each(self.radius.values, exponents + self.radius.exponent)
        return LimbMatrix(middle, total(radius, error)).rounded()

    def inner(self, other: "LimbMatrix") -> arb:
        if self.middle.shape != other.middle.shape:
            raise ValueError("incompatible shapes for an inner product")
        size = self.nrows() * self.ncols()
        radius = (self.radius or other.radius) and self._reshaped(1, size)._product_radius(
            other._reshaped(size, 1)
        )
        return +_ball(*self.middle.inner(other.middle), radius, (0, 0))

    def trace(self) -> arb:
        return sum(self.arranged(lambda M: M.diagonal(0, -2, -1)[..., None]).entries(), arb(0))

    def flushed(self) -> "LimbMatrix":
        """With zero for each entry that is no larger than its radius."""
        sizes, radius = self.middle.magnitudes, self.radius
        if not (sizes and radius):
            return self
        top = max(sizes.exponent, radius.exponent)
        kept = sizes.in_units(top) > radius.in_units(top)
        return self.arranged(lambda M: M * kept)

    def extremes(self) -> tuple[arb, arb]:
        """About the largest midpoint and the largest radius."""
        largest, radius = (
            arb(part.values.max()) * arb((1, part.exponent)) if part else arb(0)
            for part in (self.middle.magnitudes, self.radius)
        )
        return largest, radius

    def det(self) -> arb:
        return self.to_flint().det()

    def charpoly(self) -> Any:
        return self.to_flint().charpoly()


def _ball(mantissa: int, exponent: int, radius: Magnitudes | None, index: tuple[int, int]) -> arb:
    if not radius:
        return arb((mantissa, exponent))
    top, bottom = float(radius.values[index]).as_integer_ratio()
    return arb((mantissa, exponent), (top, radius.exponent + 1 - bottom.bit_length()))


def series_tail(E: LimbMatrix, R: LimbMatrix) -> Magnitudes | None:
    """Bounds on E² R + E³ R + …

    If e ≤ 1/2 is the largest sum of a row of |E|, the entry (i, j) is at most 2 e times the sum of row i of
    |E| times the largest entry of column j of |R|.
    """
    rows, sizes = product(E.sizes(), Magnitudes(np.ones((E.ncols(), 1)), 0)), R.sizes()
    if rows and rows.exponent > -2:
        raise PrecisionError("a matrix cannot be told from a singular one")
    if not (rows and sizes):
        return None
    # Values are below 2, so e < 2^(exponent + 1).
    columns = bounding(sizes.values.max(axis=0, keepdims=True), sizes.exponent + rows.exponent + 2)
    return product(rows, columns)


def joined(blocks: Sequence[Sequence[LimbMatrix]]) -> LimbMatrix:
    """The block matrix, as the sum of its blocks, each padded with zeros."""

    def join(parts: Sequence[LimbMatrix], axis: int) -> LimbMatrix:
        ends = np.cumsum([0, *(part.middle.shape[axis] for part in parts)])

        def padded(k: int) -> LimbMatrix:
            widths = [(0, 0)] * 3
            widths[axis] = ends[k], ends[-1] - ends[k + 1]
            return parts[k].arranged(lambda M: np.pad(M, widths[-M.ndim :]))

        return reduce(operator.add, map(padded, range(len(parts))))

    return join([join(row, -1) for row in blocks], -2)
