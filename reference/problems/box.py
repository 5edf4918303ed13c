"""A box of plants: parameters with ranges, and matrices whose entries are expressions in them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from operator import methodcaller
from typing import Any, Self

import numpy as np
import sympy
from numpy.typing import NDArray

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.literals import matrix_entries
from lqcert.formats.numbers import exact_number, number_to_json, shown
from lqcert.reference.problems.expressions import check_name, decimal_number, parse_expression

UNCERTAIN_KEYS = ("A", "B", "C", "W1", "W2")
MAX_PARAMETERS = 8
_FORM = 'write it as a table of ranges, such as {"m": [0.8, 1.2], "g": 9.81}'


@dataclass(frozen=True)
class Box:
    """`written` has the matrices that hold expressions, as they were given. A range may be one number."""

    ranges: dict[str, tuple[Fraction, Fraction]]
    written: dict[str, Any]

    @classmethod
    def read(cls, ranges: object, matrices: Mapping[str, Any]) -> Self:
        with blaming("uncertain"):
            if not isinstance(ranges, Mapping):
                raise InputError(_FORM)
            ends = {check_name(name): _range(name, given) for name, given in ranges.items()}
        box = cls(ends, {key: _plain(M, key) for key, M in matrices.items() if _has_expressions(M)})
        box._check()
        return box

    @property
    def names(self) -> list[str]:
        """The parameters that vary. A *point* has a coordinate for each, from −1 to 1 over its range."""
        return [name for name, (low, high) in self.ranges.items() if low < high]

    def values(self, point: Sequence[Any]) -> dict[str, Any]:
        """The parameters at a point, whose coordinates may be fractions or symbols."""
        place = dict(zip(self.names, point, strict=True))
        return {
            name: (low + high) / 2 + (high - low) / 2 * place.get(name, 0)
            for name, (low, high) in self.ranges.items()
        }

    def matrices(self, point: Sequence[Any]) -> dict[str, NDArray[np.object_]]:
        """Those with expressions, in the shapes that they were written in. Numbers come as fractions."""
        values = _substitution(self.values(point))

        def entry(expression: sympy.Expr) -> Fraction | sympy.Expr:
            value = expression.xreplace(values)
            if value.has(sympy.zoo, sympy.nan):
                raise ZeroDivisionError("an entry has no value at this point")
            return Fraction(value.p, value.q) if value.is_Rational else value

        return {key: _entrywise(entry, M) for key, M in self._expressions.items()}

    @cached_property
    def _expressions(self) -> dict[str, NDArray[np.object_]]:
        return {key: _entrywise(lambda cell: self._parsed(cell)[0], M) for key, M in self.written.items()}

    def varies(self, key: str, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """Which entries of a matrix depend on the parameters."""
        M, varying = self._expressions.get(key, np.full(shape, sympy.S.Zero)), map(sympy.Symbol, self.names)
        return _entrywise(methodcaller("has", *varying), M).astype(bool).reshape(shape)

    def nominal(self) -> dict[str, Any]:
        return {key: M.tolist() for key, M in self.matrices([0] * len(self.names)).items()}

    def to_json(self) -> dict[str, Any]:
        return self.written | {
            "uncertain": {name: [*map(as_text, ends)] for name, ends in self.ranges.items()}
        }

    def check_suits(self, held: Mapping[str, Any]) -> None:
        """`held` has the entries of the nominal system."""
        for key, M in self._expressions.items():
            if key not in held:
                raise InputError("has expressions, but is no part of this problem", key=key)
            M = M.reshape(held[key].shape)
            if key in ("W1", "W2") and (M != M.T).any():
                raise InputError("is not symmetric; write its mirrored entries alike", key=key)

    def _parsed(self, cell: str | float) -> tuple[sympy.Expr, list[sympy.Expr]]:
        if isinstance(cell, str):
            return parse_expression(cell, self.ranges, "add it to uncertain, with its range")
        return sympy.Rational(exact_number(cell)), []

    def _check(self) -> None:
        used: set[str] = set()
        for key, M in self.written.items():
            with blaming(key):
                for cell in np.array(M, dtype=object).flat:
                    value, divisors = self._parsed(cell)
                    used |= {str(symbol) for symbol in value.free_symbols}
                    if not all(map(self._keeps_its_sign, divisors)):
                        raise InputError(
                            f"{shown(cell)} divides by zero somewhere in the box; narrow the ranges"
                        )
        if not 0 < len(self.names) <= MAX_PARAMETERS:
            raise InputError(f"needs 1 to {MAX_PARAMETERS} parameters that vary; {_FORM}", key="uncertain")
        if unused := [name for name in self.names if name not in used]:
            where = f'use it in {", ".join(UNCERTAIN_KEYS)}, as in "-k/m", or leave it out'
            raise InputError(f"no entry depends on {unused[0]}; {where}", key="uncertain")

    def _keeps_its_sign(self, divisor: sympy.Expr) -> bool:
        """At the middle and the corners. A zero that this misses leaves the box undecided."""
        ends = {str(symbol): self.ranges[str(symbol)] for symbol in divisor.free_symbols}
        places = [[sum(pair) / 2 for pair in ends.values()], *product(*ends.values())]
        values = [divisor.xreplace(_substitution(dict(zip(ends, place, strict=True)))) for place in places]
        return all(value.is_Rational and value * values[0] > 0 for value in values)


def as_text(number: Fraction) -> str:
    """Text that reads back as exactly this number."""
    text = str(number_to_json(number)).removesuffix(".0")
    return text if exact_number(text) == number else str(number)


def _substitution(values: Mapping[str, Any]) -> dict[sympy.Symbol, sympy.Expr]:
    return {sympy.Symbol(name): sympy.S.One * value for name, value in values.items()}


def _range(name: str, given: Any) -> tuple[Fraction, Fraction]:
    ends = [decimal_number(end) for end in np.array(given, dtype=object).ravel().tolist()]
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise InputError(f"the range of {name} must be [low, high], with the low end first")
    return ends[0], ends[-1]


def _has_expressions(value: Any) -> bool:
    try:
        matrix_entries(value)
    except InputError:
        return any(isinstance(cell, str) for cell in np.array(value, dtype=object).flat)
    return False


def _plain(value: Any, key: str) -> Any:
    """Nested lists of text and floats, which JSON holds exactly."""
    with blaming(key):
        return _entrywise(
            lambda x: x if isinstance(x, str) else number_to_json(exact_number(x)), value
        ).tolist()


def _entrywise(function: Callable[[Any], Any], M: Any) -> NDArray[np.object_]:
    return np.asarray(np.frompyfunc(function, 1, 1)(np.array(M, dtype=object)), dtype=object)
