"""A document as a summary in plain lines, wrapped and coloured only on a terminal."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TextIO

import click

from lqcert.reports.document import (
    Block,
    Bullets,
    Code,
    Document,
    Facts,
    Fold,
    Grid,
    Item,
    Paragraph,
    visible,
)

_COLOURS = {
    "good": "green",
    "seen": "cyan",
    "bad": "red",
    "open": "yellow",
    "noted": "magenta",
    "neutral": None,
}
_STEP = "  "
_NARROWEST_TEXT = 30
_VALUE_WIDTH = 11  # six digits with an exponent


@dataclass(frozen=True)
class Lines:
    """Lays out all blocks but plots. With no width nothing is wrapped, so a log can be searched by line."""

    width: int | None = None
    colour: bool = False
    unfolded: bool = False

    def paint(self, text: str, **style: Any) -> str:
        return click.style(text, **style) if self.colour else text

    def hanging(self, lead: str, text: str, **style: Any) -> Iterator[str]:
        """`text` in a column to the right of `lead`."""
        indent = len(click.unstyle(lead))
        lines = visible(text).split("\n")
        if self.width:
            room = max(self.width - indent, _NARROWEST_TEXT)
            wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
            lines = [piece for line in lines for piece in wrapper.wrap(line) or [""]]
        for number, line in enumerate(lines):
            painted = self.paint(line, **style) if style else line
            yield ((" " * indent if number else lead) + painted).rstrip()

    def blocks(self, blocks: Sequence[Block], indent: str = "") -> Iterator[str]:
        items = [block for block in blocks if isinstance(block, Item)]
        widths = [
            max((len(visible(text)) for text in texts), default=0)
            for texts in ([item.status for item in items], [_label(item) for item in items])
        ]
        for block in blocks:
            match block:
                case Item():
                    yield from self.item(block, indent, *widths)
                case Paragraph(text, label):
                    yield from self.hanging(indent + (f"{visible(label)}: " if label else ""), text)
                case Bullets(entries):
                    for entry in entries:
                        yield from self.hanging(indent + "- ", entry)
                case Facts(entries):
                    yield from self.facts(entries, indent)
                case Grid():
                    yield from self.grid(block, indent)
                case Fold(_, inner) if self.unfolded:
                    yield from self.blocks(inner, indent)
                case Code(text, title):
                    # Flush left, so that it runs as pasted.
                    yield from self.hanging(indent, f"{title}:") if title else ()
                    yield from ("", visible(text).strip("\n"), "")
        if tag := next((item.tag for item in items if item.tag), ""):
            yield indent + self.paint(f"* {tag}", dim=True)

    def item(self, item: Item, indent: str, status_width: int, label_width: int) -> Iterator[str]:
        decisive = item.tone in ("bad", "open")
        status = self.paint(visible(item.status).ljust(status_width), fg=_COLOURS[item.tone], bold=decisive)
        label = self.paint(visible(_label(item)).ljust(label_width), bold=True)
        under = indent + " " * status_width + _STEP
        if self.width and len(under) + label_width + _NARROWEST_TEXT > self.width:
            yield f"{indent}{status}{_STEP}{label}".rstrip()
            yield from self.hanging(under + _STEP, item.statement)
        else:
            yield from self.hanging(f"{indent}{status}{_STEP}{label}{_STEP}", item.statement)
        yield from self.blocks(item.alert, under + _STEP)

    def facts(self, entries: Sequence[tuple[str, str, str]], indent: str) -> Iterator[str]:
        width = max(len(visible(name)) for name, _, _ in entries)
        for name, value, remark in entries:
            lead = indent + visible(name).ljust(width) + _STEP
            yield from self.hanging(lead, f"{value:{_VALUE_WIDTH}}  ({remark})" if remark else value)

    def grid(self, grid: Grid, indent: str) -> Iterator[str]:
        rows = [[visible(cell) for cell in row] for row in (grid.columns, *grid.rows) if row]
        widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
        if grid.title:
            yield indent + visible(grid.title)
        for first, *rest in rows:
            justify = str.rjust if grid.matrix else str.ljust
            lead = (str.ljust if grid.named else justify)(first, widths[0])
            yield (indent + _STEP + "   ".join([lead, *map(justify, rest, widths[1:])])).rstrip()
        if grid.caption:
            yield from self.hanging(indent + _STEP, grid.caption, dim=True)

    def document(self, document: Document) -> Iterator[str]:
        yield from self.hanging("", document.headline, fg=_COLOURS[document.tone], bold=True)
        yield from self.hanging("", document.subtitle)
        sections = document.sections_for("terminal")
        for section in sections:
            if not section.folded:
                yield ""
                yield from self.hanging("", section.title, bold=True)
                yield from self.blocks(section.blocks, _STEP)
        folded = [
            f"{section.title}: {', '.join(names)}."
            for section in sections
            if section.folded and (names := [each.name for each in section.blocks if isinstance(each, Item)])
        ]
        if folded:
            yield from ("", self.paint("Only in --report and --json", bold=True))
            yield from self.hanging(_STEP, "\n".join(folded), dim=True)


def _label(item: Item) -> str:
    return f"{item.name} *" if item.tag else item.name


def show(document: Document, file: TextIO | None) -> None:
    file = file or sys.stdout
    colour = not os.environ.get("NO_COLOR")
    lines = Lines(shutil.get_terminal_size().columns, colour) if file.isatty() else Lines()
    encoding = file.encoding or "utf-8"
    text = "\n".join(lines.document(document))
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), file)
