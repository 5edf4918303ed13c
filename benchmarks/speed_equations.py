"""Verified Lyapunov and Riccati solutions beside other tools' solutions."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import flint
import mpmath
import numpy as np
import scipy.linalg
from timing import Row, seconds

from lqcert.reference import Balls, lyapunov, riccati

LYAPUNOV_DIGITS, RICCATI_DIGITS = 50, 30


def random_system(n: int, seed: int = 0) -> tuple[np.ndarray, ...]:
    """A stable A, C with n/10 rows, W1 and W2, all dense."""
    rng = np.random.default_rng([seed, n])
    A, M = rng.normal(size=(2, n, n)) / np.sqrt(n)
    A -= (np.linalg.eigvals(A).real.max() + 0.5) * np.eye(n)
    W1, m = np.eye(n) + M @ M.T, max(1, n // 10)
    return A, rng.normal(size=(m, n)), (W1 + W1.T) / 2, np.eye(m)


def by_flint_eigenvectors(A: np.ndarray, W: np.ndarray, bits: int) -> flint.acb_mat:
    with flint.ctx.workprec(bits):
        values, left, right = flint.acb_mat(A.tolist()).eig(left=True, right=True)
        rows = (left * flint.acb_mat(W.tolist()) * left.transpose()).tolist()
        Y = [
            [-w / (a + b) for w, b in zip(row, values, strict=True)]
            for row, a in zip(rows, values, strict=True)
        ]
        return right * flint.acb_mat(Y) * right.transpose()


def flint_seconds(A: np.ndarray, W: np.ndarray) -> float:
    """Verified too, and timed at the fewest 64-bit words that give the digits."""
    wanted = Balls.for_digits(LYAPUNOV_DIGITS).bits
    bits = next(
        b for b in count(192, 64) if by_flint_eigenvectors(A, W, b)[0, 0].rel_accuracy_bits() >= wanted
    )
    return seconds(partial(by_flint_eigenvectors, A, W, bits))


def by_mpmath_schur(A: np.ndarray, W: np.ndarray) -> mpmath.matrix:
    """Bartels–Stewart, not verified."""
    n = len(A)
    with mpmath.workdps(LYAPUNOV_DIGITS):
        U, T = mpmath.schur(mpmath.matrix(A.tolist()))
        F, T = (U.H * mpmath.matrix(W.tolist()) * U).tolist(), T.tolist()
        conjugate = [[mpmath.conj(entry) for entry in row] for row in T]
        Y = [[0] * n for _ in range(n)]
        for i in reversed(range(n)):
            for j in reversed(range(n)):
                known = mpmath.fdot(T[i][i + 1 :], [row[j] for row in Y[i + 1 :]])
                known += mpmath.fdot(Y[i][j + 1 :], conjugate[j][j + 1 :])
                Y[i][j] = -(F[i][j] + known) / (T[i][i] + conjugate[j][j])
        return U * mpmath.matrix(Y) * U.H


def rows() -> Iterator[Row]:
    for n in (16, 32, 64, 128):
        A, _, W, _ = random_system(n)
        solve = partial(lyapunov, A, W, Balls.for_digits(LYAPUNOV_DIGITS))
        work, ours = f"Lyapunov, {LYAPUNOV_DIGITS} verified digits, n = {n}", seconds(solve)
        yield Row(work, "python-flint's `eig`", ours, flint_seconds(A, W), 10)
        if n <= 32:
            yield Row(work, "Bartels–Stewart in mpmath", ours, seconds(partial(by_mpmath_schur, A, W)), 200)
    for n in (100, 200, 400):
        A, C, W1, W2 = random_system(n)
        yield Row(
            f"Riccati, {RICCATI_DIGITS} verified digits, n = {n}",
            "SciPy, not verified",
            seconds(partial(riccati, A, C, W1, W2, Balls.for_digits(RICCATI_DIGITS))),
            seconds(partial(scipy.linalg.solve_continuous_are, A.T, C.T, W1, W2)),
            0.5,
        )
