"""The functions that an implementation may define, and what a check needs of the implementation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The matrices and numbers of one call, under their problem-file keys and in the order of the parameters.
Inputs: TypeAlias = dict[str, Any]
# The matrices of one result. A number is 1×1.
Values: TypeAlias = tuple[NDArray[np.floating[Any]], ...]

GROUPS = {
    "plant": ("A", "C", "W1", "W2", "G"),
    "filter": ("A_K", "B_K", "C_K"),
    "problem": ("A", "B", "Q", "R", "horizon", "initial_states"),
}
NUMBERS = ("horizon", "lam", "step", "steps", "max_steps")
WEIGHTS = ("W", "W1", "W2", "Q", "R")
NUMBER = ("value",)


class Signature(NamedTuple):
    parameters: tuple[str, ...]
    results: tuple[str, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(key for parameter in self.parameters for key in GROUPS.get(parameter, (parameter,)))


_FILTERING, _CONTROL = ("A", "C", "W1", "W2"), ("A", "B", "Q", "R")
_ESTIMATION, _GRADIENT = ("plant", "filter"), ("∇A_K", "∇B_K", "∇C_K")
FUNCTIONS = {
    "lyapunov": Signature(("A", "W"), ("X",)),
    "discrete_lyapunov": Signature(("A", "W"), ("X",)),
    "riccati": Signature(_FILTERING, ("P",)),
    "discrete_riccati": Signature(_CONTROL, ("P",)),
    "kalman_gain": Signature(_FILTERING, ("L",)),
    "discrete_predictor_gain": Signature(_FILTERING, ("L",)),
    "discrete_filter_gain": Signature(_FILTERING, ("L",)),
    "lqr_gain": Signature(_CONTROL, ("K",)),
    "discrete_lqr_gain": Signature(_CONTROL, ("K",)),
    "oe_loss": Signature(_ESTIMATION, NUMBER),
    "oe_gradient": Signature(_ESTIMATION, _GRADIENT),
    "regularizer": Signature(_ESTIMATION, NUMBER),
    "regularizer_gradient": Signature(_ESTIMATION, _GRADIENT),
    "recondition": Signature(_ESTIMATION, GROUPS["filter"]),
    "irpg_step": Signature((*_ESTIMATION, "lam", "step"), GROUPS["filter"]),
    "irpg": Signature((*_ESTIMATION, "lam", "max_steps"), GROUPS["filter"]),
    "lqr_cost": Signature(("problem", "K"), NUMBER),
    "lqr_gradient": Signature(("problem", "K"), ("∇K",)),
    "extrapolation_error": Signature(("problem", "K"), NUMBER),
    "lqr_pg": Signature(("problem", "K", "step", "steps"), ("K",)),
}


def matrix_keys(inputs: Inputs) -> list[str]:
    return [key for key in inputs if key not in NUMBERS]


class Scope(NamedTuple):
    """The inputs that an implementation is for."""

    dtype: str = "float64"
    max_order: int | None = None
    only_identity_G: bool = False
    only_finite_horizon: bool = False

    @property
    def roundoff(self) -> float:
        return float(np.finfo(self.dtype).eps) / 2

    def admits(self, inputs: Inputs) -> bool:
        n = len(inputs["A"])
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
    notes: tuple[str, ...] = ()
    files: Mapping[str, str] = MappingProxyType({})  # its source files, each with its SHA-256
    shares_memory = False
    # What the last call printed, and the inputs that it changed.
    output = ""
    modified: tuple[str, ...] = ()

    @abstractmethod
    def call(self, function: str, inputs: Inputs) -> Values:
        """The result, in whatever shapes it came, or one of the four errors above. `inputs` stay intact."""

    def close(self) -> None:  # noqa: B027
        """Release whatever runs the code. A later call takes it up again."""
