import json
from fractions import Fraction

import numpy as np
import pytest
from instances import holds, random_plant

from lqcert.certify import certify, settings
from lqcert.certify.estimation import plant as plant_claims

I2 = np.eye(2)


def verdict(claim, **entries):
    return certify(**({"A": -I2, "C": I2, "W1": 3 * I2, "W2": "I"} | entries)).verdict(claim)


@pytest.mark.parametrize(
    "name",
    [
        "carex_1_3_l1011",
        "carex_1_5_ammonia",
        "carex_1_6_jet_engine",
        "carex_2_2_near_singular_R",
        "carex_4_2_heat_flow",
        "controlgym_cm1",
        "controlgym_je1",
        "ctdsx_1_8_drum_boiler",
        "ctdsx_2_3_missile",
        "slicot_mor_building",
        pytest.param("slicot_mor_iss", marks=pytest.mark.slow),
        "slicot_mor_pde",
    ],
)
def test_public_plants_get_their_optimum_to_30_digits(shared_data, name):
    path = shared_data / "plants" / f"{name}.json"
    expected, certificate = json.loads(path.read_text())["expected"], certify(path)
    loss, bounds = Fraction(expected["optimal_loss"]), certificate.values["optimal_loss"]
    # The source's weight for the L-1011 is indefinite in its fourth digit.
    assert certificate.exit_status == (name == "carex_1_3_l1011")
    assert holds(bounds, loss, slack=loss / 10**25)
    assert Fraction(bounds["upper"]) - Fraction(bounds["lower"]) < loss / 10**30
    assert certificate.verdict("observable") == ("proved" if expected["observable"] else "refuted")
    assert all(claim["verdict"] != "undecided" for claim in certificate.claims.values())


def test_a_plant_alone_gives_the_kalman_gain_and_covariance():
    matrices = certify(A=-1, C=2, W1=3, W2=Fraction(1, 2), digits=60).data["matrices"]
    for name, value in (("P", Fraction(1, 2)), ("kalman_gain", 2)):
        [[lower]], [[upper]] = matrices[name]["lower"], matrices[name]["upper"]
        assert Fraction(lower) < value < Fraction(upper) < Fraction(lower) + Fraction(1, 10**60)


@pytest.mark.parametrize(
    ("claim", "entries", "expected"),
    [
        ("plant_stable", {"A": [[0, 1], [-1, "-1e-200"]]}, "proved"),
        ("plant_stable", {"A": [[0, 1], [-1, 0]]}, "refuted"),
        ("plant_stable", {"A": -I2, "dt": 0.1}, "refuted"),
        ("observable", {"A": [[-1, 0], [0, -1 - 2.0**-52]], "C": [[1, 1]]}, "proved"),
        ("observable", {"C": [[1, 1]]}, "refuted"),
        ("noise_definite", {"W1": [[1, 0], [0, 1e-300]]}, "proved"),
        ("noise_definite", {"W1": [[1, 1], [1, 1]]}, "refuted"),
        ("noise_semidefinite", {"W1": 0 * I2}, "proved"),
        ("noise_semidefinite", {"W1": [[1, 0], [0, 0]]}, "proved"),
        ("noise_semidefinite", {"W1": [[1, 1], [1, 1 - 2.0**-50]]}, "proved"),
        ("noise_semidefinite", {"W1": [[1, 1], [1, 1 - 1e-9]]}, "refuted"),
        ("noise_semidefinite", {"W1": [[1, 0], [0, -1e-300]]}, "refuted"),
        ("noise_semidefinite", {"W1": [[1, 1e-100], [1e-100, 0]]}, "refuted"),
        ("optimum", {"A": I2, "W1": 0 * I2}, "proved"),
        ("optimum", {"W1": 0 * I2}, "proved"),
        ("optimum", {"A": I2, "C": [[1, 1]]}, "refuted"),
        ("optimum", {"A": 0 * I2, "W1": [[1, 0], [0, 0]]}, "refuted"),
        (
            "kalman_controllable",
            {"A": [[-1, 1], [0, -1]], "C": [[1, 0]], "W1": [[3, -1], [-1, 2]]},
            "refuted",
        ),
        ("kalman_controllable", {"A": [[-1, 1], [0, -1]], "C": [[1, 0]], "W1": [[3, -1], [-1, 3]]}, "proved"),
        ("kalman_controllable", {"A": [[0, 1], [0, 0]], "C": [[1, 0]]}, "proved"),
        ("kalman_controllable", {"A": np.diag([1, -1]), "C": [[1, 0]]}, "refuted"),
        ("kalman_controllable", {"A": np.diag([1, -1]), "C": [[1, 0]], "W1": I2}, "undecided"),
        ("kalman_controllable", {"A": np.diag([1, -1]), "C": [[1, 1]], "W1": np.diag([1, 0])}, "refuted"),
        ("optimum", {"A": [[0.5, 1e300], [0, 0.5]], "dt": 1}, "proved"),
        ("kalman_controllable", {"A": I2, "C": [[1, 1]]}, "omitted"),
    ],
)
def test_verdicts(claim, entries, expected):
    assert verdict(claim, **entries) == expected


def test_an_optimum_that_is_neither_enclosed_nor_ruled_out_is_undecided():
    # The stabilising root has a negative innovation variance, so it is no covariance of any filter.
    certificate = certify(A=0.5, C=1, W1=-10, W2=1, dt=1, require="optimum")
    assert certificate.verdict("optimum") == "undecided" and certificate.exit_status == 3


def test_an_indefinite_noise_fails_although_its_riccati_solution_is_enclosed():
    certificate = certify(A=-1, C=1, W1=-0.75, W2=1)
    assert certificate.exit_status == 1 and holds(certificate.values["optimal_loss"], Fraction(-1, 2))


def test_a_sign_decided_by_rounding_is_called_fragile():
    for corner in (1 + 2.0**-52, 1, 1 - 2.0**-52):
        claim = certify(A=-I2, C=I2, W1=[[1, 1], [1, corner]], W2=I2).claims["noise_definite"]
        assert claim["fragile"] and "rounding" in claim["reason"]
    assert not certify(A=-I2, C=I2, W1=I2, W2=I2).claims["noise_definite"]["fragile"]


def test_optional_claims_stop_at_the_effort_limit_until_it_is_raised(monkeypatch):
    monkeypatch.setattr(plant_claims, "MODULAR_ORDER", 2)
    monkeypatch.setattr("lqcert.certify.settings._ELIMINATION_ORDER", 2)
    monkeypatch.setattr("lqcert.certify.estimation.shared.SPECTRUM_ORDER", 2)
    hidden = np.array([[1, 0, Fraction(10**30 + 1, 3**60)], [0, 1, 0], [0, 0, 1]])
    entries = {"A": np.diag([Fraction(-1, 10**400), -2, Fraction(-1, 10**400)]), "C": [[1, 1, 0]] @ hidden}
    claims = ("plant_stable", "observable", "kalman_controllable")
    limited, raised = (certify(**entries, W1="I", W2=1, effort=effort) for effort in (1, 2))
    assert [limited.verdict(claim) for claim in claims] == ["undecided"] * 3 and limited.exit_status == 0
    assert "--effort" in limited.claims["observable"]["remedy"]
    assert [raised.verdict(claim) for claim in claims] == ["proved", "refuted", "refuted"]


def test_exact_arithmetic_is_limited_by_the_size_of_the_numbers():
    limits, A = settings.Settings.checked(), random_plant(np.random.default_rng(0), 30).A
    limits.limit_rationals(np.round(A))
    with pytest.raises(ArithmeticError, match="effort"):
        limits.limit_rationals(A)
