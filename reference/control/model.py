"""What depends on the LQR problem alone, computed once and shared by all its controllers."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Floats, Matrix, Scalar, as_array
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem
from lqcert.reference.linalg.subspaces import approx_row_projector, independent_rows, row_projector
from lqcert.reference.problems import LQRProblem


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


def stack_problems(problems: Sequence[LQRProblem | LQRMatrices]) -> LQRMatrices:
    """Problems of one size and horizon as one float64 batch, for `LQRModel`.

    The `problems` may have different numbers of initial states.

    >>> from lqcert.reference import shift_system, stack_problems
    >>> stack_problems([shift_system(3, 6, seen) for seen in (1, 2)]).A.shape
    (2, 3, 3)
    """
    if len({(np.shape(problem.B), problem.horizon) for problem in problems}) != 1:
        raise InputError("the problems of a batch must have the same sizes and the same horizon")
    A, B, Q, R = (np.array([getattr(problem, key) for problem in problems], dtype=float) for key in "ABQR")
    counts = np.array([len(problem.initial_states) for problem in problems])
    states = np.zeros((len(problems), counts.max(), A.shape[-1]))
    for padded, problem, count in zip(states, problems, counts, strict=True):
        padded[:count] = problem.initial_states
    return LQRMatrices(A, B, Q, R, problems[0].horizon, states, counts)


def regulator(problem: LQRProblem | LQRMatrices) -> FeedbackMatrices:
    """The feedback problem of the infinite horizon."""
    discrete, N = (problem.discrete, problem.N) if isinstance(problem, LQRProblem) else (True, None)
    return FeedbackMatrices(problem.A, problem.B, problem.Q, problem.R, problem.initial_states, discrete, N)


class LQRModel(FeedbackProblem):
    """The cost xᵀ Q x + 2 xᵀ N u + uᵀ R u along x′ = A x + B u, averaged over the initial states.

    `problem` is an `LQRProblem`, or a batch from `stack_problems` or `random_systems`. Every formula runs
    in `arithmetic`. `solution` and `optimal_gain` are those of the infinite horizon.

    >>> from lqcert.reference import EXACT, LQRModel, shift_system
    >>> print(LQRModel(shift_system(3, 6), EXACT).baseline_error)
    1
    """

    def __init__(self, problem: LQRProblem | LQRMatrices, arithmetic: Arithmetic = FLOAT64) -> None:
        super().__init__(regulator(problem), arithmetic)
        self.problem, self.initial_states = problem, self.starts
        self.horizon: int | float = problem.horizon
        self.n, self.m = self.B.shape[-2:]
        count = problem.count if isinstance(problem, LQRMatrices) else None
        self._count = self.initial_states.shape[-2] if count is None else count
        self.share: Scalar = 1 / arithmetic.number(self._count)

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
            M[indices] if len(M.shape) > 2 else M for M in (self.A, self.B, self.Q, self.R, self.starts)
        )
        count = np.broadcast_to(self._count, self.batch)[indices]
        return LQRModel(LQRMatrices(A, B, Q, R, self.horizon, states, count), self.arithmetic)

    def gain(self, K: Any = None) -> Matrix:
        """A `Controller` or its matrix in this arithmetic; zero by default."""
        K = np.zeros((self.m, self.n)) if K is None else K
        return self.arithmetic.matrix(getattr(K, "K", K))

    @cached_property
    def spanning_states(self) -> Floats:
        """In float64, at most n rows with the same sum of x xᵀ as the initial states."""
        states = FLOAT64.matrix(self.initial_states)
        return np.asarray(np.linalg.qr(states, mode="r")) if states.shape[-2] > self.n else states

    @cached_property
    def Sigma0(self) -> Matrix:
        """The mean of x₀ x₀ᵀ."""
        if isinstance(self.problem, LQRProblem) and self.problem.Sigma0 is not None:
            return self.arithmetic.matrix(self.problem.Sigma0)
        return self.arithmetic.scale(self.share, self.initial_states.mT @ self.initial_states)

    @cached_property
    def _seen(self) -> tuple[Matrix, Any]:
        if self.arithmetic is FLOAT64:
            return approx_row_projector(as_array(self.initial_states))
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
            basis, triangle = np.linalg.qr(FLOAT64.matrix(self.B).mT)
            return basis @ FLOAT64.solve(triangle.mT, as_array(effect))
        return self.B.mT @ self.arithmetic.solve(self.B @ self.B.mT, effect)

    @cached_property
    def deadbeat_controller(self) -> Matrix:
        """−B⁺ A, which sends every state to zero in one step."""
        return -self.least_control(self.A)

    @cached_property
    def baseline_controller(self) -> Matrix:
        """K_no-ext = −B⁺ A Π_S: the controller of least norm that sends the initial states to zero."""
        return self.deadbeat_controller @ self.seen_projector
