"""Whether the gradient vanishes, relative to the terms that cancel in it."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from lqcert.certify.estimation.informativity import controllable_rank, exact_evaluation, informative_filter
from lqcert.certify.estimation.plant import reachable_rank
from lqcert.certify.estimation.shared import exact_filter, field_model, stable_evaluation
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Ball, Matrix
from lqcert.reference.definite import definite_floor
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.estimation import FilterEvaluation, GainEvaluation


class Block(NamedTuple):
    """Half of one block of the gradient, and the terms that sum to it."""

    total: Matrix
    terms: list[Matrix]


def _blocks_of(evaluation: FilterEvaluation | GainEvaluation, lam: Fraction) -> dict[str, Block]:
    if isinstance(evaluation, GainEvaluation):
        named = {"L": evaluation.gradient_terms()}
    else:
        named = evaluation.gradient_terms(lam)._asdict()
    return {name: Block(sum(terms[1:], terms[0]), terms) for name, terms in named.items()}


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


def _gain_norm(work: Work, evaluation: GainEvaluation) -> Callable[[Matrix], Ball]:
    """The norm in bases where the error and the innovation have covariance I, if there are such."""
    balls, observer, X = work.balls, exact_filter(work), evaluation.prior
    noises = EXACT.block([[field_model(work, EXACT).W1, EXACT.matrix(observer.B_K)]])
    if reachable_rank(work, observer.A_K, noises) < work.system.n or definite_floor(balls, X) is None:
        return balls.norm
    inverse = balls.inv(evaluation.model.riccati.innovation(X))
    return lambda M: balls.inner(X @ M, M @ inverse).sqrt()


def _norms(work: Work) -> dict[str, Callable[[Matrix], Ball]]:
    """Each block's norm in a basis with Σ22 = I, where there is one. No square root of Σ22 is needed."""
    balls, evaluation = work.balls, stable_evaluation(work)
    if isinstance(evaluation, GainEvaluation):
        return {"L": _gain_norm(work, evaluation)}
    if controllable_rank(work) < work.policy.order or definite_floor(balls, evaluation.Sigma22) is None:
        return dict.fromkeys(gradient_blocks(work), balls.norm)
    Sigma22, inverse = evaluation.Sigma22, balls.inv(evaluation.Sigma22)
    return {
        "A_K": lambda M: balls.inner(Sigma22 @ M, M @ inverse).sqrt(),
        "B_K": lambda M: balls.inner(Sigma22 @ M, M).sqrt(),
        "C_K": lambda M: balls.inner(M, M @ inverse).sqrt(),
    }


def stationary(work: Work) -> Finding:
    exact = is_exactly_stationary(work)
    facts = {} if exact is None else {"exact": exact}
    if exact:
        return proved("The gradient is exactly zero.", facts=facts)
    norms, limit = _norms(work), work.balls.number(work.settings.tolerance).sqrt()
    settled = True
    for name, block in gradient_blocks(work).items():
        if _zero_blocks(work)[name]:
            continue
        size, cancelled = norms[name](block.total), sum(map(norms[name], block.terms))
        if size.is_above(limit * cancelled):
            return refuted(
                f"The gradient in {name} is about {about(size / cancelled)} of the terms that should cancel "
                f"in it; the tolerance allows about {about(limit)}.",
                facts=facts,
            )
        settled = settled and size.is_at_most(limit * cancelled)
    if not settled:
        raise PrecisionError("the gradient cannot be told from the tolerance")
    return proved(
        f"Each block of the gradient is within about {about(limit)} of its terms' size.", facts=facts
    )


def gradient_norm(work: Work) -> Value:
    if is_exactly_stationary(work):
        return Value(Fraction(0))
    balls, blocks = work.balls, gradient_blocks(work).values()
    square = sum((balls.inner(block.total, block.total) for block in blocks), balls.number(0))
    scale = sum((balls.norm(term) for block in blocks for term in block.terms), balls.number(0))
    return Value(2 * square.sqrt(), scale, nonnegative=True)
