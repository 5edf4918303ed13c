"""Balancing and Bartels–Stewart in float64. Nothing here is proved."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

Floats: TypeAlias = NDArray[np.floating[Any]]
Exponents: TypeAlias = NDArray[np.int64]

# Units that are no more bits apart than this are left as they are. A bound by norms may lose 8 times as many.
HARMLESS_SPREAD = 6
# With less workspace LAPACK falls back on its unblocked algorithms.
_WORKSPACE_PER_ROW = 80


class SchurForm(NamedTuple):
    """A = out · T · out⁻¹ with T quasi-triangular, or its transpose; `into` maps a right side there."""

    T: Floats
    transposed: bool
    into: Floats
    out: Floats
    adjoint_maps: tuple[Floats, Floats]  # `into` and `out` for Aᵀ
    excess: float  # the spectral abscissa, or the spectral radius less 1; NaN if the factorisation failed

    def adjoint(self) -> "SchurForm":
        return SchurForm(self.T, not self.transposed, *self.adjoint_maps, (self.into, self.out), self.excess)

    def sylvester(self, other: "SchurForm", W: Floats, symmetric: bool = False) -> Floats:
        """The X with A X + X Bᵀ + W = 0, or its discrete twin."""
        left, right = "T" if self.transposed else "N", "N" if other.transposed else "T"
        Y, scale, _ = lapack.dtrsyl(self.T, other.T, self.into.dot(W).dot(other.into.T), left, right)
        # LAPACK solves for scale × the right side, to avoid overflow.
        X = self.out.dot(-Y if scale == 1 else Y / -scale).dot(other.out.T)
        return (X + X.T) / 2 if symmetric else X

    def lyapunov(self, W: Floats) -> Floats:
        return self.sylvester(self, W, symmetric=True)


def is_clear(excess: Any, size: Any) -> Any:
    """Whether float64 eigenvalues settle stability, for a matrix whose largest entry is `size`."""
    return abs(excess) > 1e-7 * size + 1e-14


def approx_balancing(A: Floats) -> Exponents:
    """The e for which Aᵢⱼ 2^(eⱼ − eᵢ) has rows and columns of like size."""
    if not np.isfinite(A).all():
        return np.zeros(len(A), dtype=np.int64)
    return np.frexp(lapack.dgebal(A, scale=1)[3])[1].astype(np.int64) - 1


def approx_schur(A: Floats, discrete: bool, *, balance: bool = False) -> SchurForm:
    """Factor a finite A. Discrete time is mapped to continuous time by the Cayley transform of T."""
    if balance:
        A, _, _, scales, _ = lapack.dgebal(A, scale=1)
    T, _, real, imaginary, U, _, failed = lapack.dgees(lambda *_: False, A, lwork=_WORKSPACE_PER_ROW * len(A))
    out, inverse = (U * scales[:, None], U.T / scales) if balance else (U, U.T)
    into, adjoint_into = inverse, out.T
    if discrete:
        identity = np.eye(len(A))
        _, _, J, singular = lapack.dgesv(T + identity, identity)
        T, J = identity - 2 * J, J * (np.nan if singular else np.sqrt(2))
        into, adjoint_into = J @ into, J.T @ adjoint_into
    excess = np.hypot(real, imaginary).max() - 1 if discrete else max(real.tolist())
    return SchurForm(T, False, into, out, (adjoint_into, inverse.T), np.nan if failed else excess)
