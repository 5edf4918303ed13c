"""Rational numbers, and their images modulo a prime."""

from fractions import Fraction
from typing import Any

from flint import fmpq, fmpq_mat, nmod, nmod_mat

from lqcert.reference.arithmetic import spectrum
from lqcert.reference.arithmetic.algebraic import FieldArithmetic
from lqcert.reference.arithmetic.ball import rational
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.arithmetic.dense import DenseMatrix, S, dense
from lqcert.reference.errors import SingularError

PRIME = 4_358_219_076_543_210_937


class FlintField(FieldArithmetic[S]):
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


EXACT = Exact()
MODULAR = Modular()
