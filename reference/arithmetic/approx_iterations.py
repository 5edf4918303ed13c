"""Iterations that suggest many-digit solutions. Nothing here is proved."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb

from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.arithmetic.approx_smith import approx_float_inverse
from lqcert.reference.arithmetic.arb_matrices import on_limbs
from lqcert.reference.arithmetic.ball import at_precision
from lqcert.reference.arithmetic.base import Arithmetic, Matrix
from lqcert.reference.arithmetic.dense import dense
from lqcert.reference.errors import PrecisionError, SingularError

_SAFE_EXPONENT = 400
FLOAT_BITS = 53
_SPARE_BITS = 12
_LEAST_GAIN_BITS = 3
_SIGN_PASSES = 60
_NORM_SCALING_PASSES = 10


def approx_floats(M: Matrix) -> Floats:
    if isinstance(M, np.ndarray):
        return M
    if isinstance(source := dense(M).source, np.ndarray):
        return source
    if on_limbs(M):
        middle = dense(M).raw.middle
        with np.errstate(all="ignore"):
            return np.ldexp(middle.floats, max(-4000, min(middle.exponent, 4000)))
    return np.fromiter(map(float, dense(M).raw.entries()), float).reshape(M.shape)


def approx_split(M: Matrix) -> tuple[Floats, int]:
    """F and e with M ≈ 2ᵉ F and F well within float64's range."""
    if on_limbs(M):
        return dense(M).raw.middle.floats, dense(M).raw.middle.exponent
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
    The step's arithmetic has the bits that this still needs. `size` is that of the first X.
    """
    arithmetic: Any = dense(X).arithmetic
    # The bound on a product of limbs is loose by about as many bits as are left out here.
    previous, wanted = math.inf, arithmetic.bits - 6 * on_limbs(X)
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
        step = times_power_of_two(arithmetic.of_floats(correction, FLOAT_BITS), exponent)
        X, size = X + step, max(size, step_size)
        if step_size - (0 if previous == math.inf else min(gain, FLOAT_BITS)) <= size - wanted:
            return X, True
        if on_limbs(step):
            step = type(arithmetic)(arithmetic.bits - int(size - step_size) + _SPARE_BITS).matrix(step)
        residual, previous = update(X, step, residual), step_size


def approx_inverse(A: Matrix, bits: int) -> Matrix:
    """An R with R A = I to about `bits`, by products alone. A is a matrix of `Multiprecision`.

    Far from the inverse, R A is better conditioned than A by nearly float64's digits, so inverting it again
    in float64 makes progress (Rump). Near it, Newton's iteration doubles the digits.
    """
    arithmetic: Any = dense(A).arithmetic
    n, (floats, size) = A.shape[0], approx_split(A)
    R, near_identity, previous = (identity := arithmetic.eye(n)), A, math.inf
    for _ in range(arithmetic.bits // 20 + 8):
        error = identity - near_identity
        if (missed := approx_size(error) + math.log2(n)) < -bits or previous <= min(missed, -8):
            return R
        if missed < -8:
            R = R + type(arithmetic)(_SPARE_BITS - int(missed)).matrix(error) @ R
        else:
            R = _rough_inverse(near_identity) @ R
            inverse, exponent = approx_split(R)
            # Σ |Rᵢⱼ Aⱼᵢ| is a condition number that units do not change.
            if _log2_largest(inverse * floats.T) + exponent + size > arithmetic.bits:
                break
        near_identity, previous = R @ A, missed
    raise SingularError("the matrix is singular to working precision")


def _rough_inverse(M: Matrix) -> Matrix:
    floats, exponent = approx_split(M)
    with np.errstate(all="ignore"):
        rows = np.frexp(np.abs(floats).max(axis=1))[1]
        floats = np.ldexp(floats, -rows[:, None])
        if not np.isfinite(inverse := approx_float_inverse(floats)).all():
            nudge = np.random.default_rng(0).normal(1, 2.0**-50, floats.shape)
            inverse = approx_float_inverse(floats * nudge)
        inverse = np.ldexp(inverse, -rows)
    if not np.isfinite(inverse).all():
        raise SingularError("the matrix is singular to working precision")
    arithmetic: Any = dense(M).arithmetic
    return times_power_of_two(arithmetic.of_floats(inverse, FLOAT_BITS), -exponent)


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
