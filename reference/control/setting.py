"""Exact facts about a problem's matrices, on which the theory depends."""

from functools import cached_property

import numpy as np

from lqcert.reference.arithmetic import EXACT
from lqcert.reference.control.subspaces import independent_rows
from lqcert.reference.definite import is_positive_definite, is_positive_semidefinite
from lqcert.reference.problems import LQRProblem
from lqcert.reference.ranks import unreachable_part


class Setting:
    def __init__(self, problem: LQRProblem) -> None:
        self.problem = problem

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

    @cached_property
    def why_not_zeroing(self) -> str | None:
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
        """Why the problem is outside the poster's setting, or None if it is within it."""
        if self.seen_dimension == self.problem.n:
            return "the initial states span the whole space, so nothing is unseen"
        return self.why_not_zeroing
