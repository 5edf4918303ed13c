"""Ill-posed and extreme inputs, of kinds on which well-known libraries have gone wrong."""

import math
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from lqcert.properties import judges
from lqcert.properties.answers import Case, shaped, size_of
from lqcert.properties.functions import FUNCTIONS, Implementation, Inputs, matrix_keys
from lqcert.properties.judges import Judge, Outcome


class Advisory(NamedTuple):
    functions: tuple[str, ...]
    name: str
    statement: str
    judge: Judge
    examples: list[Inputs]


def _inputs(**entries: Any) -> Inputs:
    return entries | {key: np.array(entries[key], dtype=float, ndmin=2) for key in matrix_keys(entries)}


def _both_forms(A: Any, C: Any, W1: Any, W2: Any) -> Inputs:
    """A filter's Riccati equation, with the keys of the regulator's equation that is the same."""
    filtering = _inputs(A=A, C=C, W1=W1, W2=W2)
    return filtering | {"B": filtering["C"].T, "Q": filtering["W1"], "R": filtering["W2"]}


def for_function(inputs: Inputs, keys: tuple[str, ...]) -> Inputs:
    return inputs | {"A": inputs["A"].T} if "B" in keys and "C" in inputs else inputs


def _near_overflow(implementation: Implementation, case: Case) -> Outcome:
    """The examples are scaled to the top of the implementation's own range."""
    top = float(np.finfo(implementation.declaration.scope.dtype).max) ** 0.96
    return judges.value(implementation, case.with_inputs({"W": case.inputs["W"] * (top / _TOP)}))


def _asymmetric(implementation: Implementation, case: Case) -> Outcome:
    """The answer is that of the symmetric weight; the weight that is sent is one rounding off."""
    scope, key = implementation.declaration.scope, "W1" if "W1" in case.inputs else "Q"
    case.answer(scope.roundoff)
    skewed = copy(case)
    skewed.inputs = case.inputs | {key: case.inputs[key] + np.triu(case.inputs[key], 1) * 2 * scope.roundoff}
    return judges.value(implementation, skewed)


def _half_the_digits(implementation: Implementation, case: Case) -> Outcome:
    """For a benign problem in units that swamp the noise model, as it does not assume balancing."""
    expected = case.verified
    assert expected
    tolerance = implementation.declaration.scope.roundoff**0.5 * size_of(expected)
    returned = implementation.call(case.function, case.inputs)
    obtained = shaped(returned, expected, FUNCTIONS[case.function].results, tolerance)
    if size_of([obtained[0] - expected[0]]) <= tolerance:
        return judges.PASSED
    return Outcome("failed", "over half of the digits are wrong", expected, obtained)


_TOP = float(np.finfo(float).max) ** 0.96
_I2, _TURN = np.eye(2), [[0, 2], [-0.5, 0]]
_CONTINUOUS = ("riccati", "kalman_gain", "lqr_gain")
_DISCRETE = ("discrete_riccati", "discrete_predictor_gain", "discrete_filter_gain", "discrete_lqr_gain")
_WEIGHT = [[40.3, 17.1, -9.7], [17.1, 30.9, 12.3], [-9.7, 12.3, 25.1]]
_NO_SOLUTION = judges.refuses("the equation has no solution")
_NO_STABILISING = judges.refuses("the equation has no stabilising solution")
_SCALAR_PLANT = {"A": -1, "C": 1, "W1": 1, "W2": 1, "G": 1}

ADVISORIES = [
    Advisory(
        ("lyapunov",),
        "no_solution",
        "An undamped system, whose equation has no solution, is refused.",
        _NO_SOLUTION,
        [_inputs(A=_TURN, W=_I2), _inputs(A=[[0, 1], [0, -1]], W=_I2), _inputs(A=[[1, 2], [-1, -1]], W=_I2)],
    ),
    Advisory(
        ("lyapunov",),
        "not_unique",
        "An equation with many solutions is refused.",
        judges.refuses("the equation has many solutions"),
        [_inputs(A=[[-1, 1], [0, 0]], W=[[1, 0], [0, 0]]), _inputs(A=[[3, 0], [0, 0]], W=np.zeros((2, 2)))],
    ),
    Advisory(
        ("lyapunov",),
        "near_overflow",
        "A solution near the top of the floating-point range is right.",
        _near_overflow,
        [_inputs(A=[[-0.002, 0.001], [0, -0.004]], W=_I2 * _TOP)],
    ),
    Advisory(
        ("lyapunov", "discrete_lyapunov"),
        "unstable_matrix",
        "The unique solution is found where A is not stable.",
        judges.value,
        [_inputs(A=[[2, 1], [0, -0.25]], W=_I2), _inputs(A=[[1.5, 2], [-1, 1.5]], W=[[2, 1], [1, 3]])],
    ),
    Advisory(
        ("discrete_lyapunov",),
        "unit_root",
        "A unit root, which leaves the equation without a solution, is refused.",
        _NO_SOLUTION,
        [_inputs(A=1, W=2), _inputs(A=[[1.5, -0.5], [1, 0]], W=_I2), _inputs(A=_TURN, W=_I2)],
    ),
    Advisory(
        _CONTINUOUS,
        "no_stabilising_solution",
        "A marginal mode without noise or cost, or a hidden unstable one, is refused.",
        _NO_STABILISING,
        [
            _both_forms([[0, 0], [1, -1]], _I2, [[0, 0], [0, 1]], _I2),
            _both_forms([[0, 1], [0, 0]], [[1, 0]], [[1, 0], [0, 0]], 1),
            _both_forms([[1, 0], [0, -1]], [[0, 1]], _I2, 1),
        ],
    ),
    Advisory(
        _DISCRETE,
        "no_stabilising_solution",
        "A marginal mode without noise or cost, or a hidden unstable one, is refused.",
        _NO_STABILISING,
        [
            _both_forms([[1, 0], [1, 0.5]], _I2, [[0, 0], [0, 1]], _I2),
            _both_forms([[2, 0], [0, 0.5]], [[0, 1]], _I2, 1),
        ],
    ),
    Advisory(
        _CONTINUOUS + _DISCRETE,
        "rounding_asymmetry",
        "A weight that is symmetric but for rounding is accepted.",
        _asymmetric,
        [_both_forms([[-0.5, 1, 0], [0, -0.5, 1], [0, 0, -0.25]], [[1, 0, 1], [0, 1, 0]], _WEIGHT, _I2)],
    ),
    Advisory(
        _CONTINUOUS + _DISCRETE,
        "small_units",
        "Weights that are all tiny, as variances in SI units may be, are solved.",
        _half_the_digits,
        [_both_forms([[-0.5, 1], [0, -0.25]], [[1, 0.5]], size * _I2, size) for size in (1e-10, 1e-14)],
    ),
    Advisory(
        _DISCRETE,
        "weak_coupling",
        "One tiny entry, which misleads balancing, costs no digits.",
        judges.value,
        [_both_forms([[-1.25, -4e-10], [0, -0.5]], [[-1.1, 0], [1.2, 0]], _I2, np.diag([0.5, 1]))],
    ),
    Advisory(
        _DISCRETE,
        "nilpotent",
        "A pure delay, whose A has no inverse, is solved.",
        judges.value,
        [_both_forms(np.eye(n, k=-1), np.eye(n)[-1:], np.diag(range(1, n + 1)), 1) for n in (2, 3)],
    ),
    Advisory(
        _DISCRETE,
        "singular_weight",
        "A large weight of rank one is solved.",
        judges.value,
        [_both_forms([[0.75, -0.5], [1, 1]], [[1, 0.25]], np.outer([64, -1], [64, -1]), 1)],
    ),
    Advisory(
        ("oe_loss",),
        "marginal",
        "A filter with a pole on the imaginary axis has no finite loss.",
        judges.refuses("the filter is not stable"),
        [
            _inputs(**_SCALAR_PLANT, A_K=0, B_K=1, C_K=1),
            _inputs(**_SCALAR_PLANT, A_K=_TURN, B_K=[[1], [1]], C_K=[[1, 0]]),
        ],
    ),
    Advisory(
        ("regularizer",),
        "uninformative",
        "An uninformative filter has an infinite, or enormous, regulariser.",
        judges.refuses("the filter is not informative", above=1e-3),
        [
            _inputs(**_SCALAR_PLANT, A_K=-1, B_K=0, C_K=1),
            _inputs(
                A=-_I2, C=_I2, W1=_I2, W2=_I2, G=_I2, A_K=[[-1, 0], [0, -2]], B_K=[[1, 0], [1, 0]], C_K=_I2
            ),
        ],
    ),
    Advisory(
        ("lqr_cost",),
        "marginal",
        "A closed loop with a unit root has no finite cost over an infinite horizon.",
        judges.refuses("the closed loop is not stable"),
        [_inputs(A=2, B=1, Q=1, R=1, horizon=math.inf, initial_states=1, K=-1)],
    ),
]
