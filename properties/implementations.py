"""What a check needs of the code under test, whichever way that code is reached."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lqcert.properties.signatures import Inputs, Values


class Scope(NamedTuple):
    """The inputs that an implementation is for."""

    dtype: str = "float64"
    max_order: int | None = None
    only_identity_G: bool = False
    only_finite_horizon: bool = False

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.dtype).eps) / 2

    def admits(self, inputs: Inputs, n: int) -> bool:
        """Whether these inputs, which have `n` states, are in scope."""
        return not (
            n > (self.max_order or n)
            or (self.only_identity_G and "G" in inputs and not np.array_equal(inputs["G"], np.eye(n)))
            or (self.only_finite_horizon and inputs.get("horizon") == np.inf)
        )


@dataclass(frozen=True)
class Declaration:
    """What an implementation says of itself. `conventions` are by function; `known_failures` give reasons."""

    scope: Scope = field(default_factory=Scope)
    accuracy: float = 1e-6
    conventions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    known_failures: dict[str, str] = field(default_factory=dict)


class OutOfScopeError(Exception):
    """The implementation is not for this case."""


class RefusalError(Exception):
    """It reported an error of its own, which is right for some inputs."""


class MalformedError(Exception):
    """What it returned is not numbers, or not the right number of them."""


class BreakdownError(Exception):
    """It crashed, hung or broke the protocol, which is right for no input."""


class Implementation(ABC):
    """Code under test. `source` is a Python expression for the same target, if one is known."""

    name: str
    source: str | None
    functions: tuple[str, ...]
    declaration: Declaration
    notes: tuple[str, ...]
    files: Mapping[str, str]  # its source files, each with its SHA-256
    shares_memory = False
    # What the last call printed, and the inputs that it changed.
    output = ""
    modified: tuple[str, ...] = ()

    @abstractmethod
    def call(self, function: str, inputs: Inputs) -> Values:
        """The result, in whatever shapes it came, or one of the four errors above. `inputs` stay intact."""

    def close(self) -> None:  # noqa: B027
        """Release whatever runs the code. A later call takes it up again."""
