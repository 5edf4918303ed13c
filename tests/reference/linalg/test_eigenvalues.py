from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from instances import fractions

from lqcert.reference import Balls, PrecisionError
from lqcert.reference.linalg.eigenvalues import largest_eigenvalue, least_eigenvalue

TINY = Fraction(1, 10**25)
SPECTRA = [[1, 2, 3], [-5, -5, 7, 7], [0, 0, 1], [TINY, 2 * TINY, 1], [1, 1 + TINY, 9], [4], [2, 2], [-1, 1]]


def with_spectrum(spectrum):
    v = fractions(np.arange(1, len(spectrum) + 1, dtype=object)[:, None])
    reflection = np.eye(len(v), dtype=object) - 2 * v @ v.T / (v.T @ v)
    return reflection @ np.diag(np.array(spectrum, dtype=object)) @ reflection


@pytest.mark.parametrize("spectrum", SPECTRA)
def test_the_extremes_are_enclosed_at_every_precision(spectrum):
    M = with_spectrum(spectrum)
    for balls in map(Balls, (4, 8, 16, 30, 53, 90)):
        with suppress(PrecisionError):
            assert min(spectrum) in least_eigenvalue(balls, balls.matrix(M))
            assert max(spectrum) in largest_eigenvalue(balls, balls.matrix(M))
    balls = Balls(300)
    lower, upper = least_eigenvalue(balls, balls.matrix(M)).bounds
    assert lower <= min(spectrum) <= upper < lower + Fraction(1, 10**60)


def test_a_wide_matrix_gives_all_its_least_eigenvalues():
    balls = Balls(64)
    enclosure = least_eigenvalue(balls, balls.widen(balls.eye(2), balls.number(Fraction(1, 1000))))
    assert Fraction(998, 1000) in enclosure and Fraction(1001, 1000) in enclosure
    assert least_eigenvalue(balls, balls.zeros(2, 2)).is_zero()
