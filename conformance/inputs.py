"""The inputs of a call, from the plain numbers and lists that counterexamples and test vectors hold."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_HORIZON
from lqcert.formats.numbers import exact_array
from lqcert.properties.functions import FUNCTIONS, NUMBERS, WEIGHTS, Inputs
from lqcert.reference.problems.rounding import symmetric_matrix

# The rows and columns of each matrix: n states, m sensors or inputs, p outputs, k filter states, s starts.
_AXES = {
    **dict.fromkeys(("A", "W", "W1", "Q"), "nn"),
    **dict.fromkeys(("W2", "R"), "mm"),
    **dict.fromkeys(("C", "K"), "mn"),
    "B": "nm",
    "G": "pn",
    "A_K": "kk",
    "B_K": "km",
    "C_K": "pk",
    "initial_states": "sn",
}


def read_inputs(function: str, given: Any, conventions: Collection[str] = ()) -> Inputs:
    keys = FUNCTIONS[function].keys
    if not isinstance(given, dict) or set(given) != set(keys):
        raise InputError(f"{function} takes exactly {', '.join(keys)}")
    inputs, sizes = {}, dict[str, int]()
    for key in keys:
        inputs[key] = _number(given[key], key) if key in NUMBERS else _matrix(given[key], key)
        axes = _AXES.get(key, "")[:: -1 if "dual_form" in conventions else 1]
        for axis, size in zip(axes, np.shape(inputs[key]), strict=True):
            if sizes.setdefault(axis, size) != size:
                raise InputError(f"has a side of {size} where the other inputs need {sizes[axis]}", key=key)
    return inputs


def result_shapes(function: str, inputs: Inputs) -> list[tuple[int, ...]]:
    like = {"X": inputs["A"], "P": inputs["A"], "value": np.eye(1)} | inputs
    like |= {"L": inputs["C"].T} if "C" in inputs else {"K": inputs["B"].T} if "B" in inputs else {}
    return [like[name.removeprefix("∇")].shape for name in FUNCTIONS[function].results]


def _matrix(value: Any, key: str) -> Any:
    try:
        return np.array(symmetric_matrix(value, key) if key in WEIGHTS else exact_array(value), dtype=float)
    except InputError as error:
        raise InputError(error.message, key=key) from None
    except OverflowError:
        raise InputError("is beyond the range of float64", key=key) from None


def _number(value: Any, key: str) -> Any:
    if key == "horizon" and str(value) == "inf":
        return math.inf
    is_count = key not in ("lam", "step")
    if not (
        isinstance(value, int | float | np.integer)
        and 0 <= value <= MAX_HORIZON
        and not (is_count and value % 1)
    ):
        raise InputError(f"must be a {'whole ' * is_count}number from 0 to {MAX_HORIZON:,}", key=key)
    return int(value) if is_count else float(value)
