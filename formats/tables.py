"""One matrix in a text table, as NumPy, MATLAB, pandas or a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_ENTRIES, MAX_ROWS, check_limit
from lqcert.formats.literals import cell, matrix_entries
from lqcert.formats.numbers import exact_entries, shown

# What a number, or a failed attempt at one, begins with. A row of these is never taken for a heading.
_NUMERIC = re.compile(r"""(?i)['"(=\s]*[-+−–]?\s*(?:[.,]?\d|(?:nan?|n/a|inf|infinity|null|none)$|#)""")
_COMMENT = re.compile(r"""\s*(?:%|//|```|"?sep=|#(?![A-Z/0]+[!?]|N/A|#+[,;\t]))""")
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_GAPS = ("nan", "na", "n/a", "#n/a", "null", "none")


class Row(NamedTuple):
    line: int
    cells: list[str]


def parse_table(text: str, *, gaps: bool = False) -> tuple[Any, list[str]]:
    """The matrix, flat if it is one row or column, and a remark on each liberty taken to read it.

    With `gaps`, a cell that is empty or says NaN is a missing value, and becomes NaN.
    """
    check_limit(max(text.count("\n"), text.count("\r")), MAX_ROWS, "lines")
    check_limit(sum(map(text.count, ",;\t")), MAX_ENTRIES + MAX_ROWS, "entries")
    numbered = enumerate(re.split(r"\r\n?|\n", text), 1)
    lines = {number: line for number, line in numbered if line.strip() and not _COMMENT.match(line)}
    if next(iter(lines.values()), "").lstrip().startswith("["):
        return matrix_entries("\n".join(lines.values())), []
    rows, remarks = _body(list(_rows(lines)), gaps)
    if gaps:
        _check_no_empty_step(text, rows)
    if _has_decimal_commas(rows):
        rows = [Row(line, [word.replace(",", ".") for word in cells]) for line, cells in rows]
        remarks.append("commas are read as decimal marks")
    absent = [[gaps and word.lower() in _GAPS for word in row.cells] for row in rows]
    cells = [
        [0.0 if gap else cell(word) for gap, word in zip(flags, row.cells, strict=True)]
        for flags, row in zip(absent, rows, strict=True)
    ]
    return (
        np.where(absent, np.nan, exact_entries(cells)) if gaps else exact_entries(cells)
    ).squeeze(), remarks


def _check_no_empty_step(text: str, rows: list[Row]) -> None:
    """Spreadsheets write a missing step as they do an empty row. Only a bare line among columns is clear."""
    lines = re.split(r"\r\n?|\n", text)
    for number in sorted(set(range(rows[0].line, rows[-1].line)) - {row.line for row in rows}):
        if not _COMMENT.match(line := lines[number - 1]) and (line.strip(" ") or len(rows[0].cells) == 1):
            raise InputError(
                f"line {number} is empty; write NaN in its cells if that step is missing, or delete it"
            )


def _delimiter(lines: list[str]) -> str | None:
    """Titles and headings may hold any mark, so the last line with a digit and a mark decides."""
    for index, line in enumerate(line for line in reversed(lines) if re.search(r"\d", line)):
        bare = re.sub(r'"[^"]*"', "", line).strip()
        if (not index or _NUMERIC.match(line)) and (marks := [mark for mark in ";\t|," if mark in bare]):
            return marks[0]
    return None


def _rows(lines: dict[int, str]) -> Iterator[Row]:
    delimiter = _delimiter(list(lines.values()))
    count = 0
    for number, line in lines.items():
        try:
            if delimiter or '"' in line:
                cells = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
            else:
                cells = line.split(maxsplit=MAX_ENTRIES + MAX_ROWS)
        except csv.Error as error:
            raise InputError(f"line {number} cannot be read ({error}); save the table again") from None
        count += len(cells)
        check_limit(count, MAX_ENTRIES + MAX_ROWS, "entries")
        if any(cells := [word.strip() for word in cells]):
            yield Row(number, cells)


def _body(rows: list[Row], gaps: bool) -> tuple[list[Row], list[str]]:
    """The numbers, without titles, headings, row labels and empty margins."""
    start = next((i for i, row in enumerate(rows) if any(map(_NUMERIC.match, row.cells))), None)
    if start is None:
        raise InputError("holds no numbers; give one row of the matrix on each line")
    headings, rows = rows[:start], rows[start:]
    if len(rows) > 1 and _counts(rows[0].cells[1:]) and not rows[0].cells[0] and rows[1].cells[0]:
        headings, rows = [*headings, rows[0]], rows[1:]  # pandas numbers the columns
    remarks = [f"line {row.line} is read as a heading" for row in headings[-1:]]
    if len(headings) > 1:
        remarks = [f"lines up to {headings[-1].line} are read as headings"]
    left = min(next(i for i, word in enumerate(row.cells) if word) for row in rows)
    labels = [row.cells[left] for row in rows]
    corner = headings[-1].cells[left : left + 1] if headings else None
    if (corner == [""] and _counts(labels)) or (all(labels) and not any(map(_NUMERIC.match, labels))):
        left += 1
        remarks.append("the first column is read as labels")
    if gaps:
        right = max(len(_trimmed(cells.copy())) for _, cells in rows)
        rows = [Row(line, [word or "nan" for word in cells[:right]]) for line, cells in rows]
    rows = [Row(line, _trimmed(cells[left:])) for line, cells in rows]
    _check_rectangle(rows)
    if not headings:
        _check_no_numbered_heading(rows)
    return rows, remarks


def _counts(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    return bool(cells) and any(
        all(word == str(index) for index, word in enumerate(cells, first)) for first in (0, 1)
    )


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _check_rectangle(rows: list[Row]) -> None:
    first = rows[0]
    for line, cells in rows:
        if "" in cells:
            raise InputError(f"line {line} has an empty cell; write 0 if that is what it means")
        if len(cells) != len(first.cells):
            raise InputError(
                f"line {line} has width {len(cells)} but line {first.line} has width {len(first.cells)}; "
                "fill in every cell, and put # before any line that is not a row of the matrix"
            )


def _check_no_numbered_heading(rows: list[Row]) -> None:
    (line, first), *rest = rows
    is_numbered = rest and 1 < len(first) != len(rows) and first[0] == "0" and _counts(first)
    if is_numbered and all("." in word or "e" in word for row in rest for word in row.cells):
        raise InputError(
            f"line {line} may be pandas' column numbers or a row of the matrix; "
            "save with header=False, or write its 0 as 0.0"
        )


def _has_decimal_commas(rows: list[Row]) -> bool:
    commas = [(line, word) for line, cells in rows for word in cells if "," in word]
    if not commas:
        return False
    # 1,2;3,4 is also how MATLAB writes two rows.
    may_be_rows = len(commas) == len(rows) * len(rows[0].cells) and 1 in (len(rows), len(rows[0].cells))
    if (
        not may_be_rows
        and all(_DECIMAL_COMMA.fullmatch(word) for _, word in commas)
        and not all(_MAYBE_THOUSANDS.fullmatch(word) for _, word in commas)
        and not any("." in word for row in rows for word in row.cells)
    ):
        return True
    line, word = commas[0]
    raise InputError(
        f"line {line}: the comma in {shown(word)} is ambiguous; "
        "write numbers with a decimal point and no thousands separator, and one row on each line"
    )
