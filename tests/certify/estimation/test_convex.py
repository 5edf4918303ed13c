import json
import subprocess
import sys

import numpy as np
import pytest
from certificates import example, number, with_witness
from instances import random_plant

from lqcert.certify import certify, verify
from lqcert.certify.estimation.convex import convex_bounds
from lqcert.certify.settings import Settings
from lqcert.certify.work import ProofCase, Work
from lqcert.reference import PlantModel, as_problem

SCALAR = {"A": -1, "C": 1, "W1": 3, "W2": 1}


@pytest.fixture(scope="module")
def scalar():
    return certify(SCALAR, lam=1, require="convex_program")


@pytest.mark.parametrize("seed", range(6))
def test_the_two_routes_agree(seed):
    plant, lam = random_plant(np.random.default_rng(seed), 1 + seed % 3, 1 + seed % 2), (0, 1e-4)[seed // 3]
    certificate = certify(plant, lam=lam, require="convex_program")
    assert certificate and verify(certificate)
    for bound in ("lower_bound", "upper_bound"):
        least = PlantModel(plant).optimal_objective(lam)
        assert number(certificate, "convex_program", bound) == pytest.approx(least, rel=1e-4)


def test_units_do_not_matter():
    A, C, W1, W2, G = random_plant(np.random.default_rng(0), 3).matrices().values()
    units, time = np.array([1e12, 1, 1e-12]), 1e6
    plant = {"A": A * units[:, None] / units * time, "C": C / units, "G": G / units}
    assert certify(plant, W1=W1 * np.outer(units, units) * time, W2=W2 / time, require="convex_program")


def test_the_bounds_hold_the_exact_optimum_and_need_no_riccati_solver(monkeypatch):
    monkeypatch.delattr(PlantModel, "P")
    lower, upper = convex_bounds(Work(ProofCase(as_problem(SCALAR), Settings.checked(lam=1)), 100))
    assert lower.is_above(2.9999) and lower.is_at_most(3) and upper.is_at_least(3) and upper.is_below(3.0001)


def test_a_wrong_riccati_answer_is_refuted(monkeypatch):
    monkeypatch.setattr(PlantModel, "optimal_objective", lambda model, lam: model.optimal_loss * 1.001)
    assert certify(SCALAR, also="convex_program").verdict("convex_program") == "refuted"


def test_bounds_too_wide_for_the_tolerance_are_undecided():
    certificate = certify(SCALAR, also="convex_program", tolerance="1e-60")
    assert certificate.verdict("convex_program") == "undecided" and verify(certificate)


@pytest.mark.parametrize(
    "forgery",
    [
        {"P": [[1.0001]]},
        {"P": [[0.5]]},
        {"P": [[1, 0], [0, 1]]},
        {"P": None},
        {"filter": {"A_K": [[2]], "B_K": [[1]], "C_K": [[1]]}},
        {"filter": {"A_K": [[-2]], "B_K": [[0]], "C_K": [[1]]}},
        {"filter": {"A_K": [[-2]], "B_K": [[1]], "C_K": [[1], [1]]}},
        {"filter": {"A_K": -np.eye(2), "B_K": [[1], [1]], "C_K": [[1, 1]]}},
        {"filter": 7},
    ],
)
def test_a_forged_witness_proves_nothing(scalar, forgery):
    forged = with_witness(scalar, "convex_program", **forgery)
    del forged["claims"]["convex_program"]["values"]
    assert verify(forged).faults == ["convex_program"]


def test_it_is_omitted_without_its_hypotheses():
    for problem in (example("misprint_lemma_3_2_definite"), SCALAR | {"W1": 0}, SCALAR | {"A": 1}):
        assert certify(problem, also="convex_program").verdict("convex_program") == "omitted"


def test_verify_loads_no_solver(tmp_path):
    (tmp_path / "all.json").write_text(certify(example("example_3_2"), also="all").to_json())
    script = (
        "import json, sys; from lqcert.certify import verify; verified = bool(verify('all.json'));"
        "names = ('cvxpy', 'sympy', 'lqcert.certify.estimation.approx_witnesses');"
        "print(json.dumps([verified, [name for name in names if name in sys.modules]]))"
    )
    output = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert json.loads(output.stdout) == [True, []]
