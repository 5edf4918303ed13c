"""The parts that the views share: enclosures, matrices and exhibits, abridged to a readable size."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lqcert.formats.certificate import Enclosure
from lqcert.formats.exhibits import Exhibit
from lqcert.reports.bounds import contains_zero, digits_achieved, interval
from lqcert.reports.document import Content, Facts, Figure, Grid, Item

SCALAR_DIGITS = 50
ENTRY_DIGITS = 8
LIST_ROWS = 12
MATRIX_ROWS = 8
MATRIX_COLUMNS = 6
EXHIBIT_ROWS = 200
SEE_JSON = "The JSON result has all of it."


def shown(length: int, limit: int) -> list[int | None]:
    """The indices to print from both ends, with None where the rest is left out."""
    if length <= limit:
        return list(range(length))
    return [*range(limit - limit // 3), None, *range(length - limit // 3, length)]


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


def _accuracy(bounds: Iterable[tuple[str, str]], enclosure: Enclosure, enough: int | None) -> str:
    """How well the entries are known, or nothing if that is to `enough` digits."""
    inexact = [pair for pair in bounds if digits_achieved(*pair) is not None]
    digits = min((digits_achieved(*pair) or 0 for pair in inexact if not contains_zero(*pair)), default=None)
    if "bracket" not in enclosure and enough is not None and (digits is None or digits >= enough):
        return ""
    if digits is None:
        accuracy = "possibly zero" if inexact else "known exactly"
    else:
        accuracy = f"known to {count(digits, 'digit')}" if digits else "only bounded"
        accuracy += " or possibly zero" * any(contains_zero(*pair) for pair in inexact)
    return f"{accuracy}; {enclosure['bracket'].rstrip('.')}" if "bracket" in enclosure else accuracy


def matrix(title: str, size: Sequence[int], entry: Callable[[int, int], str], caption: str = "") -> Grid:
    rows, columns = shown(size[0], MATRIX_ROWS), shown(size[1], MATRIX_COLUMNS)
    cells = [["…" if i is None or j is None else entry(i, j) for j in columns] for i in rows]
    if None in rows + columns:
        caption = f"{caption} Abridged. {SEE_JSON}".strip()
    return Grid(cells, title=f"{title} ({size[0]} × {size[1]})", caption=caption)


def _enclosed_matrix(name: str, enclosure: Enclosure, enough: int | None) -> Grid:
    lower, upper = enclosure["lower"], enclosure["upper"]
    height, width = shape(lower)
    cells = {
        (i, j): (lower[i][j], upper[i][j])
        for i in shown(height, MATRIX_ROWS)
        for j in shown(width, MATRIX_COLUMNS)
        if i is not None and j is not None
    }
    accuracy = _accuracy(cells.values(), enclosure, enough)
    caption = accuracy and f"These entries are {accuracy}."
    return matrix(name, (height, width), lambda i, j: interval(*cells[i, j], ENTRY_DIGITS), caption)


def _sequences(length: int, columns: Mapping[str, Enclosure], enough: int | None) -> Grid:
    rows = [
        ["…"] * (len(columns) + 1)
        if i is None
        else [str(i + 1), *(interval(e["lower"][i], e["upper"][i], ENTRY_DIGITS) for e in columns.values())]
        for i in shown(length, LIST_ROWS)
    ]
    remarks = [
        f"{name} is {accuracy}."
        for name, e in columns.items()
        if (accuracy := _accuracy(zip(e["lower"], e["upper"], strict=True), e, enough))
    ]
    if length > LIST_ROWS:
        remarks.append(f"Abridged from {length} rows. {SEE_JSON}")
    return Grid(rows, ["#", *columns], caption=" ".join(remarks))


def enclosures(named: Mapping[str, Enclosure], enough: int | None = None) -> list[Content]:
    """The scalars as one list, then the sequences of each length as one table, then each matrix.

    Each says how many digits were achieved, unless those are `enough`.
    """
    scalars, matrices = [], []
    sequences: dict[int, dict[str, Enclosure]] = defaultdict(dict)
    for name, enclosure in named.items():
        bounds = enclosure["lower"], enclosure["upper"]
        match shape(bounds[0]):
            case ():
                scalars.append(
                    (name, interval(*bounds, SCALAR_DIGITS), _accuracy([bounds], enclosure, enough))
                )
            case (length,):
                sequences[length][name] = enclosure
            case _:
                matrices.append(_enclosed_matrix(name, enclosure, enough))
    tables = [_sequences(length, columns, enough) for length, columns in sequences.items() if length]
    return [*([Facts(scalars)] if scalars else []), *tables, *matrices]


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
