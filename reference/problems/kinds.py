"""The kinds of problem. A subject declares its own as `KIND` in `reference/<name>/kind.py`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from lqcert.reference.problems.keys import Key

if TYPE_CHECKING:
    from lqcert.reference.problems.merging import Merged
    from lqcert.reference.problems.problem import Policy, System

# The folders of reference/ and certify/ that are subjects. Entries that suit two equally go to the first.
SUBJECTS = ("estimation", "control", "lqg", "loop")


class Kind(ABC):
    """What a kind of problem reads, and how it is built. It is recognised by the keys it needs and reads."""

    name: str  # as in SUBJECTS
    system: type[System]
    policies: tuple[type[Policy], ...]
    keys: Mapping[str, Key]
    solver: str  # "module:function", imported when `solve` needs it
    gain: str | None = None  # the key under which an unread gain is offered
    harmless: tuple[str, ...] = ()  # keys of other kinds that cannot change the answer
    caveat: str | None = None  # what to say beside the entries that it would leave unread
    is_last_resort = False  # it is meant only if all that it needs is given
    is_discrete_without_dt = False

    @abstractmethod
    def needs(self, given: Container[str]) -> list[str]:
        """The keys that the problem must have, which may depend on those that are given."""

    @abstractmethod
    def build(self, merged: Merged) -> tuple[System, Policy | None]:
        """Take the entries from `merged`. Whatever is not taken is reported."""

    def reads(self, merged: Merged) -> set[str]:
        """The keys that have a meaning beside those that are given."""
        return set(self.keys)

    def misnamed(self, given: Container[str]) -> dict[str, str]:
        """The given keys that other programs use for another of ours, each with that other."""
        return {}

    def series(self, merged: Merged) -> list[str]:
        """The keys with a long axis that matter here, so that an array like them is no harmless log."""
        return []

    def missing(self, given: Container[str]) -> list[str]:
        return [key for key in self.needs(given) if key not in given]


def kinds() -> Iterator[Kind]:
    for name in SUBJECTS:
        yield import_module(f"lqcert.reference.{name}.kind").KIND
