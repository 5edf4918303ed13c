"""The inputs of a call, from the plain numbers and lists that counterexamples and test vectors hold."""

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.limits import MAX_HORIZON
from lqcert.formats.numbers import exact_array
from lqcert.properties.definitions import Definition
from lqcert.properties.signatures import Inputs, Quantity
from lqcert.reference.arithmetic import Floats
from lqcert.reference.problems.rounding import symmetric_matrix
from lqcert.reference.recursive.arguments import numbers


def read_inputs(function: Definition, given: Any, conventions: Sequence[str] = ()) -> Inputs:
    optional = {each.name: each for each in function.optional}
    if not isinstance(given, dict) or set(given) not in (
        {*function.arguments},
        {*function.arguments, *optional},
    ):
        also = f", and may take {' with '.join(optional)}" * bool(optional)
        raise InputError(f"{function.name} takes exactly {', '.join(function.arguments)}{also}")
    inputs, sizes = {}, {"one": 1}
    for name, argument in (function.arguments | function.optional_in(given)).items():
        with blaming(name):
            actual = argument.with_rank(_rank(given[name]))
            inputs[name] = (_array if argument.axes else _number)(given[name], actual)
            for axis, size in zip(function.axes(actual, conventions), np.shape(inputs[name]), strict=True):
                if sizes.setdefault(axis, size) != size:
                    raise InputError(f"has a side of {size} where the other inputs need {sizes[axis]}")
    return inputs


def _rank(value: Any) -> int:
    return 1 + _rank(value[0]) if isinstance(value, list) and value else getattr(value, "ndim", 0)


def _array(value: Any, argument: Quantity) -> Floats:
    if "may_be_missing" in argument.constraints:
        return np.array(numbers(value, argument.name, gaps=True), dtype=float, ndmin=2)
    if len(argument.axes) > 2:
        each = argument._replace(axes=argument.axes[1:])
        matrices = [_array(M, each) for M in value] if isinstance(value, list | np.ndarray) else []
        if len({M.shape for M in matrices}) != 1:
            raise InputError("must be a list of matrices of one shape")
        return np.array(matrices)
    try:
        exact = symmetric_matrix(value, argument.name) if argument.symmetric else exact_array(value)
        return np.array(exact, dtype=float)
    except OverflowError:
        raise InputError("is beyond the range of float64") from None


def _number(value: Any, argument: Quantity) -> float:
    if "may_be_infinite" in argument.constraints and str(value) == "inf":
        return math.inf
    whole = "whole" in argument.constraints
    most = MAX_HORIZON if whole else sys.float_info.max
    in_range = isinstance(value, int | float | np.integer) and 0 <= value <= most
    if not in_range or (whole and value % 1):
        raise InputError(
            f"must be a whole number from 0 to {most:,}" if whole else "must be a number, and not negative"
        )
    return int(value) if whole else float(value)
