from fractions import Fraction

import numpy as np
import pytest
from instances import exact_covariance, holds, observer, random_filter, random_plant, scipy_gain

from lqcert import examples
from lqcert.certify import certify, settings, verify
from lqcert.cli.main import run
from lqcert.reference import Filter, Plant, as_problem

I2 = np.eye(2)
SCALAR = Plant(A=-1, C=1, W1=3, W2=1)  # P* = L* = 1, Σ11 = 3/2


def test_example_3_2_is_a_controllable_stationary_point_with_gap_one_half():
    certificate = certify(examples.path("example_3_2"))
    verdicts = [
        certificate.verdict(name) for name in ("stationary", "controllable", "informative", "optimal")
    ]
    assert (
        verdicts == ["proved", "proved", "refuted", "refuted"] and certificate.claims["stationary"]["exact"]
    )
    assert (
        holds(certificate.values["gap"], Fraction(1, 2)) and certificate.exit_status == 1 and not certificate
    )
    assert certificate.values["regularizer"] == {"lower": "inf", "upper": "inf"}


def test_scipys_filter_for_the_jet_engine(shared_data, tmp_path):
    path = shared_data / "plants" / "carex_1_6_jet_engine.json"
    plant = as_problem(path).system
    for factor, status in ((1, 0), (1.1, 1)):
        np.savez(tmp_path / "filter.npz", **observer(plant, factor * scipy_gain(plant)).matrices())
        assert run(["certify", str(path), str(tmp_path / "filter.npz")]) == status


def test_a_large_output_cannot_hide_a_bad_small_one():
    plant = Plant(-I2, I2, np.diag([3e8, 3]), np.diag([1e8, 1]))
    certificate = certify(plant, observer(plant, np.diag([1.0, 0])))
    assert (
        certificate.verdict("optimal") == "refuted" and "Output 2" in certificate.claims["optimal"]["reason"]
    )


@pytest.mark.parametrize("discrete", [False, True])
def test_units_decide_no_verdict(discrete):
    plant = random_plant(np.random.default_rng(0), 3, discrete=discrete)
    units = 2.0 ** np.array([-70, 0, 90])
    scaled = Plant(
        plant.A * units[:, None] / units,
        plant.C / units,
        plant.W1 * units * units[:, None],
        plant.W2,
        plant.G / units,
        plant.dt,
    )
    for factor, expected in ((1, "proved"), (1.01, "refuted")):
        certificate = certify(scaled, observer(scaled, factor * scipy_gain(plant) * units[:, None]))
        assert certificate.verdict("optimal") == certificate.verdict("stationary") == expected
        assert certificate.verdict("informative") == "proved"


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("digits", [1, 30, 200])
def test_the_loss_holds_the_exact_one_to_the_digits_asked(digits, discrete):
    rng = np.random.default_rng(1)
    plant = random_plant(rng, 2, family="non_normal", discrete=discrete)
    K = random_filter(rng, plant, order=3)
    certificate, exact = certify(plant, K, digits=digits), exact_covariance(plant, K)[1].trace()
    bounds = certificate.values["loss"]
    assert holds(bounds, exact) and Fraction(bounds["upper"]) - Fraction(bounds["lower"]) < exact / 10**digits
    assert certificate.verdict("informative") == "omitted"


def test_the_tolerance_is_sharp_and_a_tie_stays_undecided():
    K = Filter(-2, 1, "4/3")  # the gap is (1/3)² Σ22 = 1/18
    verdicts = [
        certify(SCALAR, K, tolerance=Fraction(1, 18) + Fraction(k, 10**100)).verdict("optimal")
        for k in (-1, 0, 1)
    ]
    assert verdicts == ["refuted", "undecided", "proved"]


def test_a_tie_in_stationarity_stays_undecided():
    # The gradient in A_K is 1/2 − 1/6, which is half of 1/2 + 1/6.
    verdicts = [
        certify(SCALAR, Filter(-2, 1, 2), tolerance=Fraction(1, 4) + Fraction(k, 10**50)).verdict(
            "stationary"
        )
        for k in (-1, 0, 1)
    ]
    assert verdicts == ["refuted", "undecided", "proved"]


@pytest.mark.parametrize("pole", [0, "1e-300", 1])
def test_an_unstable_filter_is_refuted_with_infinite_loss(pole):
    certificate = certify(SCALAR, Filter(pole, 1, 1))
    assert [certificate.verdict(name) for name in ("filter_stable", "optimal", "stationary")] == [
        "refuted",
        "refuted",
        "omitted",
    ]
    assert certificate.values["loss"]["lower"] == certificate.values["gap"]["lower"] == "inf"


def test_a_dynamic_filter_on_an_unstable_plant_gets_no_loss():
    certificate = certify(Plant(1, 1, 3, 1), Filter(-2, 3, 1))
    assert certificate.exit_status == 1 and certificate.verdict("optimal") == "omitted"
    assert "loss" not in certificate.values and "gain" in certificate.claims["plant_stable"]["remedy"]


@pytest.mark.parametrize("entries", [{"G": 0, "C_K": 0}, {"W1": 0, "B_K": 0}])
def test_nothing_to_estimate_is_estimated_optimally(entries):
    assert certify(**({"A": -1, "C": 1, "W1": 3, "W2": 1, "A_K": -3, "B_K": 1, "C_K": 1} | entries))


def test_informativity_that_rests_on_rounding_says_so():
    problem = as_problem(examples.path("example_3_2"))
    nudged = Filter(
        problem.policy.A_K,
        problem.policy.B_K + np.array([[0, 1], [0, 1 + 2.0**-52]]) * 0.5,
        problem.policy.C_K,
    )
    claim = certify(problem.system, A_K=-2 * I2, B_K=[[1, 1], [1, 1 + 2.0**-52]], C_K=I2).claims[
        "informative"
    ]
    assert claim["verdict"] == "proved" and claim["fragile"] and "rounding" in claim["reason"]
    assert not certify(problem.system, nudged).claims["informative"]["fragile"]


def test_exact_facts_past_the_effort_limit_are_undecided_or_left_out(monkeypatch):
    monkeypatch.setattr(settings, "_ALWAYS_RATIONAL_ORDER", 1)
    monkeypatch.setattr(settings, "_RATIONAL_WORK", 1)
    monkeypatch.setattr("lqcert.certify.settings._ELIMINATION_ORDER", 1)
    S = np.array([[1, Fraction(10**30 + 1, 3**60)], [0, 1]])
    certificate = certify(examples.path("example_3_2"), A_K=-2 * I2, B_K=S @ [[1, 1], [1, 1]], C_K=I2)
    assert certificate.verdict("controllable") == certificate.verdict("informative") == "undecided"
    assert (
        "exact"
        not in certify(examples.path("example_3_2"), A_K=[[-2, 0], ["1/3", "-1/3"]]).claims["stationary"]
    )


def test_lam_selects_the_regularised_gradient():
    plant, K = Plant(-1, 1, 3, 1, G=0), Filter(-3, 1, 0)
    assert certify(plant, K).claims["stationary"]["exact"]
    assert certify(plant, K, lam=1).verdict("stationary") == "refuted"
    assert certify(examples.path("example_3_2"), lam=1).verdict("stationary") == "omitted"


def test_a_tiny_gap_still_has_all_its_digits():
    certificate = certify(SCALAR, Filter(-2, 1, 1 + Fraction(1, 10**80)))
    gap = Fraction(1, 2 * 10**160)
    assert holds(certificate.values["gap"], gap) and verify(certificate)
