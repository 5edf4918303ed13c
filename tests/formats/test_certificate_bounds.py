import math
import sys
from fractions import Fraction

import numpy as np
import pytest

from lqcert.certify import Certificate, certify


def holding(lower, upper):
    return Certificate({"values": {"x": {"lower": lower, "upper": upper}}, "matrices": {}})


@pytest.mark.parametrize("text", ["0.1", "-0.1", "0.3", "1e-320", "-1e-400", "1e-400", "1." + "0" * 40 + "1"])
def test_bounds_are_the_two_floats_around_a_decimal(text):
    lower, upper = holding(text, text).bounds("x")
    assert Fraction(lower) < Fraction(text) < Fraction(upper)
    assert type(lower) is float and math.nextafter(lower, math.inf) == upper


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.5", (0.5, 0.5)),
        ("inf", (math.inf, math.inf)),
        ("1e400", (sys.float_info.max, math.inf)),
        ("-1e400", (-math.inf, -sys.float_info.max)),
    ],
)
def test_bounds_at_a_float_and_beyond_the_range(text, expected):
    assert holding(text, text).bounds("x") == expected


def test_an_enclosed_matrix_comes_as_arrays():
    certificate = certify(A=[[-1, 0], [0, -2]], C=[[1, 0]], W1="I", W2=1)
    lower, upper = certificate.bounds("P")
    assert (Fraction(lower[0, 0]) + 1) ** 2 < 2 < (Fraction(upper[0, 0]) + 1) ** 2
    P = certificate.matrix("P")
    assert P.dtype == float and (lower <= P).all() and (upper >= P).all()
    np.testing.assert_allclose(P, np.diag([2**0.5 - 1, 0.25]), rtol=1e-15, atol=1e-30)


def test_a_claims_value_is_found_and_an_unknown_name_lists_the_known():
    claims = {"c": {"values": {"x": {"lower": ["1", "2"], "upper": ["3", "2"]}}}}
    assert Certificate({"claims": claims}).matrix("x", claim="c").tolist() == [2, 2]
    with pytest.raises(KeyError, match="enclosed values: x"):
        holding("1", "1").bounds("y")
