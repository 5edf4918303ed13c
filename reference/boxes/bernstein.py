"""Matrix polynomials in several variables, with coefficients enclosed in float64.

On a piece of the box each variable is an s in [0, 1], and the basis is sⁱ (1 − s)^(D − i), Bernstein's
without its binomials. It is never negative, so a polynomial whose coefficients are all definite is definite.

Each coefficient is a sum of products. `size` is the same sum over absolute values, so after k roundings in
any order and any rounding mode the error is at most k 2⁻⁵⁰ `size`. An overflow fails every test.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Floats

Piece = tuple[tuple[Fraction, Fraction], ...]
_PER_ROUNDING = 2.0**-50
_UNDERFLOW = 2.0**-500  # added to each size, so that the error bound covers underflow too
_SLACK = 1 + 2.0**-30  # covers the few roundings in turning bounds into one number


def along_axes(tables: Sequence[Floats], tensor: Floats) -> Floats:
    """The tensor with a linear map applied to each of its leading axes."""
    for axis, table in enumerate(tables):
        tensor = np.moveaxis(np.tensordot(table, tensor, (1, axis)), 0, axis)
    return tensor


def _convolved(product: Callable[[Floats, Floats], Floats], left: Floats, right: Floats) -> Floats:
    swap = math.prod(left.shape[:-2]) > math.prod(right.shape[:-2])
    few, many = (right, left) if swap else (left, right)
    total = None
    for index in np.ndindex(few.shape[:-2]):
        term = product(many, few[index]) if swap else product(few[index], many)
        if total is None:
            total = np.zeros((*(np.add(few.shape[:-2], many.shape[:-2]) - 1), *term.shape[-2:]))
        total[tuple(slice(i, i + count) for i, count in zip(index, many.shape, strict=False))] += term
    assert total is not None
    return total


@lru_cache(4096)
def _from_powers(count: int, low: Fraction, high: Fraction) -> Floats:
    """Column j holds tʲ for t = low (1 − s) + high s, each entry rounded once."""
    columns = []
    for j in range(count):
        column = np.array([Fraction(1)])
        for factor in [(low, high)] * j + [(1, 1)] * (count - 1 - j):
            column = np.convolve(column, np.array(factor, dtype=object))
        columns.append(column)
    return np.array(columns, dtype=float).T


@dataclass(frozen=True)
class Polynomial:
    """The arrays have an axis for each variable, then rows and columns. A scalar is 1×1."""

    mid: Floats
    size: Floats
    roundings: int

    @classmethod
    def exact(cls, coefficients: Floats) -> "Polynomial":
        return cls(coefficients, np.abs(coefficients), 0)

    @classmethod
    def on(cls, piece: Piece, powers: Floats) -> "Polynomial":
        """From coefficients in the power basis, each of which was rounded once."""
        tables = [_from_powers(count, *ends) for count, ends in zip(powers.shape, piece, strict=False)]
        size = along_axes([np.abs(table) + _UNDERFLOW for table in tables], np.abs(powers) + _UNDERFLOW)
        return cls(along_axes(tables, powers), size + _UNDERFLOW, 1 + 2 * sum(powers.shape[:-2]))

    @property
    def counts(self) -> tuple[int, ...]:
        return self.mid.shape[:-2]

    @property
    def error(self) -> Floats:
        return self.size * (self.roundings * _PER_ROUNDING)

    @property
    def mT(self) -> "Polynomial":
        return Polynomial(self.mid.mT, self.size.mT, self.roundings)

    def _times(
        self, product: Callable[[Floats, Floats], Floats], other: "Polynomial", terms: int
    ) -> "Polynomial":
        roundings = (
            self.roundings + other.roundings + terms + min(map(math.prod, (self.counts, other.counts)))
        )
        size = _convolved(product, self.size, other.size) + _UNDERFLOW
        return Polynomial(_convolved(product, self.mid, other.mid), size, roundings)

    def __matmul__(self, other: "Polynomial") -> "Polynomial":
        return self._times(np.matmul, other, self.mid.shape[-1])

    def __mul__(self, scalar: "Polynomial") -> "Polynomial":
        return self._times(np.multiply, scalar, 1)

    def inner(self, other: "Polynomial") -> "Polynomial":
        """tr(Mᵀ N)."""
        terms = math.prod(self.mid.shape[-2:])
        return self._times(lambda M, N: (M * N).sum(axis=(-2, -1), keepdims=True), other, terms)

    def __neg__(self) -> "Polynomial":
        return Polynomial(-self.mid, self.size, self.roundings)

    def __add__(self, other: "Polynomial") -> "Polynomial":
        left, right = self.raised_to(other), other.raised_to(self)
        return Polynomial(
            left.mid + right.mid, left.size + right.size, max(left.roundings, right.roundings) + 1
        )

    def raised_to(self, other: "Polynomial") -> "Polynomial":
        """The same polynomial, written with at least the other's degrees."""
        raised = self
        for axis, missing in enumerate(np.subtract(other.counts, self.counts).tolist()):
            if missing > 0:
                shape = [missing + 1 if i == axis else 1 for i in range(self.mid.ndim)]
                one = np.reshape([float(math.comb(missing, i)) for i in range(missing + 1)], shape)
                raised = raised * Polynomial(one, one, 1)
        return raised

    def is_positive(self) -> bool:
        return bool((self.mid > self.error).all())

    def ceiling(self, denominator: "Polynomial") -> float:
        """An upper bound, which is not negative, on this scalar over a positive one."""
        top, bottom = self.raised_to(denominator), denominator.raised_to(self)
        ratio = float(((top.mid + top.error) / (bottom.mid - bottom.error)).max(initial=0)) * _SLACK
        return ratio + _UNDERFLOW if bottom.is_positive() and ratio < math.inf else math.inf


def _row_norms(T: Floats, M: Polynomial, shift: float) -> Floats:
    """For each symmetric coefficient, a bound on ‖T M Tᵀ − shift I‖₂."""
    n = T.shape[-1]
    size = (np.abs(T) @ M.size + _UNDERFLOW) @ np.abs(T.mT) + _UNDERFLOW
    whitened = Polynomial(T @ M.mid @ T.mT, size, M.roundings + 2 * n)
    return (np.abs(whitened.mid - shift * np.eye(n)) + whitened.error).sum(axis=-1).max(axis=-1) * _SLACK


def domination(decay: Polynomial, residual: Polynomial | None = None) -> float:
    """An ε with −ε `decay` ⪯ `residual` ⪯ ε `decay`. It is finite only if `decay` is proved definite."""
    if residual is not None:
        decay, residual = decay.raised_to(residual), residual.raised_to(decay)
    T = FLOAT64.whitener(decay.mid)
    room = 1 - _row_norms(T, decay, 1)
    if not (room > 0.25).all():
        return math.inf
    epsilon = 0.0 if residual is None else float((_row_norms(T, residual, 0) / room).max()) * _SLACK
    return epsilon if epsilon < math.inf else math.inf
