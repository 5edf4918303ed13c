"""Correct code that shares no solver with the built-in adapters, for measuring false alarms."""

import math
from contextlib import suppress
from types import SimpleNamespace

import numpy as np

from lqcert.conformance.adapters import scipy as textbook


def variant(**replacements):
    """A fresh copy of the SciPy adapter in which some functions are replaced, also for its own calls."""
    module = {}
    with open(textbook.__file__, encoding="utf-8") as source:  # noqa: PTH123
        exec(source.read(), module)
    module.update(replacements)
    return module


def float32():
    return variant(LQCERT={"dtype": "float32", "features": ["cross_terms"]})


def slycot():
    """SLICOT's solvers under the adapter's formulas, and python-control's own gains."""
    from lqcert.conformance.adapters.control import Control

    library = Control("slycot")
    solvers = {name: getattr(library, name) for name in dir(library) if name[0].islower()}

    known = library.LQCERT["known_failures"]

    def symmetrised(solve):
        # python-control refuses a weight that is asymmetric by rounding.
        return lambda A, W: solve(A, (W + W.T) / 2)

    return variant(
        **solvers
        | {name: symmetrised(solvers[name]) for name in ("lyapunov", "discrete_lyapunov")}
        | {"LQCERT": {"conventions": ["lqr_gain:u=-Kx", "discrete_lqr_gain:u=-Kx"], "known_failures": known}}
    )


def kronecker():
    """NumPy alone: Kronecker products, Newton's method, rollouts, and the regulariser by its definition."""
    module = variant(
        lyapunov=_lyapunov,
        discrete_lyapunov=_discrete_lyapunov,
        riccati=_riccati,
        discrete_riccati=_discrete_riccati,
        lqr_cost=_lqr_cost,
        extrapolation_error=_extrapolation_error,
        LQCERT={"max_order": 12, "features": ["cross_terms"]},
    )
    own = SimpleNamespace(**module)

    def blocks(plant, filter):
        n, (A_cl, Sigma) = len(plant.A), own._closed_loop(plant, filter)
        regression = np.linalg.solve(Sigma[n:, n:], Sigma[n:, :n])
        return A_cl, Sigma, regression, np.linalg.inv(Sigma[:n, n:] @ regression)

    def regularizer(plant, filter):
        value = np.trace(blocks(plant, filter)[3]) if own._is_hurwitz(filter[0]) else math.inf
        return value if value > 0 else math.inf  # Rounding can leave Z indefinite.

    def objective(plant, filter, lam):
        try:
            return own._objective(plant, filter, lam)
        except np.linalg.LinAlgError:  # a long trial step of the line search can make any solve singular
            return math.inf

    def regularizer_gradient(plant, filter):
        A_cl, Sigma, regression, Z_inverse = blocks(plant, filter)
        half = Z_inverse @ regression.T
        M = np.block([[0 * half, -Z_inverse @ half], [-(Z_inverse @ half).T, half.T @ half]])
        return *own._filter_gradient(plant, filter, A_cl, Sigma, M), 0 * filter[2]

    def recondition(plant, filter):
        n, (A_K, B_K, C_K) = len(plant.A), filter
        values, vectors = np.linalg.eigh(own._closed_loop(plant, filter)[1][n:, n:])
        S = vectors / np.sqrt(values) @ vectors.T
        return S @ A_K @ np.linalg.inv(S), S @ B_K, C_K @ np.linalg.inv(S)

    module.update(regularizer=regularizer, regularizer_gradient=regularizer_gradient, recondition=recondition)
    module.update(_objective=objective)
    return module


def _lyapunov(A, W):
    identity = np.eye(len(A))
    return np.linalg.solve(np.kron(A, identity) + np.kron(identity, A), -W.ravel()).reshape(W.shape)


def _discrete_lyapunov(A, W):
    return np.linalg.solve(np.eye(A.size) - np.kron(A, A), W.ravel()).reshape(W.shape)


def _newton(step, stabilises, starts):
    """From the first start that leads to a stabilising solution. The last two steps polish it."""
    for start in starts:
        with suppress(np.linalg.LinAlgError):
            P, left = start(), 2
            for _ in range(200 if stabilises(P) else 0):
                previous, P = P, step((P + P.T) / 2)
                left -= np.abs(P - previous).max() <= 1e-5 * np.abs(P).max()
                if left < 0 and stabilises(P):
                    return P
    raise ArithmeticError("no start led to a stabilising solution")


def _absorbed(A, B, Q, R, N):
    return (A, Q) if N is None else (A - B @ (M := np.linalg.solve(R, N.T)), Q - N @ M)


def _riccati(A, C, W1, W2, W12=None):
    """Newton–Kleinman, from the matrix sign function of the Hamiltonian, or of a better scaled one."""
    A, W1 = (M.T for M in _absorbed(A.T, C.T, W1, W2, W12))
    n, S = len(A), C.T @ np.linalg.solve(W2, C)
    rate, size = np.abs(A).max() or 1, np.abs(S).max() or 1

    def by_sign(weight):
        sign = np.block([[A.T / rate, -S / size], [-weight, -A / rate]])
        for _ in range(60):
            sign = (sign + np.linalg.inv(sign)) / 2
        sign += np.eye(2 * n)
        return np.linalg.lstsq(sign[:, n:], -sign[:, :n], rcond=0)[0] * rate / size

    return _newton(
        lambda P: _lyapunov(A - P @ S, W1 + P @ S @ P),
        lambda P: np.linalg.eigvals(A - P @ S).real.max() < 0,
        [lambda: by_sign(W1 * size / rate**2), lambda: by_sign(np.eye(n)), lambda: 0 * A],
    )


def _discrete_riccati(A, B, Q, R, N=None):
    """Hewer's iteration, from doubling on a definite weight, or else from the Riccati recursion."""
    A, Q = _absorbed(A, B, Q, R, N)
    identity, S = np.eye(len(A)), B @ np.linalg.solve(R, B.T)
    unit = identity / (np.abs(S).max() or 1)

    def gain(P):
        return -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)

    def by_doubling(P):
        power, G = A, S
        for _ in range(40):
            mix = np.linalg.inv(identity + G @ P)
            power, G, P = power @ mix @ power, G + power @ mix @ G @ power.T, P + power.T @ P @ mix @ power
        return P

    def by_recursion(P=unit):
        for _ in range(200):
            K = gain(P)
            P = (A + B @ K).T @ P @ (A + B @ K) + Q + K.T @ R @ K
        return P

    return _newton(
        lambda P: _discrete_lyapunov((A + B @ (K := gain(P))).T, Q + K.T @ R @ K),
        lambda P: np.abs(np.linalg.eigvals(A + B @ gain(P))).max() < 1,
        [lambda: by_doubling(Q + 1e-4 * np.abs(Q).max() * identity), lambda: by_doubling(unit), by_recursion],
    )


def _lqr_cost(problem, K, N=None):
    A, B, Q, R, horizon, states = problem
    Q = Q if N is None else Q + N @ K + K.T @ N.T
    if horizon == math.inf:
        if np.abs(np.linalg.eigvals(A + B @ K)).max() >= 1:
            return math.inf
        return np.mean(np.sum(states @ _discrete_lyapunov((A + B @ K).T, Q + K.T @ R @ K) * states, axis=1))
    total, X = 0.0, states.T
    for _ in range(horizon + 1):
        U = K @ X
        total, X = total + np.sum(X * (Q @ X)) + np.sum(U * (R @ U)), A @ X + B @ U
    return total / len(states)


def _extrapolation_error(problem, K):
    states = problem.initial_states
    unseen = np.eye(len(problem.A)) - np.linalg.pinv(states, 1e-12) @ states
    return np.sum(((problem.A + problem.B @ K) @ unseen) ** 2) / round(np.trace(unseen))
