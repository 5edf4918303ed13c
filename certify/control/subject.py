"""The claims and values of an LQR problem, and of a controller for it."""

import math

from lqcert.certify.control import extrapolation, optimality, stationarity
from lqcert.certify.control.exhibits import direction_exhibits
from lqcert.certify.control.norm_bound import norm_bound
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.certify.work import Case
from lqcert.reference.problems import LQRProblem

_OPTIMUM = ClaimRule("optimum", "The least cost is finite, and is enclosed.", optimality.optimum)
_FLOOR = ClaimRule(
    "exploration_floor",
    "Gradient descent in the coordinates given cannot act on directions it never explores.",
    extrapolation.exploration_floor,
)
PROBLEM_CLAIMS = (_OPTIMUM, _FLOOR)
PROBLEM_VALUES = (
    ValueRule("optimal_loss", "optimum", optimality.optimal_loss),
    ValueRule("baseline_error", "optimum", extrapolation.baseline_error),
    ValueRule("optimal_controller", "optimum", optimality.optimal_controller),
    ValueRule("baseline_controller", "optimum", extrapolation.baseline_controller),
)

CONTROLLER_CLAIMS = (
    _OPTIMUM,
    ClaimRule("closed_loop_stable", "The closed loop is stable.", stationarity.closed_loop_stable),
    ClaimRule(
        "stationary",
        "The mean cost over the initial states is stationary, to the tolerance.",
        stationarity.stationary,
    ),
    ClaimRule(
        "optimal",
        "The cost from each initial state is the least possible, to the tolerance.",
        optimality.optimal,
    ),
    ClaimRule(
        "optimality_condition",
        "K sends each initial state to zero, to the tolerance.",
        optimality.optimality_condition,
    ),
    ClaimRule(
        "extrapolates",
        "K is optimal, and beats the baseline on unseen states, in the coordinates given.",
        extrapolation.extrapolates,
    ),
    _FLOOR,
    ClaimRule(
        "agrees_with_baseline",
        "K acts as the baseline does on the states unexplored in the coordinates given, to the tolerance.",
        extrapolation.agrees_with_baseline,
    ),
    ClaimRule(
        "norm_bound",
        "The least error possible at K's norm, in the coordinates given, is enclosed.",
        norm_bound,
        default=False,
    ),
)
CONTROLLER_VALUES = (
    ValueRule("loss", "optimal", optimality.loss),
    ValueRule("gap", "optimal", optimality.gap),
    ValueRule("gradient_norm", "stationary", stationarity.gradient_norm),
    ValueRule("extrapolation_error", "extrapolates", extrapolation.extrapolation_error),
    ValueRule("worst_unseen_error", "extrapolates", extrapolation.worst_unseen_error),
    ValueRule("cost_measure", "extrapolates", extrapolation.cost_measure),
)


def subject(case: Case) -> Subject:
    problem = case.problem.system
    assert isinstance(problem, LQRProblem)
    horizon = "an infinite horizon" if problem.horizon == math.inf else f"horizon {problem.horizon:,}"
    period = "" if problem.dt is None else f" and sampling time {float(problem.dt):g}"
    described = f"discrete-time LQR problem of order {problem.n} with {horizon}{period}"
    if case.problem.policy is None:
        return Subject(
            "problem", f"A {described}", ("optimum",), PROBLEM_CLAIMS, PROBLEM_VALUES, direction_exhibits
        )
    return Subject(
        "controller",
        f"A controller for a {described}",
        ("closed_loop_stable", "optimal") if problem.horizon == math.inf else ("optimal",),
        CONTROLLER_CLAIMS,
        CONTROLLER_VALUES + PROBLEM_VALUES,
        direction_exhibits,
    )
