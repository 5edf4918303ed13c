from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings, strategies as st

from lqcert.reports.bounds import as_given, digits_achieved, interval, rounded


def read_back(text):
    if text.startswith("["):
        return tuple(map(Fraction, text.strip("[]").split(", ")))
    centre, _, radius = text.partition(" ± ")
    return Fraction(centre) - Fraction(radius or 0), Fraction(centre) + Fraction(radius or 0)


@st.composite
def enclosures(draw):
    near_a_carry = st.builds(lambda power, step: 10**power + step, st.integers(0, 70), st.integers(-1, 1))
    magnitudes = st.integers(0, 10**70) | near_a_carry
    low = draw(magnitudes) * draw(st.sampled_from([1, -1]))
    exponent = draw(st.integers(-80, 10) | st.integers(-900, 900))
    return f"{low}e{exponent}", f"{low + draw(magnitudes)}e{exponent}"


@settings(max_examples=1000, derandomize=True, database=None, deadline=None)
@given(enclosures(), st.integers(1, 60))
def test_what_is_printed_contains_the_enclosure(bounds, digits):
    lower, upper = map(Fraction, bounds)
    low, high = read_back(interval(*bounds, digits))
    assert low <= lower <= upper <= high

    achieved = digits_achieved(*bounds)
    assert (achieved is None) == (lower == upper)
    if achieved:
        assert 1 <= min(abs(lower), abs(upper)) / (upper - lower) / 10**achieved < 10.001
    if achieved is None or achieved >= digits + 3:
        assert high - low <= abs(upper) * 2 * Fraction(10) ** (1 - digits)


@pytest.mark.parametrize(
    ("lower", "upper", "text"),
    [
        ("0.5", "0.50", "0.5"),
        ("-0", "0e-30", "0"),
        ("1200", "1200", "1200"),
        ("2.49999999999999999999", "2.50000000000000000001", "2.5 ± 1e-20"),
        ("0.123456789012", "0.123456789012", "0.12345679 ± 1e-9"),
        ("-3.1e-45", "2e-45", "0 ± 4e-45"),
        ("0", "2.00001e-45", "[0, 2.001e-45]"),
        ("-1.23456", "7.65432", "[-1.235, 7.655]"),
        ("inf", "inf", "∞"),
        ("-inf", "inf", "[-∞, ∞]"),
        ("1.99999", "inf", "[1.999, ∞]"),
        ("1.00000000001e123456789012", "1.00000000002e123456789012", "1e123456789012 ± 2e123456789001"),
        ("1e-999999999999", "1e999999999999", "[1e-999999999999, 1e999999999999]"),
        ("0." + "3" * 9000, "0." + "3" * 8999 + "4", "0.33333333 ± 4e-9"),
    ],
    ids=lambda text: text[:20],
)
def test_forms(lower, upper, text):
    assert interval(lower, upper, 8) == text


def test_exponents_past_the_range_of_decimal_still_round_outward():
    huge, tiny = "1e" + "9" * 25, "1e-" + "9" * 25
    assert interval(huge, huge, 8).endswith(", ∞]")
    low, high = interval(tiny, tiny, 8).strip("[]").split(", ")
    assert Decimal(low) == 0 < Decimal(high)


@settings(max_examples=500, derandomize=True, database=None, deadline=None)
@given(enclosures(), st.integers(1, 12))
def test_a_rounded_number_is_true_to_its_last_digit(bounds, digits):
    text = rounded(*bounds, digits)
    low, high = read_back(text)
    unit = Fraction(10) ** (Decimal(text).adjusted() - digits + 1) if low == high else 0
    assert low - unit <= Fraction(bounds[0]) and Fraction(bounds[1]) <= high + unit


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        (0.1, "0.1"),
        (-0.0, "0"),
        (0.99999999, "1.00000"),
        (1e-300, "1e-300"),
        ("1/3", "1/3"),
        ("inf*k", "inf*k"),
    ],
)
def test_a_given_entry_shows_whether_it_was_rounded(entry, text):
    assert as_given(entry) == text
