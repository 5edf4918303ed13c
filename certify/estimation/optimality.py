"""How far a filter or gain is from the Kalman filter, output by output."""

import math
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from lqcert.certify.comparison import ROUNDING, Allowance, compare
from lqcert.certify.estimation.plant import noise_semidefinite, stability_finding
from lqcert.certify.estimation.shared import evaluation_of, field_model, solved_model
from lqcert.certify.findings import Finding, NotApplicable, refuted, undecided
from lqcert.certify.settings import ELIMINATION_ORDER
from lqcert.certify.values import Value
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.estimation import GainEvaluation
from lqcert.reference.estimation.model import transposed
from lqcert.reference.feedback.gaps import CostScales
from lqcert.reference.linalg.ranks import dies_out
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


@per_case
def _scales(work: Work) -> CostScales:
    return CostScales(transposed(work.system), ELIMINATION_ORDER * work.settings.effort)


@per_case
def _error_system(work: Work, policy: Filter | Gain) -> tuple[Matrix, Matrix, Matrix]:
    """Exactly: the dynamics of the error, a matrix that spans its noise, and the outputs' errors."""
    plant = field_model(work, EXACT)
    if isinstance(policy, Gain):
        gain = GainEvaluation(plant, policy.L, policy.form)
        return gain.F, EXACT.block([[plant.W1, gain.L]]), plant.G
    A_K, B_K, C_K = plant.realization(policy)
    n, (order, m) = work.system.n, B_K.shape
    return (
        EXACT.block([[plant.A, EXACT.zeros(n, order)], [B_K @ plant.C, A_K]]),
        EXACT.block([[plant.W1, EXACT.zeros(n, m)], [EXACT.zeros(order, n), B_K]]),
        EXACT.block([[plant.G, -C_K]]),
    )


def _least_is_zero(work: Work, output: int) -> bool:
    # A ball that is clear of zero spares the exact test, and gives the same answer.
    with suppress(NotApplicable, PrecisionError):
        if _optimum(work).losses[output].is_nonzero():
            return False
    return _scales(work).costs_nothing(work.system.G[output])


@per_case
def _loss_is_zero(work: Work, policy: Filter | Gain, output: int) -> bool:
    F, noise, errors = _error_system(work, policy)
    limit = ELIMINATION_ORDER * work.settings.effort
    return dies_out(F, noise, errors[output : output + 1, :], work.system.discrete, limit)


def _allowance(work: Work, policy: Filter | Gain, output: int) -> Allowance:
    no_least = _least_is_zero(work, output)
    if no_least and not _losses(work, policy)[output].is_nonzero() and _loss_is_zero(work, policy, output):
        return Allowance(None, least_is_zero=True, loss_is_zero=True)
    return Allowance(_scales(work).scale(solved_model(work).feedback(), work.system.G[output]), no_least)


def output_sizes(work: Work) -> list[Ball | None]:
    """Each output's loss, plus the rounding allowance if its least is zero; None if it is exactly zero."""
    sizes: list[Ball | None] = []
    for i, loss in enumerate(_losses(work, work.policy)):
        if not loss.is_nonzero() and _loss_is_zero(work, work.policy, i):
            sizes.append(None)
            continue
        scale = _allowance(work, work.policy, i).scale if _least_is_zero(work, i) else None
        size = abs(loss) if scale is None else abs(loss) + scale * ROUNDING
        if not size.is_above(0):
            raise PrecisionError("a loss cannot be told from zero")
        sizes.append(size)
    return sizes


def optimal(work: Work, policy: Any = None) -> Finding:
    policy = policy or work.policy
    if not evaluation_of(work, policy).stable:
        return refuted("The filter is not stable, so its loss is infinite.")
    least, losses = _optimum(work).losses, _losses(work, policy)
    gaps = [loss - best for loss, best in zip(losses, least, strict=True)]
    scale = sum(losses[1:], losses[0])  # for the digits shown, and no part of the verdict
    values = {"output_gap": Value(gaps, scale, nonnegative=True), "output_optimal_loss": Value(least, scale)}
    allowance = partial(_allowance, work, policy)
    finding = compare(losses, least, allowance, work.settings.tolerance, values=values)
    if finding.verdict == "proved" and noise_semidefinite(work).verdict == "refuted":
        reason = "W1 is not a covariance, so the losses are not variances."
        return undecided(reason, "Correct W1; see the claim noise_semidefinite.", values=values)
    return finding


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
