import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from lqcert.reference.boxes.bernstein import Polynomial, domination
from lqcert.reference.boxes.partition import OPEN, WHOLE, cube, pieces, share

exact = np.frompyfunc(Fraction, 1, 1)
PIECE = ((Fraction(-1, 3), Fraction(5, 7)), (Fraction(1, 2), Fraction(1, 2) + Fraction(1, 2**30)))


def combined(coefficients, basis):
    terms = (exact(coefficients[index]) * basis(index) for index in np.ndindex(coefficients.shape[:2]))
    return sum(terms)


@pytest.mark.parametrize("spread", [0, 30, 400])
def test_the_enclosure_holds_the_exact_value(spread):
    rng = np.random.default_rng(spread)
    M, N = (
        np.ldexp(rng.normal(size=shape), -rng.integers(0, spread + 1, shape))
        for shape in ((2, 3, 2, 2), (4, 1, 2, 2))
    )
    left, right = Polynomial.on(PIECE, M), Polynomial.on(PIECE, N)
    result = (left @ right @ left.mT + -right) * left.inner(right)
    for s in product((Fraction(0), Fraction(2, 5), Fraction(1)), repeat=2):
        t = [low + (high - low) * x for (low, high), x in zip(PIECE, s, strict=True)]
        A, B = (combined(X, lambda index, t=t: t[0] ** index[0] * t[1] ** index[1]) for X in (M, N))

        def basis(index, s=s):
            return math.prod(
                x**i * (1 - x) ** (n - 1 - i) for x, i, n in zip(s, index, result.counts, strict=True)
            )

        error = abs((A @ B @ A.T - B) * (A * B).sum() - combined(result.mid, basis))
        assert (error <= combined(result.error, basis)).all()


def scalar(*powers):
    return Polynomial.on(cube(1, Fraction(1)), np.reshape(powers, (-1, 1, 1)).astype(float))


def test_only_what_is_definite_beyond_rounding_is_proved():
    assert domination(scalar(2, 1)) == 0
    assert 0.5 <= domination(scalar(2, 0), scalar(0, 1)) < 0.5001
    for powers in ((1, 1), (1, 0, -1), (1 + 2.0**-52, 1), (math.nan, 0), (math.inf, 0)):
        with np.errstate(all="ignore"):
            assert domination(scalar(*powers)) == math.inf


def test_any_cuts_that_can_be_read_cover_the_box():
    whole = cube(2, Fraction(3))
    assert sum(share(piece, whole) for piece, _ in pieces(whole, [0, 1, WHOLE, OPEN, 0, WHOLE, WHOLE])) == 1
    for cuts in ([], [0, WHOLE], [2, WHOLE, WHOLE]):
        with pytest.raises(IndexError):
            list(pieces(whole, cuts))
