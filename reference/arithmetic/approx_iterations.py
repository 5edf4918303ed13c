"""Iterations that suggest many-digit solutions. Nothing here is proved."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb

from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.arithmetic.ball import at_precision
from lqcert.reference.arithmetic.base import Arithmetic, Matrix
from lqcert.reference.arithmetic.dense import dense
from lqcert.reference.errors import PrecisionError

_SAFE_EXPONENT = 400
_LEAST_GAIN_BITS = 3
_SIGN_PASSES = 60
_NORM_SCALING_PASSES = 10


def approx_floats(M: Matrix) -> Floats:
    if isinstance(M, np.ndarray):
        return M
    if isinstance(source := dense(M).source, np.ndarray):
        return source
    return np.fromiter(map(float, dense(M).raw.entries()), float).reshape(M.shape)


def approx_split(M: Matrix) -> tuple[Floats, int]:
    """F and e with M ≈ 2ᵉ F and F well within float64's range."""
    floats = approx_floats(M)
    if isinstance(M, np.ndarray) or 2.0**-_SAFE_EXPONENT < np.abs(floats).max() < 2.0**_SAFE_EXPONENT:
        return floats, 0
    pairs = [entry.mid().man_exp() for entry in dense(M).raw.entries() if entry.is_finite()]
    exponent = max((int(e) + int(m.bit_length()) for m, e in pairs if m), default=0)
    return approx_floats(times_power_of_two(M, -exponent)), exponent


def times_power_of_two(M: Matrix, exponent: int) -> Matrix:
    if isinstance(M, np.ndarray):
        return np.ldexp(M, exponent)
    return dense(M).arithmetic.apply(dense(M).raw.__mul__, arb((1, exponent))) if exponent else M


def _log2_largest(floats: Floats) -> float:
    largest = np.abs(floats).max()
    return math.log2(largest) if largest else -math.inf


def approx_size(M: Matrix) -> float:
    """log₂ of the largest entry."""
    floats, exponent = approx_split(M)
    return _log2_largest(floats) + exponent


def approx_refine(
    X: Matrix,
    residual: Matrix,
    correct: Callable[[Floats], Floats],
    update: Callable[[Matrix, Matrix, Matrix], Matrix],
    *,
    size: float = -math.inf,
) -> tuple[Matrix, bool]:
    """Correct X in float64 until it has all its bits; the flag is false if that stalled.

    `correct` maps a residual to a step, and `update(X, step, residual)` gives the next residual.
    `size` is that of the first X.
    """
    arithmetic: Any = dense(X).arithmetic
    previous = math.inf
    while True:
        floats, exponent = approx_split(residual)
        with np.errstate(all="ignore"):
            correction = correct(floats)
        step_size = _log2_largest(correction) + exponent
        if step_size == -math.inf:
            return X, not floats.any()
        gain = previous - step_size
        if not (step_size < math.inf and gain >= _LEAST_GAIN_BITS):
            return X, False
        step = times_power_of_two(arithmetic.from_grid(correction), exponent)
        X, size = X + step, max(size, step_size)
        if step_size - (0 if previous == math.inf else min(gain, 53)) <= size - arithmetic.bits:
            return X, True
        residual, previous = update(X, step, residual), step_size


def _mean_log2_eigenvalue(M: Any) -> float:
    if isinstance(M, np.ndarray):
        return np.linalg.slogdet(M).logabsdet / math.log(2) / len(M)
    mantissa, exponent = at_precision(M.arithmetic.bits, M.raw.det).mid().man_exp()
    return (int(exponent) + int(mantissa.bit_length()) - 1) / M.shape[0] if mantissa else 0


def approx_sign(arithmetic: Arithmetic, M: Matrix, bits: int) -> Matrix:
    """The matrix sign function, by Newton's iteration M ← (c M + M⁻¹/c) / 2.

    Norms give a cheap c, but stop reflecting the eigenvalues of a very non-normal M; then the determinant
    takes over.
    """
    change = math.inf
    for passes in range(_SIGN_PASSES + bits):
        inverse = arithmetic.inv(M)
        if passes < _NORM_SCALING_PASSES:
            imbalance = (approx_size(inverse) - approx_size(M)) / 2 if change > -6 else 0
        else:
            imbalance = -_mean_log2_eigenvalue(M)
        if not math.isfinite(imbalance):
            break
        shift = round(imbalance)
        following = times_power_of_two(M, shift - 1) + times_power_of_two(inverse, -shift - 1)
        previous, change = change, approx_size(following - M) - approx_size(following)
        M = following
        at_rounding_level = previous < -bits / 4 and change >= previous and not shift
        if change < -bits * 0.6 or at_rounding_level:
            return M
    raise PrecisionError("the sign iteration does not converge")
