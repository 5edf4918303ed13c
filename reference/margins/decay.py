"""The decay rate: −max Re λ, or −log max |λ| / dt. It is negative if the state can grow exponentially."""

import math
from fractions import Fraction

from flint import acb, arb, fmpq_poly

from lqcert.reference.arithmetic import Ball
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


def decay_rate(p: fmpq_poly, dt: Fraction, bits: int) -> Quantity:
    """`p` is the characteristic polynomial. A rate of zero is exact, and so is a short fraction."""
    roots = [root for root in distinct_roots(p, bits) if not (dt and root.is_zero())]
    if not roots:
        return math.inf
    growths = [Ball(at_precision(bits, _log_modulus, root) if dt else root.real, bits) for root in roots]
    growth = Ball.of(greatest(growths), bits)
    if not growth.raw.is_finite():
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
