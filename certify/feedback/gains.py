"""The costs and the gradient of a static gain."""

from abc import abstractmethod
from functools import cached_property

from lqcert.certify.feedback.costs import Costs
from lqcert.certify.feedback.stationarity import (
    Slope,
    gradient_norm_value,
    is_zero,
    stationarity_finding,
    summed,
)
from lqcert.certify.findings import Finding
from lqcert.certify.values import Value
from lqcert.certify.work import Policy, System, Work, per_case
from lqcert.formats.numbers import Data
from lqcert.reference.arithmetic import EXACT, Arithmetic, Ball, Matrix
from lqcert.reference.feedback import FeedbackEvaluation


class GainCosts(Costs[System, Policy]):
    """With `data` and `gain`, a subject has `stable`, `optimal`, `stationary` and their values."""

    @staticmethod
    @abstractmethod
    def gain(policy: Policy) -> Data:
        """The K of u = K x, exactly."""

    def evaluation(self, arithmetic: Arithmetic) -> FeedbackEvaluation:
        return _evaluation(self.work, type(self), arithmetic)

    @property
    def stable(self) -> bool:
        return bool(self.evaluation(self.work.balls).stable)

    def cost_matrix(self) -> Matrix:
        at = self.evaluation(self.work.balls)
        return at.problem.from_starts(at.P)

    @cached_property
    def costs(self) -> list[Ball]:
        """Without the rest of `cost_matrix`, as there may be far more initial states than states."""
        at = self.evaluation(self.work.balls)
        return list(at.problem.quadratic_forms(at.P))

    def costs_nothing(self, i: int) -> bool:
        return self.evaluation(EXACT).costs_nothing(i, self.work.settings.elimination_order)

    def gradient_terms(self) -> list[Matrix]:
        self.require_stable()
        return self.evaluation(self.work.balls).gradient_terms

    @cached_property
    def is_stationary(self) -> bool | None:
        def exactly() -> bool:
            work = self.work
            work.settings.limit_rationals(*self.data(work.system)[:5], self.gain(work.policy))
            return EXACT.is_zero(self.evaluation(EXACT).gradient)

        return is_zero(self.work.balls, summed(self.gradient_terms()), exactly)

    def _slopes(self) -> tuple[str, list[Slope]]:
        at, nonzero = self.evaluation(self.work.balls), self.is_stationary is False
        parts = zip(at.problem.quadratic_forms(at.decrement), self.sizes(), strict=True)
        return "In the Gauss–Newton metric", [
            Slope(f"the gradient of {self.part} {i}", abs(square).sqrt(), size.sqrt(), nonzero)
            for i, (square, size) in enumerate(parts, 1)
            if size is not None
        ]

    def stationary(self) -> Finding:
        each, beside = f"each {self.part}'s gradient", f"the root of its {self.quantity}"
        return stationarity_finding(self.work, self.is_stationary, self._slopes, each, beside)

    def gradient_norm(self) -> Value:
        return gradient_norm_value(self.work.balls, self.is_stationary, [self.gradient_terms()])


@per_case
def _evaluation(
    work: Work[System, Policy], kind: type[GainCosts[System, Policy]], arithmetic: Arithmetic
) -> FeedbackEvaluation:
    return FeedbackEvaluation(kind.of(work).problem(arithmetic), kind.gain(work.policy))
