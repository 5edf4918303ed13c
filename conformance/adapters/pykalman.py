"""pykalman's `KalmanFilter`."""

from typing import Any

import numpy as np
from pykalman import KalmanFilter

Array = Any

LQCERT = {
    "features": ["inputs", "time_varying", "missing", "partly_missing"],
    # With sharp sensors its covariances turn asymmetric, and its likelihood keeps only 7 digits.
    "accuracy": {"log_likelihood": 1e-6},
    "known_failures": {
        "*.partly_missing": "one masked sensor masks the whole measurement",
        "kalman_filter.digits": "the update is the short form, which cancels",
        "log_likelihood.time_varying": "loglikelihood does not index a varying observation_covariance",
    },
}


def _filter(model: Any, y: Array, u: Array) -> KalmanFilter:
    if len(y) == 1 < y.shape[1]:
        raise NotImplementedError("pykalman reads a single row as a series of scalars")
    return KalmanFilter(
        transition_matrices=model.A,
        observation_matrices=model.C,
        transition_covariance=model.W1,
        observation_covariance=model.W2,
        transition_offsets=(model.B @ u[..., None])[..., 0],
        initial_state_mean=model.x0.ravel(),
        initial_state_covariance=model.P0,
    )


def kalman_filter(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    return _filter(model, y, u).filter(np.ma.masked_invalid(y))


def kalman_smoother(model: Any, y: Array, u: Array) -> tuple[Array, Array]:
    return _filter(model, y, u).smooth(np.ma.masked_invalid(y))


def log_likelihood(model: Any, y: Array, u: Array) -> float:
    return _filter(model, y, u).loglikelihood(np.ma.masked_invalid(y))
