"""The entries of a matrix of any arithmetic."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from lqcert.reference.arithmetic import Matrix
from lqcert.reference.arithmetic.dense import DenseMatrix


def as_array(M: Matrix) -> NDArray[Any]:
    """A float64 matrix as it is, and any other as an array of its arithmetic's scalars."""
    return M if isinstance(M, np.ndarray) else np.array(cast(DenseMatrix, M).tolist(), dtype=object)
