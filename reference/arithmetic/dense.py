"""Matrices held by a library whose `*` is the matrix product and which has no slices, such as FLINT."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from lqcert.reference.arithmetic.base import Arithmetic, Matrix, Scalar
from lqcert.reference.errors import SingularError

S = TypeVar("S")
_LONG_ROW = 4


class DenseMatrix:
    """An immutable matrix. A result belongs to the arithmetic of the left operand.

    `source` is the exact data that the matrix was made from, or a function that computes it, or else None.
    """

    __slots__ = ("arithmetic", "raw", "source")
    __array_ufunc__ = None

    def __init__(self, raw: Any, arithmetic: "DenseArithmetic[Any]", source: Any = None) -> None:
        self.raw = raw
        self.arithmetic = arithmetic
        self.source = source

    @property
    def shape(self) -> tuple[int, int]:
        return self.raw.nrows(), self.raw.ncols()

    @property
    def mT(self) -> "DenseMatrix":
        return DenseMatrix(self.raw.transpose(), self.arithmetic)

    def __matmul__(self, other: Matrix) -> "DenseMatrix":
        return self.arithmetic.apply(operator.mul, self.raw, dense(other).raw)

    def __add__(self, other: Matrix) -> "DenseMatrix":
        return self.arithmetic.apply(operator.add, self.raw, dense(other).raw)

    def __sub__(self, other: Matrix) -> "DenseMatrix":
        return self.arithmetic.apply(operator.sub, self.raw, dense(other).raw)

    def __neg__(self) -> "DenseMatrix":
        return self.arithmetic.apply(operator.neg, self.raw)

    def __mul__(self, factor: Scalar) -> "DenseMatrix":
        return self.arithmetic.apply(operator.mul, self.raw, self.arithmetic.to_entry(factor))

    __rmul__ = __mul__

    @overload
    def __getitem__(self, index: tuple[int, int]) -> Scalar: ...
    @overload
    def __getitem__(self, index: Any) -> "DenseMatrix": ...
    def __getitem__(self, index: Any) -> Any:
        """`M[i, j]` is a scalar; two slices, or lists, of rows and columns give a matrix."""
        rows, columns = index[-2:]
        if isinstance(rows, int) and isinstance(columns, int):
            return self.arithmetic.to_scalar(self.raw[rows, columns])
        return self.arithmetic.arranged(self, lambda grid: grid[..., rows, :][..., columns])

    def grid(self) -> NDArray[np.object_]:
        """The library's own entries, as an array."""
        return np.fromiter(self.raw.entries(), object).reshape(self.shape)

    def tolist(self) -> list[list[Scalar]]:
        return [[self.arithmetic.to_scalar(entry) for entry in row] for row in self.grid()]

    def __repr__(self) -> str:
        return repr(self.tolist())


def dense(M: Matrix) -> DenseMatrix:
    """The type checker's view of a matrix that was handed to a dense arithmetic."""
    return cast(DenseMatrix, M)


def as_array(M: Matrix) -> NDArray[Any]:
    """A float64 matrix as it is, and any other as an array of its arithmetic's scalars."""
    return M if isinstance(M, np.ndarray) else np.array(dense(M).tolist(), dtype=object)


def row_inners(M: Matrix, N: Matrix) -> NDArray[Any]:
    """The inner product of each row of M with the same row of N, as an array of scalars."""
    if not isinstance(M, DenseMatrix) or M.shape[1] < _LONG_ROW:
        return (as_array(M) * as_array(N)).sum(axis=1)
    # A whole product of matrices costs less than its diagonal would, entry by entry.
    bands = (slice(start, start + M.shape[1]) for start in range(0, M.shape[0], M.shape[1]))
    products = [M @ N.mT] if M.shape[0] <= M.shape[1] else (M[rows, :] @ N[rows, :].mT for rows in bands)
    return np.fromiter((P[i, i] for P in products for i in range(P.shape[0])), object)


class DenseArithmetic(Arithmetic, Generic[S]):
    """An *entry* is a number of the underlying library; a *scalar*, of type S, is what callers see."""

    encloses = False  # whether a matrix always contains its `source`

    @abstractmethod
    def build(self, rows: int, columns: int, entries: list[Any]) -> Any:
        """The library's matrix of these entries, which come row by row and may be integers."""

    @abstractmethod
    def to_entry(self, value: Any) -> Any: ...

    @abstractmethod
    def to_scalar(self, entry: Any) -> S: ...

    def apply(self, operation: Callable[..., Any], *operands: Any) -> DenseMatrix:
        return DenseMatrix(operation(*operands), self)

    def from_grid(self, grid: NDArray[Any]) -> DenseMatrix:
        rows, columns = grid.shape
        return DenseMatrix(self.build(rows, columns, grid.ravel().tolist()), self)

    def arranged(self, M: Matrix, how: Callable[[Any], Any]) -> DenseMatrix:
        """`how` selects and moves the entries of an array along its last two axes."""
        return self.from_grid(how(dense(M).grid()))

    def floats(self, M: Matrix) -> NDArray[np.float64]:
        """The nearest float64 to each entry."""
        return np.array(dense(M).tolist(), dtype=float).reshape(M.shape)

    def matrix(self, data: Any) -> DenseMatrix:
        if isinstance(data, DenseMatrix) and data.arithmetic is self:
            return data
        grid = np.array(data.tolist() if hasattr(data, "tolist") else data, dtype=object)
        rows, columns = data.shape if hasattr(data, "shape") else grid.shape
        return DenseMatrix(self.build(rows, columns, [self.to_entry(value) for value in grid.flat]), self)

    def number(self, value: Any) -> S:
        return self.to_scalar(self.to_entry(value))

    def eye(self, n: int) -> DenseMatrix:
        return self.from_grid(np.eye(n, dtype=int))

    def zeros(self, rows: int, columns: int) -> DenseMatrix:
        return self.from_grid(np.zeros((rows, columns), dtype=int))

    def block(self, blocks: Sequence[Sequence[Matrix]]) -> DenseMatrix:
        return self.from_grid(np.vstack([np.hstack([dense(M).grid() for M in row]) for row in blocks]))

    def solve(self, A: Matrix, B: Matrix) -> DenseMatrix:
        try:
            return self.apply(dense(A).raw.solve, dense(B).raw)
        except ZeroDivisionError:
            raise SingularError("the matrix is singular") from None

    def inv(self, A: Matrix) -> DenseMatrix:
        return self.solve(A, self.eye(A.shape[0]))

    def _row(self, entries: list[Any]) -> DenseMatrix:
        return DenseMatrix(self.build(1, len(entries), entries), self)

    def trace(self, M: Matrix) -> S:
        return (self._row(dense(M).grid().diagonal().tolist()) @ self._row([1] * M.shape[0]).mT)[0, 0]

    def inner(self, M: Matrix, N: Matrix) -> S:
        left = self._row(dense(M).raw.entries())
        return (left @ (left if N is M else self._row(dense(N).raw.entries())).mT)[0, 0]

    def diagonal(self, values: Sequence[Scalar]) -> DenseMatrix:
        return self.from_grid(np.diag(np.fromiter(map(self.to_entry, values), object)))

    def characteristic_polynomial(self, M: Matrix) -> list[S]:
        """The coefficients of det(s I − M), the constant first."""
        return [self.to_scalar(entry) for entry in dense(M).raw.charpoly().coeffs()]
