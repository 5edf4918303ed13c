"""The regulator of an infinite horizon whose Riccati equation is regular, as the one feedback problem."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from lqcert.certify.control.shared import ControllerWork, ProblemWork, model_in
from lqcert.certify.feedback.comparison import at_most, excess
from lqcert.certify.feedback.costs import cost_scales
from lqcert.certify.feedback.gains import GainCosts
from lqcert.certify.feedback.solution import culprit
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.rules import sentence
from lqcert.certify.values import Value, about
from lqcert.certify.work import per_system, per_system_and_precision
from lqcert.formats.numbers import Data
from lqcert.reference.arithmetic import Arithmetic, Ball
from lqcert.reference.control.model import regulator
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.problems import Controller, LQRProblem

T = TypeVar("T")
W = TypeVar("W", bound=ProblemWork)


@per_system_and_precision
def _obstacle(work: ProblemWork) -> str | None:
    """Why the Riccati equation has no stabilising solution, or None once that is enclosed."""
    try:
        model_in(work, work.balls).solution  # noqa: B018
    except NoSolutionError as error:
        return sentence(error) + culprit(regulator(work.system))
    return None


@per_system
def is_steady(work: ProblemWork) -> bool:
    """False where the bounds of a finite horizon, which also serve a singular problem, can say more."""
    problem = work.system
    if not problem.is_plain:
        return True
    return problem.horizon == math.inf and is_positive_definite(problem.R) and _obstacle(work) is None


def steady_or(steady: Callable[[W], T], otherwise: Callable[[W], T]) -> Callable[[W], T]:
    return lambda work: steady(work) if is_steady(work) else otherwise(work)


def solved(work: ProblemWork) -> FeedbackProblem:
    if _obstacle(work):
        raise NotApplicable("There is no optimal gain to compare with.")
    return model_in(work, work.balls)


def optimum(work: ProblemWork) -> Finding:
    if reason := _obstacle(work):
        return refuted(reason)
    return proved("A static controller attains it.", facts={"bracketed": False})


def _is_free(work: ProblemWork) -> bool:
    """Whether the least cost is exactly zero."""
    if solved(work).optimal_cost.is_nonzero():
        return False
    return all(map(cost_scales(work, RegulatorCosts.data).costs_nothing, work.system.initial_states))


def optimal_loss(work: ProblemWork) -> Value:
    return Value(work.balls.number(0) if _is_free(work) else solved(work).optimal_cost)


def optimal_controller(work: ProblemWork) -> Value:
    """Its scale is not zero even if the gain is."""
    balls, problem = work.balls, solved(work)
    effect = balls.solve(problem.curvature(problem.solution), problem.B.mT @ problem.solution)
    return Value(problem.optimal_gain, balls.norm(problem.optimal_gain) + balls.norm(effect))


class RegulatorCosts(GainCosts[LQRProblem, Controller]):
    """Its `loss` is the mean over the initial states, or tr(P_K Sigma0)."""

    @staticmethod
    def data(system: LQRProblem) -> FeedbackMatrices:
        return regulator(system)

    @staticmethod
    def gain(policy: Controller) -> Data:
        return policy.K

    def problem(self, arithmetic: Arithmetic) -> FeedbackProblem:
        return model_in(self.work, arithmetic)

    def solved(self) -> FeedbackProblem:
        return solved(self.work)

    def loss(self) -> Value:
        if self.stable and all(map(self._is_zero, range(len(self.costs)))):
            return Value(self.work.balls.number(0))
        return Value(self.evaluation(self.work.balls).cost)

    def optimal_loss(self) -> Value:
        return optimal_loss(self.work)

    def optimal(self) -> Finding:
        """The rows of a nearly singular Sigma0 hardly weigh its thin directions, so the mean counts too."""
        finding = super().optimal()
        if finding.verdict != "proved" or self.work.system.Sigma0 is None or _is_free(self.work):
            return finding
        cost: Ball = self.loss().content
        least, tolerance = self.solved().optimal_cost, self.work.settings.tolerance
        if at_most(cost - least, abs(least) * tolerance, "the gap"):
            return finding
        reason = (
            f"The mean cost is {excess(cost, least)}; the tolerance allows about {about(100 * tolerance)}%."
        )
        return replace(finding, verdict="refuted", reason=reason)


def optimal(work: ControllerWork) -> Finding:
    return RegulatorCosts.of(work).optimal()


def stationary(work: ControllerWork) -> Finding:
    return RegulatorCosts.of(work).stationary()


def loss(work: ControllerWork) -> Value:
    return RegulatorCosts.of(work).loss()


def gap(work: ControllerWork) -> Value:
    return RegulatorCosts.of(work).gap()


def gradient_norm(work: ControllerWork) -> Value:
    return RegulatorCosts.of(work).gradient_norm()
