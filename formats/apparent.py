"""The shape of a value that is not going to be read, and so need not be valid."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.files import is_matrix_file
from lqcert.formats.limits import MAX_DEPTH
from lqcert.formats.literals import Identity, matrix_entries

Shape = tuple[int, ...]
NO_NUMBERS: Shape = (0,)
# Text that is meant as a value, in a notation that is not ours.
_MISTYPED = re.compile(
    r"""( -? ([\d.]+\*)? \[ [\s\[]* ([-+.\d]|nan|inf) .* \] '?   # -[1; 2]
        | [a-z.]* (array|matrix|diag) \( .*                     # np.array([1, 2])
        | [-+]? \d[\d.]* ([\s,;]+ [-+]? \d[\d.]*)+               # 5, 5 and 0,95
        | \d[\d.]* \s* (%|m?s)                                  # 0.1 s
        | [-+]? (nan|inf) | true | false )""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def apparent_shape(value: Any, depth: int = 0) -> Shape | None:
    """The shape of the numbers in `value`, valid or not. `NO_NUMBERS` for text; None if it cannot be seen."""
    if isinstance(value, str | os.PathLike) and is_matrix_file(value):
        return ()
    if isinstance(value, str):
        try:
            entries = matrix_entries(value)
        except InputError:
            return () if _MISTYPED.fullmatch(value.strip()) else NO_NUMBERS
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
    if isinstance(value, Mapping):
        return NO_NUMBERS if apparent_shape(list(value.values()), depth + 1) == NO_NUMBERS else None
    if isinstance(value, np.ndarray) and value.dtype.kind in "US":
        return apparent_shape(value.astype(str).tolist())
    if hasattr(value, "shape"):
        return None if value.shape is None else NO_NUMBERS if 0 in value.shape else tuple(value.shape)
    if hasattr(value, "tolist"):
        return apparent_shape(value.tolist())
    if hasattr(value, "isoformat"):  # TOML's dates and times
        return NO_NUMBERS
    return () if hasattr(value, "real") or hasattr(value, "__float__") else None
