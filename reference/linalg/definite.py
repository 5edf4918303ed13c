"""Whether a symmetric matrix is positive definite."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.linalg import lapack

from lqcert.reference.arithmetic import EXACT, FLOAT64, Ball, Balls, Matrix
from lqcert.reference.arithmetic.approx_iterations import approx_floats
from lqcert.reference.arithmetic.arb_matrices import NotDefiniteError, on_limbs
from lqcert.reference.arithmetic.dense import dense
from lqcert.reference.arithmetic.rough import Rough
from lqcert.reference.errors import PrecisionError

_BITS_BEFORE_EXACT = 256


def _approx_whiteners(balls: Balls, M: Matrix) -> Iterator[Matrix]:
    quick = FLOAT64.whitener(approx_floats(M))
    if np.isfinite(quick).all():
        yield quick
    yield balls.approx.whitener(balls.approx.matrix(M))


@np.errstate(all="ignore")
def _rough_floor(balls: Balls, M: Matrix) -> Ball | None:
    """The floor, where float64 is enough to prove it."""
    rough = Rough.of_limbs(dense(M).raw)
    factor, failed = lapack.dpotrf(rough.values, lower=True)
    T = Rough(lapack.dtrtri(factor, lower=True)[0])
    if failed or not (defect := (T @ rough @ T.mT - Rough(np.eye(len(factor)))).norm) < 1 / 16:
        return None
    floor = (1 - balls.number(defect)) / balls.number(T.norm) / balls.number(T.norm)
    return floor if floor.is_above(0) else None


def definite_floor(balls: Balls, M: Matrix) -> Ball | None:
    """A ball whose positive lower end is at most λmin(M), or None if M is proved not positive definite.

    M must be symmetric. With ‖T M Tᵀ − I‖ ≤ d < 1, M ⪰ (1 − d) / ‖T‖² I. A row v ≠ 0 with v M vᵀ ≤ 0
    refutes. Raises `PrecisionError` if neither is found.
    """
    if on_limbs(M) and (floor := _rough_floor(balls, M)) is not None:
        return floor
    try:
        for guess in _approx_whiteners(balls, M):
            T = balls.point(guess)
            slack = 1 - balls.norm(T @ M @ T.mT - balls.eye(M.shape[0]))
            if slack.is_above(0.5) and (floor := slack / balls.inner(T, T)).is_above(0):
                return floor
    except NotDefiniteError as error:
        v = balls.point(error.direction)
        if (v @ M @ v.mT)[0, 0].is_at_most(0) and balls.inner(v, v).is_above(0):
            return None
    raise PrecisionError("the least eigenvalue cannot be told from zero")


def _diagonal_of(M: Any) -> Any:
    """The diagonal, if M is an array with nothing else in it."""
    if isinstance(M, np.ndarray) and np.count_nonzero(M) == np.count_nonzero(M.diagonal()):
        return M.diagonal()
    return None


def is_positive_definite(M: Any) -> bool:
    """The exact answer for exact, symmetric data."""
    if (diagonal := _diagonal_of(M)) is not None:
        return bool((diagonal > 0).all())
    if any(M[i, i] <= 0 for i in range(M.shape[0])):
        return False
    balls = Balls(_BITS_BEFORE_EXACT)
    try:
        return definite_floor(balls, balls.matrix(M)) is not None
    except PrecisionError:
        M = EXACT.matrix(M)
    # All roots of det(s I + M) are real, so they are negative exactly when its coefficients are positive.
    return EXACT.rank(M) == M.shape[0] and all(c > 0 for c in EXACT.characteristic_polynomial(-M))


def is_positive_semidefinite(M: Any) -> bool:
    """The exact answer for exact, symmetric data."""
    if (diagonal := _diagonal_of(M)) is not None:
        return bool((diagonal >= 0).all())
    if is_positive_definite(M):
        return True
    # A symmetric matrix is congruent to its principal submatrix on a basis of its columns, padded by zeros.
    M = EXACT.matrix(M)
    basis = EXACT.pivots(EXACT.row_space(M))
    return len(basis) < M.shape[0] and (not basis or is_positive_definite(M[basis, basis]))
