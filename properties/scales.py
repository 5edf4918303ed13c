"""Cases in other units. A power of two changes a verified answer exactly, so these need no new proof."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from lqcert.properties.answers import Answer, Case, Target, seen_through, size_of
from lqcert.properties.functions import Function
from lqcert.properties.implementations import Scope
from lqcert.properties.moves import power_of_two

# The shares of a scaling's range that are tried, in turn. A threshold shows best at the very end.
_REACH = (1, 1, 0.75, 0.5, 1, 0.25, 0.875, 0.625, 1, 0.375)


@dataclass(eq=False)
class Rescaled(Case):
    """`base` under one of its function's scalings. `scaling` is its number, and s as a power of two."""

    base: Case = field(kw_only=True)
    scaling: tuple[int, int] = field(kw_only=True)

    @property
    def _factors(self) -> list[float]:
        number, exponent = self.scaling
        return [2.0 ** (exponent * power) for power in self.function.scalings[number].results]

    @property
    def decades(self) -> float:
        """The logarithm of the factor on the argument that changes most."""
        powers = self.function.scalings[self.scaling[0]].arguments.values()
        return self.scaling[1] * max(powers, key=abs) * math.log10(2)

    def under(self, conventions: tuple[str, ...]) -> "Rescaled":
        if not conventions:
            return self
        case = rescaled(self.base.under(conventions), *self.scaling)
        case.unprepared = self
        return case

    def answer(self, roundoff: float) -> Answer | None:
        """Units decide nothing, so the tolerance is that of the base, in the new units."""
        if not (answer := self.base.answer(roundoff)) or not self.verified:
            return None
        view, ones = answer.target.view, tuple(map(np.ones_like, answer.values))
        before = seen_through(view, self.base.inputs, ones)
        after = seen_through(
            view, self.inputs, tuple(M * s for M, s in zip(ones, self._factors, strict=True))
        )
        parts = zip(answer.target.noise, after, before, strict=True)
        noise = tuple(level * size_of([M]) / size_of([N]) for level, M, N in parts)
        return Answer(self.verified, Target(view, seen_through(view, self.inputs, self.verified), noise))


def rescaled(base: Case, number: int, exponent: int) -> Rescaled:
    powers = base.function.scalings[number].arguments
    inputs = base.inputs | {name: base.inputs[name] * 2.0 ** (exponent * p) for name, p in powers.items()}
    parts = (
        f"{' and '.join(name for name in powers if powers[name] == p)} by {power_of_two(exponent * p)}"
        for p in dict.fromkeys(powers.values())
    )
    traits = (f"the units multiply {', '.join(parts)}",)
    case = Rescaled(
        base.function,
        inputs,
        base.family,
        base.conventions,
        base.own,
        traits,
        base=base,
        scaling=(number, exponent),
    )
    case.verified = base.verified and tuple(M * s for M, s in zip(base.verified, case._factors, strict=True))
    return case


def sweep(function: Function, scope: Scope, seed: int, conventions: tuple[str, ...]) -> Iterator[Rescaled]:
    """An endless list, which takes each scaling down and up in turn, on one case after another."""
    usable = [
        number
        for number, scaling in enumerate(function.scalings)
        if not (scope.only_identity_G and "G" in scaling.arguments)
    ]
    for index in count():
        turn, place = divmod(index, 2 * len(usable))
        scaling = function.scalings[number := usable[place // 2]]
        bits = scaling.bits * _REACH[turn % len(_REACH)] / (1 if scope.dtype == "float64" else 4)
        exponent = math.ceil(bits / max(map(abs, scaling.arguments.values()))) * (1 if place % 2 else -1)
        base = function.supply.case(function, seed, index, scope)
        yield rescaled(base, number, exponent).under(conventions)
