"""Enclosures of the extreme eigenvalues of a symmetric matrix, repeated ones included."""

from fractions import Fraction

from lqcert.reference.arithmetic import Ball, Balls, Matrix
from lqcert.reference.errors import PrecisionError, SingularError
from lqcert.reference.linalg.definite import definite_floor


def _approx_least_projector(balls: Balls, M: Matrix, size: Ball) -> Matrix:
    """Squaring M⁻¹ ≻ 0, or else 2 ‖M‖ I − M, again and again leaves only the least eigenvalue's vectors."""
    try:
        T = balls.point(balls.approx.whitener(balls.approx.matrix(M)))
        X = T.mT @ T
    except SingularError:
        X = balls.eye(M.shape[0]) * (2 * size) - M
    rank_one = 1 - Fraction(1, 2 ** (balls.bits // 2))
    for _ in range(balls.bits):
        X = balls.symmetric_point(X * (1 / balls.trace(X)))
        X = X @ X
        if balls.trace(X).is_above(rank_one):
            break
    return balls.point(X)


def least_eigenvalue(balls: Balls, M: Matrix) -> Ball:
    """λmin of a symmetric M: at most a Rayleigh quotient, and above any s that leaves M − s I definite."""
    size = balls.norm(M)
    if size.is_zero():
        return size
    if not size.is_above(0):
        raise PrecisionError("a matrix cannot be told from zero")
    Y = _approx_least_projector(balls, M, size)
    upper = balls.inner(Y, M @ Y) / balls.inner(Y, Y)
    blur = balls.norm(M - balls.point(M)) * (8 * M.shape[0]) + size * Fraction(1, 2 ** (3 * balls.bits // 4))
    lower = (upper - blur).bounds[0]
    if not isinstance(lower, Fraction) or definite_floor(balls, M - balls.eye(M.shape[0]) * lower) is None:
        raise PrecisionError("the least eigenvalue could not be enclosed")
    return upper.hull(lower)


def largest_eigenvalue(balls: Balls, M: Matrix) -> Ball:
    """λmax of a symmetric M, which is ‖M‖₂ if M ⪰ 0."""
    return -least_eigenvalue(balls, -M)
