"""Suggests a good static controller, whose cost bounds the least from above. Nothing here is proved."""

from contextlib import suppress

import numpy as np

from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.control.line_search import line_search_descent, quasi_newton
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
        for start in (model.gain(given), _stabilising(model))
    ]
    with np.errstate(all="ignore"):
        return min(ends, key=lambda K: ControllerEvaluation(model, K).cost)


def _stabilising(model: LQRModel) -> Floats:
    """The optimal gain for an infinite horizon and slightly stricter weights, which always has one."""
    from scipy.linalg import solve_discrete_are

    A, B = model.A, model.B
    Q = model.Q + np.eye(model.n) * (1e-12 * np.trace(model.Q) or 1e-12)
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, ValueError):
        R = model.R + np.eye(model.m) * (1e-12 * np.trace(model.R + B.T @ Q @ B) or 1)
        P = solve_discrete_are(A, B, Q, R)
        if np.isfinite(K := -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)).all():
            return K
    return model.gain()
