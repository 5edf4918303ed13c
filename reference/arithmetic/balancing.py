"""Changes of units by powers of two. They are exact, so a poor choice costs bits and never truth."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from lqcert.reference.arithmetic.approx_iterations import power_of_two
from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.arithmetic.dense import DenseMatrix

# Float64 copes with units that are fewer bits apart than this, and they are left as they are.
HARMLESS_SPREAD = 20

Exponents = NDArray[np.int64]


def approx_balancing(A: Floats) -> Exponents:
    """The e for which Aᵢⱼ 2^(eⱼ − eᵢ) has rows and columns of like size."""
    if not np.isfinite(A).all():
        return np.zeros(len(A), dtype=np.int64)
    return np.frexp(lapack.dgebal(A, scale=1)[3])[1].astype(np.int64) - 1


def rescaled(M: DenseMatrix, rows: Exponents, columns: Exponents) -> DenseMatrix:
    """Mᵢⱼ 2^(rowsᵢ + columnsⱼ), in balls."""
    arithmetic: Any = M.arithmetic
    exponents = np.add.outer(rows, columns).ravel().tolist()
    return arithmetic.apply(
        lambda: arithmetic.build(
            *M.shape, [x * power_of_two(e) for x, e in zip(M.raw.entries(), exponents, strict=True)]
        )
    )


class Units(NamedTuple):
    """The dynamics of the states xᵢ / 2^exponentsᵢ."""

    dynamics: Any
    exponents: Exponents
