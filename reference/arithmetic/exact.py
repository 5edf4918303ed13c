"""Rational numbers, and their images modulo a prime."""

import operator
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat, nmod, nmod_mat
from numpy.typing import NDArray

from lqcert.reference.arithmetic import spectrum
from lqcert.reference.arithmetic.algebraic import AlgebraicDynamics, FieldArithmetic
from lqcert.reference.arithmetic.ball import rational
from lqcert.reference.arithmetic.base import Dynamics, Matrix, Scalar, in_continuous_time
from lqcert.reference.arithmetic.dense import DenseMatrix, S, dense
from lqcert.reference.errors import SingularError

PRIME = 4_358_219_076_543_210_937
_MOST_SAMPLES_PER_STATE = 8


def _is_long_array(data: Any) -> bool:
    is_floats = isinstance(data, np.ndarray) and data.dtype == np.float64
    return is_floats and data.size > 30 and bool(np.isfinite(data).all())


def _binary(values: NDArray[np.float64]) -> tuple[fmpz_mat, Fraction]:
    """Whole numbers and their unit, without a fraction for each entry."""
    fractions, exponents = np.frexp(values)
    lowest = int(exponents.min())
    whole = (fractions * 2.0**53).astype(np.int64).astype(object) << exponents - lowest
    return fmpz_mat(*values.shape, whole.ravel().tolist()), Fraction(2) ** (lowest - 53)


class FlintField(FieldArithmetic[S]):
    def diagonal(self, values: Sequence[Scalar]) -> DenseMatrix:
        M = self.zeros(len(values), len(values))
        for i, value in enumerate(values):
            M.raw[i, i] = self.to_entry(value)
        return M

    def eye(self, n: int) -> DenseMatrix:
        return self.diagonal([1] * n)

    def rank(self, M: Matrix) -> int:
        return dense(M).raw.rank()

    def row_space(self, M: Matrix) -> DenseMatrix:
        """A basis of the span of the rows, in reduced echelon form."""
        echelon, rank = dense(M).raw.rref()
        return DenseMatrix(echelon, self)[:rank, :]

    def pivots(self, echelon: Matrix) -> list[int]:
        """The column of the leading entry of each row."""
        return [next(j for j, entry in enumerate(row) if entry != 0) for row in dense(echelon).grid()]


class Exact(FlintField[Fraction]):
    """Scalars are `Fraction`s."""

    def build(self, rows: int, columns: int, entries: list[Any]) -> fmpq_mat:
        return fmpq_mat(rows, columns, entries)

    def matrix(self, data: Any) -> DenseMatrix:
        if not _is_long_array(data):
            return super().matrix(data)
        whole, unit = _binary(data)
        return DenseMatrix(fmpq_mat(whole), self) * unit

    def zeros(self, rows: int, columns: int) -> DenseMatrix:
        return DenseMatrix(fmpq_mat(rows, columns), self)

    def to_entry(self, value: Any) -> fmpq:
        return rational(Fraction(value) if isinstance(value, str) else value)

    def to_scalar(self, entry: fmpq) -> Fraction:
        return Fraction(int(entry.p), int(entry.q))

    def is_stable(self, A: Matrix, discrete: bool) -> bool:
        return spectrum.is_stable(A, discrete)

    def height(self, M: Matrix) -> int:
        """The bits of the longest numerator or denominator, which the cost of exact work grows with."""
        return max((entry.height_bits() for entry in dense(M).raw.entries()), default=0)

    def common_height(self, M: Matrix) -> int:
        """The same with all entries over their common denominator."""
        numerators, denominator = dense(M).raw.numer_denom()
        return max(int(whole.bit_length()) for whole in (denominator, *numerators.entries()))


class Modular(FlintField[nmod]):
    """Integers modulo a prime, at a cost that does not grow with the size of the exact answer.

    A formula that runs here without `SingularError` gives the image of its exact value. So a nonzero
    entry, or a full rank, proves the same of the exact value. Zero, or a low rank, proves nothing.
    """

    def build(self, rows: int, columns: int, entries: list[Any]) -> nmod_mat:
        return nmod_mat(rows, columns, entries, PRIME)

    def matrix(self, data: Any) -> DenseMatrix:
        if isinstance(data, DenseMatrix) and data.arithmetic is self:
            return data
        if _is_long_array(data):
            whole, unit = _binary(data)
            return DenseMatrix(nmod_mat(whole, PRIME), self) * unit
        numerators, denominator = EXACT.matrix(data).raw.numer_denom()
        return DenseMatrix(nmod_mat(numerators, PRIME), self) * Fraction(1, int(denominator))

    def to_entry(self, value: Any) -> nmod:
        if isinstance(value, nmod):
            return value
        numerator, denominator = value.as_integer_ratio()
        if denominator % PRIME == 0:
            raise SingularError("the prime divides a denominator")
        return nmod(numerator, PRIME) / denominator

    def to_scalar(self, entry: nmod) -> nmod:
        return entry

    def is_stable(self, A: Matrix, discrete: bool) -> bool:
        """Residues have no order: stability is the caller's to prove."""
        return True

    def dynamics(self, A: Matrix, discrete: bool = False) -> Dynamics:
        return _KrylovDynamics(self, A, discrete)

    def zeros(self, rows: int, columns: int) -> DenseMatrix:
        return DenseMatrix(nmod_mat(rows, columns, PRIME), self)

    def generic(self, rows: int, columns: int) -> DenseMatrix:
        """A matrix without any pattern, and the same one each time."""
        return self.from_grid(np.random.default_rng(0).integers(PRIME, size=(rows, columns)))


class _KrylovDynamics(AlgebraicDynamics):
    """Sylvester equations in O(n³), where a few generic vectors v and their images vₖ = (−Bᵀ)ᵏ v span all.

    The equation says that xₖ = X vₖ obeys xₖ₊₁ = A xₖ + W vₖ. So xₖ = Aᵏ x₀ + zₖ, where z obeys the same from
    zero. The minimal polynomial q of −Bᵀ has Σ qₖ vₖ = 0, and hence q(A) x₀ = −Σ qₖ zₖ.
    """

    def sylvester(self, other: Dynamics, W: Matrix) -> Matrix:
        A, B, source = (dense(M).raw for M in in_continuous_time(self, other, W))
        (n, k), step = W.shape, -B.transpose()
        q = step.minpoly()
        common, inverse, _ = q.xgcd(A.charpoly())
        if not common.is_one():
            raise SingularError("the equation is singular modulo the prime")

        def sampled(width: int) -> list[DenseMatrix]:
            """The vₖ as rows, and the xₖ likewise."""
            start, zero = MODULAR.generic(k, width).raw, nmod_mat(n, width, PRIME)
            images = list(accumulate(range(q.degree() - 1), lambda v, _: step * v, initial=start))
            drives = [source * v for v in images]
            z = accumulate(drives, lambda x, drive: A * x + drive, initial=zero)
            forced = -sum(map(operator.mul, z, q.coeffs()), zero)
            first = reduce(lambda x, c: A * x + forced * c, reversed(inverse.coeffs()), zero)
            x = list(accumulate(drives[:-1], lambda x, drive: A * x + drive, initial=first))
            return [_as_rows(images), _as_rows(x)]

        # An eigenvalue with several eigenvectors needs as many starting vectors.
        width = -(-k // q.degree())
        while width * q.degree() <= _MOST_SAMPLES_PER_STATE * k:
            V, X = sampled(width)
            if V.shape[0] > k:
                V, X = (mixing := MODULAR.generic(k, V.shape[0])) @ V, mixing @ X
            with suppress(SingularError):
                return MODULAR.solve(V, X).mT
            width *= 2
        return super().sylvester(other, W)


def _as_rows(blocks: list[nmod_mat]) -> DenseMatrix:
    entries = [entry for block in blocks for entry in block.transpose().entries()]
    return DenseMatrix(MODULAR.build(len(entries) // blocks[0].nrows(), blocks[0].nrows(), entries), MODULAR)


EXACT = Exact()
MODULAR = Modular()
