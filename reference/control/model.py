"""What depends on the LQR problem alone, computed once and shared by all its controllers."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix, Scalar
from lqcert.reference.control.horizon import Doubling, Rollout, Steady, Sweep
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem
from lqcert.reference.linalg.subspaces import approx_row_projector, independent_rows, row_projector

# Beyond this horizon, keeping every state of a rollout costs more than its accuracy is worth.
LONGEST_ROLLOUT = 500


class LQRMatrices(NamedTuple):
    """A problem that is not validated: a stack of float64 problems, or one whose entries are symbols.

    Where members of a stack have different numbers of initial states, rows of zeros pad them and `count`
    holds the true numbers.
    """

    A: Any
    B: Any
    Q: Any
    R: Any
    horizon: int | float
    initial_states: Any
    count: Any = None


def stack_problems(problems: Sequence[Any]) -> LQRMatrices:
    """Problems of one size and horizon as one float64 batch."""
    if len({(np.shape(problem.B), problem.horizon) for problem in problems}) != 1:
        raise InputError("the problems of a batch must have the same sizes and the same horizon")
    A, B, Q, R = (np.array([getattr(problem, key) for problem in problems], dtype=float) for key in "ABQR")
    counts = np.array([len(problem.initial_states) for problem in problems])
    states = np.zeros((len(problems), counts.max(), A.shape[-1]))
    for padded, problem, count in zip(states, problems, counts, strict=True):
        padded[:count] = problem.initial_states
    return LQRMatrices(A, B, Q, R, problems[0].horizon, states, counts)


class LQRModel:
    """x⁺ = A x + B u with the stage cost xᵀ Q x + uᵀ R u, averaged over the initial states."""

    def __init__(
        self, problem: Any, arithmetic: Arithmetic = FLOAT64, sweep: type[Sweep] | None = None
    ) -> None:
        """`problem` is an `LQRProblem` or an `LQRMatrices`. `sweep` overrides the way sums are taken."""
        self.problem = problem
        self.arithmetic = arithmetic
        self.horizon: int | float = problem.horizon
        self.A, self.B, self.Q, self.R, self.initial_states = (
            arithmetic.matrix(M) for M in (problem.A, problem.B, problem.Q, problem.R, problem.initial_states)
        )
        self.n, self.m = self.B.shape[-2:]
        count = problem.count if isinstance(problem, LQRMatrices) else None
        self._count = self.initial_states.shape[-2] if count is None else count
        self.share: Scalar = 1 / arithmetic.number(self._count)
        rolls = arithmetic is FLOAT64 and self.horizon <= LONGEST_ROLLOUT
        self.sweep = sweep or (Steady if self.horizon == math.inf else Rollout if rolls else Doubling)

    @cached_property
    def batch(self) -> tuple[int, ...]:
        """The leading axes of a stack of problems."""
        return np.broadcast_shapes(
            *(M.shape[:-2] for M in (self.A, self.B, self.Q, self.R, self.initial_states))
        )

    def members(self, indices: Any) -> "LQRModel":
        """These members of a stack with one leading axis. A single problem stands for all."""
        if not self.batch:
            return self
        A, B, Q, R, states = (
            M[indices] if M.ndim > 2 else M for M in (self.A, self.B, self.Q, self.R, self.initial_states)
        )
        count = np.broadcast_to(self._count, self.batch)[indices]
        return LQRModel(LQRMatrices(A, B, Q, R, self.horizon, states, count), self.arithmetic, self.sweep)

    def gain(self, K: Any = None) -> Matrix:
        """A `Controller` or its matrix in this arithmetic; zero by default."""
        K = np.zeros((self.m, self.n)) if K is None else K
        return self.arithmetic.matrix(getattr(K, "K", K))

    @cached_property
    def X0(self) -> Matrix:
        """The initial states as columns. Float64 replaces more than n by n with the same X₀ X₀ᵀ."""
        states = self.initial_states
        if self.arithmetic is FLOAT64 and states.shape[-2] > self.n:
            states = np.linalg.qr(states, mode="r")
        return states.mT

    @cached_property
    def Sigma0(self) -> Matrix:
        """The mean of x₀ x₀ᵀ."""
        return self.arithmetic.scale(self.share, self.initial_states.mT @ self.initial_states)

    @cached_property
    def feedback(self) -> FeedbackProblem:
        """The same system and weights over an infinite horizon."""
        problem = self.problem
        data = FeedbackMatrices(problem.A, problem.B, problem.Q, problem.R, problem.initial_states, True)
        return FeedbackProblem(data, self.arithmetic, self.Sigma0)

    def quadratic_forms(self, P: Matrix) -> Any:
        """xᵀ P x for each initial state x of one problem, as an array."""
        states = self.initial_states
        factors = (
            np.array(M.tolist(), dtype=None if self.arithmetic is FLOAT64 else object)
            for M in (states @ P, states)
        )
        return np.multiply(*factors).sum(axis=1)

    @cached_property
    def _seen(self) -> tuple[Matrix, Any]:
        if self.arithmetic is FLOAT64:
            return approx_row_projector(self.initial_states)
        rows = independent_rows(self.problem.initial_states)
        return row_projector(self.arithmetic, self.initial_states[rows, :]), len(rows)

    @property
    def seen_projector(self) -> Matrix:
        """Π_S, onto the span of the initial states."""
        return self._seen[0]

    @cached_property
    def unseen_projector(self) -> Matrix:
        """Π_U, onto its orthogonal complement."""
        return self.arithmetic.eye(self.n) - self.seen_projector

    @property
    def unseen_dimension(self) -> Any:
        return self.n - self._seen[1]

    def unseen_mean(self, total: Scalar) -> Scalar:
        """A sum over a basis of the unseen subspace, as a mean. In a batch, NaN if nothing is unseen."""
        dimension = self.unseen_dimension
        if np.ndim(dimension):
            return total / np.where(dimension > 0, dimension, np.nan)
        if dimension == 0:
            raise NoSolutionError("the initial states span the whole space, so nothing is unseen")
        return total / dimension

    def unseen_error(self, F: Matrix) -> Scalar:
        """‖F Π_U‖² / dim U."""
        unseen = F @ self.unseen_projector
        return self.unseen_mean(self.arithmetic.inner(unseen, unseen))

    @cached_property
    def baseline_error(self) -> Scalar:
        """𝓔(K_no-ext), which is the error of any controller that is zero on the unseen states."""
        return self.unseen_error(self.A)

    def least_control(self, effect: Matrix) -> Matrix:
        """B⁺ M, the U of least norm with B U = M. B must have full row rank."""
        if self.arithmetic is FLOAT64:
            basis, triangle = np.linalg.qr(self.B.mT)
            return basis @ FLOAT64.solve(triangle.mT, effect)
        return self.B.mT @ self.arithmetic.solve(self.B @ self.B.mT, effect)

    @cached_property
    def deadbeat_controller(self) -> Matrix:
        """−B⁺ A, which sends every state to zero in one step."""
        return -self.least_control(self.A)

    @cached_property
    def baseline_controller(self) -> Matrix:
        """K_no-ext = −B⁺ A Π_S: the controller of least norm that sends the initial states to zero."""
        return self.deadbeat_controller @ self.seen_projector
