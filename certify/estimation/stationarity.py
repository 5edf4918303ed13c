"""Whether a dynamic filter's gradient is zero, or small beside the terms that cancel in it."""

from collections.abc import Callable
from functools import partial

from lqcert.certify.estimation.informativity import controllable_rank, exact_evaluation, informative_filter
from lqcert.certify.estimation.optimality import FilterLosses
from lqcert.certify.estimation.shared import FilterWork, stable_filter
from lqcert.certify.feedback.stationarity import (
    Blocks,
    Slope,
    all_zero,
    gradient_norm_value,
    inverse_where_reached,
    stationarity_finding,
    summed,
    zero_blocks,
)
from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.values import Value
from lqcert.certify.work import per_case, per_precision
from lqcert.reference.arithmetic import Ball, Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.estimation import FilterEvaluation
from lqcert.reference.linalg.definite import is_positive_definite


@per_precision
def _gradient_terms(work: FilterWork) -> Blocks:
    """Half of each block of the gradient, as the terms that sum to it."""
    evaluation = stable_filter(work)
    if work.settings.lam:
        informative_filter(work)
    return evaluation.gradient_terms(work.settings.lam)._asdict()


@per_case
def _exact_blocks(work: FilterWork) -> Blocks:
    return exact_evaluation(work).gradient_terms(work.settings.lam)._asdict()


@per_precision
def _zero_blocks(work: FilterWork) -> dict[str, bool | None]:
    return zero_blocks(work.balls, _gradient_terms(work), partial(_exact_blocks, work))


def is_exactly_stationary(work: FilterWork) -> bool | None:
    return all_zero(_zero_blocks(work))


def require_exactly_stationary(work: FilterWork) -> None:
    if (exact := is_exactly_stationary(work)) is None:
        raise PrecisionError("the gradient cannot be told from zero")
    if not exact:
        raise NotApplicable("The gradient is not exactly zero.")


def _norms(work: FilterWork, evaluation: FilterEvaluation, D: Matrix) -> dict[str, Callable[[Matrix], Ball]]:
    """Each block's norm in bases with Σ22 = I and W2 = I, which needs no square root of either.

    Where Σ22 is singular, the rows are measured by the filter's observability Gramian instead. Where W2
    is singular, the covariance of the measurements takes its place.
    """
    balls, K, rows = work.balls, work.policy, evaluation.Sigma22
    states = inverse_where_reached(work, rows, K.A_K, K.B_K)
    if controllable_rank(work) < K.order:
        C_K = D @ evaluation.K.C_K
        seen = evaluation.dynamics.adjoint.lyapunov(C_K.mT @ C_K)
        rows = inverse_where_reached(work, seen, K.A_K.T, K.C_K.T)
    model = evaluation.model
    sensors = balls.inv(model.W2 if is_positive_definite(work.system.W2) else model.measurement_covariance)
    return {
        "A_K": lambda M: abs(balls.inner(rows @ M, M @ states)).sqrt(),
        "B_K": lambda M: abs(balls.inner(rows @ M, M @ sensors)).sqrt(),
        "C_K": lambda M: abs(balls.inner(M, M @ states)).sqrt(),
    }


def _slopes(work: FilterWork) -> tuple[str, list[Slope]]:
    """A filter of the plant's order can serve all outputs at once, so their units need not count."""
    balls, evaluation, blocks = work.balls, stable_filter(work), _gradient_terms(work)
    D, weights = balls.eye(work.system.p), "For the outputs and states in the units given"
    if not work.settings.lam and work.policy.order >= work.system.n:
        sizes = FilterLosses.of(work).sizes()
        D = balls.diagonal([balls.number(1) if size is None else 1 / size.sqrt() for size in sizes])
        blocks = evaluation.rescaled_gradient_terms(D)._asdict()
        weights = "With each output scaled to a loss of 1"
    norms, zero = _norms(work, evaluation, D), _zero_blocks(work)
    return weights, [
        Slope(
            f"the gradient in {name}",
            norms[name](summed(terms)),
            sum(map(norms[name], terms), balls.number(0)),
            zero[name] is False,
        )
        for name, terms in blocks.items()
        if not zero[name]
    ]


def stationary(work: FilterWork) -> Finding:
    each, beside = "each block of the gradient", "the terms that should cancel in it"
    return stationarity_finding(work, is_exactly_stationary(work), partial(_slopes, work), each, beside)


def gradient_norm(work: FilterWork) -> Value:
    return gradient_norm_value(work.balls, is_exactly_stationary(work), list(_gradient_terms(work).values()))
