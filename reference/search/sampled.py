"""The model-free oracle: sample covariances of a simulated trajectory, and gradients from values alone."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import expm

from lqcert.formats.options import whole_number
from lqcert.reference.arithmetic import FLOAT64, Floats, as_array
from lqcert.reference.descent.landscape import Layout, Members
from lqcert.reference.estimation import PlantModel, Realization
from lqcert.reference.search.oracles import Oracle

LEAST_SAMPLES = 100
MAX_SAMPLED_NUMBERS = 10**8
# The time between samples, as a part of the plant's shortest time constant.
_SPACING = 0.25
_LEAST_TIME_CONSTANTS = 20
_PROBE = 1e-4
_RETRIES = 4
_FORGOTTEN = 1e-9


class SampledOracle(Oracle):
    """Runs each filter beside the plant, from rest, for `samples` steps. For one float64 plant.

    Every filter meets the same noise, as it would on replayed data, so differences between two filters are
    far more accurate than either's loss. Only the simulator reads the plant's matrices.
    """

    noisy = True

    def __init__(self, model: PlantModel, samples: int, generator: np.random.Generator) -> None:
        super().__init__(model)
        self.generator = generator
        m, n = model.C.shape
        whole_number(samples, "samples", LEAST_SAMPLES, MAX_SAMPLED_NUMBERS // (2 * n + m))
        self._noise = generator.standard_normal((2 * n + m, samples))
        self._period = 1 if model.discrete else _SPACING / np.abs(np.linalg.eigvals(as_array(model.A))).max()

    def ask(self, K: Realization, members: Members | None = None) -> "SampledAnswers":
        return SampledAnswers(self, K)

    def settles(self, K: Realization) -> bool:
        """Whether the trajectory is long enough to show the filter's steady state.

        A slower filter would be credited with chance correlations, so its loss counts as infinite.
        """
        if not all(np.isfinite(as_array(M)).all() for M in K):
            return False
        poles, least = np.linalg.eigvals(as_array(K.A_K)), _LEAST_TIME_CONSTANTS / self._noise.shape[1]
        return bool(
            np.all(np.abs(poles) < np.exp(-least) if self.discrete else poles.real * self._period < -least)
        )

    def trajectory(self, K: Realization) -> tuple[Floats, Floats, Floats]:
        """x, z and x̂, with one sample in each column."""
        transition, mixing = self.discretized(K)
        states = mixing @ self._noise
        # After each pass a sample holds the effect of twice as many earlier disturbances.
        lag = 1
        while lag < states.shape[1] and np.abs(transition).max() > _FORGOTTEN:
            states[:, lag:] += transition @ states[:, :-lag]
            transition, lag = transition @ transition, 2 * lag
        x, estimate = np.split(states, 2)
        return x, as_array(self._model.G) @ x, estimate

    def discretized(self, K: Realization) -> tuple[Floats, Floats]:
        """Φ and N such that s⁺ = Φ s + N e, with e standard normal, samples s = (x, x̂) exactly.

        The sensor noise, summed over the period, is drawn right after the plant's and before what remains
        of the filter's, so that all filters share it.
        """
        model, (m, n) = self._model, self._model.C.shape
        zeros, eye = FLOAT64.zeros, FLOAT64.eye
        A = np.block(
            [[model.A, zeros(n, m + n)], [zeros(m, 2 * n + m)], [K.B_K @ model.C, zeros(n, m), K.A_K]]
        )
        sensor = np.vstack([zeros(n, m), eye(m), as_array(K.B_K)])
        W = sensor @ as_array(model.W2) @ sensor.T
        W[:n, :n] = model.W1
        if model.W12 is not None:
            cross = np.eye(2 * n + m, n) @ as_array(model.W12) @ sensor.T
            W += cross + cross.T
        if not model.discrete:
            A, W = _van_loan(A, W, self._period)
        kept = np.r_[:n, n + m : 2 * n + m]
        return A[np.ix_(kept, kept)], _triangular_root(W)[kept]


def _van_loan(A: Floats, W: Floats, period: float) -> tuple[Floats, Floats]:
    """exp(A h) and ∫₀ʰ exp(A t) W exp(Aᵀ t) dt, from a period so short that exp(−A t) stays small."""
    size, halvings = len(A), max(int(np.frexp(np.linalg.norm(A, 1) * period)[1]), 0)
    scale = np.abs(W).max()
    joint = expm(np.block([[-A, W / scale], [np.zeros_like(A), A.T]]) * (period / 2**halvings))
    transition = joint[size:, size:].T
    covariance = transition @ joint[:size, size:] * scale
    for _ in range(halvings):
        transition, covariance = transition @ transition, covariance + transition @ covariance @ transition.T
    return transition, covariance


def _triangular_root(W: Floats) -> Floats:
    """Cholesky's factor of a W that may be singular."""
    root, rest = np.zeros_like(W), W.copy()
    for j in range(len(W)):
        if rest[j, j] > 1e-13 * W[j, j]:
            root[j:, j] = rest[j:, j] / np.sqrt(rest[j, j])
            rest -= np.outer(root[:, j], root[:, j])
    return root


class SampledAnswers:
    def __init__(self, oracle: SampledOracle, K: Realization) -> None:
        self._oracle, self._K = oracle, K
        self._measurable = oracle.settles(K)

    @cached_property
    def _statistics(self) -> tuple[float, Floats, Floats]:
        x, z, estimate = self._oracle.trajectory(self._K)
        errors, count = z - as_array(self._K.C_K) @ estimate, x.shape[1]
        return float(np.vdot(errors, errors)) / count, x @ estimate.T / count, estimate @ estimate.T / count

    @property
    def loss(self) -> float:
        return FLOAT64.or_infinity(self._measurable, lambda: self._statistics[0])

    @property
    def covariance(self) -> tuple[Floats, Floats]:
        return self._statistics[1:]

    @property
    def regularizer(self) -> float:
        def compute() -> float:
            Sigma12, Sigma22 = self.covariance
            return FLOAT64.trace(FLOAT64.inv(Sigma12 @ FLOAT64.solve(Sigma22, Sigma12.T)))

        return FLOAT64.or_infinity(self._measurable, compute)

    def gradient(self, lam: Any = 0) -> Realization:
        """Σ (f(K + r u) − f(K − r u)) u / 2r, over a random orthonormal basis of directions u."""
        oracle = self._oracle
        layout = Layout(FLOAT64, oracle.shapes, stacked=False)
        point = layout.rows(self._K)
        radii = _PROBE * layout.rows([np.full(M.shape, np.abs(as_array(M)).max() or 1) for M in self._K])
        directions = np.linalg.qr(oracle.generator.standard_normal((point.size, point.size))).Q

        def value(row: Floats) -> float:
            answers = oracle.ask(Realization(*layout.matrices(row)))
            return answers.loss + lam * answers.regularizer if lam else answers.loss

        for _ in range(_RETRIES):
            slopes = np.array([value(point + radii * u) - value(point - radii * u) for u in directions]) / 2
            if np.isfinite(slopes).all():
                break
            # A probe has crossed the edge of what can be measured.
            radii = radii / 100
        return Realization(*layout.matrices(slopes @ directions / radii))
