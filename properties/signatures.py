"""What a checked function takes and returns. The process of the code under test imports no more than this."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The arrays and numbers of one call, under the names of the arguments and in their order.
Inputs: TypeAlias = dict[str, Any]
# The matrices of one result. A number is 1×1, and a sequence of matrices is stacked from top to bottom.
Values: TypeAlias = tuple[NDArray[np.floating[Any]], ...]

# A vector is a column, so its second axis is "one".
Axis: TypeAlias = Literal["state", "input", "measurement", "output", "filter_state", "start", "time", "one"]
# One that "may_vary" may have a leading axis of time beyond its own. One that "may_be_missing" may hold NaN.
Constraint: TypeAlias = Literal[
    "symmetric",
    "semidefinite",
    "definite",
    "stable",
    "whole",
    "may_be_infinite",
    "may_vary",
    "may_be_missing",
]


class Quantity(NamedTuple):
    """An argument or a result. One without axes is a number, which as an argument is never negative.

    `constraints` hold in every ordinary case. Stability is meant in the function's own time domain.
    """

    name: str
    axes: tuple[Axis, ...] = ()
    constraints: tuple[Constraint, ...] = ()

    @property
    def semidefinite(self) -> bool:
        return "semidefinite" in self.constraints or "definite" in self.constraints

    @property
    def symmetric(self) -> bool:
        return self.semidefinite or "symmetric" in self.constraints

    def with_rank(self, rank: int) -> "Quantity":
        """The quantity as it is in a call where its array has this many axes."""
        varies = "may_vary" in self.constraints and rank == len(self.axes) + 1
        return self._replace(axes=("time", *self.axes)) if varies else self


class Group(NamedTuple):
    """Arguments that Python code gets as one named tuple, and other code one after the other."""

    name: str
    members: tuple[Quantity, ...]


@dataclass(frozen=True, eq=False)
class Signature:
    name: str
    parameters: tuple[Quantity | Group, ...]
    results: tuple[Quantity, ...]
    # What libraries call it.
    other_names: tuple[str, ...] = ()
    # Matrices that follow the other arguments, all or none of them, in the calls that use a feature.
    optional: tuple[Quantity, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({', '.join(parameter.name for parameter in self.parameters)})"

    @cached_property
    def arguments(self) -> dict[str, Quantity]:
        """The parameters, with the members of each group in its place."""
        return {
            argument.name: argument
            for parameter in self.parameters
            for argument in (parameter.members if isinstance(parameter, Group) else (parameter,))
        }

    @cached_property
    def arrays(self) -> tuple[str, ...]:
        """The names of the arguments that are not numbers."""
        return tuple(name for name, argument in self.arguments.items() if argument.axes)

    def optional_in(self, inputs: Inputs) -> dict[str, Quantity]:
        return {each.name: each for each in self.optional if each.name in inputs}

    @property
    def result_names(self) -> list[str]:
        return [result.name for result in self.results]
