"""Refusing entries that would go unread, in one message that ends with a command to paste.

Values and shapes decide what is refused. Names only shape the advice.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from lqcert.formats.apparent import NO_NUMBERS, Shape, apparent_shape
from lqcert.formats.errors import COMMAND_LINE, InputError
from lqcert.formats.numbers import Unreadable
from lqcert.reference.problems.keys import FILTER_KEYS, LQR_KEYS, MEANINGS, PLANT_KEYS, POLICY_KEYS, plain
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.selection import Selection, command_with
from lqcert.reference.problems.shapes import SHAPES, fit
from lqcert.reference.problems.sources import TIME_BASE, Entry

# What other programs call each key, the likeliest first.
_USUAL_NAMES = {
    "A": ("a", "ad", "f", "phi"),
    "B": ("b", "bd"),
    "C": ("c", "cd", "h"),
    "Q": ("q", "qd"),
    "R": ("r", "rd"),
    "W1": ("qn", "qd", "q", "w"),
    "W2": ("rn", "rd", "r", "v"),
    "Q_w": ("qn", "q"),
    "dt": ("dt", "ts", "sampletime", "samplingtime", "timestep"),
}
_PLANT_DEFAULTS = {"dt": "continuous time", "G": "I"}
_LQR_DEFAULTS = {"horizon": "infinite", "initial_states": "I"}
_PLACEHOLDER = "NAME"


def refuse_unread(merged: Merged, is_lqr: bool | None, selection: Selection) -> None:
    """Raise if an entry that could be part of the problem would go unread. `is_lqr` is None if in doubt."""
    drafts = [_Draft(merged, kind) for kind in ([False, True] if is_lqr is None else [is_lqr])]
    draft = min(drafts, key=lambda draft: (len(draft.missing), not draft.names_policy, len(draft.guessed)))
    if draft.guessed or draft.doubtful:
        sources = dict.fromkeys(entry.source or "the arguments" for entry in draft.refused)
        raise InputError(draft.message(selection), source=", ".join(sources))


def missing_keys(given: Collection[str] | Merged, is_lqr: bool) -> list[str]:
    if is_lqr:
        needed = ["A", "B", "Q", "R"] + ["dt"] * ("horizon" not in given)
    else:
        noise = ["W1"] if "W1" in given or "B_w" not in given else ["Q_w"] * ("Q" not in given)
        needed = ["A", "C", *noise, "W2", *FILTER_KEYS * any(key in given for key in FILTER_KEYS)]
    return [key for key in needed if key not in given]


class _Draft:
    """The likeliest reading of the entries as one kind of problem, and what it leaves over."""

    def __init__(self, merged: Merged, is_lqr: bool) -> None:
        self.merged, self.is_lqr = merged, is_lqr
        self.gain_key = "K" if is_lqr else "L"
        keys = {*(LQR_KEYS if is_lqr else PLANT_KEYS), TIME_BASE}
        if not is_lqr and "B_w" not in merged:
            keys.remove("Q_w")
        elif not is_lqr and ("Q_w" not in merged or ("Q" in merged and merged.overrides("Q"))):
            keys.add("Q")
        self.read = {key: merged.entry(key) for key in sorted(keys) if key in merged}
        self.entries = [entry for source in merged.sources if source.choosable for entry in source.entries]
        self.kept = [entry for entry in self.entries if entry.key in keys]
        self.shapes = {
            id(entry): apparent_shape(entry.value) for entry in self.entries if entry.key not in keys
        }
        self.spare = [
            entry
            for entry in self.entries
            if entry.key not in keys and (self.shape(entry) != NO_NUMBERS or self._text_matters(entry))
        ]
        self.names_policy = self.has_policy
        self.guessed: dict[str, Entry] = {}
        if self.spare:
            self._guess_system()
            self._guess_policy()
        self.missing = missing_keys(self.read, is_lqr)

    def shape(self, entry: Entry) -> Shape | None:
        return self.shapes[id(entry)] if id(entry) in self.shapes else apparent_shape(entry.value)

    def _text_matters(self, entry: Entry) -> bool:
        """Whether text says how a gain is meant, or names the other time domain."""
        other = "continuous" if self._is_sampled else "discrete"
        contradicts = isinstance(entry.value, str) and plain(entry.value) in (other, f"{other}time")
        negates = isinstance(entry.value, str) and re.fullmatch(r"u=[-−]K\*?x", "".join(entry.value.split()))
        return contradicts or bool(negates) or plain(entry.bare_name) in ("form", "feedback")

    def _take(self, key: str, entry: Entry) -> None:
        self.read[key] = self.guessed[key] = entry
        self.spare = [other for other in self.spare if other is not entry]

    def _stand_ins(self, key: str, beside: Mapping[str, Entry]) -> list[Entry]:
        """The spare entries that have a usual name of `key`, and a shape that it could have."""
        named = [e for name in _USUAL_NAMES.get(key, ()) for e in self.spare if plain(e.bare_name) == name]
        if key == "dt":
            return [entry for entry in named if self._fits(entry, (1, 1))]
        return [entry for entry in named if self._sizes({**beside, key: entry}) is not None]

    def _guess_system(self) -> None:
        missing = missing_keys(self.read, self.is_lqr)
        if "W1" in missing and any(entry is self.read.get("G") for entry in self.kept):
            # Beside lqe's Q or Qn, G is the matrix through which the noise enters.
            as_inlet = {"B_w" if key == "G" else key: entry for key, entry in self.read.items()}
            if covariances := self._stand_ins("Q_w", as_inlet):
                self.kept = [entry for entry in self.kept if entry.key != "G"]
                self._take("B_w", self.read.pop("G"))
                self._take("Q_w", covariances[0])
        for key in [*missing_keys(self.read, self.is_lqr), "dt"]:
            if key not in self.read and (usual := self._stand_ins(key, self.read)):
                self._take(key, usual[0])
        if self._is_sampled:
            self._prefer_discretised()

    def _prefer_discretised(self) -> None:
        """Beside a sampling time and Ad, a plain A is likely the continuous model that Ad came from."""
        for entry in self.kept[:]:
            key = str(entry.key)
            twins = [e for e in self._stand_ins(key, self.read) if plain(e.bare_name) == plain(f"{key}d")]
            if twins and not entry.renamed:
                self.kept = [other for other in self.kept if other is not entry]
                self.spare.append(entry)
                self._take(key, twins[0])

    @property
    def _is_sampled(self) -> bool:
        if "dt" not in self.read:
            return self.is_lqr
        try:
            return bool(sampling_time(self.read["dt"].value))
        except InputError:
            return True

    def _named_gains(self) -> list[Entry]:
        named = (entry for entry in self.spare if re.search("^[KL]|(?i:gain)", entry.bare_name))
        return [entry for entry in named if self._fits(entry, self.gain_shape)]

    def _guess_policy(self) -> None:
        if self.has_policy:
            return
        if len(named := self._named_gains()) == 1:
            self._take(self.gain_key, named[0])
        elif not named and not self.is_lqr and len(filters := self._realisations()) == 1:
            for key, entry in zip(FILTER_KEYS, filters[0], strict=True):
                self._take(key, entry)

    def _realisations(self) -> list[list[Entry]]:
        """Entries named as Af, Bf and Cf are, whose shapes make a filter."""
        by_name, found = {entry.name: entry for entry in self.spare}, []
        for name, entry in by_name.items():
            order = math.isqrt(math.prod(self.shape(entry) or ()))
            shapes = [
                (order, order),
                (order, self.sizes.get("measurement")),
                (self.sizes.get("output"), order),
            ]
            for at in (match.start() for match in re.finditer("A", name)):
                parts = [by_name[n] for x in "ABC" if (n := name[:at] + x + name[at + 1 :]) in by_name]
                if len(parts) == len(shapes) and all(map(self._fits, parts, shapes)):
                    found.append(parts)
        return found

    @property
    def has_policy(self) -> bool:
        return any(key in self.read for key in POLICY_KEYS)

    @cached_property
    def sizes(self) -> dict[str, int]:
        """How many states, inputs and so on the system has, as far as can be told."""
        sizes = self._sizes(self.read) or {}
        return {"output": sizes["state"]} | sizes if "state" in sizes else sizes

    def _sizes(self, read: Mapping[str, Entry]) -> dict[str, int] | None:
        """None if the entries do not fit together."""
        values = {key: read[key].value for key in SHAPES if key in read and (self.is_lqr or key != "Q")}
        for key, value in values.items():
            if isinstance(value, Unreadable) and value.shape:
                values[key] = np.broadcast_to(1.0, value.shape)
        try:
            fitted = fit(values)
        except InputError:
            return None
        axes = (pair for key, M in fitted.items() for pair in zip(SHAPES[key], M.shape, strict=True))
        return {axis: size for axis, size in axes if axis != "initial state"}

    @property
    def gain_shape(self) -> tuple[int | None, ...]:
        return tuple(self.sizes.get(axis) for axis in SHAPES[self.gain_key])

    def _fits(self, entry: Entry, wanted: Sequence[int | None]) -> bool:
        shape = self.shape(entry)
        if shape is None or len(shape) > 2:
            return False
        if len(shape) < 2:  # a number or a flat list may stand either way
            size = math.prod(shape)
            return any(_agree(form, wanted) for form in ((1, size), (size, 1)))
        return _agree(shape, wanted)

    def _may_be_policy(self, entry: Entry) -> bool:
        shape = self.shape(entry)
        if shape is None or "state" not in self.sizes:
            return True
        gain = [size or 1 for size in self.gain_shape]
        planes = (shape[:2], shape[-2:]) if len(shape) > 2 else (shape,)
        return any(math.prod(plane) == math.prod(gain) for plane in planes)

    @cached_property
    def doubtful(self) -> list[Entry]:
        return [entry for entry in self.spare if self._could_matter(entry)]

    @property
    def refused(self) -> list[Entry]:
        refused = {id(entry) for entry in (*self.guessed.values(), *self.doubtful)}
        return [entry for entry in self.entries if id(entry) in refused]

    def _could_matter(self, entry: Entry) -> bool:
        shape = self.shape(entry)
        if entry.key == "B" and not entry.renamed and not self.is_lqr:
            return False  # known inputs do not change an estimation error
        if shape is None:
            is_short = isinstance(entry.value, list) and len(entry.value) <= self.sizes.get("state", 1)
            return is_short or not self.has_policy or entry.key is not None
        if "state" not in self.sizes or entry.renamed or (self._may_be_policy(entry) and not self.has_policy):
            return True
        n = self.sizes["state"]
        if self.is_lqr and "initial_states" not in self.read and shape[1:] == (n,) and self._is_finite:
            return True
        # A longer axis is time, unless it is the order of a filter.
        longest = max(*self.sizes.values(), n + self.sizes.get("input", self.sizes.get("measurement", 0)))
        return all(size <= longest or size in self._orders for size in shape)

    @cached_property
    def _orders(self) -> set[int]:
        shapes = {self.shape(entry) or () for entry in self.spare}
        m = self.sizes.get("measurement")
        return {s[0] for s in shapes if s and s == (s[0], s[0]) and {(s[0], m), (s[0],)} & shapes}

    @property
    def _is_finite(self) -> bool:
        return "horizon" in self.read and not re.search("(?i)inf|∞", str(self.read["horizon"].value))

    def message(self, selection: Selection) -> str:
        refused = self.refused
        several = len({entry.source for entry in refused}) > 1
        names = [f"{e.name} ({e.source or 'the arguments'})" if several else e.name for e in refused]
        lines = [f"{', '.join(names)} would not be read, but could be part of the problem."]
        lines += [
            f"{key} is missing ({MEANINGS[key]}); put its name in place of {_PLACEHOLDER}, "
            f"or take {key}={_PLACEHOLDER} out and give its value, as in --set {key}=1."
            for key in self.missing
        ]
        for key, entry in self.read.items():
            if rivals := [rival.name for rival in self._stand_ins(key, self.read)]:
                lines.append(f"{key} is taken from {entry.name}, and not from {' or '.join(rivals)}.")
        defaults = _LQR_DEFAULTS if self.is_lqr else _PLANT_DEFAULTS
        if absent := [f"{key} ({meaning})" for key, meaning in defaults.items() if key not in self.read]:
            lines.append(f"These keep their defaults, unless read as KEY=NAME: {', '.join(absent)}.")
        return "\n".join([*lines, *self._ways_on(selection)])

    def _ways_on(self, selection: Selection) -> list[str]:
        """Commands to paste. One that leaves out a possible gain comes after one that reads it."""
        pairs = [(e.key, f"{e.key}={e.name}" if e.renamed else e.name) for e in self.kept]
        pairs += [(key, f"{key}={entry.name}") for key, entry in self.guessed.items()]
        pairs += [(key, f"{key}={_PLACEHOLDER}") for key in self.missing]
        system = [word for key, word in pairs if key not in POLICY_KEYS]
        possible = [entry for entry in self.doubtful if self._may_be_policy(entry)]
        gains = self._named_gains() if self.has_policy else possible
        steps = [f"read {entry.name} as {key}" for key, entry in self.guessed.items()]
        if self.doubtful:
            steps.append(f"judge the problem without {', '.join(e.name for e in self.doubtful)}")
        lines, lead = [], "To"
        if gains:
            is_plain = len(gains) == 1 and self._fits(gains[0], self.gain_shape)
            name = gains[0].name if is_plain else _PLACEHOLDER
            which = name if is_plain else f"one of {', '.join(e.name for e in gains)}"
            lines = [
                f"If {which} is the gain to judge{'' if is_plain else f', with its name for {name}'}:",
                self._remedy(selection, [*system, f"{self.gain_key}={name}"]),
            ]
            lead = "Otherwise, to" if self.has_policy else "Otherwise, with no policy to judge, to"
        renames = self.guessed or self.missing or selection.use
        use = [word for _, word in pairs] if renames else []
        return [*lines, f"{lead} {', and '.join(steps)}:", self._remedy(selection, use)]

    def _remedy(self, selection: Selection, use: list[str]) -> str:
        """The user's call with `use`, or if that is empty, with the doubtful entries ignored."""
        chosen = ",".join(dict.fromkeys(use))
        ignore = list(dict.fromkeys(entry.name for entry in self.doubtful))
        arguments = COMMAND_LINE.get()
        if arguments is None:
            return f"    use={chosen!r}" if use else f"    ignore={[*selection.ignore, *ignore]!r}"
        if use:
            return command_with(arguments, ["--use", chosen])
        if all(name == name.strip() and "," not in name for name in ignore):
            ignore = [",".join(ignore)]
        return command_with(arguments, [word for name in ignore for word in ("--ignore", name)])


def _agree(shape: Shape, wanted: Sequence[int | None]) -> bool:
    return all(size in (None, actual) for actual, size in zip(shape, wanted, strict=True))
