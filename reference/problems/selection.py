"""The user's choice of entries: `--use A=Ad,C` and `--ignore NAME,...`."""

import os
import shlex
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, Self

from lqcert.formats.errors import COMMAND_LINE, InputError
from lqcert.formats.numbers import shown
from lqcert.reference.problems.keys import KEYS, canonical
from lqcert.reference.problems.sources import Entry, Source, listed


@dataclass(frozen=True)
class Selection:
    use: dict[str, str]  # key → name. A name that maps to itself is read under its own key
    ignore: tuple[str, ...]  # each a name, or several with commas between them

    @classmethod
    def of(cls, use: Any = None, ignore: Any = None, extra: Collection[str] = ()) -> Self:
        """`extra` are keys beyond those of a problem."""
        if isinstance(use, Mapping):
            pairs = [(str(key), str(name)) for key, name in use.items()]
        else:
            parts = [item.partition("=") for text in _texts(use) for item in _split(text)]
            pairs = [(key.strip(), (name if sign else key).strip()) for key, sign, name in parts]
        chosen: dict[str, str] = {}
        for given, name in pairs:
            key = given if given == name or given in extra else canonical(given)
            if key is None:
                keys = ", ".join(sorted(KEYS))
                raise _error("use", f"{shown(given)} is no key; write KEY=NAME, with one of {keys}")
            if chosen.setdefault(key, name) != name:
                raise _error("use", f"gives {key} twice; keep one")
        return cls(chosen, tuple(_texts(ignore)))

    def ignored_names(self, sources: Sequence[Source]) -> list[str]:
        names = {entry.name for entry in _choosable(sources)}
        parts = (name for text in self.ignore for name in ([text] if text in names else _split(text)))
        return list(dict.fromkeys(parts))

    def check_ignored(self, sources: Sequence[Source]) -> None:
        for name in self.ignored_names(sources):
            if not _named(name, _choosable(sources)):
                raise _unmatched("ignore", name, sources)

    def record(self, sources: Sequence[Source]) -> dict[str, Any]:
        """The keywords with which `as_problem` makes the same choice from these sources."""
        ignored = [name for name in self.ignored_names(sources) if _named(name, _choosable(sources))]
        return {option: value for option, value in (("use", self.use), ("ignore", ignored)) if value}

    def applied(self, sources: Sequence[Source]) -> list[Source]:
        """The sources with only the chosen entries, under the chosen keys."""
        if not self.use and not self.ignore:
            return list(sources)
        entries = _choosable(sources)
        ignored = {entry for name in self.ignored_names(sources) for entry in _named(name, entries)}
        readings = {entry: [] if self.use or entry in ignored else [entry] for entry in entries}
        for key, name in self.use.items():
            for entry, reading in _readings(key, name, sources):
                if entry not in ignored:
                    readings[entry].append(reading)
        return [_narrowed(source, readings) if source.choosable else source for source in sources]


def chosen_entries(
    table: Mapping[str, Any], use: Any, ignore: Any, always: Collection[str]
) -> tuple[dict[str, Any], list[str]]:
    """The choice from a flat table of keys, and notes on it. `use` need not list `always`."""
    selection = Selection.of(use, ignore)
    entries = [Entry(name, name, value, None) for name, value in table.items() if name not in always]
    source = Source("the family", entries, choosable=True)
    selection.check_ignored([source])
    [source] = selection.applied([source])
    kept = {name: table[name] for name in always if name in table}
    return kept | {str(entry.key): entry.value for entry in source.entries}, list(source.notes)


def command_with(arguments: list[str], options: list[str]) -> str:
    """An indented line to paste: the user's command with `options`, and without its own --use."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    kept = [
        word
        for before, word in zip(["", *arguments], arguments[:end], strict=False)
        if "--use" not in (before, word.partition("=")[0])
    ]
    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return f"    {quoted(['lqcert', *kept, *options, *arguments[end:]])}"


def _readings(key: str, name: str, sources: Sequence[Source]) -> list[tuple[Entry, Entry]]:
    entries = _choosable(sources)
    if key != name:
        found = [(e, replace(e, key=key, renamed=True)) for e in entries if e.name == name]
    else:
        named = _named(name, entries) or [e for e in entries if e.key and e.key == canonical(name)]
        found = [(e, e if e.key else replace(e, key=canonical(e.bare_name), renamed=True)) for e in named]
        if found and not any(reading.key for _, reading in found):
            raise _error("use", f"{name} is no key; say what it is, as in KEY={name}")
    if not found:
        raise _unmatched("use", name, sources)
    return found


def _narrowed(source: Source, readings: Mapping[Entry, list[Entry]]) -> Source:
    entries = [reading for entry in source.entries for reading in readings[entry]]
    notes = [f"{entry.name} is read as {entry.key}." for entry in entries if entry.renamed and entry.key]
    if left := [entry for entry in source.entries if not readings[entry]]:
        notes.append(f"Left out of {source.name or 'the arguments'} on request: {listed(left)}.")
    return replace(source, entries=entries, notes=(*source.notes, *notes))


def _choosable(sources: Sequence[Source]) -> list[Entry]:
    return [entry for source in sources if source.choosable for entry in source.entries]


def _named(name: str, entries: Collection[Entry]) -> list[Entry]:
    """The entry of this name, or all that stand in the table of this name."""
    return [entry for entry in entries if entry.name == name or entry.name.startswith(f"{name}.")]


def _texts(given: Any) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(text) for text in (given if several else [given]) if text is not None]


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _unmatched(option: str, name: str, sources: Sequence[Source]) -> InputError:
    entries = _choosable(sources)
    close = [e.name for e in entries if e.bare_name == name] or get_close_matches(
        name, [e.name for e in entries]
    )
    remedy = f"did you mean {close[0]}?" if close else f"the entries are {listed(entries) or 'none'}"
    return _error(option, f"{shown(name)} names no entry; {remedy}")


def _error(option: str, message: str) -> InputError:
    return InputError(message, key=option if COMMAND_LINE.get() is None else f"--{option}")
