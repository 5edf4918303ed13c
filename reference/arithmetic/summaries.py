"""Single numbers that are read from the entries of a matrix, however it is held."""

import math

import numpy as np
from flint import arb, arb_mat

from lqcert.reference.arithmetic.arb_matrices import ArbArithmetic
from lqcert.reference.arithmetic.ball import Ball, at_precision
from lqcert.reference.arithmetic.balls import Balls
from lqcert.reference.arithmetic.base import Arithmetic, Matrix, Scalar
from lqcert.reference.arithmetic.dense import dense
from lqcert.reference.arithmetic.float64 import FLOAT64


def total_radius(balls: Balls, M: Matrix) -> Ball:
    """At least the sum of the radii, which bounds the spectral norm of M less its midpoint."""
    return Ball(sum((entry.rad() for entry in dense(M).raw.entries()), arb(0)).upper(), balls.bits)


def log_volume(arithmetic: Arithmetic, S: Matrix) -> Scalar:
    """log det(2π S)."""
    if not isinstance(arithmetic, ArbArithmetic):
        return np.linalg.slogdet(FLOAT64.matrix(S) * math.tau).logabsdet
    raw = arb_mat(*S.shape, dense(S).raw.entries())
    return arithmetic.to_scalar(at_precision(arithmetic.bits, lambda: (raw * (2 * arb.pi())).det().log()))
