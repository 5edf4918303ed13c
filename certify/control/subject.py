"""The two subjects of control: an LQR problem, and a controller for it."""

import math
from dataclasses import replace
from types import NoneType

from lqcert.certify.boxes.claims import with_boxes
from lqcert.certify.control import extrapolation, losses, optimality, stationarity, steady
from lqcert.certify.control.dominance import gradient_dominance
from lqcert.certify.control.exhibits import direction_exhibits
from lqcert.certify.control.mismatch import response
from lqcert.certify.control.norm_bound import norm_bound
from lqcert.certify.control.rate import RUNS
from lqcert.certify.control.shared import ProblemWork
from lqcert.certify.control.slips import slips
from lqcert.certify.control.steady import RegulatorCosts, steady_or
from lqcert.certify.feedback.rounding import rounding_claims, rounding_values
from lqcert.certify.feedback.solution import solution_claim
from lqcert.certify.margins import with_margins
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.certify.values import Value
from lqcert.certify.work import Work, per_case
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.loop import Loop
from lqcert.reference.problems import Controller, LQRProblem


def _optimal_controller(work: ProblemWork) -> Value:
    """With the sign of the user's own gain."""
    value = steady_or(steady.optimal_controller, losses.optimal_controller)(work)
    return replace(value, content=value.content * (work.policy.sign if work.policy else 1))


_gap = steady_or(steady.gap, losses.gap)
_SOLUTION = solution_claim(lambda problem: problem.P, RegulatorCosts.data, steady.solved)
_OPTIMUM = ClaimRule("optimum", "The least cost is finite, and is enclosed.", optimality.optimum)
_FLOOR = ClaimRule(
    "exploration_floor",
    "Gradient descent in the coordinates given cannot act on directions it never explores.",
    extrapolation.exploration_floor,
    role="theory",
)
PROBLEM_VALUES = (
    ValueRule(
        "optimal_loss",
        "optimum",
        steady_or(steady.optimal_loss, losses.optimal_loss),
        meaning="the least loss possible",
    ),
    ValueRule(
        "baseline_error",
        "optimum",
        extrapolation.baseline_error,
        role="theory",
        meaning="extrapolation_error with no control",
    ),
    ValueRule("optimal_controller", "optimum", _optimal_controller),
    ValueRule("baseline_controller", "optimum", extrapolation.baseline_controller, role="theory"),
)

CONTROLLER_CLAIMS = (
    _OPTIMUM,
    _SOLUTION,
    ClaimRule(
        "closed_loop_stable", "The closed loop is stable.", stationarity.closed_loop_stable, quality="stable"
    ),
    ClaimRule(
        "stationary",
        "The mean cost over the initial states is stationary, to the tolerance.",
        steady_or(steady.stationary, stationarity.stationary),
        quality="stationary",
    ),
    ClaimRule(
        "optimal",
        "The cost from each initial state is the least possible, to the tolerance.",
        optimality.optimal,
        quality="optimal",
    ),
    ClaimRule(
        "gradient_dominance",
        "The gap is at most μ × the squared gradient.",
        gradient_dominance,
        default=False,
    ),
    ClaimRule(
        "optimality_condition",
        "K sends each initial state to zero, to the tolerance.",
        optimality.optimality_condition,
        role="theory",
    ),
    ClaimRule(
        "extrapolates",
        "K is optimal, and beats the baseline on unseen states, in the coordinates given.",
        extrapolation.extrapolates,
        role="theory",
    ),
    _FLOOR,
    ClaimRule(
        "agrees_with_baseline",
        "K acts as the baseline does on the states unexplored in the coordinates given, to the tolerance.",
        extrapolation.agrees_with_baseline,
        role="theory",
    ),
    ClaimRule(
        "norm_bound",
        "The least error possible at K's norm, in the coordinates given, is enclosed.",
        norm_bound,
        default=False,
    ),
)
CONTROLLER_VALUES = (
    ValueRule("loss", "optimal", steady_or(steady.loss, losses.loss)),
    ValueRule("gap", "optimal", _gap, meaning="loss − optimal_loss"),
    ValueRule("gradient_norm", "stationary", steady_or(steady.gradient_norm, stationarity.gradient_norm)),
    ValueRule(
        "extrapolation_error",
        "extrapolates",
        extrapolation.extrapolation_error,
        meaning="K's error on states orthogonal to the initial ones",
    ),
    ValueRule("worst_unseen_error", "extrapolates", extrapolation.worst_unseen_error),
    ValueRule("cost_measure", "extrapolates", extrapolation.cost_measure),
)


def _with_solution(problem: LQRProblem, *required: str) -> tuple[str, ...]:
    return required if problem.P is None else (*required, "solution")


@per_case
def _loop(work: Work[LQRProblem, Controller]) -> Loop:
    return Loop.static(EXACT, work.system.A, work.system.B, work.policy.K, work.system.discrete)


def _described(problem: LQRProblem) -> str:
    if not problem.discrete:
        return f"continuous-time LQR problem of order {problem.n}"
    horizon = "an infinite horizon" if problem.horizon == math.inf else f"horizon {problem.horizon:,}"
    return f"discrete-time LQR problem of order {problem.n} with {horizon}"


_CONTROLLER = Subject[LQRProblem, Controller](
    name="controller",
    policy=Controller,
    title=lambda problem, _: f"A controller for a {_described(problem)}",
    required=lambda lqr: _with_solution(lqr, *["closed_loop_stable"] * (lqr.horizon == math.inf), "optimal"),
    claims=(*CONTROLLER_CLAIMS, *RUNS.claims(), *rounding_claims(optimality.optimal, default=False)),
    values=(*CONTROLLER_VALUES, *rounding_values(_gap), *PROBLEM_VALUES),
    exhibits=direction_exhibits,
    read_run=RUNS.read,
    slips=slips,
)
SUBJECTS = (
    Subject[LQRProblem, None](
        name="problem",
        policy=NoneType,
        title=lambda problem, _: f"A {_described(problem)}",
        required=lambda problem: _with_solution(problem, "optimum"),
        claims=(_OPTIMUM, _SOLUTION, _FLOOR, *RUNS.claims()),
        values=PROBLEM_VALUES,
        exhibits=direction_exhibits,
        read_run=RUNS.read,
    ),
    with_boxes(with_margins(_CONTROLLER, _loop), response, lambda lqr: lqr.horizon == math.inf),
)
