"""Answers in fractions. They are exact or, where irrational, proved good to a relative `SLACK`."""

from fractions import Fraction

import mpmath
import numpy as np
from instances import exact_rank, exact_solve, exactly_definite, exactly_stable, fractions, kronecker_lyapunov

from lqcert.reference import Balls
from lqcert.reference.equations.solvers import kalman_covariance

SLACK = Fraction(1, 10**100)


def identity(n):
    return fractions(np.eye(n))


def inverse(M):
    return exact_solve(M, identity(len(M)))


def squared(*blocks):
    return sum((M * M).sum() for M in blocks)


def shortened(M, bits=500):
    """Each entry to this many bits, as exact fractions grow with every step."""

    def entry(x):
        unit = Fraction(2) ** (x.numerator.bit_length() - x.denominator.bit_length() - bits)
        return round(x / unit) * unit

    return np.frompyfunc(entry, 1, 1)(fractions(M))


def krylov_rank(A, B):
    A, B = fractions(A), fractions(B)
    return exact_rank(np.hstack([np.linalg.matrix_power(A, k) @ B for k in range(len(A))]))


def gain_of(P, A, C, W1, W2, discrete):
    return A @ exact_solve(W2 + C @ P @ C.T, C @ P).T if discrete else exact_solve(W2, C @ P).T


def error_covariance(L, A, C, W1, W2, discrete):
    return kronecker_lyapunov(A - L @ C, W1 + L @ W2 @ L.T, discrete)


def newton_riccati(A, C, W1, W2, discrete):
    """P* and L*. Kleinman's iteration converges from any stabilising gain, so its start needs no trust."""
    data = (*map(fractions, (A, C, W1, W2)), discrete)
    balls = Balls(400)
    P = np.array(balls.midpoints(kalman_covariance(A, C, W1, W2, balls, discrete=discrete)).tolist())
    L = np.frompyfunc(lambda x: Fraction(round(x * 2**500), 2**500), 1, 1)(gain_of(P, *data))
    assert exactly_stable(data[0] - L @ data[1], discrete)
    better = error_covariance(L, *data)
    assert np.abs(better - P).max() <= np.abs(P).max() * SLACK / 10**10
    return better, gain_of(better, *data)


def largest_eigenvalue(M):
    """Of a positive definite matrix. mpmath suggests it, and Gaussian elimination in fractions proves it."""
    context, M = mpmath.MPContext(), shortened(M)
    context.prec = 500
    entries = context.matrix([[context.mpf(x.numerator) / x.denominator for x in row] for row in M])
    mantissa, exponent = max(context.eigsy(entries, eigvals_only=True)).man_exp
    largest = int(mantissa) * Fraction(2) ** int(exponent)
    above, below = (identity(len(M)) * largest * (1 + side * SLACK) - M for side in (1, -1))
    assert exactly_definite(above) and not exactly_definite(below)
    return largest


def least_eigenvalue(M):
    return 1 / largest_eigenvalue(inverse(M))


def filter_gradient(plant, K, Sigma):
    A, C, W2, G, A_K, B_K, C_K = map(fractions, (plant.A, plant.C, plant.W2, plant.G, *K.matrices().values()))
    n, E = plant.n, np.hstack([G, -C_K])
    A_cl = np.block([[A, np.zeros((n, K.order), dtype=int)], [B_K @ C, A_K]])
    Y = kronecker_lyapunov(A_cl.T, E.T @ E, plant.discrete)
    YS = Y @ A_cl @ Sigma if plant.discrete else Y @ Sigma
    return 2 * YS[n:, n:], 2 * (YS[n:, :n] @ C.T + Y[n:, n:] @ B_K @ W2), -2 * E @ Sigma[:, n:]
