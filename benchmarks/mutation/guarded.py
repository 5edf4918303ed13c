"""Correct code as a library might have it, with guards, shortcuts and stopping rules.

It is model-written, without sight of how `check` makes its cases, and shares no code with lqcert.
"""

import math

import numpy as np
from scipy.linalg import cho_factor, cho_solve, schur, solve_triangular

LQCERT = {"features": ["inputs", "time_varying", "missing", "partly_missing"]}
EPS = np.finfo(float).eps
size = np.linalg.norm


def _symmetric(M):
    return (M + M.T) / 2


def _is_diagonal(M):
    return np.count_nonzero(M) == np.count_nonzero(M.diagonal())


def _is_stable(A, discrete):
    if len(A) == 2:
        trace, determinant = A[0, 0] + A[1, 1], A[0, 0] * A[1, 1] - A[0, 1] * A[1, 0]
        if not discrete:
            return trace < 0 and determinant > 0
    poles = A.diagonal() if _is_diagonal(A) else np.linalg.eigvals(A)
    if discrete:
        return np.abs(poles).max() < 1
    return poles.real.max() < 0


def lyapunov(A, W):
    n = len(A)
    if A.shape[1] != n or W.shape != A.shape:
        raise ValueError("the shapes do not match")
    if not W.any():
        return np.zeros((n, n))
    if n == 1:
        return -W / (2 * A)
    if _is_diagonal(A):
        poles = A.diagonal()
        return -W / (poles[:, None] + poles)
    if np.array_equal(A, A.T):
        poles, V = np.linalg.eigh(A)
        return V @ (-(V.T @ W @ V) / (poles[:, None] + poles)) @ V.T
    T, U = schur(A, output="complex")
    source, X = U.conj().T @ W @ U, np.zeros((n, n), complex)
    for j in range(n - 1, -1, -1):
        known = source[:, j] + X[:, j + 1 :] @ T[j, j + 1 :].conj()
        X[:, j] = solve_triangular(T + T[j, j].conj() * np.eye(n), -known)
    return _symmetric((U @ X @ U.conj().T).real)


def discrete_lyapunov(A, W):
    n = len(A)
    if not A.any() or not W.any():
        return W.copy()
    if _is_diagonal(A):
        return W / (1 - np.outer(A.diagonal(), A.diagonal()))
    if size(A) < 0.5:
        X, term = W.copy(), W
        for _ in range(60):
            term = A @ term @ A.T
            X = X + term
            if size(term) <= EPS * size(X):
                break
        return X
    if n <= 3:
        return np.linalg.solve(np.eye(n * n) - np.kron(A, A), W.ravel()).reshape(n, n)
    T, U = schur(A, output="complex")
    source, X = U.conj().T @ W @ U, np.zeros((n, n), complex)
    for j in range(n - 1, -1, -1):
        known = source[:, j] + T @ (X[:, j + 1 :] @ T[j, j + 1 :].conj())
        X[:, j] = solve_triangular(np.eye(n) - T[j, j].conj() * T, known)
    return _symmetric((U @ X @ U.conj().T).real)


def riccati(A, C, W1, W2):
    n = len(A)
    if not C.any():
        return lyapunov(A, W1)
    if not W1.any() and _is_stable(A, False):
        return np.zeros((n, n))
    S = C.T @ np.linalg.solve(W2, C)
    if n == 1:
        root = np.sqrt(A * A + S * W1)
        return (A + root) / S if A[0, 0] > 0 else W1 / (root - A)
    scale = math.sqrt(size(W1) / size(S)) if W1.any() else size(A) / size(S)
    hamiltonian = np.block([[A.T, -S * scale], [-W1 / scale, -A]])
    U = schur(hamiltonian, sort="lhp")[1]
    P = _symmetric(np.linalg.solve(U[:n, :n].T, U[n:, :n].T)) * scale
    last = math.inf
    for _ in range(20):
        L = np.linalg.solve(W2, C @ P).T
        step = lyapunov(A - L @ C, _symmetric(A @ P + P @ A.T - L @ W2 @ L.T + W1))
        if size(step) >= last:
            break
        P, last = P + step, size(step)
        if last <= 4 * EPS * size(P):
            break
    return P


def _control_gain(A, B, R, P):
    return -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)


def discrete_riccati(A, B, Q, R):
    n = len(A)
    if not A.any():
        return Q.copy()
    if not B.any():
        return discrete_lyapunov(A.T, Q)
    F, G = A, B @ np.linalg.solve(R, B.T)
    # A heavier weight gives a gain that stabilises even where Q sees nothing.
    P = Q + np.eye(n) * (1e-6 * size(Q) + 1e-6 / size(G))
    for _ in range(80):
        mixed = np.linalg.solve(np.eye(n) + G @ P, np.hstack([F, G]))
        change = F.T @ P @ mixed[:, :n]
        F, G, P = F @ mixed[:, :n], _symmetric(G + F @ mixed[:, n:] @ F.T), _symmetric(P + change)
        if size(change) <= 1e-10 * size(P):
            break
    if not Q.any() and _is_stable(A, True):
        return np.zeros((n, n))
    last = math.inf
    for count in range(100):
        K = _control_gain(A, B, R, P)
        loop = A + B @ K
        step = discrete_lyapunov(loop.T, _symmetric(loop.T @ P @ loop - P + K.T @ R @ K + Q))
        if count > 3 and size(step) >= last and size(step) < 1e-4 * size(P):
            break
        P, last = P + step, size(step)
        if last <= 4 * EPS * size(P):
            break
    return P


def kalman_gain(A, C, W1, W2):
    seen = riccati(A, C, W1, W2) @ C.T
    if _is_diagonal(W2):
        return seen / W2.diagonal()
    return cho_solve(cho_factor(W2), seen.T).T


def lqr_gain(A, B, Q, R):
    return -kalman_gain(A.T, B.T, Q, R).T


def discrete_lqr_gain(A, B, Q, R):
    return _control_gain(A, B, R, discrete_riccati(A, B, Q, R))


def discrete_filter_gain(A, C, W1, W2):
    seen = C @ discrete_riccati(A.T, C.T, W1, W2)
    S = W2 + seen @ C.T
    return seen.T / S[0, 0] if len(S) == 1 else np.linalg.solve(S, seen).T


def kalman_predict(A, B, W1, x, P, u):
    mean = A @ x
    if B.any() and u.any():
        mean = mean + B @ u
    if np.array_equal(A, np.eye(len(A))):
        return mean, P + W1
    return mean, _symmetric(A @ P @ A.T) + W1


def kalman_update(C, W2, x, P, y):
    if not C.any() or not P.any():
        return x.copy(), P.copy()
    S = C @ P @ C.T + W2
    L = P @ C.T / S if len(S) == 1 else np.linalg.solve(S, C @ P).T
    kept = np.eye(len(P)) - L @ C
    return x + L @ (y - C @ x), _symmetric(kept @ P @ kept.T + L @ W2 @ L.T)


def _steps(model, y, u):
    """Each step's A, prior, estimate and log-density."""
    x, P = model.x0, model.P0
    for t in range(len(y)):
        A, B, C, W1, W2 = (
            M if M.ndim == 2 else M[t] for M in (model.A, model.B, model.C, model.W1, model.W2)
        )
        prior, density, present = (x, P), 0.0, ~np.isnan(y[t])
        if present.any():
            reading = y[t][present][:, None]
            if not present.all():
                C, W2 = C[present], W2[present][:, present]
            S, error = C @ P @ C.T + W2, reading - C @ x
            distance = (error.T @ np.linalg.solve(S, error)).item()
            density = -0.5 * (distance + np.linalg.slogdet(S)[1] + len(S) * math.log(2 * math.pi))
            x, P = kalman_update(C, W2, x, P, reading)
        yield A, prior, (x, P), density
        if t + 1 < len(y):
            x, P = kalman_predict(A, B, W1, x, P, u[t][:, None])


def _stacked(estimates):
    return np.array([x.ravel() for x, _ in estimates]), np.array([P for _, P in estimates])


def kalman_filter(model, y, u):
    return _stacked([estimate for _, _, estimate, _ in _steps(model, y, u)])


def log_likelihood(model, y, u):
    return math.fsum(density for _, _, _, density in _steps(model, y, u))


def kalman_smoother(model, y, u):
    steps = list(_steps(model, y, u))
    smoothed = [steps[-1][2]]
    for t in range(len(y) - 2, -1, -1):
        (A, _, (x, P), _), (prior_x, prior_P), (later_x, later_P) = steps[t], steps[t + 1][1], smoothed[-1]
        if A.any() and P.any():
            G = np.linalg.solve(prior_P, A @ P).T
            x, P = x + G @ (later_x - prior_x), P + G @ (later_P - prior_P) @ G.T
        smoothed.append((x, P))
    return _stacked(smoothed[::-1])


def _halvings(A, dt):
    reach = size(A) * dt
    return 0 if reach <= 0.5 else math.ceil(math.log2(2 * reach))


def discretize(A, B, dt):
    n = len(A)
    if not A.any():
        return np.eye(n), B * dt
    if _is_diagonal(A) and A.diagonal().all():
        poles = A.diagonal()
        return np.diag(np.exp(poles * dt)), (np.expm1(poles * dt) / poles)[:, None] * B
    halvings = _halvings(A, dt)
    h = dt / 2**halvings
    term, series = np.eye(n), np.eye(n)
    for k in range(2, 30):
        term = term @ A * (h / k)
        series = series + term
        if size(term) < EPS / 8:
            break
    A_d, B_d = np.eye(n) + A @ series * h, series @ B * h
    for _ in range(halvings):
        A_d, B_d = A_d @ A_d, B_d + A_d @ B_d
    return A_d, B_d


def discretize_noise(A, W1, dt):
    if not A.any() or not W1.any():
        return W1 * dt
    halvings = _halvings(A, dt)
    h = dt / 2**halvings
    term = total = W1 * h
    for k in range(2, 40):
        term = (A @ term + term @ A.T) * (h / k)
        total = total + term
        if size(term) <= EPS / 8 * size(total):
            break
    A_d = discretize(A, W1, h)[0]
    for _ in range(halvings):
        A_d, total = A_d @ A_d, total + A_d @ total @ A_d.T
    return _symmetric(total)


def _joint(plant, filter):
    """The dynamics and the covariance of both states."""
    (A_K, B_K, _), n = filter, len(plant.A)
    if not _is_stable(A_K, False):
        raise ValueError("the filter is not stable")
    F, W = np.zeros((2, n + len(A_K), n + len(A_K)))
    F[:n, :n], F[n:, :n], F[n:, n:] = plant.A, B_K @ plant.C, A_K
    W[:n, :n], W[n:, n:] = plant.W1, B_K @ plant.W2 @ B_K.T
    return F, lyapunov(F, W)


def oe_loss(plant, filter):
    if not _is_stable(filter[0], False):
        return math.inf
    if not filter[1].any() or not filter[2].any():
        return np.trace(plant.G @ lyapunov(plant.A, plant.W1) @ plant.G.T)
    E = np.hstack([plant.G, -filter[2]])
    return np.sum(E @ _joint(plant, filter)[1] * E)


def oe_gradient(plant, filter):
    (F, Sigma), E, n = _joint(plant, filter), np.hstack([plant.G, -filter[2]]), len(plant.A)
    Y = lyapunov(F.T, E.T @ E)[n:]
    by_B = Y @ Sigma[:, :n] @ plant.C.T + Y[:, n:] @ filter[1] @ plant.W2
    return 2 * Y @ Sigma[:, n:], 2 * by_B, -2 * E @ Sigma[:, n:]


def regularizer(plant, filter):
    n = len(plant.A)
    if not filter[1].any() or not _is_stable(filter[0], False):
        return math.inf
    Sigma = _joint(plant, filter)[1]
    if n == 1:
        return Sigma[1, 1] / Sigma[0, 1] / Sigma[1, 0]
    inverse = np.linalg.inv(Sigma[:n, n:])
    value = np.sum(inverse * (Sigma[n:, n:] @ inverse))
    return value if value > 0 else math.inf


def _summed(F, weight, terms):
    """Σ Fᵀʰ weight Fʰ over that many terms, by doubling."""
    total, block = np.zeros(F.shape), weight
    while terms > 0:
        if terms % 2 == 1:
            total = block + F.T @ total @ F
        terms //= 2
        if terms == 0:
            break
        if not F.any():
            return block
        block, F = block + F.T @ block @ F, F @ F
    return total


def _loop(problem, K):
    weight = problem.Q + K.T @ problem.R @ K if problem.R.any() else problem.Q
    return problem.A + problem.B @ K, weight, problem.initial_states


def _trajectory(F, states, horizon):
    """It ends early once every state is zero."""
    visited = [states]
    while len(visited) <= horizon and visited[-1].any():
        visited.append(visited[-1] @ F.T)
    return visited


def lqr_cost(problem, K):
    F, weight, states = _loop(problem, K)
    if problem.horizon == math.inf:
        if not _is_stable(F, True):
            return math.inf
        return np.sum(states @ discrete_lyapunov(F.T, weight) * states) / len(states)
    if problem.horizon > 32 and size(F, 2) <= 1:
        return np.sum(states @ _summed(F, weight, problem.horizon + 1) * states) / len(states)
    total = 0.0
    for x in _trajectory(F, states, problem.horizon):
        total += np.sum(x @ weight * x)
    return total / len(states)


def lqr_gradient(problem, K):
    F, weight, states = _loop(problem, K)
    if problem.horizon == math.inf:
        if not _is_stable(F, True):
            raise ValueError("the closed loop is not stable")
        P, Sigma = discrete_lyapunov(F.T, weight), discrete_lyapunov(F, states.T @ states)
        return (problem.R @ K + problem.B.T @ P @ F) @ Sigma * (2 / len(states))
    gradient, costates = np.zeros(K.shape), np.zeros(states.shape)
    for x in reversed(_trajectory(F, states, problem.horizon)):
        gradient += (problem.R @ K @ x.T + problem.B.T @ costates.T) @ x
        costates = x @ weight + costates @ F
    return gradient * (2 / len(states))


def extrapolation_error(problem, K):
    F, _, states = _loop(problem, K)
    lengths = size(states, axis=1)
    _, values, basis = np.linalg.svd(states[lengths > 0] / lengths[lengths > 0, None])
    rank = np.count_nonzero(values > 1e-13 * values[0])
    if rank == len(F):
        raise ValueError("nothing is unseen")
    return size(F @ basis[rank:].T) ** 2 / (len(F) - rank)


def lqr_pg(problem, K, step, steps):
    K = K.copy()
    for _ in range(steps):
        gradient = lqr_gradient(problem, K)
        if not gradient.any():
            break
        K -= step * gradient
    return K
