"""The plain functions of `filterpy.kalman`, which do not share their code with its class."""

from typing import Any

import numpy as np
from filterpy import kalman

from lqcert.conformance.adapters.filterpy import steps

Array = Any

LQCERT = {
    "features": ["time_varying", "missing"],
    "conventions": ["predict_first"],
    "known_failures": {
        "kalman_predict": "predict adds a scalar Q to every entry of P",
        "kalman_smoother.time_varying": "rts_smoother reads Fs and Qs one step off from batch_filter",
        "log_likelihood": "update takes the likelihood of the residual, and not of the innovation",
    },
}


def kalman_predict(A: Array, B: Array, W1: Array, x: Array, P: Array, u: Array) -> tuple[Array, Array]:
    """A multiple of the identity is passed as a number, as the class allows."""
    Q = W1[0, 0] if np.array_equal(W1, W1[0, 0] * np.eye(len(W1))) else W1
    return kalman.predict(x, P, A, Q)


def kalman_update(C: Array, W2: Array, x: Array, P: Array, y: Array) -> tuple[Array, Array]:
    return kalman.update(x, P, y, W2, C)


def kalman_filter(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    return kalman.batch_filter(model.x0, model.P0, **steps(model, y, u))[:2]


def kalman_smoother(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    lists = steps(model, y, u)
    return kalman.rts_smoother(*kalman_filter(model, y, u), lists["Fs"], lists["Qs"])[:2]


def log_likelihood(model: Any, y: Array, u: Array) -> float:
    x, P, total = model.x0, model.P0, 0.0
    for F, Q, H, R, _, _, z in zip(*steps(model, y, u).values(), strict=True):
        x, P = kalman.predict(x, P, F, Q)
        if z is not None:
            x, P, *_, term = kalman.update(x, P, z, R, H, return_all=True)
            total += term
    return total
