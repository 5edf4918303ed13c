"""Exact facts about a problem's matrices, on which the theory depends."""

import math
from functools import cached_property

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import EXACT, Matrix
from lqcert.reference.linalg.definite import is_positive_definite, is_positive_semidefinite
from lqcert.reference.linalg.ranks import dies_out, unreachable_part
from lqcert.reference.linalg.subspaces import independent_rows
from lqcert.reference.problems import LQRProblem


def plain_problem(problem: LQRProblem) -> LQRProblem:
    """For the code that knows only the five matrices, and would otherwise treat another problem."""
    if not problem.is_plain:
        raise InputError("this takes only a discrete-time LQR problem without N or Sigma0")
    return problem


class Structure:
    def __init__(self, problem: LQRProblem) -> None:
        self.problem = plain_problem(problem)
        self._free_steps: list[tuple[Matrix, Matrix]] = []

    @cached_property
    def Q_semidefinite(self) -> bool:
        return is_positive_semidefinite(self.problem.Q)

    @cached_property
    def R_semidefinite(self) -> bool:
        return is_positive_semidefinite(self.problem.R)

    @property
    def free_control(self) -> bool:
        return not np.count_nonzero(self.problem.R)

    @cached_property
    def fully_actuated(self) -> bool:
        return len(independent_rows(self.problem.B)) == self.problem.n

    @cached_property
    def seen_dimension(self) -> int:
        return len(independent_rows(self.problem.initial_states))

    @cached_property
    def distinct_inputs(self) -> list[int]:
        """Inputs that can do all that the others can, at the same cost: a basis of the columns of [B; R]."""
        return independent_rows(np.vstack([self.problem.B, self.problem.R]).T)

    @cached_property
    def stabilisable(self) -> bool:
        hidden = unreachable_part(self.problem.A, self.problem.B)
        return hidden is None or EXACT.is_stable(hidden, discrete=True)

    @property
    def deadbeat_is_optimal(self) -> bool:
        """Whether sending every state to zero is possible and free, so that the least cost is tr(Q Σ₀)."""
        return self.free_control and self.Q_semidefinite and self.fully_actuated

    def can_cost_nothing(self, i: int) -> bool:
        """Whether the least cost from initial state i, over all control sequences, is proved to be zero.

        With weights that are indefinite by rounding, this holds provided that the least cost is finite.
        """
        problem, state = self.problem, EXACT.matrix(self.problem.initial_states[[i]])
        A, B, Q, _ = self._exact
        if not EXACT.is_zero(state @ Q):
            return False
        if not (self.Q_semidefinite and self.R_semidefinite):
            # Every Riccati solution in use vanishes on a stable invariant subspace that Q does not see.
            return dies_out(A.mT, Q, state, True)
        # A subspace of the states can shrink only n times.
        for step in range(int(min(problem.horizon, problem.n))):
            if step == len(self._free_steps):
                self._free_steps.append(self._free_step(self._free_steps[-1][0] if step else Q))
            rows, K = self._free_steps[step]
            if not EXACT.is_zero(state @ rows.mT):
                return False
            if step and rows.shape == self._free_steps[step - 1][0].shape:
                break
        return problem.horizon < math.inf or dies_out((A + B @ K).mT, Q, state, True)

    @cached_property
    def _exact(self) -> list[Matrix]:
        return [EXACT.matrix(M) for M in (self.problem.A, self.problem.B, self.problem.Q, self.problem.R)]

    def _free_step(self, rows: Matrix) -> tuple[Matrix, Matrix]:
        """Rows whose kernel is the states that a step u = K x takes into these rows' at no cost; and K."""
        (A, B, Q, R), n, m = self._exact, self.problem.n, self.problem.m
        demands = [[rows @ B, rows @ A], [R, EXACT.zeros(m, n)], [EXACT.zeros(n, m), Q]]
        echelon = EXACT.row_space(EXACT.block(demands))
        grid = np.array(echelon.tolist(), dtype=object).reshape(echelon.shape)
        inputs = [pivot for pivot in EXACT.pivots(echelon) if pivot < m]
        K = np.zeros((m, n), dtype=object)
        K[inputs] = -grid[: len(inputs), m:]
        rows = np.vstack([grid[len(inputs) :, m:], np.zeros((1, n), dtype=int)])
        return EXACT.matrix(rows), EXACT.matrix(K)

    @cached_property
    def why_not_deadbeat(self) -> str | None:
        """Why the minimisers need not be just the K with (A + B K) x₀ = 0, or None if they are."""
        if not self.free_control:
            return "R is not zero"
        if not self.fully_actuated:
            return "B does not have full row rank"
        if not is_positive_definite(self.problem.Q):
            return "Q is not positive definite"
        return (
            "the horizon is 0, so every controller has the same cost" if self.problem.horizon == 0 else None
        )

    @property
    def why_not_underdetermined(self) -> str | None:
        """Why the problem is not underdetermined LQR in the sense of Razin et al., or None if it is."""
        if self.seen_dimension == self.problem.n:
            return "the initial states span the whole space, so nothing is unseen"
        return self.why_not_deadbeat
