"""How far a filter or gain is from the Kalman filter, output by output."""

import math
from typing import Any, NamedTuple

from lqcert.certify.estimation.plant import ROUNDING, stability_finding
from lqcert.certify.estimation.shared import evaluation_of, model, plant_is_stable, solved_model
from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work, per_precision
from lqcert.reference.arithmetic import Ball, Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.problems import Filter, Gain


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


def optimal(work: Work, policy: Any = None) -> Finding:
    """Each output's gap is at most T × max(its optimal loss, 2⁻⁵² × the zero filter's total loss)."""
    policy = policy or work.policy
    if not evaluation_of(work, policy).stable:
        return refuted("The filter is not stable, so its loss is infinite.")
    optimum, tolerance = _optimum(work), work.settings.tolerance
    losses = _losses(work, policy)
    gaps = [loss - least for loss, least in zip(losses, optimum.losses, strict=True)]
    # The floor only loosens the test, and costs a Lyapunov equation, so it waits until it matters.
    allowed = [least * tolerance for least in optimum.losses]
    if not all(gap.is_at_most(limit) for gap, limit in zip(gaps, allowed, strict=True)):
        whole = work.balls.trace(model(work).output_covariance) if plant_is_stable(work) else optimum.total
        allowed = [limit.max(whole * (ROUNDING * tolerance)) for limit in allowed]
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
    if all(gap.is_at_most(limit) for gap, limit in zip(gaps, allowed, strict=True)):
        return proved(
            f"Each output's loss is within a relative {about(tolerance)} of the least.", values=values
        )
    raise PrecisionError("a gap cannot be told from the tolerance")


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
