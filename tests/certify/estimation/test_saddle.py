import numpy as np
import pytest
from certificates import example, number, with_witness

from lqcert.certify import certify, verify
from lqcert.certify.estimation import approx_witnesses


def example_3_2(gamma):
    return example("example_3_2", A_K=[[-2, 0], [gamma, -gamma]])


def zero_filter(n, G):
    return {"A": -np.eye(n), "C": "I", "W1": "I", "W2": "I", "G": G, "A_K": -np.eye(n)} | {
        "B_K": np.zeros((n, n)),
        "C_K": np.zeros((len(G), n)),
    }


@pytest.mark.parametrize(("gamma", "least"), [(1, -1.335), (10, -0.2045), (100, -0.02130), (1000, -0.002138)])
def test_the_saddle_of_example_3_2_flattens(gamma, least):
    certificate = certify(example_3_2(gamma))
    assert number(certificate, "saddle", "least_eigenvalue") == pytest.approx(least, rel=5e-4)
    assert number(certificate, "saddle", "curvature") == pytest.approx(least, rel=5e-4)
    assert verify(certificate)


@pytest.mark.parametrize(
    ("name", "ranks"), [("example_3_1", (0, 0)), ("example_3_2", (2, 1)), ("observable_saddle", (1, 2))]
)
def test_the_suboptimal_stationary_filters_are_saddles_and_not_minimal(name, ranks):
    certificate = certify(example(name))
    assert [certificate.verdict(c) for c in ("saddle", "optimal", "minimal")] == [
        "proved",
        "refuted",
        "refuted",
    ]
    assert (
        tuple(certificate.claims["minimal"][f"{what}_rank"] for what in ("controllable", "observable"))
        == ranks
    )


def test_an_optimum_is_minimal_and_no_saddle():
    certificate = certify(example("misprint_bound_4_1"), lam=1)
    assert (certificate.verdict("minimal"), certificate.verdict("saddle")) == ("proved", "refuted")
    assert certify(example("misprint_bound_4_1", C_K=[[1 + 2**-52]])).verdict("saddle") == "omitted"


def test_a_local_minimum_of_lower_order_is_no_saddle():
    claim = certify(example("example_3_2", A_K=[[-2]], B_K=[[1, 0]], C_K=[[1], [0]])).claims["saddle"]
    assert claim["verdict"] == "refuted" and "semidefinite" in claim["reason"]


def test_discrete_time_large_orders_and_curvature_below_rounding():
    discrete = zero_filter(2, np.eye(2)) | {"A": np.eye(2) / 2, "A_K": np.eye(2) / 4, "dt": 1}
    for problem in (discrete, zero_filter(12, np.eye(12)), example_3_2(10**30)):
        certificate = certify(problem, require="saddle")
        assert certificate and verify(certificate)


def test_without_a_direction_a_large_case_is_undecided(monkeypatch):
    monkeypatch.setattr(approx_witnesses, "approx_least_curved_direction", lambda *_: None)
    assert certify(zero_filter(5, np.eye(5))).verdict("saddle") == "undecided"
    assert certify(zero_filter(2, np.eye(2))).verdict("saddle") == "proved"


def test_no_forged_direction_makes_a_minimum_a_saddle():
    certificate = certify(example("example_3_2", A_K=[[-2]], B_K=[[1, 0]], C_K=[[1], [0]]))
    nothing = {"A_K": [[0]], "B_K": [[0, 0]], "C_K": [[0], [0]]}
    for direction in (None, nothing, nothing | {"B_K": [[0, 1]]}, nothing | {"A_K": [[1, 2]]}, "up", {}):
        forged = with_witness(certificate, "saddle", direction=direction)
        forged["claims"]["saddle"]["verdict"] = "proved"
        assert verify(forged).faults == ["saddle"]
