"""The arguments of the recursive functions, as people give them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.numbers import exact_entries
from lqcert.reference.problems.rounding import symmetric_matrix
from lqcert.reference.recursive.filtering import VARYING, Run

# How far below zero rounding may have taken an eigenvalue of a covariance, as a share of the largest.
_ROUNDING = 1e-6


class StateSpaceModel(NamedTuple):
    """x⁺ = `A` x + `B` u + w and y = `C` x + v, where w and v have the covariances `W1` and `W2`.

    Each of these five may have a leading axis of time. The state has the mean `x0` and the covariance `P0`
    just before the first measurement. `B` is None if there are no inputs.

    >>> from lqcert.reference import StateSpaceModel
    >>> model = StateSpaceModel(A=1, B=None, C=1, W1=1, W2=1, x0=0, P0=1)
    """

    A: Any
    B: Any
    C: Any
    W1: Any
    W2: Any
    x0: Any
    P0: Any


def numbers(value: Any, key: str, *, gaps: bool = False) -> NDArray[Any]:
    """Floats as they are, and all else as fractions. With `gaps`, NaN and None become NaN."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        if (np.isinf(value) if gaps else ~np.isfinite(value)).any():
            raise InputError("must be finite", key=key)
        return value.astype(float)
    entries = np.array(value, dtype=object)
    absent = np.isin(entries.astype(str), ("nan", "None")) & gaps
    with blaming(key):
        exact = exact_entries(np.where(absent, 0, entries).ravel().tolist())
    return np.where(absent, np.nan, exact.reshape(entries.shape))


def matrix(
    value: Any, key: str, rows: int | None, columns: int | None, *, varies: bool = False
) -> NDArray[Any]:
    """A size of None is free. A number or a flat list is read in the one way that fits."""
    M = numbers(value, key)
    if M.ndim < 2:
        M = M.reshape((-1, 1) if columns == 1 or (columns is None and rows != 1) else (1, -1))
    if M.ndim > 2 + varies or not M.size or M.shape[-2:] != (rows or M.shape[-2], columns or M.shape[-1]):
        wanted = f"{rows or 'm'}×{columns or 'k'}"
        raise InputError(f"must be {wanted}, but is {'×'.join(map(str, M.shape))}", key=key)
    return M


def covariance(value: Any, key: str, n: int, *, varies: bool = False) -> NDArray[Any]:
    M = matrix(value, key, n, n, varies=varies)
    if not np.array_equal(M, M.mT):
        M = np.reshape([symmetric_matrix(each, key) for each in M.reshape(-1, n, n)], M.shape)
    eigenvalues = np.linalg.eigvalsh(M.astype(float))
    if (eigenvalues[..., 0] < -_ROUNDING * eigenvalues[..., -1]).any():
        raise InputError("must be positive semidefinite", key=key)
    return M


def inputs(B: Any, u: Any, n: int, length: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """B, and u with a row for each step."""
    if B is None and u is not None:
        raise InputError("is needed, as u is given", key="B")
    B = np.zeros((n, 1)) if B is None else matrix(B, "B", n, None, varies=True)
    return B, np.zeros((length, B.shape[-1])) if u is None else matrix(u, "u", None, B.shape[-1])


def read_run(model: Any, y: Any, u: Any) -> Run:
    given = (
        model if isinstance(model, Mapping) else {k: getattr(model, k, None) for k in StateSpaceModel._fields}
    )
    for key in StateSpaceModel._fields:
        if key != "B" and given.get(key) is None:
            raise InputError("is missing from the model", key=key)
    n = len(x0 := matrix(given["x0"], "x0", None, 1))
    m = (C := matrix(given["C"], "C", None, n, varies=True)).shape[-2]
    y = numbers(y, "y", gaps=True)
    y = y.reshape(-1, 1) if y.ndim < 2 and m == 1 else y
    if y.ndim != 2 or y.shape[1] != m or not len(y):
        raise InputError(
            f"must have a row for each step, and as many columns as C has rows, which is {m}; "
            "leave out any column of times",
            key="y",
        )
    run = {"A": matrix(given["A"], "A", n, n, varies=True), "C": C, "x0": x0, "y": y}
    run["B"], run["u"] = inputs(given.get("B"), u, n, len(y))
    for key, size in (("W1", n), ("W2", m), ("P0", n)):
        run[key] = covariance(given[key], key, size, varies=key in VARYING)
    for key in ("u", *(key for key in VARYING if run[key].ndim == 3)):
        # What leads on from the last step is never used, so it may be left out.
        if len(run[key]) == len(y) - 1 and key not in ("C", "W2"):
            run[key] = np.concatenate([run[key], run[key][-1:]])
        if len(run[key]) != len(y):
            raise InputError(f"has {len(run[key])} steps, and y has {len(y)}", key=key)
    return run
