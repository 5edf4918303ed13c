"""From files and objects to one validated problem. Nothing passes because it was not read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.literals import Identity, matrix_entries
from lqcert.reference.problems import Policy, Problem, System
from lqcert.reference.problems.extras import read_extras
from lqcert.reference.problems.keys import Key
from lqcert.reference.problems.kinds import Kind
from lqcert.reference.problems.merging import Merged, same_time_base
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.selection import Selection
from lqcert.reference.problems.sources import (
    TIME_BASE,
    Source,
    as_source,
    assignments,
    keywords,
    listed,
    without_start,
)
from lqcert.reference.problems.unread import recognise

if TYPE_CHECKING:
    from lqcert.reference.problems.box import Box

__all__ = ["as_problem", "as_problems", "assignments"]


def as_problem(*sources: Any, use: Any = None, ignore: Any = None, **entries: Any) -> Problem:
    """Merge `sources` into one problem. They are paths, mappings, state-space objects or lqcert's own.

    The keywords in `entries` give single entries, and win over the sources. `filter=` and `controller=` take
    a state-space object, (A_K, B_K, C_K) or any source. From files and mappings, `use="A=Ad,C"` reads
    just those entries, under those keys, and `ignore="gamma,x0"` leaves those out; a dict or list also does.

    >>> from lqcert.reference import as_problem
    >>> workspace = {"Ad": 0.9, "C": 1, "W1": 1, "W2": 4, "dt": 0.1, "seed": 7}
    >>> as_problem(workspace, use="A=Ad,C,W1,W2,dt", L_filter=0.35).policy.form
    'filter'
    """
    if not (entries or use or ignore) and (problem := _already_valid(sources)):
        return problem
    selection = Selection.of(use, ignore)
    given = _opened(sources, selection)
    for policy in (entries.pop("filter", None), entries.pop("controller", None)):
        if policy is not None:
            given.append(as_source(policy, is_filter=True, names=selection.use.values()))
    selection.check_ignored(given)
    return _problem([*given, keywords(entries)], selection)


def as_problems(
    groups: Iterable[Iterable[Any]], *, shared: Iterable[Any] = (), use: Any = None, ignore: Any = None
) -> list[Problem | InputError]:
    """The problem of each group of sources, merged with the `shared` ones, or what is wrong with it.

    A name in `ignore` need only match in one group.
    """
    selection = Selection.of(use, ignore)
    common = _opened(shared, selection)
    seen = list(common)
    problems: list[Problem | InputError] = []
    for group in groups:
        try:
            own = _opened(group, selection)
            seen += own
            problems.append(_problem([*common, *own], selection))
        except InputError as error:
            problems.append(error)
    selection.check_ignored(seen)
    return problems


def _opened(sources: Iterable[Any], selection: Selection) -> list[Source]:
    return [as_source(source, names=selection.use.values()) for source in sources if source is not None]


def _problem(given: list[Source], selection: Selection) -> Problem:
    reading = {option: value for source in given for option, value in source.reading.items()}
    reading |= selection.record(given)
    given = selection.applied(given)
    if any(source.solved for source in given):
        given = [source if source.overrides else without_start(source) for source in given]
    given, box = _at_nominal(given)
    merged = Merged(given)
    with merged.blaming():
        kind = recognise(merged, selection)
        for key in kind.keys.values():
            if key.unless_zero:
                _check_zero(merged, key)
        system, policy = kind.build(merged)
        _check_time_base(merged, system)
        extras = read_extras(merged, system)
        if box:
            box.check_suits(system.entries())
            merged.take_all("uncertain")
        for source in merged.sources:
            _account_for(source, merged, kind)
        files = {name: digest for source in merged.sources for name, digest in source.files.items()}
        return Problem(system, policy, tuple(merged.notes), files, reading, extras, box)


def _at_nominal(given: list[Source]) -> tuple[list[Source], "Box | None"]:
    """The sources with each expression at the middle of its box, if there is one."""
    merged = Merged(given)
    if "uncertain" not in merged:
        return given, None
    from lqcert.reference.problems.box import UNCERTAIN_KEYS, Box  # it needs sympy, which is slow to import

    with merged.blaming():
        box = Box.read(merged.take("uncertain"), merged.optional(*UNCERTAIN_KEYS))
    nominal = {merged.read[key]: value for key, value in box.nominal().items()}
    return [
        replace(source, entries=[replace(e, value=nominal[e]) if e in nominal else e for e in source.entries])
        for source in given
    ], box


def _already_valid(sources: tuple[Any, ...]) -> Problem | None:
    match sources:
        case (Problem() as problem,):
            return problem
        case (System() as system,):
            return Problem(system)
        case (System() as system, Policy() | None as policy):
            return Problem(system, policy)
    return None


def _check_time_base(merged: Merged, system: System) -> None:
    dt = merged.read["dt"].value if "dt" in merged.read else system.discrete
    for entry in merged.take_all(TIME_BASE):
        merged.read[TIME_BASE] = entry
        sampling_time(entry.value, TIME_BASE)
        if not same_time_base(dt, entry.value):
            raise entry.error(
                "is not the problem's sampling time; give the plant and the filter the same dt, "
                "and discretise a continuous system first"
            )


def _check_zero(merged: Merged, key: Key) -> None:
    for entry in merged.take_all(key.name):
        if getattr(entry.value, "size", None) == 0 or (isinstance(entry.value, list) and not entry.value):
            continue
        with blaming(entry.name, source=entry.source):
            matrix = matrix_entries(entry.value)
        if np.any(matrix.scale if isinstance(matrix, Identity) else matrix):
            raise entry.error(f"is not zero, and {key.meaning} is not supported; {key.unless_zero}")


def _account_for(source: Source, merged: Merged, kind: Kind) -> None:
    """Refuse a source that is given in vain, and note the harmless entries of the others."""
    unread = [entry for entry in source.entries if entry.key not in merged.read]
    keys = ", ".join(
        name for name, key in kind.keys.items() if name in kind.reads(merged) and not key.unless_zero
    )
    if source.overrides:
        if unread:
            raise unread[0].error(f"is not used by this problem, whose keys are {keys}; rename or remove it")
        return
    names = listed(unread)
    if len(unread) == len(source.entries):
        raise InputError(
            f"adds nothing to the problem, whose keys are {keys}; rename its entries or leave it out",
            key=names or None,
            source=source.name,
        )
    if unread:
        merged.notes.append(f"Unused keys in {source.name or 'the arguments'}: {names}.")
