import math
from fractions import Fraction

import numpy as np
import pytest
from limb_trials import operand

from lqcert.certify.values import Value
from lqcert.reference import Ball, Balls
from lqcert.reference.arithmetic.limb_choice import limbs_from


@pytest.mark.parametrize("bits", [3, 20, 400])
@pytest.mark.parametrize(
    "number", [Fraction(2, 3), Fraction(-2, 3), Fraction(1, 7 * 10**5000), Fraction(10**400, 3), 1]
)
def test_bounds_are_rounded_outward(number, bits):
    ball = Ball.of(number, bits)
    bounds = Value(ball).enclosure(30)
    assert Fraction(bounds["lower"]) < ball.bounds[0] <= ball.bounds[1] < Fraction(bounds["upper"])
    assert ("bracket" in bounds) == (bits < 100 and number != 1)


def test_exact_and_infinite_values():
    assert Value(Fraction(1, 2)).enclosure(5) == {"lower": "0.5", "upper": "0.5"}
    assert Value([Fraction(1, 3), math.inf]).enclosure(1) == {
        "lower": ["0.3333", "inf"],
        "upper": ["0.3334", "inf"],
    }


def test_zero_has_its_digits_only_against_the_terms_that_cancel():
    zero, one = Ball.of(Fraction(1, 3), 200) * 3 - 1, Ball.of(1, 200)
    assert Value(zero, one).has_digits(30)
    assert not Value(zero).has_digits(30) and not Value(zero, one * 1e-40).has_digits(30)
    assert not Value(zero + 1e-50, one).has_digits(30)
    assert Value(zero, one, nonnegative=True).enclosure(30)["lower"] == "0"


@pytest.mark.parametrize("bits", [5, 130, 250])
def test_a_matrix_of_limbs_is_rounded_outward_to_as_many_digits_as_its_balls(bits):
    rng = np.random.default_rng(bits)
    with limbs_from(1):
        for _ in range(30):
            M, _ = operand(rng, Balls(bits), 2, 3)
            whole, each = (Value(content, Ball.of(1, bits)).enclosure(30) for content in (M, M.tolist()))
            assert "bracket" in whole or "bracket" not in each
            for i, j in np.ndindex(M.shape):
                lower, upper = (Fraction(whole[side][i][j]) for side in ("lower", "upper"))
                assert lower <= M[i, j].bounds[0] and M[i, j].bounds[1] <= upper
                assert upper - lower <= 20 * (Fraction(each["upper"][i][j]) - Fraction(each["lower"][i][j]))
