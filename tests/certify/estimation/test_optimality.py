"""No output hides behind another, or behind the allowance for rounding."""

import json
from fractions import Fraction

import numpy as np
import pytest
from instances import encloses, kronecker_lyapunov, observer, random_plant, scipy_gain
from units import in_other_units

from lqcert.certify import certify, verify
from lqcert.reference import Plant
from lqcert.reference.arithmetic import Balls
from lqcert.reference.search import solve

I2 = np.eye(2)
# The second state gets no noise. C decides whether the sensor sees it.
QUIET = {"A": np.diag([-1, -2]), "W1": np.diag([3, 0]), "W2": 1}


@pytest.mark.parametrize("digits", [1, 30])
def test_a_large_output_does_not_hide_a_small_one(digits):
    entries = {
        "A": -I2,
        "C": I2,
        "W1": np.diag([3 * 4.0**50, 3]),
        "W2": np.diag([4.0**50, 1]),
        "digits": digits,
    }
    assert certify(**entries, L=I2)
    certificate = certify(**entries, L=np.diag([1, 0]))
    assert certificate.verdict("optimal") == certificate.verdict("stationary") == "refuted"


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("seen", "stray", "expected"),
    [(1, 0, "proved"), (1, 1e-16, "proved"), (1, 1e-9, "refuted"), (0, 0, "proved"), (0, 1e-16, "undecided")],
)
def test_an_output_without_variance_is_held_to_what_the_sensors_notice(seen, stray, expected, dynamic):
    plant, L = Plant(**QUIET, C=[[1, seen]]), np.array([[1], [stray]])
    entries = plant.matrices() | (observer(plant, L).matrices() if dynamic else {"L_predictor": L})
    certificate = certify(entries)
    assert certificate.verdict("optimal") == expected and verify(certificate)
    assert certify(in_other_units(entries, np.random.default_rng(0)), digits=1).verdict("optimal") == expected


def test_a_state_that_the_sensors_hardly_see_excuses_no_other():
    assert certify(**QUIET, C=[[1, 1e-40]], G=[[1, 1]], L=[2, 0]).verdict("optimal") == "refuted"


@pytest.mark.parametrize(("size", "expected"), [(2**20, "refuted"), (2**120, "undecided")])
def test_a_bad_difference_of_two_large_states_is_never_proved(size, expected):
    # The sum and the difference are separate problems, each with the best gain 1.
    def mixed(common, difference):
        mean, half = Fraction(common + difference, 2), Fraction(common - difference, 2)
        return [[mean, half], [half, mean]]

    plant = Plant(-I2, I2, mixed(3 * size, 3), mixed(size, 1), G=[[1, -1]])
    assert certify(plant, L=I2)
    assert certify(plant, L=mixed(1, 0)).verdict("optimal") == expected


def test_a_difference_without_variance_survives_rounding():
    plant = Plant(-I2, [[1, 0]], 3 * np.ones((2, 2)), 1, G=[[1, -1]])
    assert certify(plant, L=[1, 1 + 2.0**-52]) and certify(plant, L=[1, 1.001]).exit_status == 1


def test_a_gradient_on_the_tolerance_is_undecided():
    # The gain 2 has the loss 7/6, and a squared half-gradient of (5/6)² / 6.
    assert certify(A=-1, C=1, W1=3, W2=1, L=2, tolerance="25/252").verdict("stationary") == "undecided"


def test_scipys_gain_for_the_jet_engine_is_optimal_in_any_units(shared_data):
    data = json.loads((shared_data / "plants" / "carex_1_6_jet_engine.json").read_text())
    plant = Plant(*(data[key] for key in Plant.MATRICES))
    entries = plant.matrices() | {"L_predictor": scipy_gain(plant)}
    assert certify(entries) and certify(in_other_units(entries, np.random.default_rng(0)))


def test_solve_does_not_call_a_bad_small_output_solved():
    plant = Plant(-I2, I2, 3 * I2, I2, G=np.diag([1, 2.0**-60]))
    assert not solve(plant, observer(plant, np.diag([1, 5])), max_steps=1, method="plain")


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("bits", [64, 200])
def test_balanced_lyapunov_solutions_hold_the_exact_ones(bits, discrete):
    rng, balls = np.random.default_rng(bits), Balls(bits)
    entries = in_other_units(random_plant(rng, 3, discrete=discrete).matrices(), rng)
    A, W = entries["A"], entries["W1"]
    dynamics = balls.dynamics(balls.matrix(A), discrete)
    for solver, M in ((dynamics, A), (dynamics.adjoint, A.T)):
        assert encloses(solver.lyapunov(balls.matrix(W)), kronecker_lyapunov(M, W, discrete))


def test_a_negative_variance_is_not_optimal_even_if_nothing_else_is_required():
    certificate = certify(A=-1, C=1, W1=-0.75, W2=1, L=-0.5, dt=0, require="optimal")
    assert certificate.verdict("optimal") == "undecided" and certificate.exit_status == 3
