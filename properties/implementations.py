"""What a check needs of the code under test, whichever way that code is reached."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from lqcert.properties.signatures import Axis, Inputs, Values

# A file, and two of its lines of which the second ran after the first.
Branch: TypeAlias = tuple[str, int, int]


def _unread(inputs: Inputs) -> set[float]:
    """The shares of the sensors that are missing at the steps of a run."""
    return set(np.isnan(inputs["y"]).mean(axis=1)) if "y" in inputs else set()


# What code is tested with only if it declares so, and whether the inputs of a call use it.
FEATURES: dict[str, Callable[[Inputs], bool]] = {
    "inputs": lambda inputs: "u" in inputs and inputs["u"].any() and inputs["B"].any(),
    "time_varying": lambda inputs: "y" in inputs and any(np.ndim(M) == 3 for M in inputs.values()),
    "missing": lambda inputs: 1 in _unread(inputs),
    "partly_missing": lambda inputs: bool(_unread(inputs) - {0, 1}),
    "cross_terms": lambda inputs: "N" in inputs or "W12" in inputs,
}


class Scope(NamedTuple):
    """The inputs that an implementation is for."""

    dtype: str = "float64"
    max_order: int | None = None
    only_identity_G: bool = False
    only_finite_horizon: bool = False
    only_infinite_horizon: bool = False
    features: tuple[str, ...] = ()
    # For code of one fixed size.
    n_states: int | None = None
    n_measurements: int | None = None
    n_inputs: int | None = None

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.dtype).eps) / 2

    @property
    def fixed_sizes(self) -> dict[Axis, int]:
        sizes: dict[Axis, int | None] = {
            "state": self.n_states,
            "measurement": self.n_measurements,
            "input": self.n_inputs,
        }
        return {axis: size for axis, size in sizes.items() if size}

    def has_sizes(self, sizes: Mapping[Axis, int]) -> bool:
        return all(sizes.get(axis, size) == size for axis, size in self.fixed_sizes.items())

    def admits(self, inputs: Inputs, sizes: Mapping[Axis, int]) -> bool:
        """Whether these inputs, whose axes have these `sizes`, are in scope."""
        n = sizes.get("state", 1)
        return self.has_sizes(sizes) and not (
            n > (self.max_order or n)
            or any(uses(inputs) for name, uses in FEATURES.items() if name not in self.features)
            or (self.only_identity_G and "G" in inputs and not np.array_equal(inputs["G"], np.eye(n)))
            or (self.only_finite_horizon and inputs.get("horizon") == np.inf)
            or (self.only_infinite_horizon and inputs.get("horizon", np.inf) < np.inf)
        )


@dataclass(frozen=True)
class Declaration:
    """What code says of itself. `accuracy` and `conventions` are by function."""

    scope: Scope = field(default_factory=Scope)
    accuracy: dict[str, float] = field(default_factory=dict)
    conventions: dict[str, tuple[str, ...]] = field(default_factory=dict)
    known_failures: dict[str, str] = field(default_factory=dict)
    # The functions that it lacks, and that lqcert makes from those that it has.
    driven: tuple[str, ...] = ()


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

    def take_branches(self) -> set[Branch]:
        """The branches of its code that have run since this was last asked, if they can be seen."""
        return set()

    def close(self) -> None:  # noqa: B027
        """Release whatever runs the code. A later call takes it up again."""
