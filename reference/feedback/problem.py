"""What depends on a steady-state feedback problem alone, and is shared by all its gains."""

from functools import cached_property
from typing import Any, NamedTuple

from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix, Scalar
from lqcert.reference.arithmetic.dense import row_inners
from lqcert.reference.equations.solvers import kalman_covariance
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.linalg.definite import is_positive_definite


class FeedbackMatrices(NamedTuple):
    """The unvalidated data of x′ = A x + B u with the running cost xᵀ Q x + 2 xᵀ N u + uᵀ R u.

    The cost is summed over the initial states, which are the rows of `starts`. `N` is None for zero.
    """

    A: Any
    B: Any
    Q: Any
    R: Any
    starts: Any
    discrete: bool
    N: Any = None


class FeedbackProblem:
    """`data` in one arithmetic."""

    def __init__(self, data: FeedbackMatrices, arithmetic: Arithmetic = FLOAT64) -> None:
        self.data, self.arithmetic, self.discrete = data, arithmetic, data.discrete
        self.A, self.B, self.Q, self.R, self.starts = map(arithmetic.matrix, data[:5])
        self.N = None if data.N is None else arithmetic.matrix(data.N)

    @cached_property
    def Sigma0(self) -> Matrix:
        return self.starts.mT @ self.starts

    def closed_loop(self, K: Matrix) -> Matrix:
        """F = A + B K."""
        return self.arithmetic.exactly(lambda A, B, K: A + B @ K, self.A, self.B, K)

    def weight(self, K: Matrix) -> Matrix:
        """Q_K = Q + N K + Kᵀ Nᵀ + Kᵀ R K, the running cost under u = K x."""
        Q_K = self.Q + K.mT @ (self.R @ K)
        return Q_K if self.N is None else Q_K + (cross := self.N @ K) + cross.mT

    def curvature(self, P: Matrix) -> Matrix:
        """Λ = R + Bᵀ P B, or R in continuous time, for the cost-to-go P."""
        return self.R + self.B.mT @ P @ self.B if self.discrete else self.R

    def coupling(self, P: Matrix) -> Matrix:
        """S = Bᵀ P A + Nᵀ, or Bᵀ P + Nᵀ in continuous time. The best gain against P solves Λ K = −S."""
        S = self.B.mT @ P @ self.A if self.discrete else self.B.mT @ P
        return S if self.N is None else S + self.N.mT

    def from_starts(self, P: Matrix) -> Matrix:
        """The matrix whose diagonal holds x₀ᵀ P x₀ for each initial state."""
        return self.starts @ P @ self.starts.mT

    def quadratic_forms(self, P: Matrix) -> Any:
        """xᵀ P x for each initial state x of one problem, as an array."""
        return row_inners(self.starts @ P, self.starts)

    @cached_property
    def solution(self) -> Matrix:
        """X, the stabilising solution of the Riccati equation. `NoSolutionError` says why there is none."""
        A, B, Q, R, _, discrete, N = self.data
        if not (discrete or is_positive_definite(R)):
            raise NoSolutionError("in continuous time the Riccati equation needs a positive definite R")
        return kalman_covariance(A.T, B.T, Q, R, self.arithmetic, discrete=discrete, control=True, W12=N)

    @cached_property
    def optimal_gain(self) -> Matrix:
        """K* = −Λ⁻¹ S at X."""
        return -self.arithmetic.solve(self.curvature(self.solution), self.coupling(self.solution))

    @cached_property
    def optimal_cost(self) -> Scalar:
        """tr(X Σ₀)."""
        return self.arithmetic.inner(self.solution, self.Sigma0)

    @cached_property
    def gramian(self) -> Matrix:
        """W = Lyap(A + B K*, B R⁻¹ Bᵀ), with Λ for a singular R. Moving state j by 1 costs about 1 / Wⱼⱼ."""
        arithmetic = self.arithmetic
        R = self.R if is_positive_definite(self.data.R) else self.curvature(self.solution)
        loop = arithmetic.dynamics(self.A + self.B @ self.optimal_gain, self.discrete)
        return loop.lyapunov(self.B @ arithmetic.solve(R, self.B.mT))

    @property
    def sizing(self) -> "FeedbackProblem":
        """The problem whose solution gives each state its size."""
        return self
