"""Telling rounding in a user's matrices from mistakes in them."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Data, exact_array
from lqcert.reference.arithmetic import EXACT
from lqcert.reference.shapes import square_matrix

_DOUBLE_ROUNDING = 2.0**-40  # a few thousand units in the last place
_SINGLE_ROUNDING = 2.0**-20
# No asymmetry is rounding if it is this large beside its own row and column, whatever the other units are.
_LOCAL_ASYMMETRY = 2.0**-16
_EPSILON = 2.0**-52


def symmetric_matrix(value: Any, key: str) -> Data:
    """A read-only, exactly symmetric matrix. Asymmetry at rounding level is averaged away."""
    return symmetrised(square_matrix(value, key), key)[0]


def symmetrised(W: Data, key: str) -> tuple[Data, tuple[str, ...]]:
    """(W + Wᵀ)/2, exactly, and a note if that changed anything."""
    differs = W != W.T
    if not differs.any():
        return W, ()
    scaled = _scaled(W)
    root = np.sqrt(np.abs(scaled.diagonal()))
    local = np.maximum(np.outer(root, root), np.abs(scaled + scaled.T))
    asymmetry = np.abs(scaled - scaled.T)
    excess = asymmetry - np.minimum(_rounding(W), _LOCAL_ASYMMETRY * local)
    if excess.max() > 0:
        i, j = np.unravel_index(excess.argmax(), W.shape)
        raise InputError(
            f"is not symmetric: row {i + 1}, column {j + 1} is {float(W[i, j])} but row {j + 1}, column "
            f"{i + 1} is {float(W[j, i])}; correct it, or give ({key} + {key}')/2",
            key=key,
        )
    mean = W.astype(object)
    for i, j in np.argwhere(np.triu(differs)).tolist():
        mean[i, j] = mean[j, i] = (Fraction(mean[i, j]) + Fraction(mean[j, i])) / 2
    mean = exact_array(mean)
    mean.flags.writeable = False
    note = (
        f"{key} was asymmetric at rounding level ({asymmetry.max():.1e} of its largest entry), "
        f"so ({key} + {key}ᵀ)/2 is used."
    )
    return mean, (note,)


def check_nearly_semidefinite(W: Data, key: str) -> None:
    """Refuse a weight more indefinite than rounding explains. A proof must still test the sign itself."""
    scaled = _scaled(W)
    diagonal = scaled.diagonal()
    if (2 * diagonal >= np.abs(scaled).sum(axis=1)).all():
        return
    # Averaging hides that a weight came from float32, so all are given that much room.
    slack = len(W) * (_SINGLE_ROUNDING / 2 * np.abs(diagonal) + 4 * _EPSILON)
    try:
        np.linalg.cholesky(scaled + np.diag(slack))
    except np.linalg.LinAlgError:
        least = float(np.linalg.eigvalsh(scaled)[0]) * float(np.abs(W).max())
        raise InputError(
            f"has the negative eigenvalue {least:.3g}; give a positive semidefinite weight", key=key
        ) from None


def check_clear_rank(states: Data, key: str) -> None:
    """Refuse rows whose exact rank is higher than their rank to rounding: their span would be an accident."""
    if min(states.shape) == 1:
        return
    singular = np.linalg.svd(_scaled(states, axis=1), compute_uv=False)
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


def _scaled(M: Data, axis: int | None = None) -> NDArray[np.float64]:
    """Floats whose largest magnitude, along `axis`, is 1 or 0."""
    largest = np.abs(M).max(axis=axis, keepdims=True)
    largest[largest == 0] = 1
    return (M / largest).astype(np.float64)


def _rounding(M: Data) -> float:
    """The relative error to expect, which is larger if the entries have passed through float32."""
    floats = M.astype(np.float64)
    with np.errstate(over="ignore"):
        return _SINGLE_ROUNDING if (floats.astype(np.float32) == floats).all() else _DOUBLE_ROUNDING
