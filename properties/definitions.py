"""The mathematics of a checked function: all that is needed to find, compare and explain its answer."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

from lqcert.properties.conventions import OF_RESULTS, Convention, Formula, Rewrite, Slip
from lqcert.properties.signatures import Axis, Inputs, Quantity, Signature, Values
from lqcert.reference.arithmetic import Arithmetic, Floats, Matrix, Scalar

# Matrices that are computed from a result, such as its residual.
View: TypeAlias = Callable[[Arithmetic, Inputs, Sequence[Matrix]], Sequence[Matrix]]

# The result of a function that returns a cost.
COST = (Quantity("value", constraints=("semidefinite",)),)


def as_result(arithmetic: Arithmetic, value: Scalar) -> list[Matrix]:
    return [arithmetic.eye(1) * value]


class Comparison(NamedTuple):
    """What is compared of a result. Vectors store the `name`, and `up_to` says what may differ.

    With `blame`, the matrices of the view are in units of their own. It is told which of them are wrong, the
    expected and the obtained ones, and says where the fault begins and, if that shows it, its cause.
    """

    name: str
    view: View
    up_to: str = ""
    blame: Callable[[list[bool], Values, Values], tuple[str, str]] | None = None


ENTRIES = Comparison("entries", lambda arithmetic, inputs, values: values)


class Scaling(NamedTuple):
    """A change of units: with each argument multiplied by sᵖ, for its power p, each result is by its own sᵖ.

    No argument changes by more than 2^±`bits`. The default spans variances of 1e-19 and weights of 1e12.
    """

    arguments: Mapping[str, int]
    results: tuple[int, ...]
    bits: int = 64


# Rates from nanoseconds to decades.
TIME_BITS = 32


@dataclass(frozen=True, eq=False, kw_only=True)
class Definition(Signature):
    # What it returns, as the starter and the manual say it.
    meaning: str
    # The answer, in any arithmetic. Run in balls, it is the verified one.
    formula: Formula
    # The route that ordinary code takes, if that rounds more than `formula`. It sets the noise level.
    textbook: Formula | None = None
    # Makes an iteration from `formula`. Conventions then apply to the formula inside it.
    iteration: Rewrite | None = None
    # False where correct results differ, as runs do. `formula` then gives what its own judges need.
    has_one_answer: bool = True
    discrete: bool = False
    comparison: Comparison = ENTRIES
    # The residual of the equation that it solves, and what to call a wrong root of that equation.
    residual: View | None = None
    other_root: str = ""
    scalings: tuple[Scaling, ...] = ()
    # The closed loop that a result gives, if it must be stable.
    resulting_loop: Callable[[Inputs, Values], Floats] | None = None
    # Those that are particular to it. Others follow from its results and from its arguments.
    conventions: tuple[Convention, ...] = ()
    slips: tuple[Slip, ...] = ()

    @cached_property
    def all_conventions(self) -> dict[str, Convention]:
        conventions = list(self.conventions)
        if self.has_one_answer and self.comparison is ENTRIES and not self.iteration:
            matrices = all(len(result.axes) == 2 for result in self.results)
            conventions += [each for each in OF_RESULTS if matrices or not each.transposes]
        return {convention.name: convention for convention in conventions}

    def formula_under(self, conventions: Collection[str], *, textbook: bool = False) -> Formula:
        formula = (textbook and self.textbook) or self.formula
        for name, convention in self.all_conventions.items():
            if name in conventions:
                formula = convention.rewrite(formula)
        return self.iteration(formula) if self.iteration else formula

    def prepared(self, inputs: Inputs, conventions: Sequence[str]) -> Inputs:
        for name in conventions:
            inputs = self.all_conventions[name].prepare(inputs)
        return inputs

    def axes(self, quantity: Quantity, conventions: Sequence[str]) -> tuple[Axis, ...]:
        """The axes of an argument or a result, in the order that these conventions give them."""
        side = "results" if any(quantity is result for result in self.results) else "arguments"
        transposed = any(self.all_conventions[name].transposes == side for name in conventions)
        return quantity.axes[::-1] if transposed and quantity not in self.optional else quantity.axes

    def sizes(self, inputs: Inputs, conventions: Sequence[str] = ()) -> dict[Axis, int]:
        """The length of each axis."""
        sizes: dict[Axis, int] = {"one": 1}
        for name in self.arrays:
            argument = self.arguments[name].with_rank(inputs[name].ndim)
            sizes |= zip(self.axes(argument, conventions), inputs[name].shape, strict=True)
        return sizes

    def result_shapes(self, inputs: Inputs, conventions: Sequence[str] = ()) -> list[tuple[int, ...]]:
        """The shapes that a caller sees. A number is 1×1."""
        sizes = self.sizes(inputs, conventions)
        return [
            tuple(sizes[axis] for axis in self.axes(result, conventions)) or (1, 1) for result in self.results
        ]


def stacked(shape: tuple[int, ...]) -> tuple[int, int]:
    """The shape of the one matrix that holds a sequence of them."""
    return math.prod(shape[:-1]), shape[-1]
