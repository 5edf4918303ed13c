"""Verified Lyapunov and Riccati solutions beside other tools' solutions."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import flint
import numpy as np
import scipy.linalg
import slycot
from timing import ORDERS, Row, seconds

from lqcert.reference import Balls, discrete_riccati, lyapunov, riccati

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


def sampled(A: np.ndarray) -> np.ndarray:
    """A matrix for discrete time, with the spectral radius 0.95."""
    A = A + 1.5 * np.eye(len(A))
    return A * (0.95 / np.abs(np.linalg.eigvals(A)).max())


def riccati_rows(n: int, discrete: bool) -> Iterator[Row]:
    A, C, W1, W2 = random_system(n)
    balls, A = Balls.for_digits(RICCATI_DIGITS), sampled(A) if discrete else A
    ours = seconds(
        partial(discrete_riccati, A.T, C.T, W1, W2, balls)
        if discrete
        else partial(riccati, A, C, W1, W2, balls)
    )
    work = f"Riccati, {'discrete' if discrete else 'continuous'}, {RICCATI_DIGITS} verified digits, n = {n}"
    theirs = seconds(lambda: slycot.sb02md(n, A.T.copy(), C.T @ C, W1.copy(), "D" if discrete else "C"))
    yield Row(work, "Slycot, not verified", ours, theirs, 1)
    solver = scipy.linalg.solve_discrete_are if discrete else scipy.linalg.solve_continuous_are
    yield Row(work, "SciPy, not verified", ours, seconds(partial(solver, A.T, C.T, W1, W2)), 3)


def rows() -> Iterator[Row]:
    for n, target in ((32, 40), (128, 150)):
        A, _, W, _ = random_system(n)
        ours = seconds(partial(lyapunov, A, W, Balls.for_digits(LYAPUNOV_DIGITS)))
        work = f"Lyapunov, {LYAPUNOV_DIGITS} verified digits, n = {n}"
        yield Row(work, "python-flint's `eig`", ours, flint_seconds(A, W), target)
    for n in ORDERS:
        yield from riccati_rows(n, discrete=False)
        yield from riccati_rows(n, discrete=True)
