"""The decay rate: −max Re λ, or −log max |λ| / dt. It is negative if the state can grow exponentially."""

import math
from fractions import Fraction

import numpy as np
from flint import acb, arb, fmpq_poly

from lqcert.reference.arithmetic import Ball, Balls, Floats, Matrix
from lqcert.reference.arithmetic.ball import at_precision, rational
from lqcert.reference.errors import PrecisionError
from lqcert.reference.margins.roots import (
    Quantity,
    X,
    bilinear,
    distinct_roots,
    greatest,
    positive_roots,
    simple_fraction,
    split_on_axis,
)

_WIDTH = 4e-8


def decay_rate(p: fmpq_poly, dt: Fraction, bits: int) -> Quantity:
    """`p` is the characteristic polynomial. A rate of zero is exact, and so is a short fraction."""
    roots = [root for root in distinct_roots(p, bits) if not (dt and root.is_zero())]
    if not roots:
        return math.inf
    growths = [Ball(at_precision(bits, _log_modulus, root) if dt else root.real, bits) for root in roots]
    growth = Ball.of(greatest(growths), bits)
    if growth.bounds == (-math.inf, math.inf):
        raise PrecisionError("the slowest pole cannot be enclosed")
    guess = simple_fraction(growth)
    if guess is not None and not (dt and guess):
        if dt:
            on_line = _count_on_axis(bilinear(p, p.degree()), bits) + (p(-1) == 0)
        else:
            on_line = _count_on_axis(p(X + rational(guess)), bits)
        if 0 < on_line == sum(not each.is_below(guess) for each in growths):
            return -guess
    return -growth / (dt or 1)


def _log_modulus(root: acb) -> arb:
    return abs(root).log()


def _count_on_axis(f: fmpq_poly, bits: int) -> int:
    """The number of distinct roots on the imaginary axis."""
    real, imaginary = split_on_axis(f)
    return 2 * len(positive_roots(real.gcd(imaginary), bits)) + (f(0) == 0)


def approx_levels(floats: Floats, discrete: bool) -> list[float]:
    """Guesses just below and above max Re λ, or max |λ|, that would fix the rate to seven digits."""
    poles = np.linalg.eigvals(floats) if np.isfinite(floats).all() else np.zeros(1)
    level = np.abs(poles).max() if discrete else poles.real.max()
    return sorted(float(level**share if discrete else level * share) for share in (1 - _WIDTH, 1 + _WIDTH))


def decay_between(balls: Balls, F: Matrix, dt: Fraction, low: float, high: float) -> Ball | None:
    """The rate, in O(n³), if Lyapunov's inequality proves max Re λ, or max |λ|, to lie in [low, high)."""
    if dt and not (low > 0 and high > 0):
        return None
    for level, stable in ((low, False), (high, True)):
        moved = F * (1 / balls.number(level)) if dt else F - balls.eye(F.shape[0]) * level
        if balls.dynamics(moved, bool(dt)).evidently_stable is not stable:
            return None
    if not dt:
        return -balls.number(low).hull(high)
    first, last = (Ball(at_precision(balls.bits, arb(level).log), balls.bits) for level in (low, high))
    return -first.hull(last) / dt
