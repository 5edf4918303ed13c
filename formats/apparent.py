"""The shape of a value that is not going to be read, and so need not be valid."""

import re
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_DEPTH
from lqcert.formats.literals import Identity, matrix_entries

Shape = tuple[int, ...]
NO_NUMBERS: Shape = (0,)


def apparent_shape(value: Any, depth: int = 0) -> Shape | None:
    """The shape of the numbers in `value`, valid or not. `NO_NUMBERS` for text; None if it cannot be seen."""
    if isinstance(value, str):
        try:
            entries = matrix_entries(value)
        except InputError:
            mistyped = re.match(
                r"(?i)\s*([-\w.*(]*\[[\s\[]*([-+.0-9]|nan|inf)|diag\(|[-+]?(nan|inf)$)", value
            )
            return () if mistyped else NO_NUMBERS
        return () if isinstance(entries, Identity) else entries.shape
    if isinstance(value, list | tuple):
        if depth > MAX_DEPTH:
            return None
        shapes = {
            () if isinstance(item, float | int | None) else apparent_shape(item, depth + 1) for item in value
        }
        numbers = shapes - {NO_NUMBERS}
        if not numbers or (numbers != shapes and all(isinstance(item, str) for item in value)):
            return NO_NUMBERS
        return None if None in numbers else (len(value), *max(filter(None, numbers), default=()))
    if isinstance(value, np.ndarray) and value.dtype.kind in "US":
        return apparent_shape(value.astype(str).tolist())
    if hasattr(value, "shape"):
        return None if value.shape is None else NO_NUMBERS if 0 in value.shape else tuple(value.shape)
    if hasattr(value, "tolist"):
        return apparent_shape(value.tolist())
    if hasattr(value, "isoformat"):  # TOML's dates and times
        return NO_NUMBERS
    return () if hasattr(value, "real") or hasattr(value, "__float__") else None
