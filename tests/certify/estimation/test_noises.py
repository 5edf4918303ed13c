"""Correlated noises, and sensors without noise."""

import numpy as np
import pytest
from scipy.linalg import solve_continuous_are, solve_discrete_are

from lqcert.certify import InputError, certify, verify
from lqcert.reference import FilterEvaluation, Plant, PlantModel, Realization

A, C = np.array([[-0.5, 0.25], [-0.25, -0.75]]), np.array([[1, 0.5], [1, 0]])
W1, W2, W12 = np.diag([1, 1.5]), np.diag([2, 0.5]), np.array([[0.5, 0.25], [-0.5, 0.25]])


def kalman(dt, W2, W12):
    P = (solve_discrete_are if dt else solve_continuous_are)(A.T, C.T, W1, W2, s=W12)
    return P, (A @ P @ C.T + W12) @ np.linalg.inv(W2 + C @ P @ C.T) if dt else (
        P @ C.T + W12
    ) @ np.linalg.inv(W2)


@pytest.mark.parametrize(("dt", "W2", "W12"), [(0, W2, W12), (1, W2, W12), (1, np.diag([0, 0.5]), 0 * W12)])
def test_the_kalman_filter_is_optimal_as_a_gain_and_as_a_filter(dt, W2, W12):
    plant, (P, best) = {"A": A, "C": C, "W1": W1, "W2": W2, "W12": W12, "dt": dt}, kalman(dt, W2, W12)
    for L, verdict in ((best, "proved"), (best * 0.9, "refuted")):
        for policy in ({"L": L}, {"A_K": A - L @ C, "B_K": L, "C_K": "I"}):
            certificate = certify(plant, policy, P=P, also="all")
            assert certificate.verdict("optimal") == certificate.verdict("stationary") == verdict
            assert (
                certificate.verdict("solution") == "proved" and certificate.verdict("lemma_3_3") == "omitted"
            )
            assert certificate.verdict("noise_definite") == ("proved" if W2[0, 0] else "refuted")
    assert verify(certificate, plant, policy, P=P)


@pytest.mark.parametrize("dt", [0, 1])
def test_the_gradient_of_a_filter_is_that_of_its_loss(dt):
    model, rng = PlantModel(Plant(A, C, W1, W2, dt=dt, W12=W12)), np.random.default_rng(0)
    K, direction = np.array([A / 2, C, C.T]), rng.normal(size=(3, 2, 2))
    ahead, behind = (FilterEvaluation(model, Realization(*K + h * direction)).loss for h in (1e-6, -1e-6))
    gradient = FilterEvaluation(model, Realization(*K)).gradient()
    assert np.vdot(gradient, direction) == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


def test_an_output_that_is_measured_without_noise_is_held_to_rounding():
    plant, W2 = {"A": A, "C": C, "W1": W1, "dt": 1}, np.diag([0.5, 0])
    P = kalman(1, W2, 0 * W12)[0]
    L = P @ C.T @ np.linalg.inv(W2 + C @ P @ C.T)
    assert certify(plant, W2=W2, L_filter=L + 1e-15)
    assert certify(plant, W2=W2, L_filter=L + np.diag([1e-7, 0])).exit_status == 1


def test_noises_that_cannot_be_so_correlated_are_refuted():
    certificate = certify(A=-5, C=1, W1=1, W2=1, W12=1.01)
    assert certificate.exit_status == 1 and certificate.verdict("noise_semidefinite") == "refuted"


def test_sensors_that_repeat_one_another_without_noise_have_no_filter():
    assert certify(A=0.5, C=[[1], [1]], W1=1, W2="zeros(2, 2)", dt=1).verdict("optimum") == "refuted"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"W2": 0}, "W2: is not positive definite"),
        ({"W2": -1, "dt": 1}, "W2: has a negative eigenvalue"),
        ({"W12": 0.5, "dt": 1, "L_filter": 1}, "L_filter: does not fix the filter"),
    ],
)
def test_bad_input(changes, words):
    with pytest.raises(InputError, match=words):
        certify({"A": -0.5, "C": 1, "W1": 1, "W2": 1} | changes)
