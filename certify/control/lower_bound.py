"""A controller's cost from each initial state, beside the Riccati lower bound."""

import math

import numpy as np

from lqcert.certify.control.shared import (
    ControllerWork,
    ProblemWork,
    balanced,
    balanced_model,
    exact_closed_loop,
    is_astronomical,
    state_costs,
    structure,
    units,
)
from lqcert.certify.feedback.comparison import compare
from lqcert.certify.findings import Finding, NotApplicable, refuted
from lqcert.certify.work import per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.control.gaps import rounding_scale
from lqcert.reference.control.optimum import Optimum, optimum as least_cost
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.feedback.gaps import Allowance


@per_precision
def lower_bound(work: ProblemWork) -> Optimum:
    """In the problem's own units. Where nothing bounds the cost from below, −∞ does."""
    try:
        return least_cost(balanced_model(work), structure(work))
    except NoSolutionError as error:
        return Optimum(-math.inf, why=str(error))


def _bound_matrix(work: ProblemWork) -> Matrix:
    if (P := lower_bound(work).P) is None:
        raise NotApplicable("The least cost has no finite lower bound.")
    return P


@per_precision
def least_costs(work: ProblemWork) -> list[Ball]:
    return state_costs(work, _bound_matrix(work))


@per_precision
def own_costs(work: ControllerWork) -> list[Ball]:
    return state_costs(work, balanced(work).cost_to_go)


def start_scale(work: ProblemWork, i: int, P: Matrix) -> Ball:
    return rounding_scale(work.balls, units(work), i, P)


def visits_none(work: ControllerWork, i: int, *weights: Matrix) -> bool:
    """Whether these matrices are exactly zero on every state that K visits from initial state i."""
    state: Matrix = EXACT.matrix(work.system.initial_states[[i]]).mT
    for _ in range(int(min(work.system.horizon + 1, work.system.n))):
        if not all(EXACT.is_zero(M @ state) for M in weights):
            return False
        state = exact_closed_loop(work) @ state
    return True


@per_case
def _is_never_charged(work: ControllerWork, i: int) -> bool:
    Q, R, K = map(EXACT.matrix, (work.system.Q, work.system.R, work.policy.K))
    return visits_none(work, i, Q, R @ K)


def allowance(work: ControllerWork, i: int) -> Allowance:
    scale = start_scale(work, i, _bound_matrix(work))
    if not structure(work).can_cost_nothing(i):
        return Allowance(scale)
    sized = np.isfinite(units(work).sizes[work.system.initial_states[i] != 0]).any()
    return Allowance(scale if sized else None, True, _is_never_charged(work, i))


@per_precision
def against_bound(work: ControllerWork) -> Finding | None:
    """The verdict if the lower bound were the least cost. None if either cost is not finite."""
    if lower_bound(work).P is None or not balanced(work).finite:
        return None
    for i, (cost, least) in enumerate(zip(own_costs(work), least_costs(work), strict=True)):
        if is_astronomical(cost) and cost.is_above(
            abs(least) * 2 + start_scale(work, i, _bound_matrix(work))
        ):
            return refuted(f"The cost from initial state {i + 1} is astronomically far above the least.")
    return compare(
        own_costs(work),
        least_costs(work),
        lambda i: allowance(work, i),
        work.settings.tolerance,
        "initial state",
        "cost",
    )


def bound_suffices(work: ControllerWork) -> bool:
    """Whether the lower bound proves the controller optimal. False only if no precision would make it."""
    finding = against_bound(work)
    if finding is not None and finding.verdict == "proved":
        return True
    if lower_bound(work).provisional:
        raise PrecisionError(lower_bound(work).why)
    return False
