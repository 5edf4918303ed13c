"""The parts that the views share: enclosures, matrices and exhibits, abridged to a readable size."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import prod
from typing import Any

from lqcert.formats.certificate import Enclosure
from lqcert.formats.exhibits import Exhibit
from lqcert.reports.bounds import PAGE_DIGITS, contains_zero, digits_achieved, interval, rounded
from lqcert.reports.document import Content, Facts, Figure, Fold, Grid, Item

SCALAR_DIGITS = 50
ENTRY_DIGITS = 17
LIST_ROWS = 12
WHOLE_MATRIX = 12  # rows or columns
MATRIX_CORNERS = 6  # what shows of more
_GLANCE_ENTRIES = 16
_GLANCE_COLUMNS = 6
EXHIBIT_ROWS = 200
SEE_JSON = "The JSON result has all of it."


def shown(length: int, limit: int) -> list[int | None]:
    """The indices to print from both ends, with None where the rest is left out."""
    if length <= limit:
        return list(range(length))
    return [*range(limit - limit // 3), None, *range(length - limit // 3, length)]


def _of_matrix(length: int) -> list[int | None]:
    return shown(length, WHOLE_MATRIX if length <= WHOLE_MATRIX else MATRIX_CORNERS)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def tally(groups: Mapping[str, Iterable[Item]]) -> str:
    """A sentence for each group that has items, such as `Checks: 1 failed, 9 passed.`"""
    counts = {name: Counter(item.status for item in items) for name, items in groups.items()}
    return " ".join(
        f"{name}: {', '.join(f'{number} {status}' for status, number in statuses.items())}."
        for name, statuses in counts.items()
        if statuses
    )


def shape(value: Any) -> tuple[int, ...]:
    if not isinstance(value, list):
        return ()
    return (len(value), *shape(value[0])) if value else (0,)


def is_small(value: Any) -> bool:
    """Whether it fits a terminal's summary."""
    size = shape(value)
    return prod(size) <= _GLANCE_ENTRIES and prod(size[1:]) <= _GLANCE_COLUMNS


def _accuracy(bounds: Iterable[tuple[str, str]], enclosure: Enclosure, enough: int | None) -> str:
    """How well the entries are known, or nothing if that is to `enough` digits."""
    inexact = [pair for pair in bounds if digits_achieved(*pair) is not None]
    digits = min((digits_achieved(*pair) or 0 for pair in inexact if not contains_zero(*pair)), default=None)
    if enough is not None and (
        digits >= enough if digits is not None else "bracket" not in enclosure or not inexact
    ):
        return ""
    if digits is None:
        accuracy = "possibly zero" if inexact else "known exactly"
    else:
        accuracy = f"known to {count(digits, 'digit')}" if digits else "only bounded"
        accuracy += " or possibly zero" * any(contains_zero(*pair) for pair in inexact)
    return f"{accuracy}; {enclosure['bracket'].rstrip('.')}" if "bracket" in enclosure else accuracy


def _number(lower: str, upper: str, digits: int | None, most: int = ENTRY_DIGITS) -> str:
    return interval(lower, upper, most) if digits is None else rounded(lower, upper, digits)


def matrix(
    title: str,
    size: Sequence[int],
    entry: Callable[[int, int], str],
    caption: str = "",
    row_names: Sequence[str] = (),
    column_names: Sequence[str] = (),
) -> Grid:
    rows, columns = _of_matrix(size[0]), _of_matrix(size[1])
    cells = [["…" if i is None or j is None else entry(i, j) for j in columns] for i in rows]
    header = ["…" if j is None else column_names[j] for j in columns if column_names]
    if row_names:
        cells = [["…" if i is None else row_names[i], *row] for i, row in zip(rows, cells, strict=True)]
        header = header and ["", *header]
    if None in rows + columns:
        caption = f"{caption and caption.rstrip('.') + '. '}Abridged. {SEE_JSON}"
    return Grid(cells, header, f"{title} ({size[0]} × {size[1]})", caption, True, bool(row_names))


def _enclosed_matrix(name: str, enclosure: Enclosure, digits: int | None, meaning: str) -> Grid:
    lower, upper = enclosure["lower"], enclosure["upper"]
    height, width = shape(lower)
    cells = {
        (i, j): (lower[i][j], upper[i][j])
        for i in _of_matrix(height)
        for j in _of_matrix(width)
        if i is not None and j is not None
    }
    accuracy = _accuracy(cells.values(), enclosure, digits)
    caption = f"These entries are {accuracy}." if accuracy else meaning
    return matrix(name, (height, width), lambda i, j: _number(*cells[i, j], digits), caption)


def _sequences(
    length: int, columns: Mapping[str, Enclosure], digits: int | None, names: Sequence[str]
) -> Grid:
    names = names if len(names) == length else [str(i + 1) for i in range(length)]
    rows = [
        ["…"] * (len(columns) + 1)
        if i is None
        else [names[i], *(_number(e["lower"][i], e["upper"][i], digits) for e in columns.values())]
        for i in shown(length, LIST_ROWS)
    ]
    remarks = [
        f"{name} is {accuracy}."
        for name, e in columns.items()
        if (accuracy := _accuracy(zip(e["lower"], e["upper"], strict=True), e, digits))
    ]
    if length > LIST_ROWS:
        remarks.append(f"Abridged from {length} rows. {SEE_JSON}")
    return Grid(rows, ["", *columns], caption=" ".join(remarks), named=True)


def enclosures(
    named: Mapping[str, Enclosure],
    digits: int | None = PAGE_DIGITS,
    meanings: Mapping[str, str] | None = None,
    row_names: Sequence[str] = (),
) -> list[Content]:
    """The scalars as one list, then the sequences of each length as one table, then each matrix.

    Each is rounded to `digits`, or says why it has fewer. With None, each has its radius and its accuracy.
    """
    scalars, matrices = [], []
    sequences: dict[int, dict[str, Enclosure]] = defaultdict(dict)
    for name, enclosure in named.items():
        bounds, meaning = (enclosure["lower"], enclosure["upper"]), (meanings or {}).get(name, "")
        match shape(bounds[0]):
            case ():
                accuracy = _accuracy([bounds], enclosure, digits)
                remark = (meaning or accuracy) if digits == PAGE_DIGITS else (accuracy or meaning)
                scalars.append((name, _number(*bounds, digits, SCALAR_DIGITS), remark))
            case (length,):
                sequences[length][name] = enclosure
            case _:
                matrices.append(_enclosed_matrix(name, enclosure, digits, meaning))
    tables = [_sequences(length, each, digits, row_names) for length, each in sequences.items() if length]
    return [*([Facts(scalars)] if scalars else []), *tables, *matrices]


def all_digits(named: Mapping[str, Enclosure]) -> list[Content]:
    return [Fold("More digits", enclosures(named, None))] if named else []


def plain(value: Any) -> str:
    """An exact fact or a setting."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return f"[{', '.join('…' if i is None else plain(value[i]) for i in shown(len(value), LIST_ROWS))}]"
    if isinstance(value, dict):
        return ", ".join(f"{name}: {plain(entry)}" for name, entry in value.items())
    return str(value)


def facts(named: Mapping[str, Any]) -> list[Content]:
    return [Facts([(name, plain(value), "") for name, value in named.items()])] if named else []


def exhibit(source: Exhibit) -> Content:
    if source["type"] == "plot":
        return Figure(source)
    rows, caption = source["rows"], source.get("caption", "")
    if len(rows) > EXHIBIT_ROWS:
        caption = f"{caption} Abridged from {len(rows)} rows. {SEE_JSON}".strip()
    gap = ["…"] * len(source["columns"])
    kept = [gap if i is None else rows[i] for i in shown(len(rows), EXHIBIT_ROWS)]
    return Grid(kept, source["columns"], source["title"], caption)
