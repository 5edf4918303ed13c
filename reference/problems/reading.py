"""One reading of the entries as one kind of problem.

Values and shapes decide what it may not leave out. Names that are no keys only shape its guesses.
"""

import math
import re
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from lqcert.formats.apparent import NO_NUMBERS
from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Unreadable
from lqcert.reference.problems.keys import COMMON_KEYS, LONG_AXES, plain
from lqcert.reference.problems.kinds import Kind
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.shapes import check_sizes, fit
from lqcert.reference.problems.sources import TIME_BASE, Entry


class Reading:
    """The likeliest reading of the entries as one kind of problem, and what it leaves over."""

    def __init__(self, merged: Merged, kind: Kind) -> None:
        self.merged, self.kind = merged, kind
        keys = {*kind.reads(merged), *COMMON_KEYS, TIME_BASE}
        self.read = {key: merged.entry(key) for key in kind.keys if key in keys and key in merged}
        self.entries = [entry for source in merged.sources if source.choosable for entry in source.entries]
        self.unused_overrides = [
            e for source in merged.sources if source.overrides for e in source.entries if e.key not in keys
        ]
        self.spare = [entry for entry in self.entries if entry.key not in keys and not self._is_remark(entry)]
        self.kept = [entry for entry in self.entries if entry.key in keys]
        self.names_policy = self.has_policy
        self.guessed: dict[str, Entry] = {}
        if self.spare:
            self._guess_system()
            self._guess_policy()
        self.missing = kind.missing(self.read)
        self.doubtful = [entry for entry in self.spare if self._could_matter(entry)]
        refused = {*self.guessed.values(), *self.doubtful}
        self.refused = [entry for entry in self.entries if entry in refused]

    def misfit(self) -> tuple[int, ...]:
        """Lowest for the kind that was most likely meant."""
        faults = len(self.missing) + len(self.refused) + len(self.unused_overrides)
        return (
            self.kind.is_last_resort and bool(self.missing),
            faults,
            len(self.missing),
            not self.names_policy,
            self.kind.is_last_resort,
            len(self.guessed),
            -len(self.read),
        )

    @property
    def has_policy(self) -> bool:
        return any(self.kind.keys[key].of_policy for key in self.read)

    def stand_ins(self, key: str, beside: Mapping[str, Entry]) -> list[Entry]:
        """The spare entries that have a usual name of `key`, and a shape that it could have."""
        declared = self.kind.keys[key]
        names = map(plain, (key, *declared.spellings, *declared.usual_names))
        named = [entry for name in names for entry in self.spare if plain(entry.bare_name) == name]
        if not declared.axes:
            return [entry for entry in named if entry.shape in ((), (1,), (1, 1))]
        return [entry for entry in named if self._sizes({**beside, key: entry}) is not None]

    def named_gains(self) -> list[Entry]:
        return [e for e in self.spare if re.search("^[KL]|(?i:gain)", e.bare_name) and self.fits_gain(e)]

    def fits_gain(self, entry: Entry) -> bool:
        return self.kind.gain is not None and self._sizes(self._system | {self.kind.gain: entry}) is not None

    def may_be_gain(self, entry: Entry) -> bool:
        """Whether it could be a gain, a transposed one or a sequence of them."""
        if self.kind.gain is None or entry.shape is None or "state" not in self.sizes:
            return self.kind.gain is not None
        size = math.prod(self.sizes.get(axis, 1) for axis in self.kind.keys[self.kind.gain].axes)
        return size in (math.prod(entry.shape[:2]), math.prod(entry.shape[-2:]))

    def _is_remark(self, entry: Entry) -> bool:
        """Text is, unless it stands under a key, says how a gain is meant or names the other time domain."""
        if entry.key or entry.shape != NO_NUMBERS or plain(entry.bare_name) in ("form", "feedback"):
            return False
        other = "continuous" if self._is_sampled else "discrete"
        text = plain(entry.value.replace("-", "−")) if isinstance(entry.value, str) else ""
        return not re.fullmatch(rf"{other}(−?time)?|u=−k\*?x", text)

    def _take(self, key: str, entry: Entry) -> None:
        self.read[key] = self.guessed[key] = entry
        self.spare = [other for other in self.spare if other is not entry]
        self.kept = [other for other in self.kept if other is not entry]

    def _guess_system(self) -> None:
        for key, meant in self.kind.misnamed(self.read).items():
            trial = {meant if name == key else name: entry for name, entry in self.read.items()}
            companions = set(self.kind.missing(trial)) - set(self.kind.missing(self.read))
            if self.read[key] in self.kept and all(self.stand_ins(name, trial) for name in companions):
                self._take(meant, self.read.pop(key))
        for key in (*self.kind.missing(self.read), "dt"):
            if key not in self.read and (usual := self.stand_ins(key, self.read)):
                self._take(key, usual[0])
        # Beside a sampling time and Ad, a plain A is likely the continuous model that Ad came from.
        for key, entry in list(self.read.items()) if self._is_sampled else ():
            twins = [e for e in self.stand_ins(key, self.read) if plain(e.bare_name) == plain(f"{key}d")]
            if twins and entry in self.kept and not entry.renamed:
                self.kept = [other for other in self.kept if other.key != key]
                self.spare.append(entry)
                self._take(key, twins[0])

    def _guess_policy(self) -> None:
        if self.has_policy:
            return
        named = self.named_gains()
        parts = [name for name, key in self.kind.keys.items() if key.of_policy and key.usual_names]
        if self.kind.gain and len(named) == 1:
            self._take(self.kind.gain, named[0])
        elif not named and all(found := [self.stand_ins(key, self.read) for key in parts]):
            for key, usual in zip(parts, found, strict=True):
                self._take(key, usual[0])

    @property
    def _is_sampled(self) -> bool:
        if "dt" not in self.read:
            return self.kind.is_discrete_without_dt
        try:
            return bool(sampling_time(self.read["dt"].value))
        except InputError:
            return True

    @property
    def _system(self) -> dict[str, Entry]:
        return {key: entry for key, entry in self.read.items() if not self.kind.keys[key].of_policy}

    @cached_property
    def sizes(self) -> dict[str, int]:
        """How many states, inputs and so on the problem has, as far as can be told."""
        return self._sizes(self.read) or {}

    def _sizes(self, read: Mapping[str, Entry]) -> dict[str, int] | None:
        """None if the entries do not fit together."""
        values = {name: read[name].value for name, key in self.kind.keys.items() if name in read and key.axes}
        for name, value in values.items():
            if isinstance(value, Unreadable) and value.shape:
                values[name] = np.broadcast_to(1.0, value.shape)
        try:
            sizes = check_sizes(fit(values, keys=self.kind.keys), self.kind.keys)
        except InputError:
            return None
        return {axis: size for axis, (size, _) in sizes.items() if axis not in LONG_AXES}

    def _could_matter(self, entry: Entry) -> bool:
        if entry.key:
            return entry.renamed or entry.key not in self.kind.harmless
        if (shape := entry.shape) is None:
            is_short = isinstance(entry.value, list) and len(entry.value) <= self.sizes.get("state", 1)
            return is_short or not self.has_policy
        if "state" not in self.sizes or (self.may_be_gain(entry) and not self.has_policy):
            return True
        for key in self.kind.series(self.merged):
            if key not in self.read and shape[1:] == (self.sizes.get(self.kind.keys[key].axes[1]),):
                return True
        # A longer axis is time, unless it is the order of a filter. A stack may be a time-varying model.
        signals = self.sizes.get("input", self.sizes.get("measurement", 0))
        longest = max(*self.sizes.values(), self.sizes["state"] + signals)
        planes = shape[:2], shape[-2:]
        return any(all(size <= longest or size in self._orders for size in plane) for plane in planes)

    @cached_property
    def _orders(self) -> set[int]:
        shapes = {entry.shape or () for entry in self.spare}
        m = self.sizes.get("measurement")
        return {s[0] for s in shapes if s and s == (s[0], s[0]) and {(s[0], m), (s[0],)} & shapes}
