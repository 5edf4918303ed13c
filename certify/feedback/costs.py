"""A policy's cost from each initial state of a feedback problem, beside the least that any gain has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Generic, Self, TypeVar

from lqcert.certify.feedback.comparison import compare
from lqcert.certify.findings import Finding, NotApplicable, refuted
from lqcert.certify.values import Value
from lqcert.certify.work import Policy, System, Work, per_case, per_precision, per_system
from lqcert.reference.arithmetic import Arithmetic, Ball, Matrix
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem
from lqcert.reference.feedback.gaps import ROUNDING, Allowance, CostScales

T = TypeVar("T")


def diagonal(M: Matrix) -> list[Ball]:
    return [M[i, i] for i in range(M.shape[0])]


class Costs(ABC, Generic[System, Policy]):
    """A subject says how its system is a feedback problem, and what its policy costs. The rest follows."""

    part, quantity = "initial state", "cost"
    unstable = "The closed loop is not stable, so the cost is infinite."

    def __init__(self, work: Work[System, Policy]) -> None:
        self.work = work

    @classmethod
    def of(cls, work: Work[System, Policy]) -> Self:
        """The one instance for this policy and precision."""
        return _instance(work, cls)

    @staticmethod
    @abstractmethod
    def data(system: System) -> FeedbackMatrices:
        """The feedback problem, exactly."""

    @property
    @abstractmethod
    def stable(self) -> bool: ...

    @abstractmethod
    def cost_matrix(self) -> Matrix:
        """For a stable loop, a matrix whose diagonal holds the cost from each initial state."""

    @abstractmethod
    def costs_nothing(self, i: int) -> bool:
        """Whether the cost from initial state i is exactly zero."""

    def problem(self, arithmetic: Arithmetic) -> FeedbackProblem:
        """The problem whose optimum the policy is held to."""
        return _problem(self.work, self.data, arithmetic)

    def solved(self) -> FeedbackProblem:
        """The problem of `data` in balls, once its Riccati equation is proved to have a solution."""
        problem = self.problem(self.work.balls)
        try:
            problem.solution  # noqa: B018
        except NoSolutionError:
            raise NotApplicable("There is no optimal gain to compare with.") from None
        return problem

    @cached_property
    def least(self) -> list[Ball]:
        self.solved()
        problem = self.problem(self.work.balls)
        return list(problem.quadratic_forms(problem.solution))

    @cached_property
    def costs(self) -> list[Ball]:
        return diagonal(self.cost_matrix())

    def require_stable(self) -> None:
        if not self.stable:
            raise NotApplicable(self.unstable)

    def _least_is_zero(self, i: int) -> bool:
        # A ball that is clear of zero spares the exact test, and gives the same answer.
        with suppress(NotApplicable, PrecisionError):
            if self.least[i].is_nonzero():
                return False
        return cost_scales(self.work, self.data).costs_nothing(self.data(self.work.system).starts[i])

    def _is_zero(self, i: int) -> bool:
        return not self.costs[i].is_nonzero() and _costs_nothing(self.work, type(self), i)

    def _allowance(self, i: int) -> Allowance:
        if (no_least := self._least_is_zero(i)) and self._is_zero(i):
            return Allowance(None, least_is_zero=True, loss_is_zero=True)
        start = self.data(self.work.system).starts[i]
        return Allowance(cost_scales(self.work, self.data).scale(self.solved(), start), no_least)

    def sizes(self) -> list[Ball | None]:
        """Each cost, plus the rounding allowance if its least is zero; None if it is exactly zero."""
        return [None if self._is_zero(i) else self._size(i) for i in range(len(self.costs))]

    def _size(self, i: int) -> Ball:
        scale = self._allowance(i).scale if self._least_is_zero(i) else None
        size = abs(self.costs[i]) if scale is None else abs(self.costs[i]) + scale * ROUNDING
        if not size.is_above(0):
            raise PrecisionError(f"a {self.quantity} cannot be told from zero")
        return size

    def optimal(self) -> Finding:
        if not self.stable:
            return refuted(self.unstable)
        least, costs, prefix = self.least, self.costs, self.part.replace(" ", "_")
        scale = self.loss().content  # for the digits shown, and no part of the verdict
        gaps = [cost - best for cost, best in zip(costs, least, strict=True)]
        values = {
            f"{prefix}_gap": Value(gaps, scale, nonnegative=True),
            f"{prefix}_optimal_loss": Value(least, scale),
        }
        tolerance = self.work.settings.tolerance
        return compare(costs, least, self._allowance, tolerance, self.part, self.quantity, values=values)

    def loss(self) -> Value:
        return Value(sum(self.costs[1:], self.costs[0]) if self.stable else math.inf)

    def optimal_loss(self) -> Value:
        return Value(sum(self.least[1:], self.least[0]))

    def gap(self) -> Value:
        least, total = self.optimal_loss().content, self.loss().content
        return Value(total - least, total, nonnegative=True) if self.stable else Value(math.inf)


@per_precision
def _instance(work: Work[System, Policy], kind: Callable[[Work[System, Policy]], T]) -> T:
    return kind(work)


@per_system
def _problem(
    work: Work[System, object], data: Callable[[System], FeedbackMatrices], arithmetic: Arithmetic
) -> FeedbackProblem:
    return FeedbackProblem(data(work.system), arithmetic)


@per_system
def cost_scales(work: Work[System, object], data: Callable[[System], FeedbackMatrices]) -> CostScales:
    return CostScales(data(work.system), work.settings.elimination_order)


@per_case
def _costs_nothing(work: Work[System, Policy], kind: type[Costs[System, Policy]], i: int) -> bool:
    return kind.of(work).costs_nothing(i)
