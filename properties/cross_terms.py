"""The feature "cross_terms": calls with 2 xᵀ N u in the cost, or with correlated noises E[w vᵀ] = W12."""

from dataclasses import replace
from functools import partial

import numpy as np

from lqcert.properties import judges
from lqcert.properties.cases import Build, Supply
from lqcert.properties.conventions import Slip, on_inputs
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Scope
from lqcert.properties.signatures import Inputs, Quantity
from lqcert.properties.strategies.choices import QUARTERS, Choose, nonzero_matrix
from lqcert.properties.strategies.dynamics import Shape

N, W12 = Quantity("N", ("state", "input")), Quantity("W12", ("state", "measurement"))
_WEIGHTS = {"N": ("Q", "R"), "W12": ("W1", "W2")}


def _crossed(
    build: Build, terms: tuple[Quantity, ...], choose: Choose, shape: Shape, scope: Scope, *, absorbed: bool
) -> Inputs:
    """uᵀ R u becomes (u + M x)ᵀ R (u + M x), which keeps the joint weight semidefinite. M has K's units."""
    inputs = build(choose, shape, scope)
    for term in terms:
        state, signal = _WEIGHTS[term.name]
        Q, R = inputs[state], inputs[signal]
        of_states, of_signals = (np.frexp(W.diagonal())[1] // 2 for W in (Q, R))
        M = np.ldexp(nonzero_matrix(choose, len(R), len(Q), QUARTERS), of_states - of_signals[:, None] - 1)
        added = M.T @ R @ M
        inputs |= {term.name: M.T @ R, state: Q + (added + added.T) / 2}
        if absorbed:
            inputs["A"] = inputs["A"] + (inputs["B"] @ M if term is N else M.T @ inputs["C"])
    return inputs


def _slip(name: str, words: str, factor: float) -> Slip:
    return f"{name} {words}", on_inputs(
        lambda inputs: {name: inputs[name] * factor} if name in inputs else {}
    )


_MISREADINGS = {"is ignored": 0, "is halved": 0.5, "is doubled": 2, "has the opposite sign": -1}


def with_cross_terms(
    function: Function, *terms: Quantity, build: Build | None = None, absorbed: bool = False
) -> Function:
    """`function`, whose formula reads these `terms` where the inputs have them, with a check of such calls.

    Its cases are made from those of `build`. If the terms are `absorbed`, A changes with them, so that the
    Riccati equation keeps its solution.
    """
    crossed = partial(_crossed, build or function.supply.build, terms, absorbed=absorbed)
    statement = f"With {' and '.join(term.name for term in terms)} too, the result is the verified one."
    check = Property(
        "cross_terms", statement, judges.value, 1 / 2, Supply(crossed, 6), harder=True, feature="cross_terms"
    )
    slips = [_slip(term.name, *each) for term in terms for each in _MISREADINGS.items()]
    return replace(
        function, optional=terms, properties=(*function.properties, check), slips=(*slips, *function.slips)
    )
