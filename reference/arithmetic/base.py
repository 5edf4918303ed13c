"""The interface that formulas are written against: `Matrix`, `Arithmetic` and `Dynamics`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias

from lqcert.reference.errors import SingularError

# What a formula's numbers are depends on its arithmetic: floats, arrays of them, fractions or balls.
Scalar: TypeAlias = Any
# A matrix of the arithmetic that it is passed to. Each arithmetic narrows this to its own type.
Own: TypeAlias = Any


class Matrix(Protocol):
    """What the matrices of every arithmetic can do. All else is a method of the arithmetic.

    NumPy's arrays are matrices, and may have leading batch axes. `FLOAT64.matrix(M)` gives any as an array.
    """

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def mT(self) -> "Matrix": ...
    def __matmul__(self, other: Own, /) -> "Matrix": ...
    def __add__(self, other: Own, /) -> "Matrix": ...
    def __sub__(self, other: Own, /) -> "Matrix": ...
    def __neg__(self) -> "Matrix": ...
    def __mul__(self, factor: Scalar, /) -> "Matrix": ...
    def __rmul__(self, factor: Scalar, /) -> "Matrix": ...
    def __getitem__(self, index: Any, /) -> Any:
        """`M[i, j]` is a scalar, and `M[rows, columns]` a matrix."""


class Arithmetic(ABC):
    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    @abstractmethod
    def matrix(self, data: Any) -> Matrix:
        """Exact data, an exact matrix, or a matrix of this arithmetic, as a matrix of this arithmetic."""

    @abstractmethod
    def number(self, value: Any) -> Scalar:
        """An integer, float or fraction as a scalar of this arithmetic."""

    @abstractmethod
    def eye(self, n: int) -> Matrix: ...

    @abstractmethod
    def zeros(self, rows: int, columns: int) -> Matrix: ...

    @abstractmethod
    def block(self, blocks: Sequence[Sequence[Own]]) -> Matrix: ...

    @abstractmethod
    def solve(self, A: Own, B: Own) -> Matrix:
        """A⁻¹ B. For a singular A: `SingularError`, `PrecisionError` in balls, NaN in float64."""

    @abstractmethod
    def trace(self, M: Own) -> Scalar: ...

    @abstractmethod
    def inner(self, M: Own, N: Own) -> Scalar:
        """tr(Mᵀ N)."""

    @abstractmethod
    def dynamics(self, A: Own, discrete: bool = False) -> "Dynamics":
        """A, prepared for any number of Lyapunov and Sylvester equations."""

    def inv(self, A: Own) -> Matrix:
        return self.solve(A, self.eye(A.shape[-1]))

    def scale(self, factor: Scalar, M: Own) -> Matrix:
        """factor × M, where a batch has one factor for each of its members."""
        return M * factor

    def exactly(self, formula: Callable[..., Matrix], *operands: Matrix) -> Matrix:
        """A formula of sums and products, without rounding where the arithmetic remembers exact data.

        A closed loop formed this way can be proved to be only marginally stable.
        """
        return formula(*operands)

    def or_infinity(self, finite: Any, compute: Callable[[], Scalar]) -> Scalar:
        """The computed value, or infinity where `finite` is false or a singular matrix is met."""
        try:
            return compute() if finite else math.inf
        except SingularError:
            return math.inf

    def sqrt(self, value: Scalar) -> Scalar:
        raise TypeError(f"{type(self).__name__} arithmetic has no square roots")

    def whitener(self, M: Own) -> Matrix:
        """An S with S M Sᵀ = I, for a positive definite M. It is close to I when M is."""
        raise TypeError(f"{type(self).__name__} arithmetic has no square roots")

    def norm(self, M: Own) -> Scalar:
        """The Frobenius norm."""
        return self.sqrt(self.inner(M, M))


class Dynamics(ABC):
    """The state matrix A of a system in continuous or discrete time."""

    def __init__(self, arithmetic: Arithmetic, A: Matrix, discrete: bool) -> None:
        self.arithmetic = arithmetic
        self.A = A
        self.discrete = discrete

    @property
    @abstractmethod
    def stable(self) -> Any:
        """Whether A is Hurwitz, or Schur in discrete time; an array of answers for a batch."""

    @property
    def adjoint(self) -> "Dynamics":
        """The dynamics of Aᵀ. An arithmetic that factors A shares that work."""
        return self.arithmetic.dynamics(self.A.mT, self.discrete)

    @abstractmethod
    def sylvester(self, other: Any, W: Own) -> Matrix:
        """The X with A X + X Bᵀ + W = 0, or A X Bᵀ − X + W = 0, where B is the matrix of `other`."""

    def lyapunov(self, W: Own) -> Matrix:
        """The X with A X + X Aᵀ + W = 0, or A X Aᵀ − X + W = 0. W must be symmetric."""
        return self.sylvester(self, W)

    def residual(self, other: "Dynamics", X: Matrix, W: Matrix, *, symmetric: bool = False) -> Matrix:
        """The left side of the equation of `sylvester`. `symmetric` promises B = A and X = Xᵀ."""
        return sylvester_residual(self.A, other.A, X, W, self.discrete, symmetric)


def sylvester_residual(A: Own, B: Own, X: Own, W: Own, discrete: bool, symmetric: bool) -> Own:
    AX = A @ X
    if discrete:
        return AX @ B.mT - X + W
    return AX + (AX.mT if symmetric else X @ B.mT) + W


def cayley(arithmetic: Arithmetic, A: Matrix) -> tuple[Matrix, Matrix]:
    """Ã = I − 2 J and J = (A + I)⁻¹, which turn A X Bᵀ − X + W = 0 into Ã X + X B̃ᵀ + 2 J_A W J_Bᵀ = 0."""
    identity = arithmetic.eye(A.shape[-1])
    J = arithmetic.inv(A + identity)
    return identity - J * 2, J


def in_continuous_time(first: Dynamics, second: Dynamics, W: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The A, B and W of a Sylvester equation in continuous time that has the same solution."""
    if not first.discrete:
        return first.A, second.A, W
    (A, J_A), (B, J_B) = cayley(first.arithmetic, first.A), cayley(first.arithmetic, second.A)
    return A, B, J_A @ W @ J_B.mT * 2


def coupled_matrix(first: Dynamics, second: Dynamics, W: Matrix) -> tuple[Matrix, Matrix]:
    """M = [[A, W], [0, −Bᵀ]] and its block −Bᵀ, for the continuous-time form of a Sylvester equation.

    With T = [[I, X], [0, I]], M = T diag(A, −Bᵀ) T⁻¹, so every function of M reveals X.
    """
    arithmetic, (A, B, W) = first.arithmetic, in_continuous_time(first, second, W)
    corner = -B.mT
    return arithmetic.block([[A, W], [arithmetic.zeros(*W.mT.shape), corner]]), corner
