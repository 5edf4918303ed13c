"""Other definitions that real code follows.

Each rewrites a formula. One that an implementation declares changes what is expected of it; one that it
does not declare is tried as the cause of its failures.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lqcert.properties.formulas import FORMULAS, UP_TO_ROTATION, Formula, descent
from lqcert.properties.functions import FUNCTIONS, NUMBER, Inputs
from lqcert.reference.arithmetic import Arithmetic, Matrix

Rewrite = Callable[[Formula], Formula]


class Convention(NamedTuple):
    """`prepare` turns a valid case into one that is valid under the convention."""

    description: str
    functions: tuple[str, ...]
    rewrite: Rewrite
    prepare: Callable[[Inputs], Inputs] = dict


def on_inputs(change: Callable[[Inputs], Inputs]) -> Rewrite:
    return lambda formula: lambda arithmetic, inputs: formula(arithmetic, inputs | change(inputs))


def on_results(change: Callable[[Matrix], Matrix]) -> Rewrite:
    return lambda formula: lambda arithmetic, inputs: [change(M) for M in formula(arithmetic, inputs)]


def _with_negated_gain(inputs: Inputs) -> Inputs:
    return inputs | {"K": -inputs["K"]} if "K" in inputs else inputs


def _summed(formula: Formula) -> Formula:
    return lambda arithmetic, x: [M * len(x["initial_states"]) for M in formula(arithmetic, x)]


def _with_shorter_step(inputs: Inputs) -> Inputs:
    return inputs | {"step": inputs["step"] / len(inputs["initial_states"])} if "step" in inputs else inputs


def _one_term_less(formula: Formula) -> Formula:
    def rewritten(arithmetic: Arithmetic, inputs: Inputs) -> Sequence[Matrix]:
        if inputs["horizon"] == 0:
            return [M * 0 for M in formula(arithmetic, inputs)]
        return formula(arithmetic, inputs | {"horizon": inputs["horizon"] - 1})

    return rewritten


def _free_last_control(formula: Formula) -> Formula:
    """The cost is linear in Q and R: the states' part keeps all its terms, and the controls' loses one."""

    def rewritten(arithmetic: Arithmetic, inputs: Inputs) -> Sequence[Matrix]:
        if inputs["horizon"] == math.inf:
            return formula(arithmetic, inputs)
        states = formula(arithmetic, inputs | {"R": 0 * inputs["R"]})
        controls = _one_term_less(formula)(arithmetic, inputs | {"Q": 0 * inputs["Q"]})
        return [states[0] + controls[0]]

    return rewritten


def _dual(inputs: Inputs) -> Inputs:
    return inputs | {key: inputs[key].T for key in ("A", "B", "C") if key in inputs}


_COSTS = ("lqr_cost", "lqr_gradient", "lqr_pg")
_DIRECT = tuple(name for name in FUNCTIONS if name not in (*UP_TO_ROTATION, "irpg", "lqr_pg"))
_MATRICES = tuple(name for name in _DIRECT if FUNCTIONS[name].results != NUMBER)
_NEGATED = on_results(lambda M: -M)
_HALVED = on_results(lambda M: M * 0.5)

CONVENTIONS = {
    "u=-Kx": Convention(
        "the feedback is u = −K x, not u = K x",
        (*_COSTS, "extrapolation_error", "lqr_gain", "discrete_lqr_gain"),
        on_inputs(_with_negated_gain),
        _with_negated_gain,
    ),
    "sum_over_states": Convention(
        "the cost is the sum over the initial states, not their mean", _COSTS, _summed, _with_shorter_step
    ),
    "no_final_control_cost": Convention("the last term has no control cost", _COSTS, _free_last_control),
    "H_terms": Convention(
        "the cost has H terms, not H + 1", _COSTS, _one_term_less, lambda x: x | {"horizon": x["horizon"] + 1}
    ),
    "half_cost": Convention("the cost carries a factor ½", _COSTS, _HALVED),
    "adjoint": Convention(
        "A is transposed: the adjoint equation is solved",
        ("lyapunov", "discrete_lyapunov"),
        on_inputs(_dual),
        _dual,
    ),
    "dual_form": Convention(
        "the first two arguments are transposed: the regulator's and the filter's equations are exchanged",
        ("riccati", "discrete_riccati"),
        on_inputs(_dual),
        _dual,
    ),
    "negated": Convention("the result has the opposite sign", _DIRECT, _NEGATED),
    "halved": Convention("the result lacks a factor of 2", _DIRECT, _HALVED),
    "doubled": Convention("the result has an extra factor of 2", _DIRECT, on_results(lambda M: M * 2)),
    "transposed": Convention("the result is transposed", _MATRICES, on_results(lambda M: M.mT)),
}
# These say nothing of where they hold, so they are declared as FUNCTION:NAME.
PER_FUNCTION = ("negated", "halved", "doubled", "transposed")


def formula_of(function: str, conventions: Sequence[str] = ()) -> Formula:
    if function == "lqr_pg":
        return descent(formula_of("lqr_gradient", conventions))
    formula = FORMULAS[function]
    for name, convention in CONVENTIONS.items():
        if name in conventions:
            formula = convention.rewrite(formula)
    # A gain, or a gradient with respect to one, changes sign with the gain.
    flips = "u=-Kx" in conventions and FUNCTIONS[function].results != NUMBER
    return _NEGATED(formula) if flips else formula


def prepared(inputs: Inputs, conventions: Sequence[str]) -> Inputs:
    for name in conventions:
        inputs = CONVENTIONS[name].prepare(inputs)
    return inputs
