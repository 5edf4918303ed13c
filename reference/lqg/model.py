"""What depends on the LQG problem alone: its regulator, its Kalman filter, and the optimum that they give."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix, Scalar
from lqcert.reference.equations.solvers import kalman_covariance
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem
from lqcert.reference.loop import Compensator, Loop
from lqcert.reference.lqg.problem import LQGProblem


class LQGMatrices(NamedTuple):
    """An LQG problem that is not validated."""

    A: Matrix
    B: Matrix
    C: Matrix
    Q: Matrix
    R: Matrix
    W1: Matrix
    W2: Matrix
    N: Matrix
    W12: Matrix
    discrete: bool


def regulator_data(lqg: LQGProblem | LQGMatrices) -> FeedbackMatrices:
    return _feedback(lqg.A, lqg.B, lqg.Q, lqg.R, lqg.N, lqg.discrete)


def observer_data(lqg: LQGProblem | LQGMatrices) -> FeedbackMatrices:
    """The transposed problem, whose gain is −Lᵀ."""
    return _feedback(lqg.A.mT, lqg.C.mT, lqg.W1, lqg.W2, lqg.W12, lqg.discrete)


def _feedback(A: Matrix, B: Matrix, Q: Matrix, R: Matrix, N: Matrix, discrete: bool) -> FeedbackMatrices:
    is_zero = isinstance(N, np.ndarray) and not N.any()
    return FeedbackMatrices(A, B, Q, R, np.eye(A.shape[0]), discrete, None if is_zero else N)


class _Observer(FeedbackProblem):
    @cached_property
    def solution(self) -> Matrix:
        """The same equation, but one without a solution is explained in a filter's terms."""
        A, C, W1, W2, _, discrete, W12 = self.data
        return kalman_covariance(A.T, C.T, W1, W2, self.arithmetic, discrete=discrete, W12=W12)


class LQGModel:
    """The LQG `problem` in one `arithmetic`.

    In discrete time there are two optima, since a controller with feedthrough uses the current measurement.

    >>> from lqcert.reference import EXACT, LQGModel, LQGProblem
    >>> print(LQGModel(LQGProblem(A=-1, B=1, C=1, Q=3, R=1, W1=3, W2=1, dt=0), EXACT).optimal_cost())
    4
    """

    def __init__(self, problem: LQGProblem | LQGMatrices, arithmetic: Arithmetic = FLOAT64) -> None:
        self.problem, self.arithmetic, self.discrete = problem, arithmetic, problem.discrete
        self.regulator = FeedbackProblem(regulator_data(problem), arithmetic)
        self.observer = _Observer(observer_data(problem), arithmetic)
        self.A, self.B, self.Q, self.R = (
            self.regulator.A,
            self.regulator.B,
            self.regulator.Q,
            self.regulator.R,
        )
        self.W1, self.W2 = self.observer.Q, self.observer.R
        self.C, self.N, self.W12 = map(arithmetic.matrix, (problem.C, problem.N, problem.W12))

    def loop(self, controller: Compensator) -> Loop:
        return Loop.dynamic(self.arithmetic, self.A, self.B, self.C, controller, self.discrete)

    @cached_property
    def weight(self) -> Matrix:
        """That of (x, u)."""
        return self.arithmetic.block([[self.Q, self.N], [self.N.mT, self.R]])

    @cached_property
    def noise(self) -> Matrix:
        """That of (w, v)."""
        return self.arithmetic.block([[self.W1, self.W12], [self.W12.mT, self.W2]])

    @cached_property
    def curvature(self) -> Matrix:
        """Λ, the cost of a control that differs from the optimal one."""
        return self.regulator.curvature(self.regulator.solution)

    @cached_property
    def innovation(self) -> Matrix:
        """S, the covariance of the Kalman filter's y − C x̂."""
        return self.observer.curvature(self.observer.solution)

    @property
    def kalman_gain(self) -> Matrix:
        return -self.observer.optimal_gain.mT

    def optimal_feedthrough(self, feedthrough: bool) -> Matrix:
        """D = (K* P* Cᵀ − Λ⁻¹ Bᵀ X W12) S⁻¹, or zero for a controller that may have none."""
        arithmetic, K = self.arithmetic, self.regulator.optimal_gain
        if not feedthrough:
            return arithmetic.zeros(K.shape[0], self.C.shape[0])
        foreseen = arithmetic.solve(self.curvature, self.B.mT @ self.regulator.solution @ self.W12)
        return arithmetic.solve(self.innovation, (K @ self.observer.solution @ self.C.mT - foreseen).mT).mT

    def optimal_controller(self, feedthrough: bool = False) -> Compensator:
        D, L = self.optimal_feedthrough(feedthrough), self.kalman_gain
        C_K = self.regulator.optimal_gain - D @ self.C
        return Compensator(self.A + self.B @ C_K - L @ self.C, L + self.B @ D, C_K, D)

    def optimal_cost(self, feedthrough: bool = False) -> Scalar:
        """J* = tr(X W1) + tr(K*ᵀ Λ K* P*) − tr(Dᵀ Λ D S)."""
        inner, K, D = (
            self.arithmetic.inner,
            self.regulator.optimal_gain,
            self.optimal_feedthrough(feedthrough),
        )
        unknown = K @ self.observer.solution @ K.mT - D @ self.innovation @ D.mT
        return inner(self.regulator.solution, self.W1) + inner(self.curvature, unknown)

    def optimal_control_covariance(self, feedthrough: bool = False) -> Matrix:
        """That of u* = K* x̂ + D (y − C x̂), in the optimal loop."""
        K, S, D = self.regulator.optimal_gain, self.innovation, self.optimal_feedthrough(feedthrough)
        driven = self.kalman_gain + self.B @ D
        estimate = self.arithmetic.dynamics(self.A + self.B @ K, self.discrete).lyapunov(
            driven @ S @ driven.mT
        )
        return K @ estimate @ K.mT + D @ S @ D.mT
