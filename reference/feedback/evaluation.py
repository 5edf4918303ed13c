"""The steady-state formulas for one gain, or one float64 batch of them."""

import math
from functools import cached_property
from typing import Any

from lqcert.reference.arithmetic import Dynamics, Matrix, Scalar
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.feedback.problem import FeedbackProblem
from lqcert.reference.linalg.ranks import dies_out


class FeedbackEvaluation:
    """u = K x, with the closed loop F = A + B K.

    A gain that does not stabilise has an infinite cost, and asking for its matrices raises
    `NoSolutionError`. In a batch, the matrices of such a member are meaningless.
    """

    def __init__(self, problem: FeedbackProblem, K: Any) -> None:
        self.problem, self.arithmetic = problem, problem.arithmetic
        self.K = self.arithmetic.matrix(K)
        self.F = problem.closed_loop(self.K)
        self.Q_K = problem.weight(self.K)

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.arithmetic.dynamics(self.F, self.problem.discrete)

    @property
    def stable(self) -> Any:
        """An array of answers for a batch."""
        return self.dynamics.stable

    @property
    def _stable_dynamics(self) -> Dynamics:
        if self.stable is False:
            raise NoSolutionError("the closed loop is not stable, so it has no steady state")
        return self.dynamics

    @cached_property
    def _adjoint(self) -> Dynamics:
        return self._stable_dynamics.adjoint

    @cached_property
    def P(self) -> Matrix:
        """P_K = Lyap(Fᵀ, Q_K), so that the cost from any state x is xᵀ P_K x."""
        return self._adjoint.lyapunov(self.Q_K)

    @cached_property
    def Sigma(self) -> Matrix:
        """Σ = Lyap(F, Σ₀), the sum or integral of x xᵀ along the trajectories."""
        return self._stable_dynamics.lyapunov(self.problem.Sigma0)

    @cached_property
    def cost(self) -> Scalar:
        """J = tr(P_K Σ₀)."""
        arithmetic = self.arithmetic
        return arithmetic.or_infinity(self.stable, lambda: arithmetic.inner(self.P, self.problem.Sigma0))

    @cached_property
    def curvature(self) -> Matrix:
        """Λ_K = R + Bᵀ P_K B, or R in continuous time."""
        return self.problem.curvature(self.P)

    @cached_property
    def E(self) -> Matrix:
        """E = R K + Nᵀ + Bᵀ P_K F, without the F in continuous time. It is zero at the optimal gain."""
        problem, reach = self.problem, self.problem.B.mT @ self.P
        E = problem.R @ self.K + (reach @ self.F if problem.discrete else reach)
        return E if problem.N is None else E + problem.N.mT

    @cached_property
    def gradient(self) -> Matrix:
        """∇J = 2 E Σ."""
        return self.E @ self.Sigma * 2

    @cached_property
    def gradient_terms(self) -> list[Matrix]:
        """Half the gradient, as the two terms Λ_K K Σ and S Σ that cancel at a stationary point."""
        return [self.curvature @ self.K @ self.Sigma, self.problem.coupling(self.P) @ self.Sigma]

    @cached_property
    def decrement(self) -> Matrix:
        """Lyap(Fᵀ, Eᵀ Λ_K⁻¹ E).

        Its quadratic form at an initial state is the squared half-gradient of that state's cost in the
        Gauss–Newton metric, which has the units of that cost whatever the basis.
        """
        return self._adjoint.lyapunov(self.E.mT @ self.arithmetic.solve(self.curvature, self.E))

    def costs_nothing(self, i: int, exact_order: float = math.inf) -> bool:
        """For an evaluation in `EXACT`: true only if the cost from initial state i is exactly zero."""
        problem = self.problem
        charged = [problem.Q, self.K.mT @ problem.R]
        if problem.N is not None:
            charged = [charged[0] + self.K.mT @ problem.N.mT, charged[1] + problem.N]
        start = problem.starts[i : i + 1, :]
        return dies_out(self.F.mT, self.arithmetic.block([charged]), start, problem.discrete, exact_order)
