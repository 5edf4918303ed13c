"""The subjects of LQG control: the problem alone, and a controller in either form."""

from types import NoneType
from typing import TypeVar

from lqcert.certify.boxes.claims import with_boxes
from lqcert.certify.feedback.rounding import rounding_claims, rounding_values
from lqcert.certify.loop.claims import MINIMAL, STABLE, exact_loop
from lqcert.certify.lqg import optimality, stationarity
from lqcert.certify.lqg.shared import response
from lqcert.certify.margins import with_margins
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.reference.loop import DynamicController, ObserverController, OutputFeedback
from lqcert.reference.lqg import LQGProblem

Policy = TypeVar("Policy", bound=OutputFeedback)
_OPTIMUM = ClaimRule(
    "optimum", "The optimal controller exists, and its cost is enclosed.", optimality.optimum
)
_PROBLEM_VALUES = (
    ValueRule("optimal_loss", "optimum", optimality.optimal_loss, meaning="the least loss possible"),
    ValueRule("optimal_controller", "optimum", optimality.optimal_controller),
    ValueRule("kalman_gain", "optimum", optimality.kalman_gain),
)
_CLAIMS: tuple[ClaimRule[LQGProblem, OutputFeedback], ...] = (
    _OPTIMUM,
    STABLE,
    MINIMAL,
    ClaimRule(
        "stationary",
        "The gradient is zero, or small by the tolerance.",
        stationarity.stationary,
        quality="stationary",
    ),
    ClaimRule(
        "optimal",
        "The controller is the optimal one, to the tolerance.",
        optimality.optimal,
        quality="optimal",
    ),
    *rounding_claims(optimality.optimal, default=False),
)
_VALUES: tuple[ValueRule[LQGProblem, OutputFeedback], ...] = (
    ValueRule("loss", "optimal", optimality.loss),
    ValueRule("gap", "optimal", optimality.gap, meaning="loss − optimal_loss"),
    ValueRule("gradient_norm", "stationary", stationarity.gradient_norm),
    *rounding_values(optimality.gap),
    *_PROBLEM_VALUES,
)


def _described(problem: LQGProblem) -> str:
    return f"{'discrete' if problem.discrete else 'continuous'}-time LQG problem of order {problem.n}"


def _subject(policy: type[Policy], called: str) -> Subject[LQGProblem, Policy]:
    def title(problem: LQGProblem, controller: Policy) -> str:
        feedthrough = (
            f", {'with' if controller.has_feedthrough else 'without'} feedthrough," * problem.discrete
        )
        return f"{called} of order {controller.order}{feedthrough} for a {_described(problem)}"

    subject = Subject[LQGProblem, Policy](
        name="lqg_controller",
        policy=policy,
        title=title,
        required=lambda _: ("optimum", STABLE.name, "optimal"),
        claims=_CLAIMS,
        values=_VALUES,
        slips=optimality.slips,
    )
    return with_boxes(with_margins(subject, exact_loop), response)


SUBJECTS = (
    Subject[LQGProblem, None](
        name="lqg_problem",
        policy=NoneType,
        title=lambda problem, _: f"A {_described(problem)}",
        required=lambda _: ("optimum",),
        claims=(_OPTIMUM,),
        values=_PROBLEM_VALUES,
    ),
    _subject(ObserverController, "An observer-based controller"),
    _subject(DynamicController, "A dynamic controller"),
)
