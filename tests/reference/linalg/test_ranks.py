from fractions import Fraction

import numpy as np
import pytest
from instances import exact_rank, exact_solve, fractions

from lqcert.reference.arithmetic.exact import PRIME
from lqcert.reference.errors import EffortError
from lqcert.reference.linalg.ranks import reachable_rows, unreachable_part


def test_the_rank_is_that_of_the_controllability_matrix():
    rng, ranks = np.random.default_rng(0), set()
    for _ in range(100):
        A, B = (
            fractions(rng.integers(-1, 2, shape) * rng.integers(0, 2, shape)) for shape in ((4, 4), (4, 1))
        )
        rank = exact_rank(np.hstack([np.linalg.matrix_power(A, k) @ B for k in range(4)]))
        assert reachable_rows(A, B).shape[0] == rank
        ranks.add(rank)
    assert ranks == {0, 1, 2, 3, 4}


def test_full_rank_is_proved_where_float64_sees_none():
    A, B = -np.diag(np.arange(1.0, 61)), np.ones((60, 1))
    assert np.linalg.matrix_rank(np.hstack([np.linalg.matrix_power(A, k) @ B for k in range(60)])) < 30
    assert reachable_rows(A, B, exact_order=0).shape[0] == 60


def test_an_unlucky_prime_decides_nothing():
    for entry in (PRIME, Fraction(1, PRIME)):
        assert reachable_rows(fractions([[0, 0], [entry, 0]]), fractions([[1], [0]])).shape[0] == 2


def test_a_deficiency_with_long_numbers_needs_effort():
    S = fractions(np.random.default_rng(1).normal(size=(3, 3)))
    A = S @ exact_solve(S.T, fractions(np.diag([1, 2, 3]))).T
    B = S @ fractions([[1], [1], [0]])
    with pytest.raises(EffortError):
        reachable_rows(A, B, exact_order=2)
    assert reachable_rows(A, B).shape[0] == 2
    assert unreachable_part(A, B).tolist() == [[3]]
