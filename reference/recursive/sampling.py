"""A continuous model at a fixed step, in any arithmetic."""

import math
from fractions import Fraction
from itertools import count

from lqcert.reference.arithmetic import EXACT, FLOAT64, Arithmetic, Balls, Matrix, Scalar
from lqcert.reference.errors import PrecisionError


def halvings(arithmetic: Arithmetic, M: Matrix) -> int:
    """How often M must be halved for its norm to be under 1/2."""
    size = arithmetic.inner(M, M)
    return max((math.frexp(FLOAT64.matrix(size).max())[1] + 1) // 2 + 1, 0)


def _series(arithmetic: Arithmetic, M: Matrix) -> Matrix:
    """exp(M) for a small M. In fractions the series must end."""
    order, bits = M.shape[0], getattr(arithmetic, "bits", 53)
    terms = order if arithmetic is EXACT else next(k for k in count(1) if math.factorial(k) << k >> bits)
    total = term = arithmetic.eye(order)
    for k in range(1, terms + 1):
        term = term @ M * arithmetic.number(Fraction(1, k))
        total = total + term
    if arithmetic is EXACT and not EXACT.is_zero(term):
        raise PrecisionError("the exponential is rational only for a nilpotent A; enclose it in Balls")
    if not isinstance(arithmetic, Balls):
        return total
    if not arithmetic.norm(M).is_at_most(1):
        raise PrecisionError("the series of the exponential cannot be bounded")
    # Each later term is at most half the one before, so together they are at most this one.
    return arithmetic.widen(total, arithmetic.norm(term))


def exponential(arithmetic: Arithmetic, M: Matrix) -> Matrix:
    squarings = halvings(arithmetic, M)
    power = _series(arithmetic, M * arithmetic.number(Fraction(1, 2**squarings)))
    for _ in range(squarings):
        power = power @ power
    return power


def zero_order_hold(arithmetic: Arithmetic, A: Matrix, B: Matrix, dt: Scalar) -> list[Matrix]:
    """A_d and B_d, the top of exp([[A, B], [0, 0]] dt)."""
    n, k = B.shape
    joint = exponential(arithmetic, arithmetic.block([[A, B], [arithmetic.zeros(k, n + k)]]) * dt)
    return [joint[:n, :n], joint[:n, n:]]


def van_loan(arithmetic: Arithmetic, A: Matrix, W1: Matrix, dt: Scalar) -> tuple[Matrix, Matrix]:
    """A_d and M, where exp([[−A, W1], [0, Aᵀ]] dt) = [[·, M], [0, A_dᵀ]]."""
    n = A.shape[0]
    joint = exponential(arithmetic, arithmetic.block([[-A, W1], [arithmetic.zeros(n, n), A.mT]]) * dt)
    return joint[n:, n:].mT, joint[:n, n:]


def sampled_noise(arithmetic: Arithmetic, A: Matrix, W1: Matrix, dt: Scalar) -> Matrix:
    """∫ exp(A t) W1 exp(Aᵀ t) over one step. exp(−A dt) may overflow, so a short step is doubled."""
    doublings = halvings(arithmetic, A * dt)
    # The result is linear in W1, whose units must not lengthen the series.
    unit = 2 ** halvings(arithmetic, W1 * dt)
    A_d, M = van_loan(arithmetic, A, W1 * arithmetic.number(Fraction(1, unit)), dt / 2**doublings)
    W = A_d @ M
    for _ in range(doublings):
        W, A_d = W + A_d @ W @ A_d.mT, A_d @ A_d
    return (W + W.mT) * arithmetic.number(Fraction(unit, 2))
