"""From files and objects to one validated problem. Nothing passes because it was not read."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.literals import Identity
from lqcert.reference.problems.keys import FEEDTHROUGH_KEYS, FILTER_KEYS, GAIN_KEYS, MEANINGS
from lqcert.reference.problems.merging import Merged, same_time_base
from lqcert.reference.problems.parts import (
    Controller,
    Filter,
    Gain,
    LQRProblem,
    Plant,
    Problem,
    sampling_time,
)
from lqcert.reference.problems.selection import Selection
from lqcert.reference.problems.shapes import fit, keyed_entries
from lqcert.reference.problems.sources import (
    TIME_BASE,
    Source,
    as_source,
    assignments,
    keywords,
    listed,
    without_start,
)
from lqcert.reference.problems.unread import missing_keys, refuse_unread

__all__ = ["as_problem", "as_problems", "assignments"]

# Any of these says which kind of problem is meant.
_TELLING_KEYS = ("horizon", "initial_states", "W1", "W2", "B_w", *FILTER_KEYS)


def as_problem(*sources: Any, use: Any = None, ignore: Any = None, **entries: Any) -> Problem:
    """Merge paths, mappings, lqcert's own objects and state-space objects into one problem.

    Keywords give single entries, and win over the sources. `filter=` takes a filter as a state-space
    object, as (A_K, B_K, C_K) or as any source. From files and mappings, `use="A=Ad,C"` reads just those
    entries, under those keys, and `ignore="gamma,x0"` leaves those out; a dict and a list do as well.
    """
    if not (entries or use or ignore) and (problem := _already_valid(sources)):
        return problem
    selection = Selection.of(use, ignore)
    given = _opened(sources, selection)
    if (filter_ := entries.pop("filter", None)) is not None:
        given.append(as_source(filter_, is_filter=True, names=selection.use.values()))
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
    merged = Merged(given)
    with merged.blaming():
        _refuse_feedthrough(merged)
        is_lqr = _is_lqr(merged)
        in_doubt = missing_keys(merged, is_lqr) and not any(key in merged for key in _TELLING_KEYS)
        refuse_unread(merged, None if in_doubt else is_lqr, selection)
        system = _lqr_problem(merged) if is_lqr else _plant(merged)
        policy = _controller(merged, system) if isinstance(system, LQRProblem) else _estimator(merged, system)
        _check_time_base(merged, system)
        for source in merged.sources:
            _account_for(source, merged, system)
        files = {name: digest for source in merged.sources for name, digest in source.files.items()}
        return Problem(system, policy, tuple(merged.notes), files, reading)


def _already_valid(sources: tuple[Any, ...]) -> Problem | None:
    match sources:
        case (Problem() as problem,):
            return problem
        case (Plant() | LQRProblem() as system,):
            return Problem(system)
        case (Plant() | LQRProblem() as system, Filter() | Gain() | Controller() | None as policy):
            return Problem(system, policy)
    return None


def _is_lqr(merged: Merged) -> bool:
    noise = [key for key in ("W1", "W2", "B_w") if key in merged]
    if "horizon" in merged:
        if noise:
            raise merged.entry("horizon").error(
                f"belongs to an LQR problem, but {noise[0]} to a plant to filter; give one problem at a time"
            )
        return True
    if noise or any(key in merged for key in (*FILTER_KEYS, *GAIN_KEYS)):
        return False
    return "initial_states" in merged or ("B" in merged and ("C" not in merged or "Q" in merged))


def _required(merged: Merged, key: str) -> Any:
    if key in merged:
        return merged.take(key)
    example = "I" if key in ("W1", "W2", "Q", "R", "Q_w") else "FILE.csv"
    raise merged.error(key, f"is missing ({MEANINGS[key]}); add it, or supply it as in --set {key}={example}")


def _plant(merged: Merged) -> Plant:
    A, C = _required(merged, "A"), _required(merged, "C")
    ways = [key for key in ("W1", "B_w") if key in merged]
    ways = [key for key in ways if merged.overrides(key)] or ways
    if len(ways) > 1:
        raise merged.entry("B_w").error("and W1 both give the process noise; keep W1, or B_w with Q_w")
    build: Callable[..., Plant]
    if ways == ["B_w"]:
        build, noise = Plant.with_noise_input, {"B_w": merged.take("B_w"), "Q_w": _noise_covariance(merged)}
    else:
        build, noise = Plant, {"W1": _required(merged, "W1")}
    return build(A=A, C=C, **noise, W2=_required(merged, "W2"), G=merged.take("G"), dt=merged.take("dt"))


def _noise_covariance(merged: Merged) -> Any:
    """Q_w, which may be called Q, as `lqe` calls it."""
    if "Q" not in merged or ("Q_w" in merged and not merged.overrides("Q")):
        return _required(merged, "Q_w")
    covariance = merged.take("Q")
    merged.read["Q_w"] = merged.read["Q"]
    return covariance


def _estimator(merged: Merged, plant: Plant) -> Filter | Gain | None:
    parts = [key for key in FILTER_KEYS if key in merged]
    gains = [key for key in GAIN_KEYS if key in merged]
    if overriding := [key for key in gains if merged.overrides(key)]:
        parts, gains = [key for key in parts if merged.overrides(key)], overriding
    if len(policies := parts[:1] + gains) > 1:
        raise merged.entry(policies[1]).error(f"and {policies[0]} each give a filter; keep one of them")
    if parts:
        return Filter(**fit({key: _required(merged, key) for key in FILTER_KEYS}, plant.matrices()))
    if not gains:
        return None
    [key] = gains
    L = merged.take(key)
    merged.read["L"] = merged.read[key]
    if key == "L" and plant.discrete:
        merged.notes.append(
            "L is read as the predictor gain, the one in A − L C. "
            "If it is the gain of the measurement update, name it L_filter."
        )
    return Gain(fit({"L": L}, plant.matrices())["L"], "filter" if key == "L_filter" else "predictor")


def _lqr_problem(merged: Merged) -> LQRProblem:
    values = {key: _required(merged, key) for key in ("A", "B", "Q", "R")}
    dt = sampling_time(merged.take("dt")) if "dt" in merged else None
    return LQRProblem(
        **values, horizon=merged.take("horizon", "inf"), initial_states=merged.take("initial_states"), dt=dt
    )


def _controller(merged: Merged, problem: LQRProblem) -> Controller | None:
    return Controller(**fit({"K": merged.take("K")}, problem.matrices())) if "K" in merged else None


def _check_time_base(merged: Merged, system: Plant | LQRProblem) -> None:
    dt = merged.read["dt"].value if "dt" in merged.read else isinstance(system, LQRProblem)
    for entry in merged.take_all(TIME_BASE):
        merged.read[TIME_BASE] = entry
        sampling_time(entry.value, TIME_BASE)
        if not same_time_base(dt, entry.value):
            raise entry.error(
                "is not the problem's sampling time; give the plant and the filter the same dt, "
                "and discretise a continuous system first"
            )


def _refuse_feedthrough(merged: Merged) -> None:
    for key in FEEDTHROUGH_KEYS:
        for entry in merged.take_all(key):
            if getattr(entry.value, "size", None) == 0 or (isinstance(entry.value, list) and not entry.value):
                continue
            D = keyed_entries(entry.value, key)
            if np.any(D.scale if isinstance(D, Identity) else D):
                remedy = (
                    "subtract D u from the measurements and set D to 0"
                    if key == "D"
                    else "give a filter without it, or a measurement-update gain as L_filter"
                )
                raise entry.error(f"is not zero, and direct feedthrough is not supported; {remedy}")


def _account_for(source: Source, merged: Merged, system: Plant | LQRProblem) -> None:
    """Refuse a source that is given in vain, and note the harmless entries of the others."""
    unread = merged.unread(source)
    keys = (
        "A, C, W1, W2, G, dt, and A_K, B_K, C_K or L"
        if isinstance(system, Plant)
        else "A, B, Q, R, dt, horizon, initial_states and K"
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
