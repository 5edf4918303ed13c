"""Suggests the witnesses that `balls` checks. A bad suggestion can cost a proof, but never falsify one."""

import numpy as np
from scipy.linalg import lapack

from lqcert.reference.arithmetic.approx_schur import Floats, SchurForm, approx_schur
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.arithmetic.multiprecision import RefinedDynamics, approx_corrector

# Far from every simple fraction, so that no two shifted eigenvalues mirror each other.
_SHIFT_FRACTION = 0.6180339887


def _gramian(schur: SchurForm) -> Floats:
    with np.errstate(all="ignore"):
        return approx_corrector(schur.forward, schur.forward, symmetric=True)(np.eye(len(schur.forward.T)))


def approx_quick_decay_factor(dynamics: RefinedDynamics) -> Floats | None:
    """A Z with Z Zᵀ ≈ Lyap(A, I), from float64 alone."""
    if not (dynamics.schur and dynamics.schur.excess < 0):
        return None
    Z, failed = lapack.dpotrf(_gramian(dynamics.schur), lower=True)
    return None if failed or not np.isfinite(Z).all() else Z


def approx_decay_factor(dynamics: RefinedDynamics) -> Matrix:
    """The same at full precision."""
    arithmetic = dynamics.arithmetic
    return arithmetic.inv(arithmetic.whitener(dynamics.lyapunov(arithmetic.eye(dynamics.A.shape[0]))))


def approx_growth_witness(dynamics: RefinedDynamics) -> tuple[float, Floats, Floats] | None:
    """δ ≥ 0, H ≈ Lyap(A − δ I, I) or Lyap(A / (1 + δ), I), and a row v with v H vᵀ < 0."""
    if not (dynamics.schur and dynamics.schur.excess > 0):
        return None
    A, shift = dynamics.floats, float(dynamics.schur.excess) * _SHIFT_FRACTION
    with np.errstate(all="ignore"):
        shifted = A / (1 + shift) if dynamics.discrete else A - shift * np.eye(len(A))
        if not np.isfinite(shifted).all():
            return None
        H = _gramian(approx_schur(shifted, dynamics.discrete, balance=True))
    return (shift, H, np.linalg.eigh(H)[1][:, :1].T) if np.isfinite(H).all() else None
