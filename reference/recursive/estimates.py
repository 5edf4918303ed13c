"""A mean and a covariance, carried through a long run of linear steps.

Balls alone would widen at each step, as a box that is turned and boxed again does, even where the filter
contracts. So in balls the errors are kept in ellipsoids, which turn with the step. docs/architecture.md has
the proof.
"""

from functools import cached_property

from lqcert.reference.arithmetic import Arithmetic, Ball, Balls, Matrix
from lqcert.reference.arithmetic.summaries import total_radius


class Estimate:
    def __init__(self, arithmetic: Arithmetic, mean: Matrix, covariance: Matrix) -> None:
        self.arithmetic, self.mean, self.covariance = arithmetic, mean, covariance

    def moved(self, F: Matrix, shift: Matrix, noise: Matrix) -> "Estimate":
        """The estimate of F x + `shift` + w, where w has the covariance `noise`."""
        P = F @ self.covariance @ F.mT + noise
        return Estimate(self.arithmetic, F @ self.mean + shift, (P + P.mT) * 0.5)

    def corrected(self, L: Matrix, C: Matrix, W2: Matrix, y: Matrix, S: Matrix, e: Matrix) -> "Estimate":
        """The update with the optimal gain L, in Joseph's form. The innovation e has the covariance S."""
        return self.moved(self.arithmetic.eye(L.shape[0]) - L @ C, L @ y, L @ W2 @ L.mT)


class _Enclosed(Estimate):
    """The truth is x + a and P + Δ, for points x and P, where X bounds a and Y bounds Δ as in that proof."""

    arithmetic: Balls

    def __init__(self, balls: Balls, x: Matrix, P: Matrix, X: Matrix, Y: Matrix, terms: int) -> None:
        """The arguments are balls. Their radii, and those of the ellipsoids, move into the ellipsoids."""
        self.arithmetic, self._terms = balls, terms + 1
        self._x, self._P = balls.point(x), balls.point(P)
        stray = total_radius(balls, x)
        self._X = self._above(X, stray * stray)
        self._Y = self._above(Y, total_radius(balls, P))

    def _above(self, M: Matrix, more: Ball) -> Matrix:
        """A narrow ball around a matrix that exceeds each in M by `more` · I, as a quadratic form."""
        return self.arithmetic.point(M) + self.arithmetic.eye(M.shape[0]) * (
            total_radius(self.arithmetic, M) + more
        )

    @cached_property
    def mean(self) -> Matrix:  # type: ignore[override]
        return self.arithmetic.widen(self._x, (self.arithmetic.trace(self._X) * self._terms).sqrt())

    @cached_property
    def covariance(self) -> Matrix:  # type: ignore[override]
        return self.arithmetic.widen(self._P, self.arithmetic.trace(self._Y))

    def moved(self, F: Matrix, shift: Matrix, noise: Matrix) -> Estimate:
        transposed = F.mT
        P, X, Y = (F @ M @ transposed for M in (self._P, self._X, self._Y))
        return _Enclosed(self.arithmetic, F @ self._x + shift, P + noise, X, Y, self._terms)

    def corrected(self, L: Matrix, C: Matrix, W2: Matrix, y: Matrix, S: Matrix, e: Matrix) -> Estimate:
        """The width of L would feed back on itself. Its midpoint costs only a second-order term in P."""
        gain = self.arithmetic.point(L)
        rest, F = L - gain, self.arithmetic.eye(L.shape[0]) - gain @ C
        return self.moved(F, gain @ y + rest @ e, gain @ W2 @ gain.mT - rest @ S @ rest.mT)


def estimate(arithmetic: Arithmetic, mean: Matrix, covariance: Matrix) -> Estimate:
    """The start of a run. `covariance` must be symmetric."""
    if not isinstance(arithmetic, Balls):
        return Estimate(arithmetic, mean, covariance)
    none = arithmetic.zeros(*covariance.shape)
    return _Enclosed(arithmetic, mean, covariance, none, none, 0)
