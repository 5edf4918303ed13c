"""The one declaration of a checked function, and the checks that follow from it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from lqcert.properties import judges
from lqcert.properties.answers import Case
from lqcert.properties.cases import Supply
from lqcert.properties.definitions import Definition
from lqcert.properties.implementations import Declaration, Scope
from lqcert.properties.judges import Judge
from lqcert.properties.signatures import Inputs
from lqcert.reference.arithmetic import Floats
from lqcert.reference.problems import Problem

_LEAST_CASES = 2


@dataclass(frozen=True, eq=False)
class Property:
    """Something that must hold of a function, and the cases on which it is judged.

    One with fixed `examples` is advisory. Any other runs on a `share` of a profile's number of cases, which
    come from its own `supply`, or else from the function's.
    """

    name: str
    statement: str
    judge: Judge
    share: float = 1
    supply: Supply | None = None
    examples: Sequence[Inputs] = ()
    # An example, made to fit code of a fixed size.
    sized: Callable[[Inputs, Scope], Inputs] = lambda example, scope: example
    # Whether it judges the result itself. A function's other properties show little without such a one.
    main: bool = False
    # Whether it judges the value on harder cases, which says nothing new of code that is wrong on easy ones.
    harder: bool = False
    # What the code must declare for it to be tested.
    feature: str = ""
    # For a statistical test: what its outcomes are worth as evidence, and the likely cause of a failure.
    summary: Callable[[Sequence[judges.Judgement]], tuple[str, str]] | None = None


PURE = Property("pure", "The arguments, and earlier results, are left as they were.", judges.pure, 1 / 8)
_RESIDUAL = Property("residual", "The residual is at rounding level.", judges.residual, 1 / 2)
_INVARIANCE = Property(
    "invariance", "Relabelling the coordinates only relabels the result.", judges.invariance, 1 / 6
)
_DETERMINISTIC = Property(
    "deterministic", "The result depends neither on chance nor on earlier calls.", judges.deterministic, 1 / 8
)
SCALE = Property("scale", "The result is right in any units.", judges.searched, 1 / 8)
STRUCTURE = Property(
    "structure", "The result is right for special, nearly special and extreme inputs.", judges.searched, 1 / 8
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Function(Definition):
    """A definition with its cases and properties. docs/architecture.md shows how to add one."""

    supply: Supply
    # Beyond those that every function with one answer has.
    properties: tuple[Property, ...] = ()
    # The call that a user's own problem gives, if it gives one.
    from_problem: Callable[[Problem], Inputs | None] = lambda _: None
    # For a gradient, the argument to move where a user's policy is optimal.
    moved_off_optimum: str = ""
    # For limits that the constraints do not state: varied inputs, mended if need be, or None if they are out.
    in_domain: Callable[[Inputs], Inputs | None] = dict
    # The closed loop, if the inputs hold a feedback around the first argument.
    given_loop: Callable[[Inputs], Floats] | None = None

    def __post_init__(self) -> None:
        if not any(check.property.main for check in self.checks):
            raise ValueError(f"{self.name} has no property that judges its result")
        if len({check.name for check in self.checks}) < len(self.checks):
            raise ValueError(f"{self.name} has two properties of one name")

    @cached_property
    def checks(self) -> tuple["Check", ...]:
        standard = []
        if self.has_one_answer:
            up_to = self.comparison.up_to and f", up to {self.comparison.up_to}"
            value = Property("value", f"The result is the verified one{up_to}.", judges.value, main=True)
            standard = [value, *([_RESIDUAL] if self.residual else []), _INVARIANCE, _DETERMINISTIC, PURE]
            standard += [*([SCALE] if self.scalings else []), STRUCTURE]
        return tuple(Check(self, each) for each in (*standard, *self.properties))

    @property
    def main_check(self) -> "Check":
        return next(check for check in self.checks if check.property.main)


class Check:
    """One property of one function, named FUNCTION.PROPERTY."""

    def __init__(self, function: Function, property: Property) -> None:
        self.function, self.property = function, property
        self.name = f"{function.name}.{property.name}"
        self.advisory = bool(property.examples)
        self.is_value = property.name == "value"
        self.searches = property in (SCALE, STRUCTURE)
        self.supply = None if self.advisory else property.supply or function.supply

    def matches(self, pattern: str) -> bool:
        """A pattern is a check's name, a function's name, or a glob such as `*.value`."""
        return pattern == self.function.name or fnmatchcase(self.name, pattern)

    def cases(self, declaration: Declaration, count: int, seed: int) -> Iterator[Case]:
        function, conventions = self.function, declaration.conventions.get(self.function.name, ())
        for example in self.property.examples:
            yield Case(function, self.property.sized(example, declaration.scope), "extreme").under(
                conventions
            )
        if self.supply:
            for index in range(max(math.ceil(count * self.property.share), _LEAST_CASES)):
                yield self.supply.case(function, seed, index, declaration.scope, conventions)
