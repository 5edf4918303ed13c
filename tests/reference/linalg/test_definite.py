from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from instances import exactly_definite, fractions

from lqcert.reference import Balls, PrecisionError
from lqcert.reference.linalg.definite import definite_floor, is_positive_definite, is_positive_semidefinite


def gram_matrices(seed):
    """Singular but for rounding, so that the sign of the least eigenvalue is an accident."""
    rng = np.random.default_rng(seed)
    for n in (1, 2, 3, 6):
        for rank in range(1, n + 1):
            M = rng.normal(size=(n, rank)) * 10.0 ** rng.uniform(-9, 9, (n, 1))
            yield np.triu(M @ M.T) + np.triu(M @ M.T, 1).T


@pytest.mark.parametrize("seed", range(4))
def test_definiteness_is_exact_and_the_floor_is_a_lower_bound(seed):
    for W in gram_matrices(seed):
        definite = exactly_definite(W)
        assert is_positive_definite(W) == definite
        for bits in (6, 40, 300):
            balls = Balls(bits)
            with suppress(PrecisionError):
                floor = definite_floor(balls, balls.matrix(W))
                assert (floor is not None) == definite
                if definite:
                    shift = floor.bounds[0] * Fraction(999, 1000) * np.eye(len(W), dtype=int)
                    assert exactly_definite(fractions(W) - shift)


@pytest.mark.parametrize(
    ("M", "definite", "semidefinite"),
    [
        ([[9, 3], [3, 1]], False, True),
        ([[0, 1], [1, 0]], False, False),
        ([[0, 0], [0, 0]], False, True),
        ([[9, 3, 1], [3, 1, 2], [1, 2, 5]], False, False),
        ([[9, 3, 0], [3, 1, 0], [0, 0, -1]], False, False),
        ([[9, 3], [3, 1 + Fraction(1, 10**200)]], True, True),
        ([[9, 3], [3, 1 - Fraction(1, 10**200)]], False, False),
    ],
)
def test_the_boundary(M, definite, semidefinite):
    assert is_positive_definite(fractions(M)) == definite
    assert is_positive_semidefinite(fractions(M)) == semidefinite
