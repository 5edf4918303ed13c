"""Where the entries of a problem come from: files, mappings, objects and `--set`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from lqcert.formats.apparent import Shape, apparent_shape
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.files import is_matrix_file, printable, read_entries, read_matrix
from lqcert.formats.limits import MAX_DEPTH
from lqcert.formats.literals import cell
from lqcert.formats.numbers import shown
from lqcert.formats.records import FORMAT
from lqcert.reference.problems.keys import KEYS, PLAIN_KEYS, canonical, plain
from lqcert.reference.problems.parts import Filter
from lqcert.reference.problems.problem import Part, Problem, System

# The key of a sampling time that the system must have, and that nothing overrides.
TIME_BASE = "time base"
_AS_FILTER = {key: f"{key}_K" for key in KEYS if f"{key}_K" in KEYS} | {"dt": TIME_BASE}
_HARMLESS_TABLES = ("about", "expected")
# In these, L is as likely a length and R a resistance, so a name is a key only if `--use` says so.
_DESCRIPTIVE_TABLES = ("parameters", "params", "meta", "metadata")
_LISTED_NAMES = 20


@dataclass(frozen=True, eq=False)
class Entry:
    key: str | None  # None if the name is not one of ours
    name: str  # as the user wrote it, after the names of any tables around it
    value: Any
    source: str | None
    renamed: bool = False  # the user chose its key

    def error(self, message: str) -> InputError:
        return InputError(message, key=self.name, source=self.source)

    @cached_property
    def shape(self) -> Shape | None:
        return apparent_shape(self.value)

    @property
    def of_policy(self) -> bool:
        return self.key in KEYS and KEYS[self.key].of_policy

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass
class Source:
    name: str | None
    entries: list[Entry]
    overrides: bool = False  # said entry by entry, so it wins over files, and each entry must be used
    files: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    solved: bool = False  # written by `solve`
    choosable: bool = False  # a file or a mapping, which may hold anything under any name
    reading: dict[str, Any] = field(default_factory=dict)  # the choice by which it was read before


def listed(entries: Sequence[Entry]) -> str:
    return ", ".join(entry.name for entry in entries[:_LISTED_NAMES]) + ", ..." * (
        len(entries) > _LISTED_NAMES
    )


def assignments(strings: Iterable[str]) -> Source:
    """The source that `--set NAME=VALUE` options make. VALUE is a number, a literal, `I` or a matrix file."""
    source = Source("--set", [], overrides=True)
    for string in strings:
        name, _, text = (part.strip() for part in string.partition("="))
        if not name or not text:
            raise InputError(f"{shown(string)} is not NAME=VALUE; write it as in W2=0.01", source="--set")
        _add(source, name, cell(text))
    return source


def without_start(source: Source) -> Source:
    """A source less the policy that it holds beside a system, and that `solve` started from."""
    start = [entry for entry in source.entries if entry.of_policy]
    if not start or all(entry.key != "A" for entry in source.entries):
        return source
    names = ", ".join(entry.name for entry in start)
    note = f"The solved policy replaces {names} from {source.name or 'the arguments'}."
    rest = [entry for entry in source.entries if not entry.of_policy]
    return replace(source, entries=rest, notes=(*source.notes, note))


def keywords(entries: Mapping[str, Any]) -> Source:
    source = Source(None, [], overrides=True)
    for name, value in entries.items():
        if value is not None:
            _add(source, name, value)
    return source


def as_source(source: Any, *, is_filter: bool = False, names: Iterable[str] = ()) -> Source:
    """With `is_filter`, the source's A, B and C are those of a filter. `names` are needed besides keys."""
    if isinstance(source, Source):
        return source
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        table, digest = read_entries(
            name, PLAIN_KEYS | {"format"} | {plain(used.rpartition(".")[2]) for used in names}
        )
        solved = {"format", "about"} <= table.keys() and "A" not in table
        return Source(
            name, list(_entries(table, name, is_filter)), files={name: digest}, solved=solved, choosable=True
        )
    if isinstance(source, Mapping):
        return Source(None, list(_entries(source, None, is_filter)), choosable=True)
    if isinstance(source, Problem):
        parts = [as_source(part) for part in (source.system, source.policy) if part is not None]
        entries = [entry for part in parts for entry in part.entries if entry.key not in source.beside()]
        entries += _entries(source.beside(), "the Problem")
        return Source(
            "the Problem", entries, files=dict(source.files), notes=source.notes, reading=source.reading
        )
    name = "the filter or controller" if is_filter else f"the {type(source).__name__}"
    if isinstance(source, System):
        table = source.entries() | ({} if source.dt is None else {"dt": source.dt})
        return Source(name, list(_entries(table, name)), notes=source.notes)
    if isinstance(source, Part):
        return Source(name, list(_entries(source.entries(), name)))
    if is_filter and isinstance(source, tuple | list) and len(source) == len(Filter.MATRICES):
        return Source(name, list(_entries(dict(zip(Filter.MATRICES, source, strict=True)), name)))
    if all(hasattr(source, key) for key in "ABCD"):
        return Source(name, list(_state_space(source, name, is_filter)))
    if hasattr(source, "dt"):
        raise InputError("has no A, B, C and D; convert it to state space first", source=name)
    raise InputError(
        f"{shown(source)} is no source of a problem; give a path, a mapping, a state-space object, "
        "or a single matrix by its key, as in L=..."
    )


def _state_space(system: Any, name: str, is_filter: bool) -> Iterator[Entry]:
    yield from _entries({key: getattr(system, key) for key in "ABCD"}, name, is_filter)
    dt = getattr(system, "dt", None)
    # None is SciPy's continuous time, but python-control's unspecified time base.
    if dt is not None or not hasattr(system, "isctime"):
        yield from _entries({"dt": dt}, name, is_filter)
        yield Entry(TIME_BASE, "dt", bool(dt), name)


def _add(source: Source, name: str, value: Any) -> None:
    origin = source.name
    if isinstance(value, str | os.PathLike) and is_matrix_file(value):
        origin = os.fspath(value)
        with blaming(printable(name), source=origin):
            value, source.files[origin], remarks = read_matrix(origin)
        if remarks:
            source.notes += (f"In {origin}, {'; '.join(remarks)}.",)
    elif isinstance(value, str | os.PathLike) and str(value).endswith((".json", ".toml", ".npz", ".mat")):
        message = "takes one matrix, from a .csv, .txt or .npy file; give a file of named entries on its own"
        raise InputError(message, key=printable(name), source=origin)
    source.entries.append(Entry(canonical(name), printable(name), value, origin))


def _entries(
    table: Mapping[Any, Any], source: str | None, is_filter: bool = False, around: tuple[str, ...] = ()
) -> Iterator[Entry]:
    """The entries of a table and of the tables, or MATLAB structs, inside it."""
    if len(around) > MAX_DEPTH:
        raise InputError(f"has more levels of nesting than the limit of {MAX_DEPTH}", source=source)
    for raw, value in table.items():
        name = printable(raw)
        key = canonical(name)
        path = (*around, name)
        if name == "format" and not around:
            _check_format(value, source)
        elif key is None and isinstance(value, Mapping):
            if name.lower() not in _HARMLESS_TABLES:
                yield from _entries(
                    value, source, is_filter or name.lower() in ("filter", "controller"), path
                )
        elif any(outer.lower() in _DESCRIPTIVE_TABLES for outer in around):
            yield Entry(None, ".".join(path), value, source)
        elif name != "about" or not isinstance(value, str):
            yield Entry(_AS_FILTER.get(key, key) if key and is_filter else key, ".".join(path), value, source)


def _check_format(value: Any, source: str | None) -> None:
    number = value.item() if getattr(value, "size", None) == 1 and hasattr(value, "item") else value
    if type(number) not in (int, float, str) or number not in (FORMAT, str(FORMAT)):
        raise InputError(
            f"is {shown(number)} but this lqcert reads format {FORMAT}; upgrade lqcert, or correct the file",
            key="format",
            source=source,
        )
