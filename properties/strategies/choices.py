"""The numbers that matrices are made of."""

import random
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeAlias, TypeVar

import numpy as np

from lqcert.reference.arithmetic import Floats

Choose: TypeAlias = Callable[[Sequence[Any]], Any]
T = TypeVar("T")

WHOLE = (0.0, 1.0, -1.0, 2.0, -2.0)
# Sums and products of these are exact, so they keep a rank or a Jordan block.
QUARTERS = (*WHOLE, *(sign * k / 4 for k in (2, 6, 1, 3, 5, 7) for sign in (1, -1)))
# These are short in print but not in binary, so they show a detour through float32.
TENTHS = (*WHOLE, 0.5, -0.5, *(sign * k / 10 for k in range(1, 20) if k not in (5, 10) for sign in (1, -1)))


def matrix(choose: Choose, rows: int, columns: int, entries: Sequence[float] | None = None) -> Floats:
    entries = entries or choose((WHOLE, TENTHS, TENTHS, TENTHS, TENTHS))
    return np.array([[choose(entries) for _ in range(columns)] for _ in range(rows)])


def nonzero_matrix(choose: Choose, rows: int, columns: int, entries: Sequence[float] | None = None) -> Floats:
    """A matrix with no zero row."""
    M = matrix(choose, rows, columns, entries)
    M[~M.any(axis=1)] = 1
    return M


def definite_matrix(choose: Choose, n: int) -> Floats:
    form = choose(("identity", "diagonal", "full", "full", "full", "full", "full"))
    if form == "identity":
        return np.eye(n)
    diagonal = np.diag([choose((1.0, 2.0, 0.5, 3.0, 0.7, 1.3)) for _ in range(n)])
    if form == "diagonal":
        return diagonal
    factor = matrix(choose, n, min(n, 3))
    return np.round(factor @ factor.T + diagonal, 2)


def semidefinite_matrix(choose: Choose, n: int) -> Floats:
    """Not zero, and exactly singular if n > 1."""
    factor = nonzero_matrix(choose, choose(range(1, max(n, 2))), n, QUARTERS)
    return factor.T @ factor


def unimodular(choose: Choose, n: int) -> tuple[Floats, Floats]:
    """A matrix of small integers, and its inverse, which has them too."""
    S, inverse = np.eye(n), np.eye(n)
    for row in range(n if n > 1 else 0):
        other, factor = (row + choose(range(1, n))) % n, choose((0, 1, -1))
        S[row] += factor * S[other]
        inverse[:, other] -= factor * inverse[:, row]
    return S, inverse


def units(choose: Choose, n: int, bits: int) -> Floats:
    """Powers of two, of which the first is 1 and the last is 2^±`bits`."""
    exponents = [0, *(choose(range(bits + 1)) for _ in range(n - 2)), bits][-n:]
    return 2.0 ** (choose((1, -1)) * np.array(exponents))


def proved(choose: Choose, build: Callable[[Choose], T], holds: Callable[[T], bool]) -> T:
    """What `build` gives, if it has a property that almost all its results have; else a simple one that has.

    No draw is rejected, so Hypothesis has nothing to filter.
    """
    if holds(value := build(choose)):
        return value
    generator = random.Random(choose(range(64)))
    spares = (
        build(lambda options, width=width: generator.choice(options[: width // 2]))  # type: ignore[misc]
        for width in count(4)
    )
    return next(filter(holds, spares))
