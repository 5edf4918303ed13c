"""The checks of regulators, LQG and sampled gradients catch real slips, name them, and pass correct code."""

import itertools
import math

import numpy as np
import pytest
from estimators import ESTIMATORS, HEAVY_TAILS

from lqcert.conformance import check
from lqcert.conformance.adapters import scipy as right
from lqcert.properties.groups.rollouts import allowance
from lqcert.properties.implementations import Scope
from lqcert.properties.registry import FUNCTIONS
from lqcert.reference.control import LQRMatrices

SAMPLED = FUNCTIONS["sampled_lqr_gradient"]


def main_entry(name, code, **declared):
    main = FUNCTIONS[name].main_check.name
    return check({name: code, "LQCERT": declared}, profile="quick", only=main, shrink=False).checks[main]


def hessian(of_P, of_Sigma):
    def product(regulator, K, V):
        at, B = right._Regulated(True, regulator, K, None), regulator.B
        drive = B @ V @ at.Sigma @ at.F.T
        dP = right.discrete_lyapunov(at.F.T, V.T @ at.E + at.E.T @ V)
        dSigma = right.discrete_lyapunov(at.F, drive + drive.T)
        return 2 * (at.curvature @ V + of_P * B.T @ dP @ at.F) @ at.Sigma + 2 * of_Sigma * at.E @ dSigma

    return product


def natural_as_gradient(problem, K):
    if problem.horizon < math.inf:
        raise NotImplementedError
    return 2 * right._Regulated(True, problem, K, None).E


def untransposed(regulator, K):
    F, Q_K, start = right._lqr(regulator, K)
    return np.trace(right.lyapunov(F, Q_K) @ start)


def noiseless(function):
    return lambda system, controller: function(system._replace(W2=0 * system.W2), controller)


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("lqr_hessian_product", hessian(1, 0), "The term 2 E Σ′"),
        ("lqr_hessian_product", hessian(0, 1), "The term with P′, through"),
        ("lqr_hessian_product", hessian(0, 0), "Gauss–Newton approximation"),
        ("lqr_hessian_product", hessian(2, 0), "only in the quadratic form"),
        ("lqr_gradient", natural_as_gradient, "natural gradient"),
        (
            "continuous_lqr_gradient",
            lambda r, K: 2 * right._Regulated(False, r, K, None).E,
            "natural gradient",
        ),
        ("continuous_lqr_cost", untransposed, "of F, not of Fᵀ"),
        ("lqr_natural_gradient", right.lqr_gauss_newton, "Gauss–Newton direction"),
        ("continuous_lqr_natural_gradient", right.continuous_lqr_gradient, "the gradient itself"),
        (
            "lqr_gauss_newton",
            lambda r, K: np.linalg.solve(r.R, right.lqr_natural_gradient(r, K)),
            "lacks the term",
        ),
        ("continuous_lqg_cost", noiseless(right.continuous_lqg_cost), "measurement noise is left out"),
        ("discrete_lqg_cost", noiseless(right.discrete_lqg_cost), "measurement noise is left out"),
    ],
)
def test_a_slip_is_caught_and_named(name, code, cause):
    entry = main_entry(name, code)
    assert entry["status"] == "failed"
    assert cause in entry["cause"]


@pytest.mark.parametrize(
    ("name", "code", "convention"),
    [
        ("lqr_hessian_product", lambda r, K, V: right.lqr_hessian_product(r._replace(B=-r.B), K, V), "u=-Kx"),
        ("lqr_gauss_newton", lambda r, K: right.lqr_gauss_newton(r._replace(B=-r.B), K), "u=-Kx"),
        (
            "discrete_lqg_gradient",
            lambda s, K: right.discrete_lqg_gradient(s._replace(B=-s.B), K),
            "negative_feedback",
        ),
        (SAMPLED.name, lambda p, *rest: ESTIMATORS["REINFORCE"](p._replace(B=-p.B), *rest), "u=-Kx"),
    ],
)
def test_negative_feedback_passes_only_if_declared(name, code, convention):
    assert main_entry(name, code)["status"] == "failed"
    assert main_entry(name, code, conventions=[convention])["status"] == "passed"


@pytest.mark.parametrize("name", [*ESTIMATORS, "Log-normal weights, σ = 2"])
def test_a_correct_estimator_passes_as_statistical_evidence(name):
    record = check({SAMPLED.name: (ESTIMATORS | HEAVY_TAILS)[name]}, profile="quick")
    assert record
    assert any("statistical evidence" in note and "smallest bias" in note for note in record.data["notes"])


@pytest.mark.parametrize(
    ("name", "factor", "cause"),
    [
        ("One point on a sphere", lambda K, radius: 1 / K.size, "dimension factor is missing"),
        ("Two points on a sphere", lambda K, radius: 1 / K.size, "dimension factor is missing"),
        ("Two points on a sphere", lambda K, radius: 2, "doubled"),
        ("Two Gaussian points", lambda K, radius: K.size, "do not need"),
        ("Two Gaussian points", lambda K, radius: radius, "once too seldom"),
        ("REINFORCE", lambda K, radius: -1, "opposite sign"),
    ],
)
def test_a_wrong_factor_is_named(name, factor, cause):
    entry = main_entry(SAMPLED.name, lambda p, K, r, *rest: factor(K, r) * ESTIMATORS[name](p, K, r, *rest))
    assert entry["status"] == "failed"
    assert cause in entry["cause"]


def test_a_bias_is_caught_from_the_stated_size_on():
    def biased(share):
        return main_entry(SAMPLED.name, lambda problem, K, *_: (1 + share) * right.lqr_gradient(problem, K))

    stated = float(biased(0)["reason"].split("could have seen is ")[1].partition("%")[0]) / 100
    assert biased(stated - 0.006)["status"] == "passed"
    assert biased(stated + 0.006)["status"] == "failed"


def test_noise_is_no_pass():
    def noise(problem, K, radius, samples, seed):
        return (
            100
            * np.abs(right.lqr_gradient(problem, K)).max()
            * np.random.default_rng(seed).normal(size=K.shape)
        )

    assert main_entry(SAMPLED.name, noise)["status"] == "inconclusive"


def test_an_ignored_seed_is_pointed_out():
    entry = main_entry(SAMPLED.name, lambda p, K, r, samples, seed: right.sampled_lqr_gradient(p, K, r, 1, 0))
    assert "seeds all gave the same estimate" in entry["reason"]


@pytest.mark.parametrize("index", range(12))
def test_the_allowance_covers_the_exact_shift_by_gaussian_smoothing(index):
    """The gradient is a polynomial of degree 7 at most, which four Gauss–Hermite nodes average exactly."""
    inputs = SAMPLED.supply.case(SAMPLED, 0, index, Scope()).inputs
    problem, K = LQRMatrices(*list(inputs.values())[:6]), inputs["K"]
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    smoothed = sum(
        np.prod(weights[at] / weights.sum())
        * right.lqr_gradient(problem, K + inputs["radius"] * nodes[at].reshape(K.shape))
        for at in map(list, itertools.product(range(4), repeat=K.size))
    )
    exact = right.lqr_gradient(problem, K)
    assert np.linalg.norm(smoothed - exact) / np.linalg.norm(exact) < 0.75 * allowance(inputs) <= 0.075
