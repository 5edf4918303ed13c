import json
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from certificates import example, number
from instances import holds, observer, random_filter, random_plant, scipy_gain

from lqcert.certify import certify, verify
from lqcert.certify.estimation import hypotheses, weak_pl
from lqcert.certify.settings import Settings
from lqcert.certify.work import ProofCase, Work
from lqcert.reference import FilterEvaluation, PlantModel, Realization, as_problem
from lqcert.reference.errors import PrecisionError
from lqcert.reference.estimation.lifting import LiftedPath


def instance(seed, n=2, m=1):
    rng = np.random.default_rng(seed)
    plant = random_plant(rng, n, m)
    return plant, random_filter(rng, plant)


def work_on(*sources, bits=250):
    return Work(ProofCase(as_problem(*sources), Settings.checked()), bits)


@pytest.mark.parametrize("seed", range(12))
def test_both_inequalities_and_the_path_hold(seed):
    plant, K = instance(seed, 1 + seed % 3, 1 + seed % 2)
    K = observer(plant, scipy_gain(plant)) if seed >= 9 else K
    certificate = certify(plant, K, lam=("0", "0.01")[seed // 2 % 2], require="weak_pl,weak_pl_dcl,path")
    assert certificate and verify(certificate)


def test_alpha_has_its_exact_value_at_every_precision():
    """Only C_K differs from the Kalman filter's, by 3, so K′(0) = (0, 0, −3)."""
    problem = example("misprint_bound_4_1", C_K=[[4]])
    assert all(Fraction(1, 3) in weak_pl.path_alpha(work_on(problem, bits=bits)) for bits in (16, 30, 200))
    assert holds(certify(problem).values["alpha"], Fraction(1, 3))


def test_alpha_dcl_agrees_with_complex_step_derivatives():
    plant, K = instance(1)
    A, C, W1, W2, _ = plant.matrices().values()
    upper, small = np.triu_indices(4), np.triu_indices(2)

    def weights(indices):
        return np.where(indices[0] == indices[1], 1, np.sqrt(2))

    def Phi(v):
        A_K, B_K, C_K, Sigma = (
            v[:4].reshape(2, 2),
            v[4:6, None],
            v[6:10].reshape(2, 2),
            np.zeros((4, 4), v.dtype),
        )
        Sigma[upper] = Sigma.T[upper] = v[10:] / weights(upper)
        (M1, U), (M2, V) = np.hsplit(np.linalg.inv(Sigma)[:2], 2), np.hsplit(Sigma[:2], 2)
        L = U @ (A_K @ V.T + B_K @ C @ M2) + M1 @ A @ M2, U @ B_K, C_K @ V.T
        return np.concatenate([*map(np.ravel, L), M1[small] * weights(small), M2[small] * weights(small)])

    def point(K):
        loop = np.block([[A, np.zeros((2, 2))], [K.B_K @ C, K.A_K]])
        noise = scipy.linalg.block_diag(W1, K.B_K @ W2 @ K.B_K.T)
        Sigma = scipy.linalg.solve_continuous_lyapunov(loop, -noise)
        return np.concatenate([*map(np.ravel, K.matrices().values()), Sigma[upper] * weights(upper)])

    v, best = point(K), point(observer(plant, scipy_gain(plant)))
    J = np.array([Phi(v + step).imag / 1e-30 for step in 1e-30j * np.eye(20)])
    expected = scipy.linalg.svdvals(J)[-1] / np.linalg.norm(Phi(v) - Phi(best))
    alpha = number(certify(plant, K, also="weak_pl_dcl"), "weak_pl_dcl", "alpha_dcl")
    assert alpha == pytest.approx(expected, rel=1e-4, abs=0)


def test_neither_alpha_looks_at_the_gradient_or_the_gap(monkeypatch):
    for name in ("gradient_terms", "loss", "gap", "regularizer", "objective", "error_covariance"):
        monkeypatch.delattr(FilterEvaluation, name)
    work = work_on(*instance(2))
    assert weak_pl.path_alpha(work).is_above(0) and weak_pl.dcl_alpha(work).is_above(0)


def test_an_inflated_alpha_is_refuted():
    plant, K = instance(3)
    work, at = work_on(plant, K), FilterEvaluation(PlantModel(plant), K)
    best = np.sqrt(sum(np.sum(M**2) for M in at.gradient())) / at.gap
    verdicts = [weak_pl.dominance(work, work.balls.number(best * share)).verdict for share in (0.999, 1.001)]
    assert verdicts == ["proved", "refuted"]
    forged = json.loads(certify(plant, K).to_json())
    forged["values"]["alpha"] = {"lower": f"{best / 1.001:f}", "upper": f"{best:f}"}
    assert verify(forged).faults == ["values.alpha"]


def test_a_kalman_filter_in_any_basis_has_an_infinite_alpha():
    certificate = certify(example("misprint_bound_4_1", B_K=[[3]], C_K=[["1/3"]]), also="path")
    assert certificate.values["alpha"]["lower"] == "inf"
    assert (certificate.verdict("weak_pl"), certificate.verdict("path")) == ("proved", "omitted")


INDEFINITE = {"A": [[-1, 0], [0, -2]], "C": [[1, 1]], "W1": [[1, 0], [0, -0.5]], "W2": 1}
INDEFINITE |= {"A_K": [[-3, 0], [0, -4]], "B_K": [[1], [1]], "C_K": np.eye(2)}


@pytest.mark.parametrize(
    ("problem", "reason"),
    [
        (example("example_3_2"), "not informative"),
        (example("misprint_bound_4_1", A_K=[[1]]), "not informative"),
        (example("misprint_bound_4_1", A=[[1]]), "plant is not stable"),
        (example("misprint_bound_4_1", A=[[0.5]], A_K=[[0.25]], dt=1), "continuous time"),
        (example("example_3_2", A_K=[[-1]], B_K=[[1, 0]], C_K=[[1], [0]]), "plant's order"),
        (INDEFINITE, "semidefinite"),
    ],
)
def test_a_failed_hypothesis_is_named(problem, reason):
    certificate = certify(problem, also="all")
    assert all(reason in certificate.data["omitted"][name] for name in ("weak_pl", "weak_pl_dcl", "path"))
    assert "alpha" not in certificate.values and verify(certificate)


def test_a_wrong_path_is_refuted(monkeypatch):
    plant, K = instance(4)
    true_point = LiftedPath.at
    for wrong, reason in (
        (lambda path, t: true_point(path, t**4), "gap is left"),
        (lambda path, t: Realization(-path.K.A_K, *path.K[1:]), "not stable"),
    ):
        monkeypatch.setattr(LiftedPath, "at", wrong)
        claim = certify(plant, K, also="path").claims["path"]
        assert claim["verdict"] == "refuted" and reason in claim["reason"]


def test_past_the_limits_it_is_undecided(monkeypatch):
    plant, K = instance(5, n=8, m=2)
    assert certify(plant, K, also="weak_pl_dcl").verdict("weak_pl_dcl") == "undecided"
    monkeypatch.setattr(hypotheses, "_rational_evaluation", lambda work: None)
    assert (
        certify(example("misprint_bound_4_1", A_K=[[-2]], B_K=[[3]], C_K=[["1/3"]])).verdict("weak_pl")
        == "undecided"
    )


def test_a_nearly_singular_optimum_is_named():
    with pytest.raises(PrecisionError, match=r"eigenvalue of Z\*"):
        hypotheses.lifting_model(work_on({"A": -1, "C": 1, "W1": 1, "W2": 1e100}, bits=60))
