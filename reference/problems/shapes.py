"""Turning what users write into matrices whose sizes agree."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.limits import MAX_ORDER, MAX_ROWS, check_limit
from lqcert.formats.literals import Identity, matrix_entries
from lqcert.formats.numbers import Data, exact_array
from lqcert.reference.problems.keys import KEYS, LONG_AXES, Key

Sizes = dict[str, tuple[int, str]]  # how many of each thing there are, and the key that says so


def fit(
    values: Mapping[str, Any], known: Mapping[str, Data] | None = None, keys: Mapping[str, Key] = KEYS
) -> dict[str, Data]:
    """Read-only exact matrices that agree in size with one another and with the `known` ones.

    Numbers, flat lists and "I" take the one shape that the others leave them.
    """
    sizes = check_sizes(known or {}, keys)
    pending = {}
    for name, value in values.items():
        with blaming(name):
            pending[name] = matrix_entries(value)
    fitted = {}
    while pending:
        # In the order given, so that a mismatch is blamed on the later matrix; but "I" may have to wait.
        name = min(pending, key=lambda name: _doubt(keys[name], pending[name], sizes))
        matrix = fitted[name] = _shaped(keys[name], pending.pop(name), sizes)
        _record(keys[name], matrix, sizes)
        matrix.flags.writeable = False
    return fitted


def check_sizes(matrices: Mapping[str, Data], keys: Mapping[str, Key] = KEYS) -> Sizes:
    sizes: Sizes = {}
    for name, matrix in matrices.items():
        _record(keys[name], matrix, sizes)
    return sizes


def square_matrix(value: Any, key: str) -> Data:
    """A read-only exact square matrix. Errors name `key`."""
    return fit({key: value}, keys={key: Key(key, ("row", "row"), "a square matrix")})[key]


def _doubt(key: Key, entries: Data | Identity, sizes: Sizes) -> int:
    """0 if the shape can be told now, and otherwise more the less the entries say of it."""
    if any(axis in sizes for axis in key.axes):
        return 0
    if isinstance(entries, Identity):
        return 3
    return 2 if _is_plain_zero(entries) else int(entries.ndim == 1 and entries.size > 1)


def _is_plain_zero(entries: Data) -> bool:
    """Zero is the one number that means the same matrix at every size."""
    return entries.ndim == 0 and not entries


def _shaped(key: Key, entries: Data | Identity, sizes: Sizes) -> Data:
    if not isinstance(entries, Identity) and entries.ndim == 2:
        return entries
    axes = key.axes
    rows, columns = (sizes[axis][0] if axis in sizes else None for axis in axes)
    if isinstance(entries, Identity):
        size = rows or columns
        if size is None:
            raise InputError("no other matrix gives the size of I; write it as eye(n)", key=key.name)
        return entries.of_size(size)
    if _is_plain_zero(entries):
        return exact_array(np.broadcast_to(0.0, (rows or 1, columns or 1)))
    if rows is None and columns is None:
        is_column = axes[0] == "state"
    else:
        is_column = rows == entries.size or (columns == 1 and rows is None)
    return entries.reshape((-1, 1) if is_column else (1, -1))


def _record(key: Key, matrix: Data, sizes: Sizes) -> None:
    axes = key.axes
    for axis, size in zip(axes, matrix.shape, strict=True):
        if axis not in sizes:
            check_limit(size, MAX_ROWS if axis in LONG_AXES else MAX_ORDER, f"{axis}s", key=key.name)
            sizes[axis] = size, key.name
        elif sizes[axis][0] != size:
            raise InputError(_mismatch(key, matrix, sizes), key=key.name)


def _mismatch(key: Key, matrix: Data, sizes: Sizes) -> str:
    axes = key.axes
    rows, columns = matrix.shape
    given = {axis: sizes[axis] for axis in axes if axis in sizes and sizes[axis][1] != key.name}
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
