"""Whether the gradient is zero, or small beside a quantity in the same units."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from lqcert.certify.estimation.informativity import controllable_rank, exact_evaluation, informative_filter
from lqcert.certify.estimation.optimality import output_sizes
from lqcert.certify.estimation.shared import field_model, stable_evaluation
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.settings import ELIMINATION_ORDER
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.estimation import FilterEvaluation, GainEvaluation
from lqcert.reference.linalg.ranks import reachable_rows


class Block(NamedTuple):
    """Half of one block of the gradient, and the terms that sum to it."""

    total: Matrix
    terms: list[Matrix]


class Slope(NamedTuple):
    """The size of a part of the gradient, and a size in the same units that it should be small beside."""

    name: str
    size: Ball
    reference: Ball
    block: str


def _summed(named: dict[str, list[Matrix]]) -> dict[str, Block]:
    return {name: Block(sum(terms[1:], terms[0]), terms) for name, terms in named.items()}


def _blocks_of(evaluation: FilterEvaluation | GainEvaluation, lam: Fraction) -> dict[str, Block]:
    if isinstance(evaluation, GainEvaluation):
        return _summed({"L": evaluation.gradient_terms()})
    return _summed(evaluation.gradient_terms(lam)._asdict())


@per_precision
def gradient_blocks(work: Work) -> dict[str, Block]:
    evaluation = stable_evaluation(work)
    if work.settings.lam:
        if isinstance(evaluation, GainEvaluation):
            raise NotApplicable("The regulariser is defined for a dynamic filter, not for a gain.")
        informative_filter(work)
    return _blocks_of(evaluation, work.settings.lam)


@per_case
def _exactly_zero_blocks(work: Work) -> set[str]:
    evaluation: FilterEvaluation | GainEvaluation
    if isinstance(stable_evaluation(work), GainEvaluation):
        work.settings.limit_rationals(*work.system.matrices().values(), work.policy.L)
        evaluation = GainEvaluation(field_model(work, EXACT), work.policy.L, work.policy.form)
    else:
        evaluation = exact_evaluation(work)
    return {
        name
        for name, block in _blocks_of(evaluation, work.settings.lam).items()
        if EXACT.is_zero(block.total)
    }


@per_precision
def _zero_blocks(work: Work) -> dict[str, bool | None]:
    """For each block, whether it is exactly zero; None where that is not known."""
    answers: dict[str, bool | None] = {}
    for name, block in gradient_blocks(work).items():
        square = work.balls.inner(block.total, block.total)
        answers[name] = True if square.is_zero() else False if square.is_above(0) else None
        if answers[name] is None:
            with suppress(EffortError):
                answers[name] = name in _exactly_zero_blocks(work)
    return answers


def is_exactly_stationary(work: Work) -> bool | None:
    answers = _zero_blocks(work).values()
    return False if False in answers else None if None in answers else True


def _inverse_where_reached(work: Work, gramian: Matrix, A: Any, B: Any) -> Matrix:
    """A generalised inverse of a Gramian of (A, B). Any other gives the same norm on its range."""
    limit, balls = ELIMINATION_ORDER * work.settings.effort, work.balls
    pivots = EXACT.pivots(reachable_rows(A, B, exact_order=limit))
    if not pivots:
        return balls.zeros(*gramian.shape)
    chosen = balls.matrix(np.eye(gramian.shape[0])[pivots])
    return chosen.mT @ balls.solve(chosen @ gramian @ chosen.mT, chosen)


def _norms(work: Work, evaluation: FilterEvaluation, D: Matrix) -> dict[str, Callable[[Matrix], Ball]]:
    """Each block's norm in bases with Σ22 = I and W2 = I, which needs no square root of either.

    Where Σ22 is singular, the rows are measured by the filter's observability Gramian instead.
    """
    balls, K, rows = work.balls, work.policy, evaluation.Sigma22
    states = _inverse_where_reached(work, rows, K.A_K, K.B_K)
    if controllable_rank(work) < K.order:
        C_K = D @ evaluation.K.C_K
        seen = evaluation.dynamics.adjoint.lyapunov(C_K.mT @ C_K)
        rows = _inverse_where_reached(work, seen, K.A_K.T, K.C_K.T)
    sensors = balls.inv(evaluation.model.W2)
    return {
        "A_K": lambda M: abs(balls.inner(rows @ M, M @ states)).sqrt(),
        "B_K": lambda M: abs(balls.inner(rows @ M, M @ sensors)).sqrt(),
        "C_K": lambda M: abs(balls.inner(M, M @ states)).sqrt(),
    }


def _filter_slopes(work: Work, evaluation: FilterEvaluation) -> tuple[list[Slope], str]:
    """A filter of the plant's order can serve all outputs at once, so their units need not count."""
    balls, blocks, D = work.balls, gradient_blocks(work), work.balls.eye(work.system.p)
    weights = "For the outputs and states in the units given"
    if not work.settings.lam and work.policy.order >= work.system.n:
        D = balls.diagonal([balls.number(1) if s is None else 1 / s.sqrt() for s in output_sizes(work)])
        blocks = _summed(evaluation.rescaled_gradient_terms(D)._asdict())
        weights = "With each output scaled to a loss of 1"
    norms = _norms(work, evaluation, D)
    return [
        Slope(
            f"the gradient in {name}",
            norms[name](block.total),
            sum(map(norms[name], block.terms), balls.number(0)),
            name,
        )
        for name, block in blocks.items()
        if not _zero_blocks(work)[name]
    ], weights


def _gain_slopes(work: Work, evaluation: GainEvaluation) -> list[Slope]:
    decrement = evaluation.decrement()
    return [
        Slope(f"the gradient of output {i + 1}", abs(decrement[i, i]).sqrt(), size.sqrt(), "L")
        for i, size in enumerate(output_sizes(work))
        if size is not None
    ]


def stationary(work: Work) -> Finding:
    exact = is_exactly_stationary(work)
    facts = {} if exact is None else {"exact": exact}
    if exact:
        return proved("The gradient is exactly zero.", facts=facts)
    evaluation, limit = stable_evaluation(work), work.balls.number(work.settings.tolerance).sqrt()
    if isinstance(evaluation, GainEvaluation):
        slopes, setting = _gain_slopes(work, evaluation), "In the Gauss–Newton metric"
        each, yardstick = "each output's gradient", "the root of its loss"
    else:
        slopes, setting = _filter_slopes(work, evaluation)
        each, yardstick = "each block of the gradient", "the terms that should cancel in it"
    for name, size, reference, block in slopes:
        # A block that more effort might prove to be exactly zero must not refute in the meantime.
        if size.is_above(limit * reference) and _zero_blocks(work)[block] is False:
            return refuted(
                f"{setting}, {name} is about {about(size / reference)} of {yardstick}; the tolerance allows "
                f"about {about(limit)}.",
                facts=facts,
            )
    if not all(size.is_at_most(limit * reference) for _, size, reference, _ in slopes):
        raise PrecisionError("the gradient cannot be told from the tolerance")
    return proved(f"{setting}, {each} is at most about {about(limit)} of {yardstick}.", facts=facts)


def gradient_norm(work: Work) -> Value:
    if is_exactly_stationary(work):
        return Value(Fraction(0))
    balls, blocks = work.balls, gradient_blocks(work).values()
    square = sum((balls.inner(block.total, block.total) for block in blocks), balls.number(0))
    scale = sum((balls.norm(term) for block in blocks for term in block.terms), balls.number(0))
    return Value(2 * square.sqrt(), scale, nonnegative=True)
