"""Suggests a good static controller, whose cost bounds the least from above. Nothing here is proved."""

import numpy as np

from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.control.line_search import line_search_descent, quasi_newton
from lqcert.reference.control.training import approx_stabilising_gain
from lqcert.reference.problems import Controller, LQRProblem

_MULTIPLICATIONS = 10**10
_MOST_STEPS = 300


def approx_best_controller(problem: LQRProblem, given: Controller | None, effort: int) -> Floats:
    """The better end of two short descents: from the given controller, and from a stabilising one."""
    model = LQRModel(problem)
    sweep = model.n**2 * min(model.horizon * model.X0.shape[1], 50 * model.n) + 1
    search = quasi_newton(max_steps=effort * min(_MULTIPLICATIONS // int(10 * sweep) + 1, _MOST_STEPS))
    ends = [
        line_search_descent(model, start, search).stages[0].best.reshape(model.m, model.n)
        for start in (model.gain(given), approx_stabilising_gain(model))
    ]
    with np.errstate(all="ignore"):
        return min(ends, key=lambda K: ControllerEvaluation(model, K).cost)
