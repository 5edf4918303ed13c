"""Every check, under the name FUNCTION.PROPERTY. The API, the command line and pytest all run these."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache

from lqcert.properties import cases, judges, runs
from lqcert.properties.advisories import ADVISORIES, for_function
from lqcert.properties.answers import Case
from lqcert.properties.cases import CASES, Build
from lqcert.properties.conventions import prepared
from lqcert.properties.formulas import RESIDUALS, UP_TO_ROTATION
from lqcert.properties.functions import FUNCTIONS, Declaration, Inputs, Scope
from lqcert.properties.judges import Judge
from lqcert.properties.strategies.choices import Choose
from lqcert.properties.strategies.dynamics import Shape

# The number of cases for each function's value. Each profile begins with the cases of the one before.
PROFILES = {"quick": 48, "ci": 288, "deep": 2880}
_LEAST_CASES = 2


@dataclass(frozen=True)
class Supply:
    """An endless, seeded list of cases, of orders up to `largest`."""

    function: str
    build: Build
    largest: int

    def built(self, choose: Choose, shape: Shape, scope: Scope, conventions: tuple[str, ...]) -> Case:
        inputs = prepared(self.build(choose, shape, scope), conventions)
        return Case(self.function, inputs, shape.family, conventions)

    def case(self, seed: int, index: int, scope: Scope, conventions: tuple[str, ...] = ()) -> Case:
        shape = cases.shape_at(index, scope, self.largest)
        return _shared_case(self, seed, index, shape, scope._replace(max_order=None), conventions)


@lru_cache(maxsize=16384)
def _shared_case(
    supply: Supply, seed: int, index: int, shape: Shape, scope: Scope, conventions: tuple[str, ...]
) -> Case:
    """Checks and implementations that meet the same case share its verified answer."""
    return supply.built(cases.seeded(seed, supply.function, index), shape, scope, conventions)


@dataclass(frozen=True)
class Check:
    """It runs on `share` of a profile's number of cases from `supply`, or on fixed `examples`."""

    function: str
    property: str
    statement: str
    judge: Judge
    supply: Supply | None = None
    share: float = 1
    examples: list[Inputs] = field(default_factory=list, compare=False)

    def __post_init__(self) -> None:
        vars(self).update(name=f"{self.function}.{self.property}", advisory=self.supply is None)

    name: str = field(init=False)
    advisory: bool = field(init=False)

    def is_main(self) -> bool:
        """Whether it judges the result itself. A function's other checks show little without this."""
        return self.property in ("value", "descends", "converges")

    def matches(self, pattern: str) -> bool:
        """A pattern is a check's name, a function's name, or a glob such as `*.value`."""
        return pattern == self.function or fnmatchcase(self.name, pattern)

    def cases(self, declaration: Declaration, count: int, seed: int) -> Iterator[Case]:
        conventions = declaration.conventions.get(self.function, ())
        for example in self.examples:
            inputs = prepared(for_function(example, FUNCTIONS[self.function].keys), conventions)
            yield Case(self.function, inputs, "extreme", conventions)
        if self.supply:
            for index in range(max(math.ceil(count * self.share), _LEAST_CASES)):
                yield self.supply.case(seed, index, declaration.scope, conventions)


_UNSTABLE = {
    "oe_loss": (cases.unstable_filter, "An unstable filter has no finite loss."),
    "regularizer": (cases.unstable_filter, "An unstable filter has no finite regulariser."),
    "lqr_cost": (
        cases.unstable_controller,
        "An unstable closed loop has no finite cost over an infinite horizon.",
    ),
}
_PURE = "The arguments, and earlier results, are left as they were."


def _direct_checks(function: str) -> Iterator[Check]:
    supply = Supply(function, *CASES[function])
    rotation = ", up to an orthogonal change of basis" if function in UP_TO_ROTATION else ""
    yield Check(function, "value", f"The result is the verified one{rotation}.", judges.value, supply)
    if function in RESIDUALS:
        yield Check(
            function, "residual", "The residual is at rounding level.", judges.residual, supply, 1 / 2
        )
    statement = "Relabelling the coordinates only relabels the result."
    yield Check(function, "invariance", statement, judges.invariance, supply, 1 / 6)
    statement = "The result depends neither on chance nor on earlier calls."
    yield Check(function, "deterministic", statement, judges.deterministic, supply, 1 / 8)
    yield Check(function, "pure", _PURE, judges.pure, supply, 1 / 8)
    if function in _UNSTABLE:
        build, statement = _UNSTABLE[function]
        judge = judges.refuses("the true value is infinite")
        yield Check(function, "unstable", statement, judge, Supply(function, build, 5), 1 / 4)


def _run_checks() -> Iterator[Check]:
    short, easy = Supply("irpg", runs.few_steps, 3), Supply("irpg", runs.easy_run, 2)
    yield Check(
        "irpg",
        "descends",
        "A run stays stable and informative, and L_λ does not rise.",
        runs.descends,
        short,
        1 / 4,
    )
    yield Check(
        "irpg",
        "converges",
        "From an easy start, the final filter is certified optimal.",
        runs.converges,
        easy,
        1 / 48,
    )
    yield Check("irpg", "deterministic", "The same call gives the same filter.", runs.repeats, short, 1 / 24)
    yield Check("irpg", "pure", _PURE, judges.pure, short, 1 / 24)


def _all_checks() -> Iterator[Check]:
    for function in FUNCTIONS:
        yield from _direct_checks(function) if function in CASES else _run_checks()
        for functions, name, statement, judge, examples in ADVISORIES:
            if function in functions:
                yield Check(function, name, statement, judge, examples=examples)


CHECKS = {check.name: check for check in _all_checks()}
