"""LQG problems for tests, and their optimal gains by SciPy."""

import numpy as np
from scipy.linalg import solve_continuous_are, solve_discrete_are


def random_lqg(seed, dt, n=3, m=2, p=2, cross=True):
    rng = np.random.default_rng(seed)
    entries = {"A": rng.normal(size=(n, n)) * 0.7, "B": rng.normal(size=(n, m)), "C": rng.normal(size=(p, n))}
    for (state, signal, between), k in ((("Q", "R", "N"), m), (("W1", "W2", "W12"), p)):
        root = rng.integers(-3, 4, (n + k, n + k))
        joint = root @ root.T + np.eye(n + k)
        entries |= {state: joint[:n, :n], signal: joint[n:, n:], between: joint[:n, n:] * cross}
    return entries | {"dt": dt}


def scipy_gain(A, B, Q, R, N, dt):
    """That of u = K x."""
    if not dt:
        return -np.linalg.solve(R, B.T @ solve_continuous_are(A, B, Q, R, s=N) + N.T)
    X = solve_discrete_are(A, B, Q, R, s=N)
    return -np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A + N.T)


def scipy_gains(lqg):
    K = scipy_gain(*(lqg[key] for key in ("A", "B", "Q", "R", "N", "dt")))
    return K, -scipy_gain(lqg["A"].T, lqg["C"].T, lqg["W1"], lqg["W2"], lqg["W12"], lqg["dt"]).T


def state_space(lqg, K, L):
    return {"A_K": lqg["A"] + lqg["B"] @ K - L @ lqg["C"], "B_K": L, "C_K": K}
