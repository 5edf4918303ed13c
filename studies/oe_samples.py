"""The random plants and starting filters of the authors' experiment: two states and one measurement."""

import numpy as np

from lqcert.reference import Filter, FilterEvaluation, Plant, PlantModel, Realization
from lqcert.reference.arithmetic import Floats, Matrix, as_array
from lqcert.reference.estimation import PlantMatrices

NOISE = 10  # the standard deviation of what is added to the Kalman filter
_CANDIDATES = 5000
_ROUNDS = 20


def sample(seed: int, index: int) -> tuple[Plant, Filter]:
    """A plant and a start that pass the authors' tests. A plant that yields no start is drawn again."""
    rng = np.random.default_rng([seed, index])
    while True:
        model = PlantModel(_random_plant(rng))
        if _acceptable(model) and (start := _random_start(model, rng)):
            return Plant(*model.plant[:-1]), start


def _random_plant(rng: np.random.Generator) -> PlantMatrices:
    """As MATLAB's `rss` draws A and C, without the integrators and double poles that would be rejected."""
    decay, other = np.exp(rng.standard_normal(2))
    oscillates = rng.random() < 1 / 4
    modes = np.array([[-decay, 3 * other], [-3 * other, -decay]]) if oscillates else -np.diag([decay, other])
    basis = np.linalg.qr(rng.standard_normal((2, 2))).Q
    C = rng.standard_normal((1, 2)) * (rng.random((1, 2)) < 3 / 4)
    M = rng.standard_normal((2, 2))
    return PlantMatrices(basis.T @ modes @ basis, C, M.T @ M, np.eye(1), np.eye(2))


def _least_singular_value(M: Matrix) -> Floats:
    return np.linalg.svd(as_array(M), compute_uv=False)[..., -1]


def _acceptable(model: PlantModel) -> bool:
    gramian = model.adjoint.lyapunov(model.C.mT @ model.C)
    observable = 1e-4 <= _least_singular_value(gramian) <= 1e-2
    return bool(observable and np.linalg.norm(as_array(model.W1), 2) <= 5 and model.optimal_loss <= 1e3)


def _random_start(model: PlantModel, rng: np.random.Generator) -> Filter | None:
    for _ in range(_ROUNDS):
        drawn = [M + NOISE * rng.standard_normal((_CANDIDATES, *M.shape)) for M in model.kalman_filter]
        with np.errstate(all="ignore"):
            cheap = FilterEvaluation(model, Realization(*drawn)).loss <= 100 * model.optimal_loss
        if not cheap.any():
            continue
        at = FilterEvaluation(model, Realization(*(M[cheap] for M in drawn)))
        cross, own = map(_least_singular_value, at.covariance)
        kept = np.flatnonzero((cross >= 1e-5) & (cross <= 1e-3) & (own >= 1e-3) & (own <= 1))
        if kept.size:
            return Filter(*(M[kept[0]] for M in at.K))
    return None
