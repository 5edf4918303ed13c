"""Seeded plants and filters, from easy to hard, and answers that share no code with lqcert."""

from fractions import Fraction

import numpy as np
import scipy.linalg
from flint import fmpq, fmpq_mat

from lqcert.reference import Filter, Plant

FAMILIES = ("benign", "stiff", "lightly_damped", "non_normal", "jordan", "badly_scaled", "integer")


def pick(rng, options):
    return options[rng.integers(len(options))]


def perturbed(rng, M, digits=17):
    """Floats that are off by anything from rounding, or 10^−digits, to their whole size."""
    return M.astype(float) * (1 + rng.normal(size=M.shape) * 10.0 ** rng.uniform(-digits, 0))


def stable_matrix(rng, n, family="benign", discrete=False):
    """Stable but for rounding, which in the hard families may make it unstable."""
    M = rng.normal(size=(n, n))
    rotation = np.linalg.qr(rng.normal(size=(n, n))).Q
    if family == "stiff":
        A = rotation @ np.diag(-(10.0 ** rng.uniform(-10, 8, n))) @ rotation.T
    elif family == "lightly_damped":
        A = M - M.T - 10.0 ** rng.uniform(-14, -2) * np.eye(n)
    elif family == "non_normal":
        A = (
            rotation
            @ (np.triu(M, 1) * 10.0 ** rng.uniform(1, 4) - np.diag(rng.uniform(0.1, 2, n)))
            @ rotation.T
        )
    elif family == "jordan":
        A = np.eye(n, k=1) - 10.0 ** rng.uniform(-5, 0) * np.eye(n)
    elif family == "integer":
        A = np.triu(rng.integers(-1, 2, (n, n)), 1) - np.diag(rng.integers(1, 3, n)).astype(float)
        return A / 4 if discrete else A
    else:
        A = M - (np.linalg.eigvals(M).real.max() + rng.uniform(0.1, 1)) * np.eye(n)
    if discrete:
        A = np.linalg.solve(np.eye(n) - A, np.eye(n) + A)
    if family == "badly_scaled":
        units = 10.0 ** rng.uniform(-12, 12, n)
        A = A * units[:, None] / units
    return A


def covariance(rng, n):
    M = rng.normal(size=(n, n))
    W = np.eye(n) + M @ M.T / n
    return (W + W.T) / 2


def random_plant(rng, n, m=1, p=2, family="benign", discrete=False):
    A = stable_matrix(rng, n, family, discrete)
    if family == "integer":
        B_w = rng.integers(-1, 2, (n, n))
        return Plant(
            A, rng.integers(-1, 2, (m, n)), B_w @ B_w.T, np.eye(m), rng.integers(-1, 2, (p, n)), discrete
        )
    C, G = rng.normal(size=(m, n)), rng.normal(size=(p, n))
    return Plant(A, C, covariance(rng, n), covariance(rng, m), G, discrete)


def random_filter(rng, plant, order=None, family="benign"):
    k = order or plant.n
    draw = (
        (lambda *shape: rng.integers(-1, 2, shape))
        if family == "integer"
        else (lambda *s: rng.normal(size=s))
    )
    return Filter(stable_matrix(rng, k, family, plant.discrete), draw(k, plant.m), draw(plant.p, k))


def scipy_gain(plant):
    A, C, W1, W2 = (np.array(M, dtype=float) for M in (plant.A, plant.C, plant.W1, plant.W2))
    if plant.discrete:
        P = scipy.linalg.solve_discrete_are(A.T, C.T, W1, W2)
        return A @ np.linalg.solve(W2 + C @ P @ C.T, C @ P).T
    return np.linalg.solve(W2, C @ scipy.linalg.solve_continuous_are(A.T, C.T, W1, W2)).T


def observer(plant, L):
    return Filter(plant.A - L @ plant.C, L, plant.G)


def fractions(M):
    return np.frompyfunc(Fraction, 1, 1)(np.asarray(M))


def _flint(M):
    return fmpq_mat(*M.shape, [fmpq(*Fraction(x).as_integer_ratio()) for x in M.flat])


def exact_solve(A, B):
    X = _flint(A).solve(_flint(B))
    return np.array([Fraction(int(x.p), int(x.q)) for x in X.entries()], dtype=object).reshape(B.shape)


def exact_rank(M):
    return _flint(M).rank()


def kronecker_lyapunov(A, W, discrete=False):
    """The exact solution, from the n² linear equations. Raises ZeroDivisionError if they are singular."""
    A, n = fractions(A), len(A)
    identity = np.eye(n, dtype=int).astype(object)
    operator = (
        np.kron(A, A) - np.kron(identity, identity)
        if discrete
        else np.kron(A, identity) + np.kron(identity, A)
    )
    return exact_solve(operator, -fractions(W).reshape(-1, 1)).reshape(n, n)


def exactly_definite(M):
    """Gaussian elimination meets only positive pivots."""
    M = fractions(M)
    while len(M):
        if M[0, 0] <= 0:
            return False
        M = M[1:, 1:] - np.outer(M[1:, 0], M[0, 1:]) / M[0, 0]
    return True


def exactly_stable(A, discrete=False):
    try:
        return exactly_definite(kronecker_lyapunov(A, np.eye(len(A)), discrete))
    except ZeroDivisionError:
        return False


def exact_covariance(plant, K):
    """Σ and the error covariance, from the closed loop as a whole."""
    A, C, W1, W2, G, A_K, B_K, C_K = map(fractions, (*plant.matrices().values(), *K.matrices().values()))
    corner = np.zeros((plant.n, K.order), dtype=int).astype(object)
    A_cl = np.block([[A, corner], [B_K @ C, A_K]])
    Sigma = kronecker_lyapunov(A_cl, np.block([[W1, corner], [corner.T, B_K @ W2 @ B_K.T]]), plant.discrete)
    E = np.hstack([G, -C_K])
    return Sigma, E @ Sigma @ E.T


def encloses(balls, exact):
    """Whether a ball matrix holds an exact one."""
    pairs = zip(np.array(balls.tolist(), dtype=object).flat, np.asarray(exact).flat, strict=True)
    return all(value in ball for ball, value in pairs)


def holds(enclosure, value, slack=0):
    """Whether a certificate's bounds hold a number that is known to within `slack`."""
    lower, upper = (float(b) if "inf" in b else Fraction(b) for b in (enclosure["lower"], enclosure["upper"]))
    return lower <= value + slack and value - slack <= upper


def equation_with_known_solution(rng, n, m, family, discrete):
    """Choose P* and a stable closed loop, and work back to A and W1 exactly."""
    P, W2, C = map(fractions, (covariance(rng, n), covariance(rng, m), rng.normal(size=(m, n))))
    F = fractions(stable_matrix(rng, n, family, discrete))
    S = C.T @ exact_solve(W2, C)
    if discrete:
        A = F @ (np.eye(n, dtype=int) + P @ S)
        return (A, C, P - F @ P @ A.T, W2), P
    A = F + P @ S
    return (A, C, P @ S @ P - A @ P - P @ A.T, W2), P
