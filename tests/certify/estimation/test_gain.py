import json
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from instances import holds, observer, random_plant, scipy_gain
from units import in_other_units

from lqcert.certify import certify, verify
from lqcert.certify.feedback.rounding import nearest_float32
from lqcert.cli.main import run
from lqcert.reference import Plant

DT = 0.1


def chain(n, discrete):
    """A double integrator (n = 2) or a constant-acceleration tracker (n = 3): A, B_w and C."""
    joint = np.eye(n + 1, k=1)
    if discrete:
        joint = scipy.linalg.expm(joint * DT)
    return joint[:n, :n], joint[:n, n:], np.eye(1, n)


def designed(A, B_w, C, Q, R, discrete):
    return scipy_gain(Plant.with_noise_input(A, C, B_w, Q, R, dt=discrete))


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("n", [2, 3])
def test_python_controls_gains_are_optimal_from_objects_and_from_files(n, discrete, tmp_path):
    control = pytest.importorskip("control")
    (A, B_w, C), dt = chain(n, discrete), DT * discrete
    system = control.ss(A, B_w, C, 0, dt)
    L = (control.dlqe if discrete else control.lqe)(system, 0.3, 2.0)[0]
    certificate = certify(system, B_w=system.B, Q=0.3, W2=2.0, L=L)
    assert certificate.exit_status == 0 and certificate.verdict("plant_stable") == "refuted"
    assert certificate.verdict("stationary") == "proved" and verify(certificate)

    np.savez(tmp_path / "design.npz", A=A, B_w=B_w, C=C, Q=0.3, W2=2.0, dt=dt, L=L)
    assert run(["certify", str(tmp_path / "design.npz"), "--json", str(tmp_path / "proof.json")]) == 0
    assert run(["verify", str(tmp_path / "proof.json")]) == 0
    assert json.loads((tmp_path / "proof.json").read_text())["subject"] == "gain"


def test_each_form_of_gain_is_held_to_its_own_optimum():
    # P* = 2 before the measurement and 1 after it; the filter gain is 1/2.
    plant = Plant(A="1/2", C=1, W1="7/4", W2=2, dt=1)
    predictor, update = certify(plant, L_predictor="1/4"), certify(plant, L_filter="1/2")
    assert (
        predictor
        and update
        and predictor.claims["stationary"]["exact"]
        and update.claims["stationary"]["exact"]
    )
    assert holds(predictor.values["loss"], 2) and holds(update.values["loss"], 1)
    assert update.verdict("informative") == "proved" and verify(update)
    assert certify(plant, observer(plant, np.array([[0.25]])))


def test_marginal_error_dynamics_are_refuted_exactly():
    certificate = certify(A="1/3", C="1/3", W1=1, W2=1, L=1)
    assert certificate.verdict("filter_stable") == "refuted" and certificate.values["loss"]["lower"] == "inf"


def slips(*sources, **entries):
    certificate = certify(*sources, **entries)
    assert certificate.verdict("optimal") == "refuted" and verify(certificate)
    return certificate.claims["optimal"].get("slips", [])


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("n", [2, 3])
def test_slips_in_a_tracker_are_named(n, discrete):
    A, B_w, C = chain(n, discrete)
    plant = Plant.with_noise_input(A, C, B_w, 0.3, 2.0, dt=DT * discrete)
    L = scipy_gain(plant)
    assert slips(plant, L=-L) == ["sign"]
    assert slips(plant, L=designed(A, B_w, C, 2.0, 0.3, discrete)) == ["swapped_noise"]
    for power in (0.5, 2):
        assert slips(plant, L=designed(A, B_w, C, 0.3**power, 2.0**power, discrete)) == [
            "standard_deviations"
        ]
    assert slips(plant, L=1.3 * L) == []
    if discrete:
        assert slips(plant, L=np.linalg.solve(A, L)) == ["filter_for_predictor"]
        assert slips(plant, L_filter=L) == ["predictor_for_filter"]
        for model in ((A, B_w, C), chain(n, False)):
            assert slips(plant, L=designed(*model, 0.3, 2.0, False)) == ["continuous_for_discrete"]
    else:
        sampled = Plant.with_noise_input(*(chain(n, True)[i] for i in (0, 2, 1)), 0.3, 2.0)
        assert slips(sampled, L=designed(*chain(n, True), 0.3, 2.0, True)) == ["discrete_for_continuous"]


def test_transposes_are_named_for_gains_and_observers_even_when_rounded():
    plant = Plant([[-1, 2], [0, -3]], [[1, 0], [1, 2]], [[2, 1], [1, 3]], np.diag([1, 0.5]))
    L = scipy_gain(plant)
    assert slips(plant, L=L.T.round(4)) == slips(plant, observer(plant, L.T)) == ["transpose"]
    assert slips(plant, L=scipy_gain(Plant(plant.A.T, plant.C, plant.W1, plant.W2))) == [
        "transposed_dynamics"
    ]


def test_a_gain_that_is_merely_rounded_is_blamed_on_no_slip():
    plant = Plant(-np.eye(2), np.eye(2), np.eye(2), np.eye(2))
    assert slips(plant, L=scipy_gain(plant).round(3)) == []


def test_the_cost_of_rounding_is_the_gap_of_the_rounded_gain():
    A, B_w, C = chain(2, True)
    plant = Plant.with_noise_input(A, C, B_w, 0.3, 2.0, dt=DT)
    L = scipy_gain(plant)
    certificate = certify(plant, L=L, decimals=2)
    assert certificate and certificate.verdict("optimal_float32") == "proved" and verify(certificate)
    assert certificate.verdict("optimal_rounded") == "refuted"
    for name, rounded in (
        ("gap_float32", L.astype(np.float32)),
        ("gap_rounded", [f"{x:.2f}" for x in L.flat]),
    ):
        assert holds(
            certificate.values[name], Fraction(certify(plant, L=rounded, digits=50).values["gap"]["upper"])
        )
    assert certify(plant, L=L, tolerance="1e-25").verdict("optimal_float32") == "refuted"


def test_a_rounded_gain_on_the_tolerance_stays_undecided():
    # The gain 2 has the loss 7/6, and the optimum is 1.
    certificate = certify(A=-1, C=1, W1=3, W2=1, L=2 + 2.0**-40, decimals=1, tolerance="1/6")
    assert certificate.verdict("optimal_float32") == certificate.verdict("optimal_rounded") == "undecided"


def test_float32_rounding_is_that_of_the_hardware():
    values = np.random.default_rng(0).normal(size=300) * 10.0 ** np.linspace(-47, 37, 300)
    for value in [*values, 0.0, 1 + 2.0**-24, 1 + 3 * 2.0**-24]:
        assert nearest_float32(Fraction(value)) == float(np.float32(value))


@pytest.mark.parametrize("leak", [0, 1e-6, 1e-9, 1e-300])
def test_a_barely_stable_plant_excuses_no_gap(leak):
    plant = Plant([[-leak, 1], [0, -leak]], [[1, 0]], np.eye(2), 1)
    assert certify(plant, L=[100, 1]).verdict("optimal") == "refuted"
    assert certify(plant, L=scipy_gain(plant)).verdict("optimal") == "proved"


def test_the_units_of_states_and_sensors_do_not_decide_stationarity():
    for unit in (1, 2.0**-40, 2.0**40):
        noise, G = np.diag([unit**2, 1]), np.diag([1 / unit, 1])
        for L, expected in ((np.diag([1, 0]), "refuted"), (np.eye(2) + 1e-9 * np.diag([1, 1]), "proved")):
            assert (
                certify(A=-np.eye(2), C="I", W1=3 * noise, W2=noise, G=G, L=L).verdict("stationary")
                == expected
            )


def test_slips_in_how_the_noise_enters_are_named():
    A, B_w, C = chain(2, True)
    plant = Plant.with_noise_input(A, C, B_w, 0.3, 2.0, dt=DT)
    assert slips(plant, L=designed(A, np.eye(2), C, 0.3 * np.eye(2), 2.0, True)) == ["noise_input"]
    assert slips(plant, L=designed(A, B_w, C, 0.3 / DT, 2.0, True)) == ["intensity_for_covariance"]
    assert slips(plant, L=DT * designed(*chain(2, False), 0.3, 2.0, False)) == ["continuous_for_discrete"]
    G = np.array([[1, 0], [2, 3]])
    assert slips(A=A, C=C, G=G, W1="I", W2=1, dt=DT, L=designed(A, G, C, np.eye(2), 1, True)) == [
        "noise_input"
    ]


@pytest.mark.parametrize("seed", range(6))
def test_a_slip_is_named_in_any_units(seed):
    rng = np.random.default_rng(seed)
    plant = random_plant(rng, 4, 2, discrete=True)
    assert slips(in_other_units(plant.matrices() | {"L_predictor": -scipy_gain(plant)}, rng), dt=1) == [
        "sign"
    ]
