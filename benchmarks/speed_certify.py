"""The whole of `certify`, with its default claims, beside SciPy's unverified solution of the same problem."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import solve_continuous_are
from speed_equations import random_system
from timing import ORDERS, Row, seconds

from lqcert.certify import certify

# Their default claims take minutes past this order.
MOST_DYNAMIC_ORDER = 250


def designs(n: int) -> Iterator[tuple[str, dict[str, Any], int, float]]:
    """Each subject with its optimal design, the Riccati equations that it has, and its target."""
    (A, C, W1, W2), (_, B, Q, R) = random_system(n), random_system(n, seed=1)
    L, K = solve_continuous_are(A.T, C.T, W1, W2) @ C.T, -B @ solve_continuous_are(A, B.T, Q, R)
    plant = {"A": A, "C": C, "W1": W1, "W2": W2}
    regulator = {"A": A, "B": B.T, "Q": Q, "R": R, "K": K, "dt": 0}
    yield "a gain", plant | {"L": L}, 1, 1 / 2
    yield "a regulator", regulator, 1, 1 / 2
    if n <= MOST_DYNAMIC_ORDER:
        yield "a dynamic filter", plant | {"A_K": A - L @ C, "B_K": L, "C_K": np.eye(n)}, 1, 1 / 5
        yield "an LQG loop", plant | regulator | {"L": L}, 2, 1 / 5


def prove(entries: dict[str, Any]) -> None:
    assert certify(**entries)


def rows() -> Iterator[Row]:
    for n in ORDERS:
        A, C, W1, W2 = random_system(n)
        theirs = seconds(partial(solve_continuous_are, A.T, C.T, W1, W2))
        for subject, entries, equations, target in designs(n):
            ours = seconds(partial(prove, entries))
            yield Row(
                f"`certify`, {subject}, n = {n}", "SciPy, not verified", ours, theirs * equations, target
            )
