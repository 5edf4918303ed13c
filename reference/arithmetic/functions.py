"""FLINT's polynomials and special functions, for balls and exact matrices."""

from collections.abc import Callable

from flint import arb, arb_mat, fmpq_poly

from lqcert.reference.arithmetic.ball import Ball, at_precision
from lqcert.reference.arithmetic.balls import Balls
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.arithmetic.dense import dense
from lqcert.reference.errors import PrecisionError


def evaluated(function: Callable[..., arb], *balls: Ball) -> Ball:
    """A function of FLINT's balls, at the precision of the first."""
    return Ball(at_precision(balls[0].bits, function, *(ball.raw for ball in balls)), balls[0].bits)


def characteristic(exact: Matrix) -> fmpq_poly:
    return dense(exact).raw.charpoly()


def exponential(balls: Balls, exact: Matrix) -> Matrix:
    flow = at_precision(balls.bits, lambda: arb_mat(dense(exact).raw).exp())
    if not all(entry.is_finite() for entry in flow.entries()):
        raise PrecisionError("a matrix exponential cannot be enclosed")
    return balls.matrix(balls.apply(lambda: flow))
