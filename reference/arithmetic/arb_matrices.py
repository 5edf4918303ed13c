"""What balls and multiprecision floats share: their matrices, at a precision of the arithmetic's own.

A small matrix is FLINT's `arb_mat`, and a large one a `LimbMatrix`. Where the two meet, limbs result.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, Self

import numpy as np
from flint import arb, arb_mat, fmpq_mat
from numpy.typing import NDArray

from lqcert.reference.arithmetic.ball import Ball, at_precision
from lqcert.reference.arithmetic.base import Matrix, Scalar
from lqcert.reference.arithmetic.dense import DenseArithmetic, DenseMatrix, S, dense
from lqcert.reference.arithmetic.exact import EXACT
from lqcert.reference.arithmetic.limb_balls import LimbMatrix, joined
from lqcert.reference.arithmetic.limb_choice import suits_limbs, suits_spread
from lqcert.reference.arithmetic.limbs import Limbs
from lqcert.reference.errors import PrecisionError, SingularError


class NotDefiniteError(SingularError):
    """Factorisation met a pivot that is not known to be positive: that of the row vector `direction`."""

    def __init__(self, direction: DenseMatrix) -> None:
        super().__init__("the matrix is not positive definite")
        self.direction = direction


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10))


def on_limbs(M: Matrix) -> bool:
    return isinstance(M, DenseMatrix) and type(M.raw) is LimbMatrix


def limbs_of(M: Any) -> LimbMatrix | None:
    return M.raw if on_limbs(M) else None


def _as_limbs(raw: Any) -> Any:
    if isinstance(raw, fmpq_mat):
        return LimbMatrix.of_rationals(raw)
    return LimbMatrix.of_flint(raw) if isinstance(raw, arb_mat) else raw


def rescaled(M: Matrix, rows: NDArray[np.int64], columns: NDArray[np.int64]) -> Matrix:
    """Mᵢⱼ 2^(rowsᵢ + columnsⱼ). A poor choice of units costs bits and never truth."""
    arithmetic = dense(M).arithmetic
    if on_limbs(M) and suits_spread(int(np.ptp(rows) + np.ptp(columns))):
        return arithmetic.apply(dense(M).raw.rescaled, np.add.outer(rows, columns))
    exponents = np.add.outer(rows, columns).ravel().tolist()
    scaled = (x * arb((1, e)) for x, e in zip(dense(M).raw.entries(), exponents, strict=True))
    return arithmetic.matrix(arithmetic.apply(lambda: arb_mat(len(rows), len(columns), list(scaled))))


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
        if LimbMatrix in map(type, operands):
            return DenseMatrix(at_precision(self.bits, lambda: operation(*map(_as_limbs, operands))), self)
        return DenseMatrix(at_precision(self.bits, operation, *operands), self)

    def _held(self, raw: Any, source: Any = None) -> DenseMatrix:
        """The matrix in the form that suits its size and this precision."""
        if not suits_limbs(raw.nrows(), raw.ncols(), self.bits):
            raw = raw.to_flint() if type(raw) is LimbMatrix else raw
        elif type(raw) is arb_mat:
            with suppress(PrecisionError):
                raw = limbs if (limbs := LimbMatrix.of_flint(raw)).is_well_scaled() else raw
        return DenseMatrix(raw, self, source)

    def of_floats(self, values: NDArray[Any], bits: int | None = None) -> DenseMatrix:
        """`bits` may say that fewer than the working bits matter."""
        if suits_limbs(len(values), values.shape[1], self.bits) and np.isfinite(values).all():
            limbs = at_precision(bits or self.bits, LimbMatrix.of_floats, values)
            if bits or not limbs.radius or limbs.is_well_scaled():
                return DenseMatrix(limbs, self)
        return self.from_grid(values)

    def arranged(self, M: Matrix, how: Callable[[Any], Any]) -> DenseMatrix:
        return self._held(dense(M).raw.arranged(how)) if on_limbs(M) else super().arranged(M, how)

    def floats(self, M: Matrix) -> NDArray[np.float64]:
        if not on_limbs(M):
            return super().floats(M)
        middle = dense(M).raw.middle
        with np.errstate(all="ignore"):
            return np.ldexp(middle.integers().astype(float), max(-4000, min(middle.last_exponent, 4000)))

    def block(self, blocks: Sequence[Sequence[Matrix]]) -> DenseMatrix:
        if not any(on_limbs(M) for row in blocks for M in row):
            return self._held(super().block(blocks).raw)
        return self.apply(joined, [[_as_limbs(dense(M).raw) for M in row] for row in blocks])

    def diagonal(self, values: Sequence[Scalar]) -> DenseMatrix:
        n = len(values)
        if not suits_limbs(n, n, self.bits):
            return super().diagonal(values)
        row = LimbMatrix.of_flint(arb_mat([list(map(self.to_entry, values))]))
        return DenseMatrix(row.arranged(lambda M: M * np.eye(n, dtype=M.dtype)), self)

    def inner(self, M: Matrix, N: Matrix) -> S:
        if not (on_limbs(M) or on_limbs(N)):
            return super().inner(M, N)
        left, right = _as_limbs(dense(M).raw), _as_limbs(dense(N).raw)
        return self.to_scalar(at_precision(self.bits, left.inner, right))

    def solve(self, A: Matrix, B: Matrix) -> DenseMatrix:
        if not (on_limbs(A) or on_limbs(B)):
            return self._flint_solve(dense(A).raw, dense(B).raw)
        return self.inv(A) @ B

    def inv(self, A: Matrix) -> DenseMatrix:
        A = self._held(dense(A).raw)
        if on_limbs(A):
            return self._limb_inverse(A)
        return self._flint_solve(A.raw, self._flint_eye(A.shape[0]))

    @abstractmethod
    def _flint_solve(self, A: arb_mat, B: arb_mat) -> DenseMatrix: ...

    @abstractmethod
    def _limb_inverse(self, A: DenseMatrix) -> DenseMatrix: ...

    def eye(self, n: int) -> DenseMatrix:
        if suits_limbs(n, n, self.bits):
            return DenseMatrix(LimbMatrix(Limbs(np.eye(n, dtype=np.float32)[None], 0)), self)
        return DenseMatrix(self._flint_eye(n), self)

    @staticmethod
    def _flint_eye(n: int) -> arb_mat:
        identity = arb_mat(n, n)
        for i in range(n):
            identity[i, i] = 1
        return identity

    def zeros(self, rows: int, columns: int) -> DenseMatrix:
        large = suits_limbs(rows, columns, self.bits)
        return DenseMatrix(LimbMatrix(Limbs.zeros(rows, columns)) if large else arb_mat(rows, columns), self)

    def trace(self, M: Matrix) -> S:
        return self.to_scalar(at_precision(self.bits, dense(M).raw.trace))

    def to_entry(self, value: Any) -> arb:
        if hasattr(value, "_mpf_"):
            return arb(value)
        return Ball.of(Fraction(value) if isinstance(value, str) else value, self.bits).raw

    def matrix(self, data: Any) -> DenseMatrix:
        if isinstance(data, np.ndarray) and data.dtype == np.float64:
            return DenseMatrix(self.of_floats(data).raw, self, source=data)
        if isinstance(data, DenseMatrix) and data.arithmetic is EXACT:
            if suits_limbs(*data.shape, self.bits):
                limbs = at_precision(self.bits, LimbMatrix.of_rationals, data.raw)
                if limbs.is_well_scaled():
                    return DenseMatrix(limbs, self, source=data)
            return DenseMatrix(at_precision(self.bits, arb_mat, data.raw), self, source=data)
        if isinstance(data, DenseMatrix):
            # A rounded float no longer contains the data that it came from.
            return self._held(data.raw, data.source if data.arithmetic.encloses else None)
        grid = np.array(data.tolist() if hasattr(data, "tolist") else data, dtype=object)
        if all(isinstance(value, Fraction | float | int | str) for value in grid.flat):
            return self.matrix(EXACT.matrix(grid))
        return self._held(super().matrix(grid).raw)

    def characteristic_polynomial(self, M: Matrix) -> list[Any]:
        return [Ball(entry, self.bits) for entry in at_precision(self.bits, dense(M).raw.charpoly).coeffs()]

    def exact_value(self, M: Matrix) -> DenseMatrix | None:
        """The data that M was made from, in `EXACT`; None if M is the result of a rounded operation."""
        source = dense(M).source
        return None if source is None else EXACT.matrix(source() if callable(source) else source)

    def midpoints(self, M: Matrix) -> DenseMatrix:
        """The exact rational matrix of the midpoints."""
        entries = [entry.mid().fmpq() for entry in dense(M).raw.entries()]
        return DenseMatrix(EXACT.build(*dense(M).shape, entries), EXACT)

    def whitener(self, M: Matrix) -> DenseMatrix:
        """The inverse Cholesky factor, by halves. Raises `NotDefiniteError`."""
        n, M = M.shape[0], DenseMatrix(dense(M).raw, self)
        if n == 1:
            pivot = Ball(dense(M).raw[0, 0], self.bits)
            if pivot.is_above(0):
                return self.eye(1) * (1 / pivot.sqrt())
            raise NotDefiniteError(self.eye(1))
        k = n // 2
        try:
            first = self.whitener(M[:k, :k])
        except NotDefiniteError as error:
            raise NotDefiniteError(self.block([[error.direction, self.zeros(1, n - k)]])) from None
        below = M[k:, :k] @ first.mT
        rest = self.block([[-(below @ first), self.eye(n - k)]])
        try:
            second = self.whitener(M[k:, k:] - below @ below.mT)
        except NotDefiniteError as error:
            raise NotDefiniteError(error.direction @ rest) from None
        return self.block([[first, self.zeros(k, n - k)], [second @ rest]])
