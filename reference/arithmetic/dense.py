"""Matrices held by a library whose `*` is the matrix product and which has no slices, such as FLINT."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.reference.arithmetic.base import Arithmetic, Scalar
from lqcert.reference.errors import SingularError


class DenseMatrix:
    """An immutable matrix. A result belongs to the arithmetic of the left operand.

    `source` is the exact data that the matrix was made from, if it is not the result of an operation.
    """

    __slots__ = ("arithmetic", "raw", "source")
    __array_ufunc__ = None

    def __init__(self, raw: Any, arithmetic: "DenseArithmetic", source: Any = None) -> None:
        self.raw = raw
        self.arithmetic = arithmetic
        self.source = source

    @property
    def shape(self) -> tuple[int, int]:
        return self.arithmetic.shape_of(self.raw)

    @property
    def mT(self) -> "DenseMatrix":
        return DenseMatrix(self.raw.transpose(), self.arithmetic)

    def __matmul__(self, other: "DenseMatrix") -> "DenseMatrix":
        return self.arithmetic.apply(operator.mul, self.raw, other.raw)

    def __add__(self, other: "DenseMatrix") -> "DenseMatrix":
        return self.arithmetic.apply(operator.add, self.raw, other.raw)

    def __sub__(self, other: "DenseMatrix") -> "DenseMatrix":
        return self.arithmetic.apply(operator.sub, self.raw, other.raw)

    def __neg__(self) -> "DenseMatrix":
        return self.arithmetic.apply(operator.neg, self.raw)

    def __mul__(self, factor: Scalar) -> "DenseMatrix":
        return self.arithmetic.apply(operator.mul, self.raw, self.arithmetic.to_entry(factor))

    __rmul__ = __mul__

    def __getitem__(self, index: tuple[Any, ...]) -> Any:
        """`M[i, j]` is a scalar; two slices, or lists, of rows and columns give a matrix."""
        rows, columns = index[-2:]
        if isinstance(rows, int) and isinstance(columns, int):
            return self.arithmetic.to_scalar(self.arithmetic.entry_of(self.raw, rows, columns))
        return self.arithmetic.from_grid(self.grid()[rows][:, columns])

    def grid(self) -> NDArray[np.object_]:
        """The library's own entries, as an array."""
        return np.fromiter(self.arithmetic.entries_of(self.raw), object).reshape(self.shape)

    def tolist(self) -> list[list[Scalar]]:
        return [[self.arithmetic.to_scalar(entry) for entry in row] for row in self.grid()]

    def __repr__(self) -> str:
        return repr(self.tolist())


class DenseArithmetic(Arithmetic):
    """An *entry* is a number of the underlying library; a *scalar* is what callers see."""

    encloses = False  # whether a matrix always contains its `source`

    @abstractmethod
    def build(self, rows: int, columns: int, entries: list[Any]) -> Any:
        """The library's matrix of these entries, which come row by row and may be integers."""

    @abstractmethod
    def to_entry(self, value: Any) -> Any: ...

    @abstractmethod
    def to_scalar(self, entry: Any) -> Scalar: ...

    def apply(self, operation: Callable[..., Any], *operands: Any) -> DenseMatrix:
        return DenseMatrix(operation(*operands), self)

    def shape_of(self, raw: Any) -> tuple[int, int]:
        return raw.nrows(), raw.ncols()

    def entries_of(self, raw: Any) -> list[Any]:
        return raw.entries()

    def entry_of(self, raw: Any, row: int, column: int) -> Any:
        return raw[row, column]

    def from_grid(self, grid: NDArray[Any]) -> DenseMatrix:
        rows, columns = grid.shape
        return DenseMatrix(self.build(rows, columns, grid.ravel().tolist()), self)

    def matrix(self, data: Any) -> DenseMatrix:
        if isinstance(data, DenseMatrix) and data.arithmetic is self:
            return data
        grid = np.array(data.tolist() if hasattr(data, "tolist") else data, dtype=object)
        rows, columns = data.shape if hasattr(data, "shape") else grid.shape
        return DenseMatrix(self.build(rows, columns, [self.to_entry(value) for value in grid.flat]), self)

    def number(self, value: Any) -> Scalar:
        return self.to_scalar(self.to_entry(value))

    def eye(self, n: int) -> DenseMatrix:
        return self.from_grid(np.eye(n, dtype=int))

    def zeros(self, rows: int, columns: int) -> DenseMatrix:
        return self.from_grid(np.zeros((rows, columns), dtype=int))

    def block(self, blocks: Sequence[Sequence[DenseMatrix]]) -> DenseMatrix:
        return self.from_grid(np.vstack([np.hstack([M.grid() for M in row]) for row in blocks]))

    def solve(self, A: DenseMatrix, B: DenseMatrix) -> DenseMatrix:
        try:
            return self.apply(A.raw.solve, B.raw)
        except ZeroDivisionError:
            raise SingularError("the matrix is singular") from None

    def _row(self, entries: list[Any]) -> DenseMatrix:
        return DenseMatrix(self.build(1, len(entries), entries), self)

    def trace(self, M: DenseMatrix) -> Scalar:
        n = M.shape[0]
        return (self._row([self.entry_of(M.raw, i, i) for i in range(n)]) @ self._row([1] * n).mT)[0, 0]

    def inner(self, M: DenseMatrix, N: DenseMatrix) -> Scalar:
        left = self._row(self.entries_of(M.raw))
        return (left @ (left if N is M else self._row(self.entries_of(N.raw))).mT)[0, 0]

    def diagonal(self, values: Sequence[Scalar]) -> DenseMatrix:
        n = len(values)
        rows = ([0] * i + [self.to_entry(value)] + [0] * (n - 1 - i) for i, value in enumerate(values))
        return DenseMatrix(self.build(n, n, list(chain.from_iterable(rows))), self)

    def characteristic_polynomial(self, M: DenseMatrix) -> list[Scalar]:
        """The coefficients of det(s I − M), the constant first."""
        return [self.to_scalar(entry) for entry in M.raw.charpoly().coeffs()]
