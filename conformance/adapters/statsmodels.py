"""The state-space filter and smoother of statsmodels."""

from typing import Any

import numpy as np
from statsmodels.tsa.statespace.kalman_filter import SOLVE_CHOLESKY
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

Array = Any

LQCERT = {
    "features": ["inputs", "time_varying", "missing", "partly_missing"],
    "known_failures": {"kalman_filter.digits": "the update is the short form, which cancels"},
}
# The defaults have two absolute thresholds, which give wrong results in small units. One freezes the
# covariance once it changes little, and the other ignores a lone sensor whose innovation is small.
SETTINGS = {"tolerance": 0, "inversion_method": SOLVE_CHOLESKY}


def _system(model: Any, y: Array, u: Array) -> KalmanSmoother:
    """Time is the last axis in statsmodels."""
    system = KalmanSmoother(y.shape[1], len(model.x0), **SETTINGS)
    system.bind(np.ascontiguousarray(y))
    matrices = {"transition": model.A, "design": model.C, "state_cov": model.W1, "obs_cov": model.W2}
    for name, M in matrices.items():
        system[name] = np.moveaxis(M, 0, -1) if M.ndim == 3 else M
    system["selection"] = np.eye(len(model.x0))
    if u.any():
        system["state_intercept"] = (model.B @ u[..., None])[..., 0].T
    system.initialize_known(model.x0.ravel(), model.P0)
    return system


def kalman_filter(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    result = _system(model, y, u).filter()
    return result.filtered_state.T, np.moveaxis(result.filtered_state_cov, -1, 0)


def kalman_smoother(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    result = _system(model, y, u).smooth()
    return result.smoothed_state.T, np.moveaxis(result.smoothed_state_cov, -1, 0)


def log_likelihood(model: Any, y: Array, u: Array) -> float:
    return _system(model, y, u).loglike()
