"""Telling rounding in a user's matrices from mistakes in them.

Each entry is measured against its own row and column, so no test depends on the units.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Data, exact_array
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.problems.shapes import square_matrix

# Both leave room for cancellation in the products that make a covariance.
_DOUBLE_ROUNDING = 2.0**-32
_SINGLE_ROUNDING = 2.0**-18
_SEMIDEFINITE_SLACK = 2.0**-21  # averaging hides that a weight came from float32, so all get that much room
_EPSILON = 2.0**-52


def symmetric_matrix(value: Any, key: str) -> Data:
    """A read-only, exactly symmetric matrix. Asymmetry at rounding level is averaged away."""
    return symmetrised(square_matrix(value, key), key)[0]


def symmetrised(W: Data, key: str) -> tuple[Data, tuple[str, ...]]:
    """(W + Wᵀ)/2, exactly, and a note if that changed anything."""
    differs = W != W.T
    if not differs.any():
        return W, ()
    half = (W / 2).astype(np.float64)
    root = np.sqrt(np.abs(half.diagonal()) / 2)
    local = np.maximum(2 * np.outer(root, root), np.maximum(np.abs(half), np.abs(half.T)))
    asymmetry = np.abs(half - half.T) / np.where(local > 0, local, 1)
    if asymmetry.max() > _rounding(half):
        i, j = np.unravel_index(asymmetry.argmax(), W.shape)
        raise InputError(
            f"is not symmetric: row {i + 1}, column {j + 1} is {float(W[i, j])} but row {j + 1}, column "
            f"{i + 1} is {float(W[j, i])}; correct it, or give ({key} + {key}')/2",
            key=key,
        )
    mean = W.astype(object)
    for i, j in np.argwhere(np.triu(differs)):
        mean[i, j] = mean[j, i] = (Fraction(mean[i, j]) + Fraction(mean[j, i])) / 2
    mean = exact_array(mean)
    mean.flags.writeable = False
    note = (
        f"{key} was asymmetric at rounding level ({asymmetry.max():.1e} of its row and column), "
        f"so ({key} + {key}ᵀ)/2 is used."
    )
    return mean, (note,)


def check_nearly_semidefinite(W: Data, key: str) -> None:
    """Refuse a weight more indefinite than rounding explains. A proof must still test the sign itself."""
    remedy = "give a positive semidefinite weight"
    diagonal = W.diagonal()
    for i in np.flatnonzero(diagonal <= 0):
        if W[i].any():
            fault = "is negative" if diagonal[i] else "is zero but its row is not"
            raise InputError(
                f"has a negative eigenvalue, as diagonal entry {i + 1} {fault}; {remedy}, "
                "with exact zeros in place of any rounding errors in that row and column",
                key=key,
            )
    root = np.sqrt(diagonal.astype(np.float64))
    root[root == 0] = 1
    with np.errstate(over="ignore"):
        unit = np.clip(W.astype(np.float64) / root / root[:, None], -2, 2)
    if (np.abs(unit).sum(axis=1) <= 2 * unit.diagonal()).all():
        return
    try:
        np.linalg.cholesky(unit + len(W) * _SEMIDEFINITE_SLACK * np.eye(len(W)))
    except np.linalg.LinAlgError:
        raise InputError(f"has a negative eigenvalue, beyond rounding; {remedy}", key=key) from None


def check_clear_rank(states: Data, key: str) -> None:
    """Refuse rows whose exact rank is higher than their rank to rounding: their span would be an accident."""
    if min(states.shape) == 1:
        return
    singular = np.linalg.svd(_scaled(_scaled(states, axis=0), axis=1), compute_uv=False)
    apparent = int((singular > 8 * max(states.shape) * _EPSILON * singular[0]).sum())
    if apparent == len(singular):
        return
    exact = EXACT.rank(EXACT.matrix(states))
    if exact > apparent:
        raise InputError(
            f"span {exact} dimensions exactly but only {apparent} to rounding; drop the dependent states, "
            'or write the entries as exact strings, such as "0.1" or "1/3"',
            key=key,
        )


def _scaled(M: Data, axis: int) -> NDArray[np.float64]:
    """Floats whose largest magnitude, along `axis`, is 1 or 0."""
    largest = np.abs(M).max(axis=axis, keepdims=True)
    largest[largest == 0] = 1
    return (M / largest).astype(np.float64)


def _rounding(M: NDArray[np.float64]) -> float:
    """The relative error to expect, which is larger if the entries have passed through float32."""
    mantissas = np.frexp(M)[0]
    return _SINGLE_ROUNDING if (mantissas.astype(np.float32) == mantissas).all() else _DOUBLE_ROUNDING
