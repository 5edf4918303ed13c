import json
from itertools import product

import pytest

from lqcert.certify import certify, verify
from lqcert.certify.control import rate
from lqcert.formats.errors import InputError
from lqcert.reference import LQRProblem, solve

# J = (3 + K²) / (2 − 2 K), which is least at K = −1. Σ = 1 / (2 − 2 K), so μ = (1 − K)² / 4.
SCALAR = LQRProblem(A=-1, B=1, Q=3, R=1, dt=0)


def run_of(*gains, **keys):
    return {"iterates": [{"K": K} for K in gains]} | keys


@pytest.mark.parametrize(
    ("method", "dt"),
    [
        *product(["gauss-newton", "natural", "growing"], [0, 1]),
        pytest.param("default", 1, marks=pytest.mark.slow),
    ],
)
def test_the_recorded_run_of_each_method_is_proved(method, dt):
    problem = LQRProblem(A=[[-0.5, 0.25], [0, -0.75]], B=[[0], [1]], Q="I", R=1, dt=dt)
    run = json.loads(json.dumps(solve(problem, method=method, record=True).run))
    certificate = certify(problem, run=run)
    assert certificate and certificate.claims["rate"]["steps_bounded"] and verify(certificate)


def test_the_bound_is_the_product_of_the_factors():
    certificate = certify(SCALAR, run=run_of(0, "-1/2", "-3/4", step="1/10", decrease="1/2"))
    values = {name: float(value["upper"]) for name, value in certificate.claims["rate"]["values"].items()}
    bound = 0.5 * (1 - 0.05 / (1 / 4)) * (1 - 0.05 / (9 / 16))
    assert values == pytest.approx({"last_gap": 1 / 56, "last_bound": bound})
    assert (certificate.verdict("rate"), certificate.verdict("run_optimal")) == ("proved", "refuted")


@pytest.mark.parametrize(("bad", "words"), [(0.1, "lowered J by about -"), (2, "not stable")])
def test_a_bad_step_is_refuted_but_its_run_may_pass_without_steps(bad, words):
    found = certify(SCALAR, run=run_of(0, -0.5, bad, -1, step=0.1)).claims["rate"]
    assert (found["verdict"], found["failing_step"]) == ("refuted", 1) and words in found["reason"]
    assert certify(SCALAR, run=run_of(0, -0.5, bad, -1))


def test_too_small_a_constant_is_refuted(monkeypatch):
    monkeypatch.setattr(rate, "dominance_constant", lambda work: work.balls.number(1) / 990)
    assert "above the bound" in certify(SCALAR, run=run_of(0, -0.5, step=0.1)).claims["rate"]["reason"]


def test_without_gradient_dominance_the_rate_is_undecided():
    problem = LQRProblem(A="[-1 0; 0 -1]", B="[1 0; 0 1]", Q="I", R="I", initial_states=[[1, 0]], dt=0)
    run = run_of([[0, 0], [0, 0]], [[-0.25, 0], [0, 0]], step=0.1)
    assert certify(problem, run=run).verdict("rate") == "undecided"


def test_a_run_may_have_the_sign_of_lqr():
    assert certify(SCALAR, run=run_of(0, 0.5, 1, step=0.1, feedback="u=-Kx"))
    assert certify(SCALAR, run=run_of(0, 0.5, 1)).exit_status == 1


def test_a_finite_horizon_is_refused():
    with pytest.raises(InputError, match="only over an infinite one"):
        certify(LQRProblem(0.5, 1, 1, 1, 3), run=run_of(0, 0))


def test_a_run_for_a_problem_with_no_optimum_does_not_pass():
    certificate = certify(LQRProblem(A=1, B=0, Q=1, R=1, dt=0), run=run_of(0, 0))
    assert certificate.verdict("run_optimal") == "undecided" and verify(certificate)


def test_a_run_of_the_other_sign_is_told_so():
    problem, run = {"A": 1, "B": 1, "Q": 3, "R": 1, "dt": 0}, {"iterates": [{"K": 4}, {"K": 3}]}
    assert "u=-Kx" in certify(problem, run=run).claims["run_optimal"]["remedy"]
    assert certify(problem, run=run | {"feedback": "u=-Kx"})
