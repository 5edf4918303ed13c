"""Quotients of FLINT's integer polynomials in several variables, and matrices of them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from flint import fmpz_mpoly
from numpy.typing import NDArray

from lqcert.reference.errors import EffortError

_WORDS_PER_TERM = 16  # what handling a term costs, beside its coefficient
_work_left: ContextVar[float] = ContextVar("work_left", default=math.inf)


@contextmanager
def work_limit(units: int) -> Iterator[None]:
    """Raise `EffortError` once expressions swell past this much work, in products of machine words.

    It counts work and not time, so a verdict is the same anywhere.
    """
    token = _work_left.set(units)
    try:
        yield
    finally:
        _work_left.reset(token)


def charge(left: fmpz_mpoly, right: fmpz_mpoly) -> None:
    """Count the work of multiplying these two."""
    if (units := _work_left.get()) < math.inf:
        for_each = (_WORDS_PER_TERM + p.leading_coefficient().bit_length() // 64 for p in (left, right))
        units -= len(left) * len(right) * math.prod(for_each)
        _work_left.set(units)
        if units < 0:
            raise EffortError("the expressions grow past the effort limit")


def _times(left: fmpz_mpoly, right: fmpz_mpoly) -> fmpz_mpoly:
    charge(left, right)
    return left * right


def _gcd(left: fmpz_mpoly, right: fmpz_mpoly) -> fmpz_mpoly:
    charge(left, right)
    return left.gcd(right)


class RationalFunction:
    """Always in lowest terms, with a positive leading coefficient below, so equal functions look the same."""

    __slots__ = ("denominator", "numerator")

    def __init__(self, numerator: fmpz_mpoly, denominator: fmpz_mpoly) -> None:
        """The two must be coprime."""
        flip = denominator.leading_coefficient() < 0
        self.numerator, self.denominator = (-numerator, -denominator) if flip else (numerator, denominator)

    @classmethod
    def of(cls, value: Any, ring: Any) -> "RationalFunction":
        if isinstance(value, RationalFunction):
            return value
        top, bottom = value.as_integer_ratio()
        return cls(ring.constant(top), ring.constant(bottom))

    def _alike(self, other: Any) -> "RationalFunction":
        return RationalFunction.of(other, self.numerator.context())

    def __add__(self, other: Any) -> "RationalFunction":
        other = self._alike(other)
        if not (self and other):
            return self or other
        # Henrici: only a factor that the denominators share can cancel.
        shared = _gcd(self.denominator, other.denominator)
        mine, theirs = self.denominator / shared, other.denominator / shared
        top = _times(self.numerator, theirs) + _times(other.numerator, mine)
        cancelled = _gcd(top, shared)
        return RationalFunction(top / cancelled, _times(mine, other.denominator / cancelled))

    def __mul__(self, other: Any) -> "RationalFunction":
        if not isinstance(other, RationalFunction | Fraction | float | int):
            return NotImplemented
        other = self._alike(other)
        first, second = _gcd(self.numerator, other.denominator), _gcd(other.numerator, self.denominator)
        return RationalFunction(
            _times(self.numerator / first, other.numerator / second),
            _times(self.denominator / second, other.denominator / first),
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "RationalFunction":
        return RationalFunction(-self.numerator, self.denominator)

    def __sub__(self, other: Any) -> "RationalFunction":
        return self + -other

    def __rsub__(self, other: Any) -> "RationalFunction":
        return -self + other

    def __pow__(self, exponent: int) -> "RationalFunction":
        if exponent < 0 and not self:
            raise ZeroDivisionError("division by the zero function")
        parts = (self.denominator, self.numerator) if exponent < 0 else (self.numerator, self.denominator)
        one = self.numerator.context().constant(1)
        return RationalFunction(*(reduce(_times, [part] * abs(exponent), one) for part in parts))

    def __truediv__(self, other: Any) -> "RationalFunction":
        return self * self._alike(other) ** -1

    def __rtruediv__(self, other: Any) -> "RationalFunction":
        return self**-1 * other

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction | Fraction | float | int):
            return NotImplemented
        other = self._alike(other)
        return bool(self.numerator == other.numerator and self.denominator == other.denominator)

    def __repr__(self) -> str:
        return f"({self.numerator})/({self.denominator})"


class FunctionMatrix:
    """The part of the interface of FLINT's matrices that `DenseArithmetic` uses."""

    def __init__(self, grid: NDArray[np.object_]) -> None:
        self.grid = grid

    def nrows(self) -> int:
        return self.grid.shape[0]

    def ncols(self) -> int:
        return self.grid.shape[1]

    def entries(self) -> list[RationalFunction]:
        return self.grid.ravel().tolist()

    def __getitem__(self, index: tuple[int, int]) -> RationalFunction:
        return self.grid[index]

    def transpose(self) -> "FunctionMatrix":
        return FunctionMatrix(self.grid.T)

    def __add__(self, other: "FunctionMatrix") -> "FunctionMatrix":
        if self.grid.shape != other.grid.shape:
            raise ValueError("matrices of different shapes cannot be added")
        return FunctionMatrix(self.grid + other.grid)

    def __neg__(self) -> "FunctionMatrix":
        return FunctionMatrix(-self.grid)

    def __sub__(self, other: "FunctionMatrix") -> "FunctionMatrix":
        return self + -other

    def __mul__(self, other: Any) -> "FunctionMatrix":
        product = self.grid @ other.grid if isinstance(other, FunctionMatrix) else self.grid * other
        return FunctionMatrix(product)

    def solve(self, other: "FunctionMatrix") -> "FunctionMatrix":
        """Gauss–Jordan elimination, on the shortest pivot. Raises `ZeroDivisionError` if there is none."""
        n, rows = self.nrows(), np.hstack([self.grid, other.grid])
        for k in range(n):
            sizes = [(not x, len(x.numerator) + len(x.denominator)) for x in rows[k:, k]]
            best = k + sizes.index(min(sizes))
            rows[[k, best]] = rows[[best, k]]
            rows[k, k + 1 :] = rows[k, k + 1 :] * rows[k, k] ** -1
            for i in range(n):
                if i != k and rows[i, k]:
                    rows[i, k + 1 :] = rows[i, k + 1 :] - rows[k, k + 1 :] * rows[i, k]
        return FunctionMatrix(rows[:, n:])
