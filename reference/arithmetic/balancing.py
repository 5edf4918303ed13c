"""Changes of units by powers of two. They are exact, so a poor choice costs bits and never truth."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from lqcert.reference.arithmetic.approx_iterations import power_of_two
from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.arithmetic.base import Matrix
from lqcert.reference.arithmetic.dense import dense

# Float64 copes with units that are fewer bits apart than this, and they are left as they are.
HARMLESS_SPREAD = 20

Exponents = NDArray[np.int64]


def approx_balancing(A: Floats) -> Exponents:
    """The e for which Aᵢⱼ 2^(eⱼ − eᵢ) has rows and columns of like size."""
    if not np.isfinite(A).all():
        return np.zeros(len(A), dtype=np.int64)
    return np.frexp(lapack.dgebal(A, scale=1)[3])[1].astype(np.int64) - 1


def rescaled(M: Matrix, rows: Exponents, columns: Exponents) -> Matrix:
    """Mᵢⱼ 2^(rowsᵢ + columnsⱼ), in balls."""
    arithmetic, entries = dense(M).arithmetic, dense(M).raw.entries()
    exponents = np.add.outer(rows, columns).ravel().tolist()
    scaled = (x * power_of_two(e) for x, e in zip(entries, exponents, strict=True))
    return arithmetic.apply(lambda: arithmetic.build(len(rows), len(columns), list(scaled)))
