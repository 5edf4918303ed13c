"""What the results of all commands share."""

import json
import platform
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from importlib import import_module
from typing import Any, ClassVar, Generic, NotRequired, TypedDict, TypeVar

from lqcert import __version__
from lqcert.formats.exhibits import Exhibit

FORMAT = 1
DEFAULT_DIGITS = 30  # of an enclosure
_LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "python-flint": "flint"}


class ExitStatus(IntEnum):
    HOLDS = 0
    FAILS = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    OUR_FAULT = 4


class Provenance(TypedDict):
    versions: dict[str, str]
    files: dict[str, str]  # each input's name, as the user gave it, and its SHA-256
    seed: NotRequired[int]
    command: NotRequired[str]


class Envelope(TypedDict):
    format: int
    kind: str
    title: str
    notes: list[str]
    exhibits: list[Exhibit]
    provenance: Provenance


def provenance(*, files: dict[str, str] | None = None, seed: int | None = None) -> Provenance:
    versions = {"lqcert": __version__, "python": platform.python_version()}
    versions |= {name: import_module(module).__version__ for name, module in _LIBRARIES.items()}
    record = Provenance(versions=versions, files=files or {})
    if seed is not None:
        record["seed"] = seed
    return record


DataT = TypeVar("DataT", bound=Envelope)


class Record(ABC, Generic[DataT]):
    """A result. `data` is exactly what `--json` writes.

    Times differ from run to run, so they stand beside it: `seconds` by name of item, and `elapsed` in all.
    """

    # A notebook asks the record itself for its page. `lqcert.reports` sets this method when it is imported.
    notebook_view: ClassVar[Callable[[Any], str] | None] = None

    def __init__(self, data: DataT, seconds: dict[str, float] | None = None) -> None:
        self.data = data
        self.seconds = seconds or {}
        self.elapsed = 0.0

    @property
    @abstractmethod
    def exit_status(self) -> ExitStatus: ...

    @property
    @abstractmethod
    def headline(self) -> str:
        """The verdict, in one sentence."""

    def to_json(self) -> str:
        return json.dumps(self.data, allow_nan=False) + "\n"

    def __bool__(self) -> bool:
        # Without this, `assert certify(...)` would pass whatever the verdict.
        return self.exit_status == ExitStatus.HOLDS

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.headline}>"

    def _repr_html_(self) -> str | None:
        return Record.notebook_view(self) if Record.notebook_view else None


AnyRecord = Record[Any]
