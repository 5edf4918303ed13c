from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import block_diag, solve_continuous_are, solve_continuous_lyapunov
from small_studies import small, statuses  # noqa: F401

from lqcert.certify import certify
from lqcert.reference import Filter, Plant
from lqcert.studies import oe_convergence
from lqcert.studies.evidence import Interval
from lqcert.studies.oe_samples import sample


@pytest.mark.parametrize("index", range(10))
def test_samples_pass_the_authors_tests(index):
    plant, K = sample(0, index)
    A, C, W1 = plant.A, plant.C, plant.W1
    assert 1e-4 <= np.linalg.eigvalsh(solve_continuous_lyapunov(A.T, -C.T @ C))[0] <= 1e-2
    assert np.linalg.norm(W1, 2) <= 5
    loop = np.block([[A, np.zeros((2, 2))], [K.B_K @ C, K.A_K]])
    assert np.linalg.eigvals(loop).real.max() < 0
    Sigma = solve_continuous_lyapunov(loop, -block_diag(W1, K.B_K @ K.B_K.T))
    assert 1e-5 <= np.linalg.norm(Sigma[:2, 2:], -2) <= 1e-3 <= np.linalg.norm(Sigma[2:, 2:], -2) <= 1
    E = np.hstack([np.eye(2), -K.C_K])
    assert np.trace(E @ Sigma @ E.T) <= 100 * np.trace(solve_continuous_are(A.T, C.T, W1, 1))


@pytest.mark.usefixtures("small")
def test_a_short_run_does_not_reproduce_convergence():
    found = statuses("oe-convergence")
    assert (found["Plain descent"], found["IR-PG"]) == ("observed", "not_reproduced")
    assert found["Sign of the gaps"] == "proved"


@pytest.mark.usefixtures("small")
def test_a_run_that_converges_does(monkeypatch):
    # The quasi-Newton variant takes a hundred steps where the authors' takes thousands.
    monkeypatch.setitem(oe_convergence.METHODS, "authors", oe_convergence.METHODS["default"])
    monkeypatch.setattr(oe_convergence, "STEPS", {False: 200})
    assert statuses("oe-convergence")["IR-PG"] == "observed"


def test_a_gap_of_zero_is_not_proved_positive():
    plant = Plant(A=-1, C=1, W1=3, W2=1)
    outcome = oe_convergence.MethodResult({"losses": [1.0]}, [certify(plant, Filter(-2, 1, 1))])
    assert oe_convergence._sign_of_gaps([plant], outcome)["status"] == "not_reproduced"


def test_intervals_print_rounded_outward():
    assert str(Interval(Fraction(2, 3), Fraction(2, 3))) == "[0.666, 0.667]"
    assert str(Interval(Fraction(-1, 3), float("inf"))) == "[-0.334, inf]"
    assert str(Interval(Fraction(-1, 30000), Fraction(1, 30000))) == "[-3.34e-5, 3.34e-5]"
