"""How far a filter or gain is from the Kalman filter, output by output."""

import math
from typing import Any, NamedTuple

from lqcert.certify.estimation.plant import stability_finding
from lqcert.certify.estimation.shared import evaluation_of, model, plant_is_stable, solved_model
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work, per_precision
from lqcert.reference.arithmetic import Ball, Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.estimation.model import FLOOR_CAP, FLOOR_SHARE
from lqcert.reference.problems import Filter, Gain

_NAMED_OUTPUTS = 6


class Optimum(NamedTuple):
    losses: list[Ball]
    total: Ball


def _diagonal(M: Matrix) -> list[Ball]:
    return [M[i, i] for i in range(M.shape[0])]


@per_precision
def _optimum(work: Work) -> Optimum:
    """A filter gain uses the current measurement, so it is held to the lower, updated covariance."""
    plant = solved_model(work)
    updates = isinstance(work.policy, Gain) and work.policy.form == "filter"
    covariance = plant.outputs(plant.updated_P) if updates else plant.optimal_error_covariance
    return Optimum(_diagonal(covariance), work.balls.trace(covariance))


@per_precision
def _losses(work: Work, policy: Filter | Gain) -> list[Ball]:
    return _diagonal(evaluation_of(work, policy).error_covariance)


def filter_stable(work: Work) -> Finding:
    discrete = work.system.discrete
    if isinstance(work.policy, Filter):
        stable = work.balls.dynamics(work.balls.matrix(work.policy.A_K), discrete).stable
        return stability_finding(stable, "A_K", discrete)
    matrix = "(I − L C) A" if work.policy.form == "filter" else "A − L C"
    return stability_finding(evaluation_of(work, work.policy).stable, matrix, discrete)


def _floor(work: Work) -> Ball:
    total = abs(_optimum(work).total)
    if plant_is_stable(work):
        total = abs(work.balls.trace(model(work).output_covariance)).min(total * FLOOR_CAP)
    return total * FLOOR_SHARE


def optimal(work: Work, policy: Any = None) -> Finding:
    """Each output's gap is at most T × max(its optimal loss, the floor)."""
    policy = policy or work.policy
    if not evaluation_of(work, policy).stable:
        return refuted("The filter is not stable, so its loss is infinite.")
    optimum, tolerance = _optimum(work), work.settings.tolerance
    losses = _losses(work, policy)
    gaps = [loss - least for loss, least in zip(losses, optimum.losses, strict=True)]
    allowed = [abs(least) * tolerance for least in optimum.losses]
    # The floor only loosens the test, and costs a Lyapunov equation, so it waits until it matters.
    floored = [i for i, gap in enumerate(gaps) if not gap.is_at_most(allowed[i])]
    if floored:
        floor = _floor(work) * tolerance
        allowed = [limit.max(floor) for limit in allowed]
    scale = sum(losses[1:], losses[0])
    values = {
        "output_gap": Value(gaps, scale, nonnegative=True),
        "output_optimal_loss": Value(optimum.losses, scale),
    }
    failing = [i for i, gap in enumerate(gaps) if gap.is_above(allowed[i])]
    if failing:
        i = failing[0]
        others = f" It fails on {len(failing)} of {len(gaps)} outputs." if len(failing) > 1 else ""
        return refuted(
            f"Output {i + 1} has a loss of about {about(losses[i])}, about {about(gaps[i])} above the "
            f"least; the tolerance allows about {about(allowed[i])}.{others}",
            values=values,
        )
    if not all(gap.is_at_most(limit) for gap, limit in zip(gaps, allowed, strict=True)):
        raise PrecisionError("a gap cannot be told from the tolerance")
    within = f"within a relative {about(tolerance)} of the least"
    if not floored:
        return proved(f"Each output's loss is {within}.", values=values)
    named = ", ".join(str(i + 1) for i in floored[:_NAMED_OUTPUTS]) + ", …" * (len(floored) > _NAMED_OUTPUTS)
    return proved(
        f"Beside the total, the least loss of output {named} is at rounding level, so its gap is only proved "
        f"below about {about(floor)}; rescale G if it matters. Any other output's loss is {within}.",
        values=values,
        facts={"floored": True},
    )


def optimal_loss(work: Work) -> Value:
    return Value(_optimum(work).total)


def loss(work: Work, policy: Any = None) -> Value:
    policy = policy or work.policy
    if not evaluation_of(work, policy).stable:
        return Value(math.inf)
    losses = _losses(work, policy)
    return Value(sum(losses[1:], losses[0]))


def gap(work: Work, policy: Any = None) -> Value:
    least, total = _optimum(work).total, loss(work, policy).content
    return Value(total - least, total, nonnegative=True) if isinstance(total, Ball) else Value(math.inf)
