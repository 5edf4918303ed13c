"""What a report says, apart from how a format lays it out. Every string is plain text, never markup."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from lqcert.formats.exhibits import Plot

# "seen" is a positive answer that is no proof. "noted" is a negative one that does not decide the outcome.
Tone = Literal["good", "seen", "bad", "open", "noted", "neutral"]

# Controls other than tab and newline, marks that reorder or break text, and what XML forbids.
_INVISIBLE = re.compile("[\0-\b\v-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """Spell out the characters that a terminal or a parser would act on."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


@dataclass(frozen=True)
class Paragraph:
    text: str
    label: str = ""


@dataclass(frozen=True)
class Bullets:
    entries: Sequence[str]


@dataclass(frozen=True)
class Grid:
    """A table. Without `columns` it has no header row. If it is `named`, each row starts with its name."""

    rows: Sequence[Sequence[str]]
    columns: Sequence[str] = ()
    title: str = ""
    caption: str = ""
    matrix: bool = False
    named: bool = False


@dataclass(frozen=True)
class Facts:
    """Named entries, each with an optional remark."""

    entries: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Code:
    """Text to copy, which no format may reflow."""

    text: str
    title: str = ""


@dataclass(frozen=True)
class Figure:
    plot: Plot


@dataclass(frozen=True)
class Fold:
    """Detail on request, which the terminal and a printed page leave out."""

    title: str
    blocks: Sequence["Content"]


Content = Paragraph | Bullets | Grid | Facts | Code | Figure | Fold


@dataclass(frozen=True)
class Item:
    """A claim, check or finding. It is "bad" or "open" only if it bears on the exit status."""

    name: str
    status: str
    tone: Tone
    statement: str
    tag: str = ""
    alert: Sequence[Content] = ()  # shown everywhere
    evidence: Sequence[Content] = ()  # left out of the terminal


Block = Content | Item


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    only: Literal["terminal", "pages", None] = None
    folded: bool = False  # the terminal then only names its items


@dataclass(frozen=True)
class Body:
    """The part of a document that depends on the kind of record."""

    sections: Sequence[Section]
    scope: Sequence[str]  # what is and is not proved
    tally: str = ""
    settings: Mapping[str, object] = field(default_factory=dict)
    success: Tone = "good"  # the tone of exit status 0
    seconds: Mapping[str, float] = field(default_factory=dict)  # where the record's data holds them
    details: Sequence[Section] = ()  # these follow the notes and the illustrations
    design: str | None = None  # the name, perhaps empty, of a design that a reviewer may sign for


@dataclass(frozen=True)
class Document:
    kind: str
    title: str
    headline: str
    tone: Tone
    tally: str
    sections: Sequence[Section]
    seconds: Mapping[str, float] = field(default_factory=dict)  # by the name of the item
    elapsed: float = 0.0
    design: str | None = None
    day: date = field(default_factory=date.today)  # never stored, so that no certificate can lie about it

    @property
    def subtitle(self) -> str:
        """The headline about a design has said what it is, and so its own name takes the title's place."""
        name = self.title if self.design is None else self.design
        named = name and f"{name.rstrip('.')}."
        return " ".join(
            filter(None, (named, self.tally, f"Reported on {self.day}." * (self.design is not None)))
        )

    def sections_for(self, medium: Literal["terminal", "pages"]) -> list[Section]:
        return [section for section in self.sections if section.blocks and section.only in (medium, None)]
