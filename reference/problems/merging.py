"""The entries of several sources as one table, which remembers what has been read from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.literals import Identity, matrix_entries
from lqcert.reference.problems.keys import KEYS
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.sources import Entry, Source


class Merged:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.sources = sources
        self.notes = [note for source in sources for note in source.notes]
        self.read: dict[str, Entry] = {}
        self._given: dict[str, list[tuple[Entry, bool]]] = {}
        for source in sources:
            for entry in source.entries:
                if entry.key:
                    self._given.setdefault(entry.key, []).append((entry, source.overrides))

    def __contains__(self, key: object) -> bool:
        return key in self._given

    def entry(self, key: str) -> Entry:
        """An entry that gives `key`, without reading it."""
        return self.read.get(key) or self._given[key][-1][0]

    def overrides(self, key: str) -> bool:
        return any(overrides for _, overrides in self._given[key])

    def rename(self, key: str, other: str) -> None:
        """Let the entries of `key` stand for `other`."""
        if key != other:
            self.take(key)
            self._given[other] = [(self.read[key], self.overrides(key))]

    def required(self, *keys: str) -> dict[str, Any]:
        for key in (KEYS[key] for key in keys if key not in self):
            remedy = f"add it, or supply it as in --set {key.name}={key.example}"
            raise self.error(key.name, f"is missing ({key.meaning}); {remedy}")
        return self.optional(*keys)

    def optional(self, *keys: str) -> dict[str, Any]:
        return {key: self.take(key) for key in keys if key in self}

    def take(self, key: str) -> Any:
        """The value of `key`. Sources of equal rank must agree on it."""
        is_override = self.overrides(key)
        first, *others = (entry for entry, overrides in self._given[key] if overrides == is_override)
        for other in others:
            if not _agree(first, other):
                hint = f" (a filter's is {key}_K, or goes in filter=)" if f"{key}_K" in KEYS else ""
                raise other.error(f"conflicts with {_described(first)}; keep one of them{hint}")
            if key == "dt" and first.value is True:
                first = other
        for entry, overrides in self._given[key]:
            if overrides != is_override and not _agree(first, entry):
                self.notes.append(f"{_described(first)} replaces {_described(entry)}.")
        self.read[key] = first
        if first.value is None and key != "dt":
            raise first.error("is null; give it a value, or remove it")
        return first.value

    def take_all(self, key: str) -> list[Entry]:
        """Every entry for `key` that is not overridden, whether or not they agree."""
        if key not in self:
            return []
        self.read[key] = self.entry(key)
        return [entry for entry, overrides in self._given[key] if overrides == self.overrides(key)]

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Give an error about a key the name that the user wrote, and the source that it stands in."""
        try:
            yield
        except InputError as error:
            if error.source is None and error.key in self.read:
                raise self.read[error.key].error(error.message) from None
            if error.source is None:
                raise self.error(error.key, error.message) from None
            raise

    def error(self, key: str | None, message: str) -> InputError:
        """An error about what none of the sources has."""
        names = dict.fromkeys(source.name for source in self.sources if source.name and source.entries)
        files = [name for source in self.sources for name in source.files if name == source.name]
        return InputError(message, key=key, source=", ".join(files or names) or None)


def same_time_base(first: Any, second: Any) -> bool:
    """True, for a period that is not stated, goes with any period."""
    times = sampling_time(first), sampling_time(second)
    return float(times[0]) == float(times[1]) or ((first is True or second is True) and all(times))


def _described(entry: Entry) -> str:
    return f"{entry.name} from {entry.source or 'the arguments'}"


def _agree(first: Entry, second: Entry) -> bool:
    try:
        if first.key == "dt":
            return same_time_base(first.value, second.value)
        one, other = matrix_entries(first.value), matrix_entries(second.value)
    except InputError:
        return isinstance(first.value, str | float) and str(first.value) == str(second.value)
    if isinstance(one, Identity):
        one, other = other, one
    if isinstance(one, Identity):
        return isinstance(other, Identity) and bool(one.scale == other.scale)
    if isinstance(other, Identity):
        matrix = np.atleast_2d(one)
        return np.array_equal(matrix, other.of_size(min(matrix.shape)))
    return np.array_equal(one.squeeze(), other.squeeze())
