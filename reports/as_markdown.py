"""A document as GitHub-flavoured Markdown of bounded size."""

import html
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

from lqcert.reports.blocks import SEE_JSON
from lqcert.reports.document import (
    Bullets,
    Code,
    Content,
    Document,
    Facts,
    Figure,
    Fold,
    Grid,
    Item,
    Paragraph,
    Section,
    visible,
)

MAX_BYTES = 60_000  # fits a pull request's comment as well as a job summary
_MAX_TEXT = 1500
_MARKS = {"good": "✅", "seen": "🔹", "bad": "❌", "open": "⚠️", "noted": "🔸", "neutral": "▫️"}
_ABRIDGED = f"*Parts of this report were left out to keep it small. {SEE_JSON}*"
_MARKUP = re.compile(
    r"""[\\`*\[\]<>|&~$#@]
    | (?<![^\W_])_ | _(?![^\W_])  # within a word, an underscore is no emphasis
    | :(?=\S) | (?<=www)\.        # links and emoji
    | ^[-+=]                      # lists and rules
    """,
    re.VERBOSE,
)
_LIST_NUMBER = re.compile(r"^\d+(?=[.)]( |$))")


class Rank(IntEnum):
    """The order in which parts get the room that there is."""

    OUTLINE = 0
    ALERT = 1
    EVIDENCE = 2


def _escape(text: str) -> str:
    text = " ".join(visible(text).split())
    if len(text) > _MAX_TEXT:
        text = text[:_MAX_TEXT].rpartition(" ")[0] + " …"  # at a space, never within a number
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", text))


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    width = max(map(len, (columns, *rows)))
    header = [*columns, *[""] * (width - len(columns))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * width, *rows))


def _titled(title: str, *parts: str) -> str:
    return "\n\n".join(filter(None, (title and f"**{_escape(title)}**", *parts)))


def _folded(title: str, *parts: str) -> str:
    return "\n\n".join([f"<details><summary>{html.escape(title)}</summary>", *parts, "</details>"])


def _content(block: Content) -> str:
    match block:
        case Paragraph(text, label):
            return f"**{_escape(label)}:** {_escape(text)}" if label else _escape(text)
        case Bullets(entries):
            return "\n".join(f"- {_escape(entry)}" for entry in entries)
        case Facts(entries):
            return "\n".join(
                f"- **{_escape(name)}:** {_escape(f'{value} ({remark})' if remark else value)}"
                for name, value, remark in entries
            )
        case Grid(rows, columns, title, caption):
            table = _table([*map(_escape, columns)], [[*map(_escape, row)] for row in rows]) if rows else ""
            return _titled(title, table, _escape(caption))
        case Code(text, title):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return _titled(title, f"{fence}\n{visible(text).rstrip()}\n{fence}")
        case Fold(title, inner):
            return _folded(title, *map(_content, inner))
        case Figure(plot):
            return _titled(
                plot["title"], _escape(f"{plot.get('caption', '')} (The HTML report has the plot.)")
            )


def _details(item: Item) -> str:
    return "\n\n".join(
        [f"### {_escape(item.name)}: {item.status}", *map(_content, (*item.alert, *item.evidence))]
    )


def _items(items: Sequence[Item]) -> Iterator[tuple[Rank, str]]:
    rows = []
    for item in items:
        name = _escape(item.name) + (item.tag and f" ({item.tag})")
        rows.append([f"{_MARKS[item.tone]} {item.status}", name, _escape(item.statement)])
    yield Rank.OUTLINE, _table(["Result", "Name", "Statement"], rows)
    yield from ((Rank.ALERT, _details(item)) for item in items if item.alert)
    if rest := "\n\n".join(_details(item) for item in items if item.evidence and not item.alert):
        yield Rank.EVIDENCE, _folded("Details", rest)


def _parts(section: Section) -> Iterator[tuple[Rank, str]]:
    if items := [block for block in section.blocks if isinstance(block, Item)]:
        yield from _items(items)
    for block in section.blocks:
        if not isinstance(block, Item):
            yield Rank.EVIDENCE if isinstance(block, Grid | Figure | Fold) else Rank.OUTLINE, _content(block)


def _section(section: Section) -> list[tuple[Rank, str]]:
    if section.folded:
        return [(Rank.EVIDENCE, _folded(section.title, *(text for _, text in _parts(section))))]
    return [(Rank.OUTLINE, f"## {_escape(section.title)}"), *_parts(section)]


def render(document: Document) -> str:
    head = f"# {_MARKS[document.tone]} {_escape(document.headline)}\n\n{_escape(document.subtitle)}"
    parts = [part for section in document.sections_for("pages") for part in _section(section)]
    sizes = [len(text.encode()) + 2 for _, text in parts]
    room = MAX_BYTES - len(f"{head}\n\n{_ABRIDGED}\n".encode())
    kept = []
    for index in sorted(range(len(parts)), key=lambda index: (parts[index][0], sizes[index])):
        if sizes[index] <= room:
            room -= sizes[index]
            kept.append(index)
    notice = [_ABRIDGED] if len(kept) < len(parts) else []
    return "\n\n".join([head, *notice, *(parts[index][1] for index in sorted(kept))]) + "\n"
