"""A user's own model with its recorded measurements, from files and mappings."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lqcert.formats.apparent import NO_NUMBERS
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.files import is_matrix_file, read_matrix
from lqcert.formats.literals import matrix_entries
from lqcert.reference.arithmetic import Floats
from lqcert.reference.problems.keys import Key, key_table
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.selection import Selection
from lqcert.reference.problems.shapes import fit
from lqcert.reference.problems.sources import TIME_BASE, Entry, Source, as_source, listed
from lqcert.reference.recursive.arguments import read_run
from lqcert.reference.recursive.filtering import Run

_MODEL = key_table(
    "A",
    "B",
    "C",
    "W1",
    "W2",
    Key("x0", ("state", "one"), "the mean of the state before the first measurement"),
    Key("P0", ("state", "state"), "the covariance of the state before the first measurement"),
)
_OWN_KEYS = ("x0", "P0", "y", "u")


class Recording(NamedTuple):
    """`run` has the model, y and u in float64. `files` maps each file to its SHA-256."""

    run: dict[str, Floats]
    files: dict[str, str]
    notes: list[str]


def as_recording(sources: Sequence[Any], use: Any = None, ignore: Any = None) -> Recording | None:
    """None for other problems. These may hold a log that is called y too, but have no prior beside it."""
    selection = Selection.of(use, ignore, _OWN_KEYS)
    opened = [
        _keyed(as_source(each, names=[*_OWN_KEYS, *selection.use.values()]))
        for each in sources
        if each is not None
    ]
    merged = Merged(chosen := selection.applied(opened))
    if "y" not in merged or not ("x0" in merged or "P0" in merged or _names_file(merged.entry("y"))):
        return None
    selection.check_ignored(opened)
    merged = Merged([_with_files(source) for source in chosen])
    with merged.blaming():
        run = _run(merged)
    entries = (entry for source in merged.sources for entry in source.entries)
    if unread := [e for e in entries if e.key not in merged.read and e.shape != NO_NUMBERS]:
        message = (
            f"would not be read; leave them out with --ignore {','.join(entry.name for entry in unread)}"
        )
        raise merged.error(listed(unread), message)
    files = {name: digest for source in merged.sources for name, digest in source.files.items()}
    return Recording({key: np.array(M, dtype=float) for key, M in run.items()}, files, merged.notes)


def _keyed(source: Source) -> Source:
    entries = [replace(e, key=e.bare_name) if e.bare_name in _OWN_KEYS else e for e in source.entries]
    return replace(source, entries=entries)


def _names_file(entry: Entry) -> bool:
    return isinstance(entry.value, str | os.PathLike) and is_matrix_file(entry.value)


def _with_files(source: Source) -> Source:
    """Each name of a matrix file gives way to its content. A name in a file starts from that folder."""
    folder = Path(source.name).parent if source.name in source.files else Path()
    source = replace(source, entries=list(source.entries), files=dict(source.files))
    for index, entry in enumerate(source.entries):
        if entry.key and _names_file(entry):
            name = str(folder / entry.value)
            value, source.files[name], remarks = read_matrix(name, gaps=entry.key == "y")
            source.entries[index] = replace(entry, value=value, source=name)
            source.notes += (f"In {name}, {'; '.join(remarks)}.",) * bool(remarks)
    return source


def _run(merged: Merged) -> Run:
    for key in _MODEL.values():
        if key.name != "B" and key.name not in merged:
            raise InputError(
                f"is missing ({key.meaning}); add it, or name its entry with --use", key=key.name
            )
    for entry in (*merged.take_all("dt"), *merged.take_all(TIME_BASE)):
        if not sampling_time(entry.value):
            raise entry.error("says continuous time; give the model of one step, as the filter has it")
    model = merged.optional(*_MODEL)
    with blaming("x0"):
        if isinstance(x0 := matrix_entries(model["x0"]), np.ndarray) and x0.ndim == 2:
            model["x0"] = np.ravel(x0)  # a row serves as well as a column
    # A sequence of matrices is left as it is. All else may be written as in any problem file.
    single = {key: M for key, M in model.items() if len(merged.entry(key).shape or ()) < 3}
    return read_run(model | fit(single, keys=_MODEL), merged.take("y"), merged.optional("u").get("u"))
