"""A plant and a filter whose entries are rational functions of some parameters, and how one is read."""

import unicodedata
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import sympy

from lqcert.certify.symbolic.signs import Domain, Interval
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.files import printable
from lqcert.formats.numbers import shown
from lqcert.formats.records import FORMAT
from lqcert.reference.arithmetic.symbolic import Symbolic
from lqcert.reference.errors import EffortError
from lqcert.reference.estimation import FilterEvaluation, PlantMatrices, PlantModel, Realization
from lqcert.reference.problems.expressions import check_name, decimal_number, parse_expression
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.shapes import check_sizes

MAX_PARAMETERS = 12
MAX_FAMILY_ORDER = 8
_MATRICES = ("A", "C", "W1", "W2", "G", "A_K", "B_K", "C_K")
_OTHER_KEYS = ("parameters", "dt", "require", "about", "format")
_RANGES = {"positive": (0, "inf"), "negative": ("-inf", 0), "real": ("-inf", "inf")}


class Family:
    """`entries` has the keys of a problem file, and `parameters`. An entry may be text or sympy's."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        _check_keys(entries)
        intervals = _parameters(entries)
        self.domain = Domain({sympy.Symbol(name): interval for name, interval in intervals.items()})
        self.divisors: list[sympy.Expr] = []
        self.matrices = {key: self._read(entries[key], key, intervals) for key in _MATRICES if key in entries}
        self.matrices.setdefault("G", sympy.eye(self.matrices["A"].rows))
        check_sizes({key: np.zeros(M.shape) for key, M in self.matrices.items()})
        field, self.dt = self.domain.field, sampling_time(entries.get("dt", 0))
        for key in ("W1", "W2"):
            if not field.is_zero(field.matrix(self.matrices[key] - self.matrices[key].T)):
                raise InputError("is not symmetric; a covariance must be", key=key)

    def evaluation(self, field: Symbolic) -> FilterEvaluation:
        A, C, W1, W2, G, *K = (field.matrix(self.matrices[key]) for key in _MATRICES)
        return FilterEvaluation(
            PlantModel(PlantMatrices(A, C, W1, W2, G, bool(self.dt)), field), Realization(*K)
        )

    def _read(self, value: Any, key: str, names: Mapping[str, Interval]) -> sympy.Matrix:
        grid = np.array(value.tolist() if hasattr(value, "tolist") else value, dtype=object)
        try:
            if grid.ndim not in (0, 2) or not grid.size:
                raise InputError('write it as a list of rows of equal length, as in [[-2, 0], ["g", "-g"]]')
            if max(grid.shape, default=1) > MAX_FAMILY_ORDER:
                raise InputError(f"is past the limit of {MAX_FAMILY_ORDER} rows or columns for a family")
            values, divisors = zip(*(_expression(entry, names) for entry in grid.flat), strict=True)
            M = sympy.Matrix(*np.atleast_2d(grid).shape, values)
            self.domain.field.matrix(M)
        except EffortError:
            raise InputError("an entry, multiplied out, is past the effort limit", key=key) from None
        except ZeroDivisionError:
            raise InputError("an entry divides by zero", key=key) from None
        except InputError as error:
            raise InputError(error.message, key=key) from None
        self.divisors += chain(*divisors)
        return M

    def to_json(self) -> dict[str, Any]:
        ranges = {
            str(x): ["-inf" if lower is None else str(lower), "inf" if upper is None else str(upper)]
            for x, (lower, upper) in self.domain.intervals.items()
        }
        rows = {key: [list(map(str, row)) for row in M.tolist()] for key, M in self.matrices.items()}
        return {"parameters": ranges, **rows, "dt": str(self.dt)}


def _check_keys(entries: Mapping[str, Any]) -> None:
    for key in entries:
        if key not in (*_MATRICES, *_OTHER_KEYS):
            known = ", ".join((*_MATRICES, *_OTHER_KEYS[:3]))
            raise InputError(f"is no key of a family; its keys are {known}", key=printable(key))
    for key in _MATRICES:
        if key != "G" and key not in entries:
            raise InputError("is missing; a family needs A, C, W1, W2, A_K, B_K and C_K", key=key)
    if entries.get("format", FORMAT) != FORMAT:
        raise InputError(f"is {shown(entries['format'])}; this lqcert reads format {FORMAT}", key="format")


def _expression(entry: Any, names: Mapping[str, Interval]) -> tuple[sympy.Expr, list[sympy.Expr]]:
    """The entry's value and its divisors."""
    if isinstance(entry, str):
        return parse_expression(entry, names, 'add it to parameters, as "positive" or "real"')
    if not isinstance(entry, sympy.Expr):
        return sympy.Rational(decimal_number(entry)), []
    floats = {x: sympy.Rational(decimal_number(float(x))) for x in entry.atoms(sympy.Float) if x == float(x)}
    value = entry.xreplace(floats | {x: sympy.Symbol(_name(x)) for x in entry.free_symbols})
    return value, [power.base for power in sorted(value.atoms(sympy.Pow), key=str) if power.exp.is_negative]


def _name(parameter: Any) -> str:
    return unicodedata.normalize("NFKC", str(parameter))


def _assumed_range(x: sympy.Symbol) -> str | None:
    """None where no open interval will do: a claim could be refuted at a value that the symbol excludes."""
    if x.is_positive or x.is_negative:
        return "positive" if x.is_positive else "negative"
    return None if x.is_nonnegative or x.is_nonpositive or x.is_nonzero else "real"


def _parameters(entries: Mapping[str, Any]) -> dict[str, Interval]:
    """The declared ranges, and for a sympy symbol that is not declared, the sign that it assumes."""
    declared = entries.get("parameters", {})
    if not isinstance(declared, Mapping):
        raise InputError('write it as a table, such as {"g": "positive", "a": [0, 1]}', key="parameters")
    cells = (cell for key in _MATRICES for cell in np.array(entries.get(key), dtype=object).flat)
    symbols = sorted({x for cell in cells for x in getattr(cell, "free_symbols", ())}, key=str)
    ranges = {_name(x): _assumed_range(x) for x in symbols}
    if len(ranges) < len(symbols):
        raise InputError("two different symbols have the same name; rename one", key="parameters")
    for name, given in declared.items():
        with blaming("parameters"):
            ranges[check_name(name) if isinstance(name, str) else _name(name)] = given
    if not 0 < len(ranges) <= MAX_PARAMETERS:
        raise InputError(
            f"a family has 1 to {MAX_PARAMETERS} of them; for plain numbers, use certify", key="parameters"
        )
    return {name: _interval(given, name) for name, given in ranges.items()}


def _interval(given: Any, name: str) -> Interval:
    ends = _RANGES.get(given.lower()) if isinstance(given, str) else given
    if isinstance(ends, list | tuple) and len(ends) == 2:
        lower, upper = (
            None if str(end) in infinite else decimal_number(end)
            for end, infinite in zip(ends, (("-inf", "-oo"), ("inf", "oo")), strict=True)
        )
        if lower is None or upper is None or lower < upper:
            return Interval(lower, upper)
    raise InputError(
        f'the range of {name} must be "positive", "negative", "real" or [lower, upper], with lower < upper',
        key="parameters",
    )
