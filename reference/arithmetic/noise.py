"""How far rounding alone can move the result of a formula. Nothing here is proved.

A formula runs on a few samples at once, and each matrix operation is disturbed as a backward-stable
library might disturb it. The disturbances are `MAGNIFICATION` times the unit roundoff, so that float64
serves as the higher precision, and `Noisy.level` scales their effect back.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas

from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.arithmetic.base import Arithmetic, Dynamics, Scalar
from lqcert.reference.arithmetic.float64 import FLOAT64, FloatDynamics

SAMPLES = 8
MAGNIFICATION = 64


def frobenius(M: Floats) -> float:
    """The norm of all entries, which does not overflow before they do."""
    return blas.dnrm2(M.ravel()) if M.size else 0.0


class NoisyMatrix:
    __slots__ = ("arithmetic", "samples")
    __array_ufunc__ = None

    def __init__(self, samples: Floats, arithmetic: "Noisy") -> None:
        self.samples = samples
        self.arithmetic = arithmetic

    @property
    def shape(self) -> tuple[int, ...]:
        return self.samples.shape[1:]

    @property
    def size(self) -> float:
        """The typical Frobenius norm of a sample."""
        return frobenius(self.samples) / math.sqrt(SAMPLES)

    @property
    def mT(self) -> "NoisyMatrix":
        return NoisyMatrix(self.samples.mT, self.arithmetic)

    def __matmul__(self, other: "NoisyMatrix") -> "NoisyMatrix":
        terms = frobenius(np.abs(self.samples[0]).dot(np.abs(other.samples[0])))
        return self.arithmetic.disturbed(self.samples @ other.samples, terms)

    def __add__(self, other: "NoisyMatrix") -> "NoisyMatrix":
        return self.arithmetic.disturbed(self.samples + other.samples)

    def __sub__(self, other: "NoisyMatrix") -> "NoisyMatrix":
        return self.arithmetic.disturbed(self.samples - other.samples)

    def __neg__(self) -> "NoisyMatrix":
        return NoisyMatrix(-self.samples, self.arithmetic)

    def __mul__(self, factor: Scalar) -> "NoisyMatrix":
        return self.arithmetic.disturbed(FLOAT64.scale(FLOAT64.number(factor), self.samples))

    __rmul__ = __mul__

    def __getitem__(self, index: Any) -> "NoisyMatrix":
        return NoisyMatrix(self.samples[:, index[-2], index[-1]], self.arithmetic)


class Noisy(Arithmetic):
    """Scalars are arrays with one number for each sample. Equal calls give equal results."""

    def __init__(self, roundoff: float = 2.0**-53) -> None:
        self.roundoff = roundoff
        self._normal = np.random.default_rng(0).standard_normal

    def level(self, result: NoisyMatrix, exact: Floats) -> float:
        """The root mean square of the error that rounding causes in `result`; infinite if it has no value."""
        error = NoisyMatrix(result.samples - exact, self).size / MAGNIFICATION
        return error if math.isfinite(error) else math.inf

    def disturbed(self, samples: Floats, size: float | None = None) -> NoisyMatrix:
        """With the normwise rounding error of a matrix of norm `size`, which by default is their own."""
        if size is None:
            size = frobenius(samples[0])
        _, rows, columns = samples.shape
        deviation = MAGNIFICATION * self.roundoff * size / math.sqrt(rows * columns)
        return NoisyMatrix(samples + self._normal((SAMPLES, rows, columns)) * deviation, self)

    def _undisturbed(self, M: Floats) -> NoisyMatrix:
        return NoisyMatrix(np.repeat(M[None], SAMPLES, axis=0), self)

    def matrix(self, data: Any) -> NoisyMatrix:
        return data if isinstance(data, NoisyMatrix) else self.disturbed(FLOAT64.matrix(data)[None])

    def number(self, value: Any) -> Scalar:
        return FLOAT64.number(value)

    def eye(self, n: int) -> NoisyMatrix:
        return self._undisturbed(np.eye(n))

    def zeros(self, rows: int, columns: int) -> NoisyMatrix:
        return self._undisturbed(np.zeros((rows, columns)))

    def block(self, blocks: Sequence[Sequence[NoisyMatrix]]) -> NoisyMatrix:
        rows = [np.concatenate([M.samples for M in row], axis=2) for row in blocks]
        return NoisyMatrix(np.concatenate(rows, axis=1), self)

    def solve(self, A: NoisyMatrix, B: NoisyMatrix) -> NoisyMatrix:
        # Elimination is backward stable column by column, which leaves a residual of size u ‖A‖ ‖X‖.
        size = A.size * frobenius(FLOAT64.solve(A.samples[0], B.samples[0]))
        return self.disturbed(FLOAT64.solve(A.samples, self.disturbed(B.samples, size).samples))

    def _sum(self, terms: Floats) -> Scalar:
        total = terms.reshape(SAMPLES, -1).sum(axis=1)
        return self.disturbed(total[:, None, None], float(np.abs(terms[0]).sum())).samples[:, 0, 0]

    def trace(self, M: NoisyMatrix) -> Scalar:
        return self._sum(M.samples.diagonal(axis1=1, axis2=2))

    def inner(self, M: NoisyMatrix, N: NoisyMatrix) -> Scalar:
        return self._sum(M.samples * N.samples)

    def sqrt(self, value: Scalar) -> Scalar:
        return np.sqrt(value)

    def or_infinity(self, finite: Any, compute: Callable[[], Scalar]) -> Scalar:
        return compute()

    def whitener(self, M: NoisyMatrix) -> NoisyMatrix:
        return self.disturbed(FLOAT64.whitener(self.disturbed(M.samples).samples))

    def dynamics(self, A: NoisyMatrix, discrete: bool = False) -> "NoisyDynamics":
        return NoisyDynamics(self, A, discrete)


class NoisyDynamics(Dynamics):
    """Leaves a residual of size u (2 ‖A‖ ‖X‖ + ‖W‖) in each equation, as Bartels–Stewart does."""

    arithmetic: Noisy
    A: NoisyMatrix

    @property
    def stable(self) -> bool:
        """Stability is the caller's to prove. A sample that has lost it shows as a large error."""
        return True

    @cached_property
    def _members(self) -> list[FloatDynamics]:
        return [FLOAT64.dynamics(A, self.discrete) for A in self.A.samples]

    @cached_property
    def adjoint(self) -> "NoisyDynamics":
        adjoint = NoisyDynamics(self.arithmetic, self.A.mT, self.discrete)
        adjoint._members = [member.adjoint for member in self._members]
        return adjoint

    def sylvester(self, other: "NoisyDynamics", W: NoisyMatrix) -> NoisyMatrix:
        pairs = list(zip(self._members, other._members, strict=True))
        operator = self.A.size * other.A.size + 1 if self.discrete else self.A.size + other.A.size
        size = operator * frobenius(pairs[0][0].sylvester(pairs[0][1], W.samples[0])) + W.size
        sources = self.arithmetic.disturbed(W.samples, size).samples
        X = [first.sylvester(second, source) for (first, second), source in zip(pairs, sources, strict=True)]
        return self.arithmetic.disturbed(np.array(X))
