from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from lqcert.certify.control import shift, wick
from lqcert.certify.control.identities import IDENTITIES
from lqcert.certify.control.random_system import ExpectedGain, Series, expected_gain, sampled_gain
from lqcert.formats.errors import InputError
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel, policy_gradient


@pytest.mark.parametrize("identity", IDENTITIES, ids=lambda identity: identity.name)
def test_each_statement_holds(identity):
    assert {instance.holds for instance in identity.instances()} == {True}


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("shift_step", lambda D, H: D / (H * (H + D + 1))),
        ("shift_remainder", lambda d, D, H: 2 * d / (H + D)),
        ("shift_ratio", lambda D, H: D * (2 * D - 1) / (3 * (H + D) ** 2)),
        ("shift_bound", lambda D, H: 3 * (D - 1) ** 2 / (H + D) ** 2),
    ],
)
def test_a_wrong_shift_formula_fails_both_ways(monkeypatch, name, wrong):
    monkeypatch.setattr(shift, name, wrong)
    assert not all(instance.holds for instance in shift.symbolic_instances())
    assert not shift.code_matches(2, 4)


def test_the_shift_formulas_need_whole_turns():
    with pytest.raises(InputError, match="multiple of D"):
        shift.code_matches(5, 8)


def test_known_gaussian_moments():
    D = wick.D
    assert wick.scaled_expectation(["atat"]) == 2 * D**3 + D**2
    assert wick.scaled_expectation(["aa"]) == wick.scaled_expectation(["a", "t"]) == D
    assert wick.scaled_expectation(["ae"] * 6) == 15
    assert wick.scaled_expectation(["aaa"]) == 0


def test_the_expectations_in_closed_form():
    assert [str(expected_gain(H).c1) for H in (2, 3, 4, 5)] == [
        "2/D",
        "6/D + 20/D³",
        "12/D + 144/D³ + 80/D⁴",
        "20/D + 556/D³ + 676/D⁴ + 1616/D⁵",
    ]
    assert str(expected_gain(2).c2) == "4/D + 8/D² + 16/D³"


@pytest.mark.parametrize("H", [2, 3, 4, 5])
def test_the_expected_gain_is_that_of_the_running_code(H):
    """Gauss–Hermite quadrature is exact here, as the error is a polynomial of degree 4 H − 2 in A."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(2 * H)
    A = np.array(list(product(nodes, repeat=4))).reshape(-1, 2, 2) / 2**0.5
    weights = np.prod(list(product(weights / weights.sum(), repeat=4)), axis=1)
    model, exact = (
        LQRModel(LQRMatrices(A, np.eye(2), np.eye(2), np.zeros((2, 2)), H, [[1, 0]])),
        expected_gain(H),
    )
    assert weights @ model.baseline_error == pytest.approx(1)
    for step in (exact.largest_step(2), exact.largest_step(2) / 3):
        errors = ControllerEvaluation(model, policy_gradient(model, step=step, steps=1).K).extrapolation_error
        assert 1 - weights @ errors == pytest.approx(float(exact.gain(2, step)), rel=1e-7)
        assert exact.gain(2, step) >= step * H * (H - 1) / 2


def test_a_series_below_the_bound_proves_nothing():
    assert not ExpectedGain(3, Series((0, 5, 100)), Series((1,))).proves_bound
    assert not ExpectedGain(3, Series((0, 6, -1)), Series((1,))).proves_bound


def test_sampling_is_seeded_and_covers_the_exact_mean():
    small, large = (sampled_gain(D, 3, 1e-3, samples=1000) for D in (3, 30))
    assert small == sampled_gain(3, 3, 1e-3, samples=1000) != sampled_gain(3, 3, 1e-3, samples=1000, seed=1)
    assert large.mean.lower < expected_gain(3).gain(30, Fraction(1, 1000)) < large.mean.upper
    assert small.probability.upper < large.probability.lower
    assert sampled_gain(4, 1, 1e-3, samples=100).probability.value == 0
