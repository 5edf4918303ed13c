"""The checks of regulators, LQG and sampled gradients catch real slips, name them, and pass correct code."""

import itertools
import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from estimators import ESTIMATORS, HEAVY_TAILS

from lqcert.conformance import Worker, assert_case, check, check_answers, export_vectors, write_starter
from lqcert.conformance.adapters import scipy as right
from lqcert.properties.groups.rollouts import allowance
from lqcert.properties.implementations import Scope
from lqcert.properties.registry import FUNCTIONS, PROFILES
from lqcert.reference.control import LQRMatrices

SAMPLED = FUNCTIONS["sampled_lqr_gradient"]


@pytest.fixture(autouse=True)
def _few_cases(monkeypatch):
    monkeypatch.setitem(PROFILES, "quick", 16)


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


CROSSED = {"features": ["cross_terms"]}


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        (
            "discrete_lqr_gain",
            lambda A, B, Q, R, N=None: right.discrete_lqr_gain(A, B, Q, R),
            "N is ignored.",
        ),
        ("lqr_gradient", lambda p, K, N=0: right.lqr_gradient(p, K, 0 * p.B + N / 2), "N is halved."),
        (
            "continuous_lqg_cost",
            lambda s, K, N=None, W12=None: right.continuous_lqg_cost(s, K, N, 0 * s.C.T),
            "W12 is ignored.",
        ),
    ],
)
def test_a_misread_cross_term_is_named_only_if_the_feature_is_declared(name, code, cause):
    def entry(declared):
        only = f"{name}.cross_terms"
        return check({name: code, "LQCERT": declared}, profile="quick", only=only, shrink=False).checks[only]

    assert entry(CROSSED)["cause"] == cause
    assert "does not declare" in entry({})["reason"]


def test_a_failure_with_a_cross_term_can_be_replayed():
    inputs = {"A": 1, "B": 1, "Q": 2, "R": 1, "N": 0.5}
    assert_case("scipy", "lqr_gain.cross_terms", **inputs)
    blind = {"lqr_gain": lambda A, B, Q, R, N=None: right.lqr_gain(A, B, Q, R), "LQCERT": CROSSED}
    with pytest.raises(AssertionError, match="rounding explains"):
        assert_case(blind, "lqr_gain.cross_terms", **inputs)


REGULATOR = {"A": [[0, 1], [0, 0]], "B": [0, 1], "Q": "I", "R": 1, "dt": 0}


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("lqr_gain", REGULATOR),
        ("continuous_lqr_hessian_product", REGULATOR | {"Sigma0": [[2, 1], [1, 1]]}),
        ("lqr_gradient", REGULATOR | {"dt": 1}),
        ("continuous_lqg_gradient", REGULATOR | {"C": [1, 0], "W1": "I", "W2": 1}),
    ],
)
def test_an_own_problem_with_a_cross_term_is_never_judged_without_it(name, problem):
    def status(declared, **entries):
        code = {name: getattr(right, name), "LQCERT": declared}
        return check(code, profile="quick", only="*.value", problems=[problem | entries]).exit_status

    assert (status({}), status({}, N=[0.5, 0]), status(CROSSED, N=[0.5, 0])) == (0, 3, 0)


def test_vectors_carry_cross_terms(tmp_path):
    vectors, answers = tmp_path / "vectors.json", tmp_path / "answers.json"
    export_vectors(vectors, only="lqr_gain.cross_terms", **CROSSED)
    for count, status in ((5, 0), (4, 1)):
        found = {
            each["id"]: right.lqr_gain(*map(np.array, list(each["inputs"].values())[:count])).tolist()
            for each in json.loads(vectors.read_text())["vectors"]
        }
        answers.write_text(json.dumps({"format": 1, "answers": found}))
        assert check_answers(vectors, answers).exit_status == status


OCTAVE_CASES = """switch name
    case 'continuous_lqr_cost'
      [A, B, Q, R, X, K] = args{1:6};
      N = 0 * B;
      if numel(args) > 6, N = args{7}; end
      P = sylvester((A + B * K)', A + B * K, -(Q + N * K + K' * N' + K' * R * K));
      results = {trace(X * P * X') / size(X, 1)};
    case 'sampled_lqr_gradient'
      [A, B, Q, R, horizon, X, K, radius, samples, seed] = args{:};
      randn('state', seed);
      rand('state', seed);
      x = X(randi(size(X, 1), samples, 1), :)';
      for h = 0:horizon
        noise{h + 1} = randn(size(K, 1), samples);
        states{h + 1} = x;
        u = K * x + radius * noise{h + 1};
        costs(h + 1, :) = sum(x .* (Q * x), 1) + sum(u .* (R * u), 1);
        x = A * x + B * u;
      end
      results = {0 * K};
      for h = 1:horizon + 1
        ahead = sum(costs(h:end, :), 1);
        results{1} += (noise{h} .* ahead) * states{h}' / radius / samples;
      end
"""


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_a_worker_gets_cross_terms_and_seeds(tmp_path):
    write_starter(path := Path(tmp_path, "worker.m"))
    offer = "continuous_lqr_cost sampled_lqr_gradient features=cross_terms"
    text = path.read_text().replace("switch name\n", OCTAVE_CASES, 1)
    path.write_text(text.replace("lyapunov oe_loss lqr_cost only_finite_horizon=true", offer))
    only = ["continuous_lqr_cost.cross_terms", "sampled_lqr_gradient.unbiased"]
    checks = check(Worker(["octave-cli", "--quiet", "--norc", str(path)]), profile="quick", only=only).checks
    assert [checks[name]["status"] for name in only] == ["passed", "passed"]
