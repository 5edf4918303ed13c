import dataclasses
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

from lqcert.formats.errors import InputError
from lqcert.reference.problems import Controller, Filter, Gain, LQRProblem, Plant, Problem
from lqcert.reference.problems.rounding import symmetric_matrix
from lqcert.reference.problems.shapes import square_matrix

PLANT = Plant([[-1, 1], [0, -2]], [1, 0], "I", 1)
LQR = LQRProblem([[1, 1], [0, 1]], [0, 1], "I", 1, 5, dt=1)


def test_numbers_flat_lists_and_identities_take_the_shape_that_fits():
    assert (PLANT.n, PLANT.m, PLANT.p, PLANT.discrete) == (2, 1, 2, False)
    assert PLANT.G.tolist() == LQR.initial_states.tolist() == [[1, 0], [0, 1]]
    assert LQR.B.shape == Gain([1, 2]).L.shape == (2, 1)
    assert Controller([1, 2]).K.shape == (1, 2)
    assert Plant(-1, [1, 2], 1, "I").C.shape == (2, 1)
    assert [M.shape for M in Filter(-1, [1, 2], [1, 2, 3]).matrices().values()] == [(1, 1), (1, 2), (3, 1)]
    assert LQRProblem("I", "I", "I", 0, 5, [1, 0, 0]).R.tolist() == [[0] * 3] * 3


def test_parts_are_immutable_copies_that_compare_by_value():
    A = -np.eye(2)
    plant = dataclasses.replace(PLANT, A=A)
    A[0, 0] = 5
    assert plant.A[0, 0] == -1
    with pytest.raises(ValueError, match="read-only"):
        plant.A[0, 0] = 5
    with pytest.raises(dataclasses.FrozenInstanceError):
        plant.A = A
    assert len({PLANT, pickle.loads(pickle.dumps(PLANT)), plant, dataclasses.replace(PLANT, dt=1)}) == 3


@pytest.mark.parametrize(
    ("part", "change", "words"),
    [
        (PLANT, {"A": [[1, 2]]}, "A: is 1×2 but must be square"),
        (PLANT, {"C": [[1], [0]]}, "C: is 2×1 but must be k×2, as A has 2 states; transpose"),
        (PLANT, {"W1": 3}, r"W1: is 1×1 but must be 2×2.*c\*I"),
        (PLANT, {"W1": [1, 2]}, "W1: .*diag"),
        (PLANT, {"W1": [[1, 0.5], [0, 1]]}, "W1: is not symmetric"),
        (PLANT, {"W2": 0}, "W2: is not positive definite"),
        (PLANT, {"C": "I", "W2": [[1, "1/3"], ["1/3", "1/9"]]}, "W2: is not positive definite"),
        (PLANT, {"dt": -0.1}, "dt: is negative"),
        (PLANT, dict.fromkeys(Plant.MATRICES, "I"), "A: no other matrix gives the size"),
        (LQR, {"Q": [[1, 2], [2, 1]]}, "Q: has a negative eigenvalue"),
        (LQR, {"Q": [[-1.7e308, 1.7e308], [1.7e308, 0]]}, "Q: has a negative eigenvalue"),
        (LQR, {"R": -1e-30}, "R: has a negative eigenvalue"),
        (LQR, {"initial_states": [[0.1, 0.7], [0.3, 2.1]]}, "initial_states: span 2 .* only 1"),
        *((LQR, {"horizon": bad}, "horizon: .*whole number") for bad in (-1, 2.5, 10**7, True, -math.inf)),
    ],
)
def test_invalid_parts_name_the_key(part, change, words):
    with pytest.raises(InputError, match=words):
        dataclasses.replace(part, **change)


@pytest.mark.parametrize(
    ("part", "change"),
    [
        (PLANT, {"W1": [[1, 0], [0, -1]]}),
        (PLANT, {"C": "I", "W2": [[1, 1], [1, 1 + Fraction(1, 10**100)]]}),
        (LQR, {"initial_states": [[0.1, 0.7], [0.1, 0.7], [0.2, 1.4], [0, 0]]}),
        (LQR, {"initial_states": [["0.1", "0.7"], ["0.3", "2.1"]]}),
        (LQR, {"initial_states": [[1e-200, 0], [0, 1e200]]}),
        (LQR, {"horizon": 0}),
    ],
)
def test_edge_cases_that_are_valid(part, change):
    assert dataclasses.replace(part, **change) != part


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_weights_formed_in_floats_are_accepted(dtype):
    rng = np.random.default_rng(0)
    for _ in range(100):
        n = rng.integers(2, 8)
        C = (rng.normal(size=(rng.integers(1, n), n)) * 10 ** rng.uniform(-4, 4, n)).astype(dtype)
        Q = LQRProblem(np.eye(n), "I", C.T @ (dtype(0.3) * C), "I", 1).Q
        assert (Q == Q.T).all()


def test_rounding_asymmetry_is_averaged_exactly_and_noted():
    above = np.nextafter(0.1, 1)
    plant = dataclasses.replace(PLANT, W1=[[1, 0.1], [above, 1]])
    assert plant.W1[0, 1] == plant.W1[1, 0] == (Fraction(0.1) + Fraction(above)) / 2
    assert "W1 was asymmetric" in Problem(plant).notes[0]


def test_large_units_elsewhere_do_not_hide_asymmetry():
    with pytest.raises(InputError, match="W: is not symmetric"):
        symmetric_matrix([[1e20, 0, 0], [0, 1, 0.5], [0, 0, 1]], "W")
    with pytest.raises(InputError, match="C: is 1×2 but must be square"):
        square_matrix([1, 2], "C")


def test_sampling_times_and_horizons():
    times = [dataclasses.replace(PLANT, dt=dt).dt for dt in (None, False, True, -1, "0.1")]
    assert times == [0, 0, 1, 1, Fraction(1, 10)]
    horizons = [dataclasses.replace(LQR, horizon=H).horizon for H in ("Inf", np.array([[np.inf]]), 3.0, "4")]
    assert horizons == [math.inf, math.inf, 3, 4]


@pytest.mark.parametrize(
    ("system", "policy", "words"),
    [
        (PLANT, Controller([1, 2]), "does not fit"),
        (LQR, Gain([1, 2]), "does not fit"),
        (LQR, Controller([[1], [2]]), "K: is 2×1 but must be 1×2"),
        (PLANT, Filter(-1, 1, 1), "C_K: is 1×1 but must be 2×1, as G has 2 outputs"),
        (PLANT, Gain([1, 2], "filter"), "the plant is continuous"),
    ],
)
def test_a_policy_must_fit_its_system(system, policy, words):
    with pytest.raises(InputError, match=words):
        Problem(system, policy)
