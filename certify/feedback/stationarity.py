"""Whether a gradient is zero, or small beside a quantity in the same units."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from lqcert.certify.findings import Finding, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import Work
from lqcert.reference.arithmetic import EXACT, Ball, Balls, Matrix
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.linalg.ranks import reachable_rows

Blocks = dict[str, list[Matrix]]  # half of each block of a gradient, as the terms that sum to it


class Slope(NamedTuple):
    """The size of a part of the gradient, and a size in the same units that it should be small beside.

    A part that more effort might prove to be exactly zero must not refute in the meantime.
    """

    name: str
    size: Ball
    reference: Ball
    is_nonzero: bool


def is_zero(balls: Balls, M: Matrix, exactly: Callable[[], bool]) -> bool | None:
    """By balls where they can tell, and else by the exact test. None if that is past the effort limit."""
    square = balls.inner(M, M)
    if square.is_zero() or square.is_above(0):
        return square.is_zero()
    with suppress(EffortError):
        return exactly()
    return None


def zero_blocks(balls: Balls, blocks: Blocks, exact_blocks: Callable[[], Blocks]) -> dict[str, bool | None]:
    """For each block of a gradient, whether it is exactly zero; None where that is not known."""

    def is_zero_block(name: str) -> bool | None:
        return is_zero(balls, summed(blocks[name]), lambda: EXACT.is_zero(summed(exact_blocks()[name])))

    return {name: is_zero_block(name) for name in blocks}


def all_zero(answers: Mapping[str, bool | None]) -> bool | None:
    return False if False in answers.values() else None if None in answers.values() else True


def stationarity_finding(
    work: Work[object, object],
    exact: bool | None,
    slopes: Callable[[], tuple[str, Sequence[Slope]]],
    each: str,
    beside: str,
) -> Finding:
    """Proved if each slope is at most √T of its reference. `slopes` names its metric too."""
    facts = {} if exact is None else {"exact": exact}
    if exact:
        return proved("The gradient is exactly zero.", facts=facts)
    (metric, parts), limit = slopes(), work.balls.number(work.settings.tolerance).sqrt()
    for name, size, reference, is_nonzero in parts:
        if is_nonzero and size.is_above(limit * reference):
            return refuted(
                f"{metric}, {name} is about {about(size / reference)} of {beside}; the tolerance allows "
                f"about {about(limit)}.",
                facts=facts,
            )
    if not all(part.size.is_at_most(limit * part.reference) for part in parts):
        raise PrecisionError("the gradient cannot be told from the tolerance")
    return proved(f"{metric}, {each} is at most about {about(limit)} of {beside}.", facts=facts)


def gradient_norm_value(balls: Balls, exact: bool | None, blocks: Sequence[Sequence[Matrix]]) -> Value:
    """Each block is given as the terms that sum to half of it."""
    if exact:
        return Value(Fraction(0))
    square = sum((balls.inner(M, M) for M in map(summed, blocks)), balls.number(0))
    scale = sum((balls.norm(term) for terms in blocks for term in terms), balls.number(0))
    return Value(2 * square.sqrt(), scale, nonnegative=True)


def summed(terms: Sequence[Matrix]) -> Matrix:
    return sum(terms[1:], terms[0])


def inverse_where_reached(work: Work[object, object], gramian: Matrix, A: Matrix, B: Matrix) -> Matrix:
    """A generalised inverse of a Gramian of (A, B). Any other gives the same norm on its range."""
    limit, balls = work.settings.elimination_order, work.balls
    pivots = EXACT.pivots(reachable_rows(A, B, exact_order=limit))
    if not pivots:
        return balls.zeros(*gramian.shape)
    chosen = balls.matrix(np.eye(gramian.shape[0])[pivots])
    return chosen.mT @ balls.solve(chosen @ gramian @ chosen.mT, chosen)
