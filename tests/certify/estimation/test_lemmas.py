import json
from fractions import Fraction

import numpy as np
import pytest
from certificates import example, number, with_witness
from instances import holds, random_filter, random_plant

from lqcert.certify import certify, verify
from lqcert.certify.estimation import lemmas, norm_bounds
from lqcert.reference import FilterEvaluation, PlantModel

TRUE = ["lemma_3_1", "lemma_3_2", "lemma_3_3", "corollary_3_1", "proposition_4_3", "bound_4_1"]
KALMAN = example("misprint_bound_4_1")


def instance(seed):
    rng = np.random.default_rng(seed)
    plant = random_plant(rng, 1 + seed % 3, 1 + seed % 2)
    return plant, random_filter(rng, plant)


@pytest.mark.parametrize("seed", range(9))
def test_the_true_statements_hold_on_random_filters(seed):
    certificate = certify(*instance(seed), require=TRUE)
    assert certificate and verify(certificate)


def test_equalities_are_settled_exactly():
    certificate = certify(
        KALMAN, require=[*TRUE, "theorem_1", "theorem_1_as_printed", "lemma_3_2_as_printed"]
    )
    assert certificate and "Z_K = Z*" in certificate.claims["lemma_3_2"]["reason"]
    assert holds(certificate.claims["lemma_3_3"]["values"]["sigma"], 1)
    assert holds(certificate.claims["lemma_3_2"]["values"]["least_eigenvalue"], Fraction(1, 2))
    assert certificate.claims["corollary_3_1"]["values"]["regularizer_gap"] == {"lower": "0", "upper": "0"}


def test_an_equality_with_an_irrational_optimum_is_undecided():
    half_kalman = example("example_3_2", W1=[[3, 0], [0, 2]])
    assert certify(half_kalman, also="lemma_3_2").verdict("lemma_3_2") == "undecided"


@pytest.mark.parametrize(
    ("name", "statement", "corrected"),
    [
        ("misprint_bound_4_1", "bound_4_1", "proved"),
        ("misprint_lemma_3_2_equality", "lemma_3_2", "proved"),
        ("misprint_lemma_3_2_definite", "lemma_3_2", "omitted"),
        ("misprint_theorem_1", "theorem_1", "proved"),
    ],
)
def test_each_misprint_has_a_certified_counterexample(name, statement, corrected):
    certificate, printed = certify(example(name), also="all"), f"{statement}_as_printed"
    assert (certificate.verdict(printed), certificate.verdict(statement)) == ("refuted", corrected)
    assert verify(certificate)
    forged = json.loads(certificate.to_json())
    forged["claims"][printed]["verdict"] = "proved"
    assert verify(forged).faults == [printed]


def test_the_lyapunov_constant_bounds_all_three_norms_and_is_attained():
    plant, K = instance(1)
    constant = number(certify(plant, K, also="proposition_4_3"), "proposition_4_3", "lyapunov_constant")
    loop = FilterEvaluation(PlantModel(plant), K).A_cl
    inverse = np.linalg.inv(np.kron(loop, np.eye(4)) + np.kron(np.eye(4), loop))
    worst = np.linalg.eigh((inverse.T @ np.eye(4).ravel()).reshape(4, 4)).eigenvectors[:, 0]
    sources = [np.eye(4), np.outer(worst, worst)]
    sources += [M + M.T for M in np.random.default_rng(0).normal(size=(50, 4, 4))]
    gains = [
        np.linalg.norm((inverse @ Y.ravel()).reshape(4, 4), norm) / np.linalg.norm(Y, norm)
        for Y in sources
        for norm in (2, "fro", "nuc")
    ]
    assert max(gains) == pytest.approx(constant, rel=1e-9)


def test_each_statement_is_tested_and_not_cited(monkeypatch):
    monkeypatch.setattr(PlantModel, "Z", property(lambda model: (model.Sigma11 - model.P) * Fraction(1, 2)))
    monkeypatch.setattr(PlantModel, "optimal_loss", property(lambda model: model.arithmetic.number(0)))
    monkeypatch.setattr(lemmas, "controllable_rank", lambda work: int("lemma_3_1" not in wanted))
    monkeypatch.setattr(norm_bounds, "_inverse_norm", lambda work, M: work.balls.number(Fraction(1, 100)))
    for wanted in [*TRUE, "theorem_1"]:
        assert certify(KALMAN, also=wanted).verdict(wanted) == "refuted", wanted


@pytest.mark.parametrize("radius", [3, 0, "-0.01", None])
def test_a_forged_neighbourhood_is_not_confirmed(radius):
    forged = with_witness(certify(KALMAN, also="lemma_3_1"), "lemma_3_1", radius=radius)
    del forged["claims"]["lemma_3_1"]["values"]
    assert verify(forged).faults == ["lemma_3_1"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [({"C": [[0]]}, "Assumption 2.2"), ({"W1": [[0]]}, "Assumption 2.3"), ({"A": [[1]]}, "not stable")],
)
def test_a_failed_assumption_is_named(changes, reason):
    omitted = certify(KALMAN | changes, also="all").data["omitted"]
    assert all(reason in omitted[name] for name in [*TRUE, "bound_4_1_as_printed", "lemma_3_2_as_printed"])
