"""How cases are generated from a seed, and the pieces that several functions build theirs from."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lqcert.properties.answers import Case
from lqcert.properties.cache import remembered
from lqcert.properties.definitions import Definition
from lqcert.properties.implementations import Scope
from lqcert.properties.signatures import Inputs
from lqcert.properties.strategies.choices import Choose
from lqcert.properties.strategies.dynamics import FAMILIES, Shape
from lqcert.reference.problems import Problem

if TYPE_CHECKING:
    from lqcert.properties.functions import Function

Build: TypeAlias = Callable[[Choose, Shape, Scope], Inputs]

# The two lengths share no factor, so 144 cases pair each family with each order.
_FAMILIES = ("benign", *FAMILIES[1:3], "benign", *FAMILIES[3:5], "benign", *FAMILIES[5:])
_ORDERS = (2, 3, 1, 1, 4, 2, 5, 3, 2, 6, 1, 3, 4, 2, 8, 5)
_LARGE_ORDERS = (12, 9, 20, 10, 17, 11, 33, 16)
_LARGE_EVERY = 24
_MOST_SHORTENINGS = 80
_MOST_DRAWS = 40


@dataclass(frozen=True)
class Supply:
    """An endless, seeded list of cases from `build`, of orders up to `largest`."""

    build: Build
    largest: int

    def built(
        self, function: Definition, choose: Choose, shape: Shape, scope: Scope, conventions: tuple[str, ...]
    ) -> Case:
        return Case(function, self.build(choose, shape, scope), shape.family).under(conventions)

    @lru_cache(maxsize=16384)  # noqa: B019
    def case(
        self, function: "Function", seed: int, index: int, scope: Scope, conventions: tuple[str, ...] = ()
    ) -> Case:
        """Checks and implementations that meet the same case share its verified answer."""
        shape, choose = shape_at(index, scope, self.largest), seeded(seed, function.name, index)
        place = [check.supply for check in function.checks].index(self)
        question = "case", function.name, place, seed, index, repr(scope)

        def build() -> Inputs:
            """Most builders choose the numbers of measurements and inputs freely, and so are asked again."""
            for _ in range(_MOST_DRAWS):
                if scope.has_sizes(function.sizes(inputs := self.build(choose, shape, scope))):
                    break
            return inputs

        inputs = remembered(question, build)
        return Case(function, inputs, shape.family).under(conventions)


def shape_at(index: int, scope: Scope, largest: int) -> Shape:
    """Cases take families and orders in turn, so that each profile meets them all whatever the seed."""
    large, place = divmod(index, _LARGE_EVERY)
    n = _LARGE_ORDERS[large % len(_LARGE_ORDERS)] if place == 18 else _ORDERS[index % len(_ORDERS)]
    family = _FAMILIES[index % len(_FAMILIES)]
    n, bits = scope.n_states or min(n, largest, scope.max_order or n), 12 if scope.dtype == "float64" else 4
    return Shape(family, n, bits=bits, m=scope.n_measurements, k=scope.n_inputs)


def seeded(*key: object) -> Choose:
    return random.Random(repr(key)).choice


def unit_factor(choose: Choose, shape: Shape, strength: int) -> float:
    """A change of units, which only the badly scaled family has."""
    return 2.0 ** (choose((0, 1, -1)) * strength * shape.bits // 2) if shape.family == "badly_scaled" else 1.0


def safe_step(choose: Choose, size: float, slope: float, descends: Callable[[float], bool]) -> float:
    """A step of one significant digit that moves the policy well, and that no safeguard would shorten."""
    step = min(choose((0.1, 0.3, 0.02)) * (size + 0.1) / (slope or 1), 1)
    return shortened(step, descends)


def shortened(step: float, descends: Callable[[float], bool]) -> float:
    for _ in range(_MOST_SHORTENINGS):
        with np.errstate(all="ignore"):
            if descends(step := float(f"{step:.0e}")):
                break
        step /= 3
    return step


def example(**matrices: Any) -> Inputs:
    """Matrices that are written as numbers or lists, in float64."""
    return {name: np.array(M, dtype=float, ndmin=2) for name, M in matrices.items()}


def matrices_of(problem: Problem) -> Inputs:
    """The matrices of a user's problem, rounded to float64."""
    system = problem.system
    crossed = {key: M for key in ("N", "W12") if (M := getattr(system, key, None)) is not None}
    return example(**system.matrices() | crossed, **(problem.policy.matrices() if problem.policy else {}))
