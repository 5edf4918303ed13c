"""Every function, on SciPy's solvers and written as the papers state it. It shares no code with lqcert."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

LQCERT = {"features": ["inputs", "time_varying", "missing", "partly_missing", "cross_terms"]}
Array = Any
Filter = tuple[Array, Array, Array]


def lyapunov(A: Array, W: Array) -> Array:
    return linalg.solve_continuous_lyapunov(A, -W)


def discrete_lyapunov(A: Array, W: Array) -> Array:
    return linalg.solve_discrete_lyapunov(A, W)


def riccati(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    return linalg.solve_continuous_are(A.T, C.T, W1, W2, s=W12)


def discrete_riccati(A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
    return linalg.solve_discrete_are(A, B, Q, R, s=N)


def _with_cross_term(M: Array, cross: Array) -> Array:
    return M if cross is None else M + cross.T


def kalman_gain(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    return np.linalg.solve(W2, _with_cross_term(C @ riccati(A, C, W1, W2, W12), W12)).T


def discrete_filter_gain(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    P = discrete_riccati(A.T, C.T, W1, W2, W12)
    return np.linalg.solve(W2 + C @ P @ C.T, C @ P).T


def discrete_predictor_gain(A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
    return -discrete_lqr_gain(A.T, C.T, W1, W2, W12).T


def lqr_gain(A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
    return -np.linalg.solve(R, _with_cross_term(B.T @ riccati(A.T, B.T, Q, R, N), N))


def discrete_lqr_gain(A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
    P = discrete_riccati(A, B, Q, R, N)
    return -np.linalg.solve(R + B.T @ P @ B, _with_cross_term(B.T @ P @ A, N))


def kalman_predict(A: Array, B: Array, W1: Array, x: Array, P: Array, u: Array) -> tuple[Array, Array]:
    return A @ x + B @ u, A @ P @ A.T + W1


def kalman_update(C: Array, W2: Array, x: Array, P: Array, y: Array) -> tuple[Array, Array]:
    L = np.linalg.solve((C @ P @ C.T + W2).T, C @ P.T).T
    F = np.eye(len(P), dtype=P.dtype) - L @ C
    return x + L @ (y - C @ x), F @ P @ F.T + L @ W2 @ L.T


def _at(M: Array, t: int) -> Array:
    return M[t] if M.ndim == 3 else M


def _forward(model: Any, y: Array, u: Array) -> tuple[list[Any], list[Any], float]:
    """The estimates before and after each measurement, and the log-likelihood."""
    x, P, before, after, total = model.x0, model.P0, [], [], 0.0
    for t, seen in enumerate(~np.isnan(y)):
        before.append((x, P))
        if seen.any():
            C, W2, read = _at(model.C, t)[seen], _at(model.W2, t)[np.ix_(seen, seen)], y[t, seen, None]
            e, S = read - C @ x, C @ P @ C.T + W2
            total -= ((e.T @ np.linalg.solve(S, e)).item() + np.linalg.slogdet(2 * np.pi * S)[1]) / 2
            x, P = kalman_update(C, W2, x, P, read)
        after.append((x, P))
        x, P = kalman_predict(_at(model.A, t), _at(model.B, t), _at(model.W1, t), x, P, u[t, :, None])
    return before, after, total


def kalman_filter(model: Any, y: Array, u: Array) -> list[Any]:
    return list(zip(*_forward(model, y, u)[1], strict=True))


def kalman_smoother(model: Any, y: Array, u: Array) -> list[Any]:
    before, after, _ = _forward(model, y, u)
    for t in reversed(range(len(y) - 1)):
        (x, P), (next_x, next_P), (later_x, later_P) = after[t], before[t + 1], after[t + 1]
        G = np.linalg.solve(next_P.T, _at(model.A, t) @ P.T).T
        after[t] = x + G @ (later_x - next_x), P + G @ (later_P - next_P) @ G.T
    return list(zip(*after, strict=True))


def log_likelihood(model: Any, y: Array, u: Array) -> float:
    return _forward(model, y, u)[2]


def discretize(A: Array, B: Array, dt: float) -> tuple[Array, Array]:
    n, k = B.shape
    joint = linalg.expm(np.block([[A, B], [np.zeros((k, n + k), A.dtype)]]) * dt)
    return joint[:n, :n], joint[:n, n:]


def discretize_noise(A: Array, W1: Array, dt: float) -> Array:
    n, joint = len(A), linalg.expm(np.block([[-A, W1], [0 * A, A.T]]) * dt)
    return joint[n:, n:].T @ joint[:n, n:]


def _is_hurwitz(A: Array) -> bool:
    return np.isfinite(A).all() and np.linalg.eigvals(A).real.max() < 0


def _closed_loop(plant: Any, filter: Filter) -> tuple[Array, Array]:
    """A_cl and Σ."""
    A_K, B_K, _ = filter
    A_cl = linalg.block_diag(plant.A, A_K)
    A_cl[len(plant.A) :, : len(plant.A)] = B_K @ plant.C
    return A_cl, lyapunov(A_cl, linalg.block_diag(plant.W1, B_K @ plant.W2 @ B_K.T))


def _filter_gradient(plant: Any, filter: Filter, A_cl: Array, Sigma: Array, M: Array) -> tuple[Array, Array]:
    """∇A_K and ∇B_K of a function of Σ whose derivative is M."""
    n, Y = len(plant.A), lyapunov(A_cl.T, M)
    product = Y @ Sigma
    return 2 * product[n:, n:], 2 * (product[n:, :n] @ plant.C.T + Y[n:, n:] @ filter[1] @ plant.W2)


def oe_loss(plant: Any, filter: Filter) -> float:
    if not _is_hurwitz(filter[0]):
        return math.inf
    E = np.hstack([plant.G, -filter[2]])
    return np.trace(E @ _closed_loop(plant, filter)[1] @ E.T)


def oe_gradient(plant: Any, filter: Filter) -> Filter:
    A_cl, Sigma = _closed_loop(plant, filter)
    E = np.hstack([plant.G, -filter[2]])
    return *_filter_gradient(plant, filter, A_cl, Sigma, E.T @ E), -2 * (E @ Sigma)[:, len(plant.A) :]


def regularizer(plant: Any, filter: Filter) -> float:
    if not _is_hurwitz(filter[0]):
        return math.inf
    n, Sigma = len(plant.A), _closed_loop(plant, filter)[1]
    try:
        inverse = np.linalg.inv(Sigma[:n, n:])
    except np.linalg.LinAlgError:
        return math.inf
    value = np.trace(inverse.T @ Sigma[n:, n:] @ inverse)
    return value if value > 0 else math.inf  # Rounding can leave Σ22 indefinite.


def regularizer_gradient(plant: Any, filter: Filter) -> Filter:
    n, (A_cl, Sigma) = len(plant.A), _closed_loop(plant, filter)
    inverse = np.linalg.inv(Sigma[:n, n:])
    M12 = -inverse.T @ Sigma[n:, n:] @ inverse @ inverse.T
    M = np.block([[np.zeros_like(M12), M12], [M12.T, inverse @ inverse.T]])
    return *_filter_gradient(plant, filter, A_cl, Sigma, M), np.zeros_like(filter[2])


def recondition(plant: Any, filter: Filter) -> Filter:
    n, (A_K, B_K, C_K) = len(plant.A), filter
    root = np.linalg.cholesky(_closed_loop(plant, filter)[1][n:, n:])
    return np.linalg.solve(root, A_K @ root), np.linalg.solve(root, B_K), C_K @ root


def _objective(plant: Any, filter: Filter, lam: float) -> float:
    return oe_loss(plant, filter) + (lam * regularizer(plant, filter) if lam else 0)


def _gradient(plant: Any, filter: Filter, lam: float) -> Any:
    gradient = oe_gradient(plant, filter)
    return _moved(gradient, regularizer_gradient(plant, filter), lam) if lam else gradient


def _moved(start: Any, direction: Any, length: float) -> Any:
    return tuple(M + length * change for M, change in zip(start, direction, strict=True))


def irpg_step(plant: Any, filter: Filter, lam: float, step: float) -> Filter:
    filter = recondition(plant, filter)
    return _moved(filter, _gradient(plant, filter, lam), -step)


def irpg(plant: Any, filter: Filter, lam: float, max_steps: int) -> Filter:
    """With Armijo's search, until the gradient vanishes or no step helps."""
    for _ in range(max_steps):
        filter = recondition(plant, filter)
        value, gradient = _objective(plant, filter, lam), _gradient(plant, filter, lam)
        slope, step = sum(np.sum(M * M) for M in gradient), 1.0
        while not 0 <= _objective(plant, _moved(filter, gradient, -step), lam) < value - 0.01 * step * slope:
            step *= 0.2
            if step < 1e-15:
                return filter
        filter = _moved(filter, gradient, -step)
    return filter


def _lqr(problem: Any, K: Array, N: Array = None) -> tuple[Array, Array, Array]:
    """F, Q_K and Σ₀."""
    states = problem.initial_states
    Q_K = problem.Q + K.T @ problem.R @ K + (0 if N is None else N @ K + K.T @ N.T)
    return problem.A + problem.B @ K, Q_K, states.T @ states / len(states)


def _covariances(F: Array, start: Array, horizon: int) -> list[Array]:
    covariances = [start]
    for _ in range(horizon):
        covariances.append(F @ covariances[-1] @ F.T)
    return covariances


def lqr_cost(problem: Any, K: Array, N: Array = None) -> float:
    F, Q_K, start = _lqr(problem, K, N)
    if problem.horizon < math.inf:
        return np.trace(Q_K @ sum(_covariances(F, start, problem.horizon)))
    return np.trace(Q_K @ discrete_lyapunov(F, start)) if np.abs(np.linalg.eigvals(F)).max() < 1 else math.inf


def lqr_gradient(problem: Any, K: Array, N: Array = None) -> Array:
    F, Q_K, start = _lqr(problem, K, N)
    direct = _with_cross_term(problem.R @ K, N)
    if problem.horizon == math.inf:
        P, Sigma = discrete_lyapunov(F.T, Q_K), discrete_lyapunov(F, start)
        return 2 * (direct + problem.B.T @ P @ F) @ Sigma
    P, gradient = np.zeros_like(F), np.zeros_like(K)
    for Sigma in reversed(_covariances(F, start, problem.horizon)):
        gradient += 2 * (direct + problem.B.T @ P @ F) @ Sigma
        P = Q_K + F.T @ P @ F
    return gradient


def extrapolation_error(problem: Any, K: Array) -> float:
    states = problem.initial_states
    unseen = linalg.null_space(states, rcond=100 * np.finfo(states.dtype).eps)
    return np.sum(((problem.A + problem.B @ K) @ unseen) ** 2) / unseen.shape[1]


def lqr_pg(problem: Any, K: Array, step: float, steps: int) -> Array:
    for _ in range(steps):
        K = K - step * lqr_gradient(problem, K)
    return K


def _steady(discrete: bool, F: Array, W: Array) -> Array:
    """The steady covariance under the dynamics F and the noise W. With Fᵀ and a weight, the cost-to-go."""
    if not (np.abs(np.linalg.eigvals(F)).max() < 1 if discrete else _is_hurwitz(F)):
        raise ValueError("the closed loop is not stable")
    return discrete_lyapunov(F, W) if discrete else lyapunov(F, W)


class _Regulated:
    """What follows from u = K x over an infinite horizon, with the cross term N."""

    def __init__(self, discrete: bool, regulator: Any, K: Array, N: Array) -> None:
        (self.F, Q_K, self.start), B = _lqr(regulator, K, N), regulator.B
        self.P = _steady(discrete, self.F.T, Q_K)
        self.Sigma = _steady(discrete, self.F, self.start)
        self.E = _with_cross_term(regulator.R @ K, N) + (B.T @ self.P @ self.F if discrete else B.T @ self.P)
        self.curvature = regulator.R + B.T @ self.P @ B if discrete else regulator.R
        self.cost, self.gradient = np.trace(self.P @ self.start), 2 * self.E @ self.Sigma


def continuous_lqr_cost(regulator: Any, K: Array, N: Array = None) -> float:
    return _Regulated(False, regulator, K, N).cost


def continuous_lqr_gradient(regulator: Any, K: Array, N: Array = None) -> Array:
    return _Regulated(False, regulator, K, N).gradient


def _natural_gradient(discrete: bool, regulator: Any, K: Array, N: Array = None) -> Array:
    at = _Regulated(discrete, regulator, K, N)
    return at.gradient @ np.linalg.inv(at.Sigma)


def _gauss_newton(discrete: bool, regulator: Any, K: Array, N: Array = None) -> Array:
    at = _Regulated(discrete, regulator, K, N)
    return np.linalg.solve(at.curvature, 2 * at.E)


def _hessian_product(discrete: bool, regulator: Any, K: Array, V: Array, N: Array = None) -> Array:
    at, B = _Regulated(discrete, regulator, K, N), regulator.B
    F = at.F if discrete else np.eye(len(B), dtype=B.dtype)
    drive = B @ V @ at.Sigma @ F.T
    dP, dSigma = _steady(discrete, at.F.T, V.T @ at.E + at.E.T @ V), _steady(discrete, at.F, drive + drive.T)
    return 2 * (at.curvature @ V + B.T @ dP @ F) @ at.Sigma + 2 * at.E @ dSigma


def _lqg_loop(system: Any, controller: Filter, N: Array, W12: Array) -> tuple[Array, Array, Array]:
    """The dynamics, the noise and the weight of (x, ξ)."""
    (A, B, C, Q, R, W1, W2), (A_K, B_K, C_K) = system, controller
    noise = np.block([[W1, W12 @ B_K.T], [B_K @ W12.T, B_K @ W2 @ B_K.T]])
    weight = np.block([[Q, N @ C_K], [C_K.T @ N.T, C_K.T @ R @ C_K]])
    return np.block([[A, B @ C_K], [B_K @ C, A_K]]), noise, weight


def _lqg_cost(discrete: bool, system: Any, controller: Filter, N: Array = None, W12: Array = None) -> float:
    N, W12 = (0 * system.B, 0 * system.C.T) if N is None else (N, W12)
    F, noise, weight = _lqg_loop(system, controller, N, W12)
    return np.trace(weight @ _steady(discrete, F, noise))


def _lqg_gradient(
    discrete: bool, system: Any, controller: Filter, N: Array = None, W12: Array = None
) -> Filter:
    N, W12 = (0 * system.B, 0 * system.C.T) if N is None else (N, W12)
    (F, noise, weight), (_, B_K, C_K), n = _lqg_loop(system, controller, N, W12), controller, len(system.A)
    X, Y = _steady(discrete, F, noise), _steady(discrete, F.T, weight)
    by_F = Y @ F @ X if discrete else Y @ X
    by_B_K = by_F[n:, :n] @ system.C.T + Y[n:, :n] @ W12 + Y[n:, n:] @ B_K @ system.W2
    by_C_K = system.B.T @ by_F[:n, n:] + N.T @ X[:n, n:] + system.R @ C_K @ X[n:, n:]
    return 2 * by_F[n:, n:], 2 * by_B_K, 2 * by_C_K


def _in_both_times(function: Any) -> tuple[Any, Any]:
    return partial(function, True), partial(function, False)


lqr_natural_gradient, continuous_lqr_natural_gradient = _in_both_times(_natural_gradient)
lqr_gauss_newton, continuous_lqr_gauss_newton = _in_both_times(_gauss_newton)
lqr_hessian_product, continuous_lqr_hessian_product = _in_both_times(_hessian_product)
discrete_lqg_cost, continuous_lqg_cost = _in_both_times(_lqg_cost)
discrete_lqg_gradient, continuous_lqg_gradient = _in_both_times(_lqg_gradient)


def sampled_lqr_gradient(problem: Any, K: Array, radius: float, samples: int, seed: int) -> Array:
    """Central differences of the cost along directions on the unit sphere."""
    U = np.random.default_rng(seed).standard_normal((samples, *K.shape))
    U /= np.linalg.norm(U, axis=(1, 2), keepdims=True)
    gains, states = K + radius * np.array([U, -U]), problem.initial_states.T
    costs = np.zeros((2, samples))
    for _ in range(problem.horizon + 1):
        controls = gains @ states
        for M, weight in ((states, problem.Q), (controls, problem.R)):
            costs += (M * (weight @ M)).sum(axis=-2).mean(axis=-1)
        states = problem.A @ states + problem.B @ controls
    return K.size * np.tensordot((costs[0] - costs[1]) / (2 * radius), U, 1) / samples
