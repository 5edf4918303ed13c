"""NumPy's float64, with any leading batch axes. What is undefined is NaN, so one member spoils no other."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import lapack

from lqcert.reference.arithmetic.approx_schur import Floats, SchurForm, approx_schur, is_clear
from lqcert.reference.arithmetic.balls import Balls
from lqcert.reference.arithmetic.base import Arithmetic, Dynamics, Scalar
from lqcert.reference.arithmetic.dense import DenseMatrix

# Up to this many unknowns, one stacked linear solve beats a Python loop over Schur forms.
_KRONECKER_UNKNOWNS = 36


def _or_identity(M: Floats, usable: Any) -> Floats:
    return M if usable.all() else np.where(usable[..., None, None], M, np.eye(M.shape[-1]))


def _or_nan(M: Floats, usable: Any) -> Floats:
    return M if usable.all() else np.where(usable[..., None, None], M, np.nan)


def _excess(A: Floats, size: Floats, discrete: bool) -> Floats:
    """The spectral abscissa, or radius less 1, of each of a finite stack with entries of at most `size`."""
    if A.shape[-1] == 2 and not discrete:
        # A formula, where LAPACK would spend its time on calls.
        unit = A / np.maximum(size, 1e-300)[..., None, None]
        a, b, c, d = unit[..., 0, 0], unit[..., 0, 1], unit[..., 1, 0], unit[..., 1, 1]
        return (a + d + np.sqrt(np.maximum((a - d) ** 2 + 4 * b * c, 0))) * (size / 2)
    eigenvalues = np.linalg.eigvals(A)
    return (np.abs(eigenvalues) - 1 if discrete else eigenvalues.real).max(axis=-1)


@cache
def _kronecker_maps(n: int, k: int) -> tuple[Floats, Floats]:
    """The matrices that take the entries of A to those of A ⊗ I, and of B to those of I ⊗ B."""
    first, second = np.eye(n * n).reshape(-1, n, n), np.eye(k * k).reshape(-1, k, k)
    return np.kron(first, np.eye(k)).reshape(n * n, -1), np.kron(np.eye(n), second).reshape(k * k, -1)


class Float64(Arithmetic):
    def matrix(self, data: Any) -> Floats:
        if isinstance(data, DenseMatrix):
            return data.arithmetic.floats(data)
        return np.asarray(data, dtype=float)

    def number(self, value: Any) -> Scalar:
        return value if isinstance(value, np.ndarray) else float(value)

    def eye(self, n: int) -> Floats:
        return np.eye(n)

    def zeros(self, rows: int, columns: int) -> Floats:
        return np.zeros((rows, columns))

    def block(self, blocks: Sequence[Sequence[Floats]]) -> Floats:
        batch = np.broadcast_shapes(*(M.shape[:-2] for row in blocks for M in row))
        return np.block([[np.broadcast_to(M, batch + M.shape[-2:]) for M in row] for row in blocks])

    def inv(self, A: Floats) -> Floats:
        if A.ndim == 2:
            factors, pivots, singular = lapack.dgetrf(A)
            return A * np.nan if singular else lapack.dgetri(factors, pivots)[0]
        try:
            return np.linalg.inv(A)
        except np.linalg.LinAlgError:
            return self.solve(A, self.eye(A.shape[-1]))

    def solve(self, A: Floats, B: Floats) -> Floats:
        if A.ndim == B.ndim == 2:
            _, _, X, singular = lapack.dgesv(A, B)
            return X * np.nan if singular else X
        try:
            return np.linalg.solve(A, B)
        except np.linalg.LinAlgError:
            regular = np.abs(np.linalg.slogdet(A).sign) == 1
            return _or_nan(np.linalg.solve(_or_identity(A, regular), B), regular)

    def trace(self, M: Floats) -> Scalar:
        return sum(M.diagonal().tolist()) if M.ndim == 2 else np.einsum("...ii", M)

    def inner(self, M: Floats, N: Floats) -> Scalar:
        return np.vdot(M, N) if M.ndim == N.ndim == 2 else np.einsum("...ij,...ij", M, N)

    def scale(self, factor: Scalar, M: Floats) -> Floats:
        return M * (factor[..., None, None] if isinstance(factor, np.ndarray) else factor)

    def sqrt(self, value: Scalar) -> Scalar:
        return np.sqrt(value)

    def or_infinity(self, finite: Any, compute: Callable[[], Scalar]) -> Scalar:
        if finite is False:
            return math.inf
        value = compute()
        if isinstance(value, np.ndarray):
            return np.where(finite & ~np.isnan(value), value, math.inf)
        return math.inf if math.isnan(value) else value

    def whitener(self, M: Floats) -> Floats:
        """(D M D)^(−1/2) D, where D scales the diagonal to 1, so that units cost no accuracy."""
        with np.errstate(all="ignore"):
            scales = 1 / np.sqrt(M.diagonal(0, -2, -1))[..., None, :]
            scaled = M * scales * scales.mT
            finite = np.isfinite(scaled).all(axis=(-2, -1))
            values, vectors = np.linalg.eigh(_or_identity(scaled, finite))
            root = (vectors / np.sqrt(values)[..., None, :]) @ vectors.mT
            return _or_nan(root * scales, finite & (values[..., 0] > 0))

    def dynamics(self, A: Floats, discrete: bool = False) -> "FloatDynamics":
        return FloatDynamics(self, A, discrete)


class FloatDynamics(Dynamics):
    """Backward stable, as LAPACK is. `lqcert.reference.lyapunov` is right whatever the conditioning."""

    arithmetic: Float64
    A: Floats

    def __init__(
        self, arithmetic: Float64, A: Floats, discrete: bool, schur: SchurForm | None = None
    ) -> None:
        super().__init__(arithmetic, A, discrete)
        self._schur = schur
        self._stable: Any = None
        if schur is None and A.ndim == 2:
            size = lapack.dlange("M", A)
            self._schur = approx_schur(A if math.isfinite(size) else np.zeros_like(A), discrete)
            if is_clear(self._schur.excess, size):
                self._stable = bool(self._schur.excess < 0)

    @property
    def stable(self) -> Any:
        if self._stable is None:
            self._stable = self._proved_stable(self.A) if self.A.ndim == 2 else self._stack_stability()
        return self._stable

    def _stack_stability(self) -> Any:
        A = self.A
        # NumPy reduces over a short last axis slowly.
        size = np.abs(A).reshape(-1, A.shape[-1] ** 2).T.copy().max(axis=0).reshape(A.shape[:-2])
        finite = np.isfinite(size)
        excess = _excess(_or_identity(A, finite), np.where(finite, size, 1), self.discrete)
        stable = finite & (excess < 0)
        for member in zip(*np.nonzero(finite & ~is_clear(excess, size)), strict=True):
            stable[member] = self._proved_stable(A[member])
        return stable

    def _proved_stable(self, A: Floats) -> bool:
        balls = Balls(64)
        return bool(np.isfinite(A).all()) and balls.dynamics(balls.matrix(A), self.discrete).stable

    @property
    def adjoint(self) -> "FloatDynamics":
        swapped = self._schur and self._schur.adjoint()
        adjoint = FloatDynamics(self.arithmetic, self.A.mT, self.discrete, swapped)
        adjoint._stable = self._stable
        return adjoint

    def sylvester(self, other: "FloatDynamics", W: Floats) -> Floats:
        if self._schur and other._schur and W.ndim == 2:
            return self._schur.sylvester(other._schur, W)
        n, k = W.shape[-2:]
        if n * k <= _KRONECKER_UNKNOWNS:
            X = self.arithmetic.solve(self._kronecker(other), -W.reshape(*W.shape[:-2], n * k, 1))
            return X.reshape(*X.shape[:-2], n, k)
        batch = np.broadcast_shapes(self.A.shape[:-2], other.A.shape[:-2], W.shape[:-2])
        sources = np.broadcast_to(W, (*batch, n, k)).reshape(-1, n, k)
        members = zip(self._members(batch), other._members(batch), sources, strict=True)
        return np.reshape(
            [first.sylvester(second, source) for first, second, source in members], (*batch, n, k)
        )

    def _kronecker(self, other: "FloatDynamics") -> Floats:
        n, k = self.A.shape[-1], other.A.shape[-1]
        A, B = (
            (M.reshape(*M.shape[:-2], len(spread)) @ spread).reshape(*M.shape[:-2], n * k, n * k)
            for M, spread in zip((self.A, other.A), _kronecker_maps(n, k), strict=True)
        )
        return A @ B - np.eye(n * k) if self.discrete else A + B

    def _members(self, batch: tuple[int, ...]) -> list["FloatDynamics"]:
        if self._schur:
            return [self] * math.prod(batch)
        stack = np.broadcast_to(self.A, batch + self.A.shape[-2:]).reshape(-1, *self.A.shape[-2:])
        return [FloatDynamics(self.arithmetic, A, self.discrete) for A in stack]


FLOAT64 = Float64()
