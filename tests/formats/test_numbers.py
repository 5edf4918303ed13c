import json
import random
from decimal import Decimal
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import scipy.sparse
import sympy

from lqcert.formats.errors import InputError
from lqcert.formats.literals import matrix_entries
from lqcert.formats.numbers import exact_array, exact_number, to_json

THIRD = Fraction(1, 3)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (0.1, Fraction(3602879701896397, 2**55)),
        ("0.1", Fraction(1, 10)),
        (" −1 / 3 ", -THIRD),
        ("2.5E-400", Fraction(25, 10**401)),
        (2**70 + 1, 2**70 + 1),
        (np.uint64(2**64 - 1), 2**64 - 1),
        (np.float32(0.1), Fraction(13421773, 2**27)),
        (Decimal("0.3"), Fraction(3, 10)),
        (sympy.Rational(1, 3), THIRD),
        (flint.fmpq(1, 3), THIRD),
        (mpmath.mpf(-0.75), Fraction(-3, 4)),
        (mpmath.fadd(1, 2.0**-200, exact=True), 1 + Fraction(1, 2**200)),
        (2 + 0j, 2),
    ],
)
def test_numbers_keep_their_value(value, expected):
    assert exact_number(value) == expected
    assert exact_array(value).tolist() == exact_array([[value]]).tolist() == [[expected]]


@pytest.mark.parametrize(
    "value",
    [
        [[1, "0.5"], (Fraction(0), np.int8(2))],
        [np.array([1, 0.5]), np.array([0, 2])],
        np.array([[1, 0.5], [0, 2]], dtype=np.longdouble),
        np.array([[1, 0.5], [0, 2]], dtype=">f2"),
        np.array([[1, 0.5], [0, 2]], dtype=complex),
        scipy.sparse.coo_matrix([[1, 0.5], [0, 2]]),
        mpmath.matrix([[1, 0.5], [0, 2]]),
        sympy.Matrix([[1, sympy.Rational(1, 2)], [0, 2]]),
    ],
)
def test_a_matrix_of_floats_is_float64_whatever_held_it(value):
    data = exact_array(value)
    assert (type(data), data.dtype, data.tolist()) == (np.ndarray, np.float64, [[1, 0.5], [0, 2]])


def test_one_entry_that_is_no_float_makes_all_fractions():
    assert [type(entry) for entry in exact_array([0.1, "0.1"]).flat] == [Fraction, Fraction]
    assert exact_array([0.1, "0.1"]).tolist() == [[Fraction(0.1), Fraction(1, 10)]]
    assert exact_array([0.5, 2**53 + 1])[0, 1] == exact_array(np.array([2**53 + 1]))[0, 0] == 2**53 + 1
    step = np.finfo(np.longdouble).eps
    assert exact_array(np.ones(1, np.longdouble) + step)[0, 0] == 1 + Fraction(float(step))


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ([[1, 2], [3, np.nan]], "row 2, column 2: nan is not finite"),
        (np.array([1, -np.inf]), "entry 2: -inf is not finite"),
        (mpmath.inf, "not finite"),
        (np.array([[1, 1j]]), "column 2: 1j is complex"),
        (["1+2i"], "complex"),
        ([1, True], "True is not a number"),
        ([1, None], "null"),
        ([[1, 2], [3]], "row 2 has length 1"),
        ([[1], 2], "mixes"),
        ([[[1]]], "not a number"),
        (np.zeros((2, 2, 2)), "3 axes"),
        ([[]], "empty"),
        ("1/0", "divides by zero"),
        ("1e309", "range of float64"),
        ("1e-999999999999", "exponent"),
        pytest.param("0." + "3" * 30_000, "digits", id="digits"),
        pytest.param([["1e-19000"] * 1000] * 1000, "digits in all", id="all digits"),
        (mpmath.ldexp(1, -(10**12)), "digits"),
        (scipy.sparse.coo_array((10**6, 10**6)), "more entries"),
        (np.ma.masked_equal([1.0, 2.0], 2), "masked"),
        (sympy.sqrt(2), "not a number"),
    ],
)
def test_refusals_name_the_cause(value, words, monkeypatch):
    monkeypatch.setattr("lqcert.formats.numbers.MAX_MATRIX_DIGITS", 10**6)
    with pytest.raises(InputError, match=words):
        exact_array(value)


def test_json_reads_back_exactly():
    rng = random.Random(0)
    numbers = [Fraction(1, 7**6000), Fraction(1, 2**1075), Fraction(5e-324), Fraction(10**300), Fraction(0)]
    for _ in range(500):
        denominator = 2 ** rng.randrange(200) * 5 ** rng.randrange(200) * rng.choice((1, 1, 3))
        numbers.append(Fraction(rng.randint(-(10**40), 10**40), denominator))
    assert exact_array(json.loads(json.dumps(to_json(exact_array(numbers))))).tolist() == [numbers]
    assert to_json(exact_array([0.1, "0.1", "1/3", "1/4"])) == [[0.1, "0.1", "1/3", 0.25]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[1 2; 3 4]", [[1, 2], [3, 4]]),
        ("[1, -2;\n .5 ...\n 4e1;];", [[1, -2], [0.5, 40]]),
        ("[[1, 2], [3, 4],]", [[1, 2], [3, 4]]),
        ("[[1. 2.]\n [3. 4.]]", [[1, 2], [3, 4]]),
        ("[1 2]'", [[1], [2]]),
        ('[0.1 "0.1" 1/3]', [0.1, Fraction(1, 10), THIRD]),
        ("diag([1 1/3])", [[1, 0], [0, THIRD]]),
        ("0.1 * eye(2)", [[0.1, 0], [0, 0.1]]),
        ("-eye(1)", [[-1]]),
        ("zeros(1, 2)", [[0, 0]]),
    ],
)
def test_literals(text, expected):
    assert matrix_entries(text).tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        "[1 - 2]",
        "[1,,2]",
        "[1 2; 3]",
        "[1 2",
        "[2*pi]",
        "diag(1 2; 3 4)",
        "eye(99999)",
        "zeros(99999, 99999)",
        "len('a')",
    ],
)
def test_expressions_and_slips_are_refused(text):
    with pytest.raises(InputError):
        matrix_entries(text)
