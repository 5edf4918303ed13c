"""The search for faults, and what the report says of how bad they are."""

import math
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from lqcert import reports
from lqcert.conformance import Isolated, check
from lqcert.conformance.adapters import scipy as right
from lqcert.formats.errors import InputError
from lqcert.properties.answers import Case, seen_through, size_of
from lqcert.properties.implementations import Scope
from lqcert.properties.registry import FUNCTIONS
from lqcert.properties.scales import rescaled
from lqcert.properties.variations import planned

GUARDED = """\
import numpy as np, scipy.linalg
def unused():
    return 1
def lyapunov(A, W):
    if len(A) > 1000:
        raise ValueError("too large")
    return scipy.linalg.solve_continuous_lyapunov(A, -W)
def discrete_lyapunov(A, W):
    return scipy.linalg.solve_discrete_lyapunov(A, W) + 1e-18
"""


def quick(target, **options):
    return check(target, **{"profile": "quick", "shrink": False} | options)


def iterated(tolerance):
    """Smith's doubling, which stops where the terms are small."""

    def discrete_lyapunov(A, W):
        while np.linalg.norm(A) ** 2 > tolerance:
            A, W = A @ A, W + A @ W @ A.T
        return W

    return discrete_lyapunov


@pytest.mark.parametrize("function", [each for each in FUNCTIONS.values() if each.scalings], ids=str)
def test_answers_scale_as_declared(function):
    base, view = function.supply.case(function, 0, 0, Scope()), function.comparison.view
    for number in range(len(function.scalings)):
        case = rescaled(base, number, 2)
        proved = Case(function, case.inputs, "").verified
        for M, N in zip(*(seen_through(view, case.inputs, v) for v in (case.verified, proved)), strict=True):
            assert size_of([M - N]) <= 1e-14 * size_of([N])


def test_varied_cases_keep_their_constraints_and_differ():
    cases = [*filter(None, islice(planned(FUNCTIONS["oe_loss"], Scope(), 0, ()), 16))]
    assert len({case.traits for case in cases}) >= 14
    for case in cases:
        assert all(np.linalg.eigvals(case.inputs[key]).real.max() < 0 for key in ("A", "A_K"))
        for M in (case.inputs["W1"], case.inputs["W2"]):
            assert np.array_equal(M, M.T) and np.linalg.cholesky(M).any()


def test_a_threshold_is_fragile_in_a_named_regime_and_its_test_replays():
    code = {"discrete_lyapunov": lambda A, W: right.discrete_lyapunov(A, W) + 1e-25}
    entry = quick(code, only="*.scale").checks["discrete_lyapunov.scale"]
    assert (entry["status"], entry["advisory"], entry["severity"]) == ("failed", False, "fragile")
    assert entry["regime"].startswith("once the units multiply W by") and "e-" in entry["regime"]
    assert entry["worst"]["relative_error"] >= entry["counterexample"]["relative_error"]
    pasted = {"implementation": code}
    exec(entry["counterexample"]["test"], pasted)
    with pytest.raises(AssertionError, match="relative error"):
        pasted["test_discrete_lyapunov_scale"]()
    code["discrete_lyapunov"] = right.discrete_lyapunov
    pasted["test_discrete_lyapunov_scale"]()


def test_failures_on_tiny_data_alone_are_fragile_and_not_wrong():
    code = {"discrete_riccati": lambda *system: right.discrete_riccati(*system) * (system[2].max() > 1e-9)}
    entry = quick(code, only="*.value").checks["discrete_riccati.value"]
    assert (entry["severity"], entry["regime"]) == ("fragile", "where Q is tiny")


def test_wrong_code_is_called_so_with_the_consequence_and_is_not_searched():
    record = quick({"discrete_lqr_gain": lambda *system: -right.discrete_lqr_gain(*system)})
    entry = record.checks["discrete_lqr_gain.value"]
    assert (entry["severity"], entry["worst"]["correct_digits"]) == ("wrong", 0)
    assert "does not stabilise" in entry["worst"]["consequence"]
    assert record.checks["discrete_lqr_gain.structure"]["status"] == "not_tested"
    assert "At worst" in reports.markdown(record)


def test_a_failure_that_scipy_shares_is_advisory_and_a_worse_one_is_not():
    shared = quick({"lqr_gain": right.lqr_gain}, only="*.value,*.scale")
    assert shared and "1 advisory failure" in shared.headline
    assert not quick({"lqr_gain": right.lqr_gain}, only="*.value,*.scale", strict=True)
    assert not quick({"lqr_gain": lambda *system: right.lqr_gain(*system).clip(-1e8, 1e8)}, only="*.scale")


@pytest.mark.parametrize(("library", "size"), [("scipy", 2.0**64), ("slycot", 2.0**-40)])
@pytest.mark.slow
def test_the_libraries_loss_of_digits_shows_without_any_reference(library, size):
    """For weights of size s the solution is (√2 − 1) s I."""
    pytest.importorskip(library)
    control, B = pytest.importorskip("control"), np.array([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5

    def error(s):
        P = control.care(-np.eye(2), B, s * np.eye(2), s * np.eye(2), method=library)[0]
        return np.abs(P / s - (2**0.5 - 1) * np.eye(2)).max()

    assert error(1) < 1e-14 and error(size) > 1e-9


def test_a_declared_accuracy_is_the_bound():
    def outcome(tolerance, accuracy):
        return quick(
            {"discrete_lyapunov": iterated(tolerance), "LQCERT": {"accuracy": accuracy}}, only="*.value"
        )

    assert outcome(1e-9, 1e-5) and outcome(1e-9, {"discrete_lyapunov": 1e-5})
    assert "it declares 1e-05" in outcome(1e-2, 1e-5).checks["discrete_lyapunov.value"]["reason"]
    assert outcome(1e-9, 0.5).exit_status == 3
    with pytest.raises(InputError, match="did you mean discrete_lyapunov"):
        outcome(1e-9, {"discrete_lyapunow": 1e-5})


def test_the_accuracy_of_irpg_loosens_nothing_else_and_stopping_early_is_not_float32():
    code = {"discrete_lyapunov": iterated(1e-6), "irpg": right.irpg, "LQCERT": {"accuracy": 1e-3}}
    entry = quick(code, only="discrete_lyapunov.value").checks["discrete_lyapunov.value"]
    assert entry["status"] == "failed" and "cause" not in entry


@pytest.mark.parametrize("sign", [1, -1])
def test_code_for_infinite_horizons_passes_or_has_its_sign_named(sign):
    def lqr_cost(problem, K):
        assert problem.horizon == math.inf
        return right.lqr_cost(problem, sign * K)

    record = quick({"lqr_cost": lqr_cost, "LQCERT": {"only_infinite_horizon": True}})
    assert record if sign > 0 else "u = −K x" in record.checks["lqr_cost.value"]["cause"]


def test_a_module_is_no_misspelt_function():
    assert quick({"qe": math, "lyapunov": right.lyapunov}, only="lyapunov.pure").data["notes"] == []


@pytest.mark.slow
def test_tensors_that_require_gradients_are_read():
    torch = pytest.importorskip("torch")
    assert quick({"lyapunov": lambda A, W: torch.tensor(right.lyapunov(A, W), requires_grad=True)})


def test_lines_not_run_are_listed_and_jobs_change_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(GUARDED)
    records = quick("mine.py", only="*.scale"), quick(Isolated("mine.py"), only="*.scale", jobs=2)
    for record in records:
        assert record.headline == "Failed: discrete_lyapunov.scale."
        assert record.data["lines_not_run"] == {"mine.py": [6]}
        for entry in record.checks.values():
            entry.pop("seconds", None)
    assert records[0].checks == records[1].checks
    assert records[0].data["exhibits"] == records[1].data["exhibits"]


def test_fail_fast_stops_at_the_first_failing_case():
    calls = []
    record = quick(
        {"lyapunov": lambda A, W: calls.append(A) or W, "riccati": lambda *_: calls.append(0)}, fail_fast=True
    )
    assert (record.headline, len(calls)) == ("Failed: lyapunov.value.", 1)
