"""Matrices written as text: `[1 2; 3 4]`, `[[1, 2], [3, 4]]`, `diag(1, 2)` and `3*I`. Nothing is evaluated.

As in a file, a bare number is that float64, while `1/3` and a quoted `"0.1"` are exact.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_ENTRIES, MAX_ORDER, MAX_ROWS, check_limit
from lqcert.formats.numbers import Data, exact_entries, shown

_FORMS = "[1 2; 3 4], [[1, 2], [3, 4]], diag(1, 2), I, 3*I, eye(2) or zeros(2, 1)"
_IDENTITY = re.compile(r"(?P<scale>[^*I]{0,200}?)\*? ?(?:I|eye\( ?(?P<size>[1-9][0-9]{0,8}) ?\))")
_ZEROS = re.compile(r"zeros\(\(? ?([1-9][0-9]{0,8}) ?, ?([1-9][0-9]{0,8}) ?\)?\)")
_FORTRAN = re.compile(r"[+-]?[0-9]*\.[0-9]+[dD][+-]?[0-9]+")
_DIAGONAL = re.compile(r"diag\((.*)\)", re.DOTALL)


@dataclass(frozen=True)
class Identity:
    """A multiple of the identity, whose size the other matrices decide."""

    scale: Data

    def of_size(self, size: int) -> Data:
        return _diagonal(np.full(size, self.scale))


def matrix_entries(value: Any) -> Data | Identity:
    """As `exact_entries`, and a string may also be a whole matrix."""
    if not isinstance(value, str):
        return value if isinstance(value, Identity) else exact_entries(value)
    text = value.strip().removesuffix(";").rstrip()
    if match := _IDENTITY.fullmatch(text):
        scale = match["scale"].strip()
        identity = Identity(exact_entries(cell(scale + "1" if scale in ("", "-") else scale)))
        return identity.of_size(int(match["size"])) if match["size"] else identity
    if match := _ZEROS.fullmatch(text):
        return exact_entries(np.broadcast_to(0.0, (int(match[1]), int(match[2]))))
    if match := _DIAGONAL.fullmatch(text):
        diagonal = exact_entries(_rows(match[1].strip().removeprefix("[").removesuffix("]")))
        if diagonal.size != max(diagonal.shape):
            raise InputError("diag takes one list of numbers, as in diag(1, 2)")
        return _diagonal(diagonal.ravel())
    if text.startswith("[") and text.endswith("]'"):
        transposed = exact_entries(_rows(text[1:-2].strip()))
        return np.atleast_2d(transposed).T.copy()
    if text.startswith("[") and text.endswith("]"):
        return exact_entries(_rows(text[1:-1].strip()))
    if re.search(r"[][(;*]", text):
        raise InputError(f"{shown(value)} is not a matrix; write one as {_FORMS}")
    return exact_entries(text)


def cell(text: str) -> float | str:
    """One number of a literal or a table: a float, or a string for `exact_number` to read or refuse."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    try:
        return float(text)
    except ValueError:
        if _FORTRAN.fullmatch(text):
            return float(text.lower().replace("d", "e"))
    return text[1:-1] if len(text) > 2 and text[0] == text[-1] and text[0] in "'\"" else text


def _rows(text: str) -> list[Any]:
    """What stands between the outer brackets. One row without brackets of its own stays flat."""
    check_limit(max(map(text.count, "[;\n")), MAX_ROWS, "rows")
    check_limit(text.count(","), MAX_ENTRIES, "entries")
    check_limit(len(text.split(maxsplit=MAX_ENTRIES + MAX_ROWS)), MAX_ENTRIES + MAX_ROWS, "entries")
    if text.startswith("["):
        inner = text.removesuffix(",").removeprefix("[").removesuffix("]")
        return [_row(line) for line in re.split(r"\]\s*+(?:[,;]\s*+)?\[", inner)]
    rows = [_row(line) for line in re.split(r"[;\n]", re.sub(r"\.\.\.[ \r]*+\n", " ", text)) if line.strip()]
    return rows[0] if len(rows) == 1 else rows


def _row(line: str) -> list[float | str]:
    cells = []
    for field in line.strip().removesuffix(",").split(","):
        # An empty field is a missing number, to be refused and not skipped.
        cells += [cell(word) for word in field.split() or [""]]
    return cells


def _diagonal(entries: Data) -> Data:
    check_limit(len(entries), MAX_ORDER, "rows")
    matrix = np.full((len(entries),) * 2, entries[0] - entries[0])
    np.fill_diagonal(matrix, entries)
    return matrix
