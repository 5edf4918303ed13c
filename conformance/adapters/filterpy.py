"""filterpy's `KalmanFilter`, and its discretisation."""

from typing import Any

import numpy as np
from filterpy.common import van_loan_discretization
from filterpy.kalman import KalmanFilter

Array = Any

LQCERT = {
    "features": ["inputs", "time_varying", "missing"],
    "conventions": ["predict_first"],
    "known_failures": {"discretize_noise.stiff": "Van Loan's method overflows on a fast mode"},
}


def _filter(x: Array, P: Array, sensors: int = 1) -> KalmanFilter:
    kf = KalmanFilter(len(x), sensors)
    kf.x, kf.P = x, P
    return kf


def kalman_predict(A: Array, B: Array, W1: Array, x: Array, P: Array, u: Array) -> tuple[Array, Array]:
    kf = _filter(x, P)
    kf.predict(u, B, A, W1)
    return kf.x, kf.P


def kalman_update(C: Array, W2: Array, x: Array, P: Array, y: Array) -> tuple[Array, Array]:
    kf = _filter(x, P, len(y))
    kf.update(y, W2, C)
    return kf.x, kf.P


def steps(model: Any, y: Array, u: Array) -> dict[str, list[Array]]:
    """The arguments of `batch_filter`: a list for each, with None for a missing measurement."""
    matrices = {"Fs": model.A, "Qs": model.W1, "Hs": model.C, "Rs": model.W2, "Bs": model.B}
    lists = {name: list(M) if M.ndim == 3 else [M] * len(y) for name, M in matrices.items()}
    return lists | {"us": list(u[..., None]), "zs": [None if np.isnan(z).all() else z for z in y[..., None]]}


def kalman_filter(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    return _filter(model.x0, model.P0, y.shape[1]).batch_filter(**steps(model, y, u))[:2]


def kalman_smoother(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    if u.any():
        raise NotImplementedError("rts_smoother takes no inputs")
    kf, lists = _filter(model.x0, model.P0), steps(model, y, u)
    return kf.rts_smoother(*kalman_filter(model, y, u), lists["Fs"], lists["Qs"])[:2]


def log_likelihood(model: Any, y: Array, u: Array) -> float:
    kf, total = _filter(model.x0, model.P0, y.shape[1]), 0.0
    for F, Q, H, R, B, control, z in zip(*steps(model, y, u).values(), strict=True):
        kf.predict(control, B, F, Q)
        if z is not None:
            kf.update(z, R, H)
            total += kf.log_likelihood
    return total


def discretize_noise(A: Array, W1: Array, dt: float) -> Array:
    """filterpy takes a factor G of W1 = G Gᵀ."""
    try:
        return van_loan_discretization(A, np.linalg.cholesky(W1), dt)[1]
    except np.linalg.LinAlgError:
        raise NotImplementedError("W1 has no Cholesky factor") from None
