"""What balls and multiprecision floats share: FLINT's `arb_mat`, at a precision of the arithmetic's own."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Self

import numpy as np
from flint import arb, arb_mat
from numpy.typing import NDArray

from lqcert.reference.arithmetic.ball import Ball, at_precision
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.arithmetic.dense import DenseArithmetic, DenseMatrix, S, dense
from lqcert.reference.arithmetic.exact import EXACT
from lqcert.reference.errors import SingularError


class NotDefiniteError(SingularError):
    """Factorisation met a pivot that is not known to be positive: that of the row vector `direction`."""

    def __init__(self, direction: DenseMatrix) -> None:
        super().__init__("the matrix is not positive definite")
        self.direction = direction


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10))


def rescaled(M: Matrix, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Matrix:
    """Mᵢⱼ 2^(rowsᵢ + columnsⱼ). It is exact, so a poor choice of units costs bits and never truth."""
    arithmetic, entries = dense(M).arithmetic, dense(M).raw.entries()
    exponents = np.add.outer(rows, columns).ravel().tolist()
    scaled = (x * arb((1, e)) for x, e in zip(entries, exponents, strict=True))
    return arithmetic.apply(lambda: arithmetic.build(len(rows), len(columns), list(scaled)))


class ArbArithmetic(DenseArithmetic[S]):
    def __init__(self, bits: int) -> None:
        self.bits = bits

    @classmethod
    def for_digits(cls, digits: int) -> Self:
        """The arithmetic whose working precision is this many decimal digits."""
        return cls(bits_for(digits))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(bits={self.bits})"

    def build(self, rows: int, columns: int, entries: list[Any]) -> arb_mat:
        return arb_mat(rows, columns, entries)

    def apply(self, operation: Callable[..., Any], *operands: Any) -> DenseMatrix:
        return DenseMatrix(at_precision(self.bits, operation, *operands), self)

    def eye(self, n: int) -> DenseMatrix:
        identity = arb_mat(n, n)
        for i in range(n):
            identity[i, i] = 1
        return DenseMatrix(identity, self)

    def zeros(self, rows: int, columns: int) -> DenseMatrix:
        return DenseMatrix(arb_mat(rows, columns), self)

    def trace(self, M: Matrix) -> S:
        return self.to_scalar(at_precision(self.bits, dense(M).raw.trace))

    def to_entry(self, value: Any) -> arb:
        if hasattr(value, "_mpf_"):
            return arb(value)
        return Ball.of(Fraction(value) if isinstance(value, str) else value, self.bits).raw

    def matrix(self, data: Any) -> DenseMatrix:
        if isinstance(data, np.ndarray) and data.dtype == np.float64:
            return DenseMatrix(self.from_grid(data).raw, self, source=data)
        if isinstance(data, DenseMatrix) and data.arithmetic is EXACT:
            return DenseMatrix(self.apply(arb_mat, data.raw).raw, self, source=data)
        if isinstance(data, DenseMatrix):
            # A rounded float no longer contains the data that it came from.
            return DenseMatrix(data.raw, self, data.source if data.arithmetic.encloses else None)
        grid = np.array(data.tolist() if hasattr(data, "tolist") else data, dtype=object)
        if all(isinstance(value, Fraction | float | int | str) for value in grid.flat):
            return self.matrix(EXACT.matrix(grid))
        return super().matrix(grid)

    def characteristic_polynomial(self, M: Matrix) -> list[Any]:
        return [Ball(entry, self.bits) for entry in at_precision(self.bits, dense(M).raw.charpoly).coeffs()]

    def exact_value(self, M: Matrix) -> DenseMatrix | None:
        """The data that M was made from, in `EXACT`; None if M is the result of a rounded operation."""
        source = dense(M).source
        return None if source is None else EXACT.matrix(source)

    def midpoints(self, M: Matrix) -> DenseMatrix:
        """The exact rational matrix of the midpoints."""
        entries = [entry.mid().fmpq() for entry in dense(M).raw.entries()]
        return DenseMatrix(EXACT.build(*dense(M).shape, entries), EXACT)

    def whitener(self, M: Matrix) -> DenseMatrix:
        """The inverse Cholesky factor, by halves. Raises `NotDefiniteError`."""
        n = M.shape[0]
        if n == 1:
            pivot = Ball(dense(M).raw[0, 0], self.bits)
            if pivot.is_above(0):
                return self.eye(1) * (1 / pivot.sqrt())
            raise NotDefiniteError(self.eye(1))
        k, grid = n // 2, dense(M).grid()
        try:
            first = self.whitener(self.from_grid(grid[:k, :k]))
        except NotDefiniteError as error:
            raise NotDefiniteError(self.block([[error.direction, self.zeros(1, n - k)]])) from None
        below = self.from_grid(grid[k:, :k]) @ first.mT
        rest = self.block([[-(below @ first), self.eye(n - k)]])
        try:
            second = self.whitener(self.from_grid(grid[k:, k:]) - below @ below.mT)
        except NotDefiniteError as error:
            raise NotDefiniteError(error.direction @ rest) from None
        return self.block([[first, self.zeros(k, n - k)], [second @ rest]])
