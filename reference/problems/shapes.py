"""Turning what users write into matrices whose sizes agree."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_ORDER, MAX_ROWS, check_limit
from lqcert.formats.literals import Identity, matrix_entries
from lqcert.formats.numbers import Data, exact_array

# What the rows and the columns of each matrix stand for. Any other matrix is square.
SHAPES = {
    "A": ("state", "state"),
    "C": ("measurement", "state"),
    "G": ("output", "state"),
    "W1": ("state", "state"),
    "W2": ("measurement", "measurement"),
    "B_w": ("state", "noise input"),
    "Q_w": ("noise input", "noise input"),
    "A_K": ("filter state", "filter state"),
    "B_K": ("filter state", "measurement"),
    "C_K": ("output", "filter state"),
    "L": ("state", "measurement"),
    "B": ("state", "input"),
    "Q": ("state", "state"),
    "R": ("input", "input"),
    "initial_states": ("initial state", "state"),
    "K": ("input", "state"),
}
_SQUARE = ("row", "row")

Sizes = dict[str, tuple[int, str]]  # how many of each thing there are, and the key that says so


def fit(values: Mapping[str, Any], known: Mapping[str, Data] | None = None) -> dict[str, Data]:
    """Read-only exact matrices that agree in size with one another and with the `known` ones.

    Numbers, flat lists and "I" take the one shape that the others leave them.
    """
    sizes: Sizes = {}
    for key, matrix in (known or {}).items():
        _record(key, matrix, sizes)
    pending = {key: keyed_entries(value, key) for key, value in values.items()}
    fitted = {}
    while pending:
        # In the order given, so that a mismatch is blamed on the later matrix; but "I" may have to wait.
        key = min(pending, key=lambda key: _doubt(key, pending[key], sizes))
        matrix = fitted[key] = _shaped(key, pending.pop(key), sizes)
        _record(key, matrix, sizes)
        matrix.flags.writeable = False
    return fitted


def check_sizes(matrices: Mapping[str, Data]) -> None:
    sizes: Sizes = {}
    for key, matrix in matrices.items():
        _record(key, matrix, sizes)


def square_matrix(value: Any, key: str) -> Data:
    """A read-only exact square matrix. Errors name `key`."""
    try:
        return fit({"": value})[""]
    except InputError as error:
        raise InputError(error.message, key=key) from None


def keyed_entries(value: Any, key: str) -> Data | Identity:
    try:
        return matrix_entries(value)
    except InputError as error:
        raise InputError(error.message, key=key) from None


def _doubt(key: str, entries: Data | Identity, sizes: Sizes) -> int:
    """0 if the shape can be told now, and otherwise more the less the entries say of it."""
    rows, columns = SHAPES.get(key, _SQUARE)
    if rows in sizes or columns in sizes:
        return 0
    if isinstance(entries, Identity):
        return 3
    return 2 if _is_plain_zero(entries) else int(entries.ndim == 1 and entries.size > 1)


def _is_plain_zero(entries: Data) -> bool:
    """Zero is the one number that means the same matrix at every size."""
    return entries.ndim == 0 and not entries


def _shaped(key: str, entries: Data | Identity, sizes: Sizes) -> Data:
    if not isinstance(entries, Identity) and entries.ndim == 2:
        return entries
    axes = SHAPES.get(key, _SQUARE)
    rows, columns = (sizes[axis][0] if axis in sizes else None for axis in axes)
    if isinstance(entries, Identity):
        size = rows or columns
        if size is None:
            raise InputError("no other matrix gives the size of I; write it as eye(n)", key=key)
        return entries.of_size(size)
    if _is_plain_zero(entries):
        return exact_array(np.broadcast_to(0.0, (rows or 1, columns or 1)))
    if rows is None and columns is None:
        is_column = axes[0] == "state"
    else:
        is_column = rows == entries.size or (columns == 1 and rows is None)
    return entries.reshape((-1, 1) if is_column else (1, -1))


def _record(key: str, matrix: Data, sizes: Sizes) -> None:
    axes = SHAPES.get(key, _SQUARE)
    for axis, size in zip(axes, matrix.shape, strict=True):
        if axis not in sizes:
            check_limit(size, MAX_ROWS if axis == "initial state" else MAX_ORDER, f"{axis}s", key=key)
            sizes[axis] = size, key
        elif sizes[axis][0] != size:
            raise InputError(_mismatch(key, matrix, sizes), key=key)


def _mismatch(key: str, matrix: Data, sizes: Sizes) -> str:
    axes = SHAPES.get(key, _SQUARE)
    rows, columns = matrix.shape
    given = {axis: sizes[axis] for axis in axes if axis in sizes and sizes[axis][1] != key}
    if not given:
        return f"is {rows}×{columns} but must be square; write it as a list of rows, [[1, 2], [3, 4]]"
    reasons = " and ".join(
        f"{origin} has {size} {axis}{'s' * (size != 1)}" for axis, (size, origin) in given.items()
    )
    wanted = [given[axis][0] if axis in given else None for axis in axes]
    if axes[0] == axes[1] and 1 in matrix.shape:
        remedy = "for a diagonal matrix write diag(a, b, ...) or c*I"
    elif wanted[0] in (None, columns) and wanted[1] in (None, rows):
        remedy = "transpose it if that is what was meant"
    else:
        remedy = f"give one row for each {axes[0]} and one column for each {axes[1]}"
    shape = "×".join(str(size or "k") for size in wanted)
    return f"is {rows}×{columns} but must be {shape}, as {reasons}; {remedy}"
