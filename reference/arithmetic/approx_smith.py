"""Smith's squared iteration for stable matrices, in float64. Nothing here is proved.

It needs only matrix products, which makes it several times faster than Bartels–Stewart on large matrices.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lqcert.reference.arithmetic.approx_schur import Floats

# Below this order, the calls cost more than a Schur form.
SMITH_ORDER = 20
_MOST_SQUARINGS = 36
_NEGLIGIBLE, _DIVERGED = 2.0**-50, 2.0**100


class SmithForm(NamedTuple):
    """The powers M, M², M⁴, … of a matrix whose powers die out.

    In discrete time M is A. In continuous time M = I + 2 p J with J = (A − p I)⁻¹ and the `shift` p > 0.
    """

    powers: list[Floats]
    resolvent: Floats | None
    shift: float

    def adjoint(self) -> "SmithForm":
        resolvent = None if self.resolvent is None else self.resolvent.T
        return SmithForm([M.T for M in self.powers], resolvent, self.shift)

    def sylvester(self, other: "SmithForm", W: Floats, symmetric: bool = False) -> Floats:
        """The X with A X + X Bᵀ + W = 0, or its discrete twin. The two must have the same shift."""
        if self.resolvent is None or other.resolvent is None:
            X = W.copy()
        else:
            X = self.resolvent @ W @ other.resolvent.T * (2 * self.shift)
        for k in range(max(len(self.powers), len(other.powers))):
            X += self._power(k) @ X @ other._power(k).T
        return (X + X.T) / 2 if symmetric else X

    def _power(self, k: int) -> Floats:
        while len(self.powers) <= k:
            self.powers.append(self.powers[-1] @ self.powers[-1])
        return self.powers[k]

    def lyapunov(self, W: Floats) -> Floats:
        return self.sylvester(self, W, symmetric=True)


def approx_float_inverse(A: Floats) -> Floats:
    """NaN if it is singular."""
    factors, pivots, singular = lapack.dgetrf(A.T)
    return A * np.nan if singular else lapack.dgetri(factors, pivots, 64 * len(A), overwrite_lu=True)[0].T


def approx_shift(A: Floats) -> float:
    """The geometric mean of the sizes of the eigenvalues, or 0 if it is out of range."""
    logarithm = np.linalg.slogdet(A).logabsdet / len(A)
    return math.exp(logarithm) if abs(logarithm) < 300 else 0.0


def approx_smith(A: Floats, discrete: bool, shift: float | None = None) -> SmithForm | None:
    """None if A does not look stable."""
    with np.errstate(all="ignore"):
        M, resolvent, powers = A, None, list[Floats]()
        shift = 0.0 if discrete else shift or approx_shift(A)
        if not discrete:
            resolvent = approx_float_inverse(A - shift * np.eye(len(A)))
            M = np.eye(len(A)) + 2 * shift * resolvent
        while len(powers) < _MOST_SQUARINGS and (square := np.vdot(M, M)) < _DIVERGED:
            if square < _NEGLIGIBLE:
                return SmithForm(powers or [M], resolvent, shift)
            powers.append(M)
            M = M @ M
    return None
