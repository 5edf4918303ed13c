"""Status 0 must mean that what was asked for was judged, and found right."""

import json
import math

import numpy as np
import pytest

from lqcert.cli.main import run
from lqcert.conformance import check
from lqcert.conformance.adapters import scipy as right
from lqcert.formats.errors import InputError
from lqcert.properties.registry import FUNCTIONS

# The second state is all but uninformative, so float64 cannot resolve the regulariser.
SWAMPED = {
    **{key: np.eye(2) for key in ("C", "W1", "W2", "C_K")},
    "A": -np.eye(2),
    "A_K": [[-1, 0], [0, -2]],
    "B_K": [[1, 1], [1, 1 + 2.0**-30]],
}


def quick(target, **options):
    return check(target, profile="quick", shrink=False, **options)


def scaled(function, factor):
    def wrong(*arguments):
        # A run that is wrong anyway need not be long.
        arguments = (*arguments[:-1], min(arguments[-1], 3)) if function == "irpg" else arguments
        result = getattr(right, function)(*arguments)
        return tuple(M * factor for M in result) if isinstance(result, tuple) else result * factor

    return {function: wrong, "LQCERT": right.LQCERT}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_check_alone_fails_plainly_wrong_output(function, monkeypatch, breadth):
    monkeypatch.setattr("lqcert.conformance.runner.likely_cause", lambda *_: None)
    factors = (2, -1, 0, math.nan)
    for index, name in enumerate(each.name for each in FUNCTIONS[function].checks):
        for factor in factors if breadth == "all cases" else [factors[index % 4]]:
            record = quick(scaled(function, factor), only=name)
            assert record.checks[name]["status"] == "failed", (name, factor)
            assert not record


def test_correct_code_passes_checks_that_run_alone():
    only = "*.residual,lqr_cost.unstable,irpg.pure,oe_loss.invariance"
    assert {entry["status"] for entry in quick("scipy", only=only).checks.values()} == {"passed"}


@pytest.mark.parametrize("strict", [False, True])
def test_advisories_alone_are_no_pass(strict):
    record = quick("scipy", only="lyapunov.unstable_matrix", strict=strict)
    assert record.checks["lyapunov.unstable_matrix"]["status"] == "passed"
    assert record.exit_status == 3


@pytest.mark.parametrize("other", ["riccati", "riccati.residual", "lqr_*"])
def test_what_is_selected_must_be_tested(other):
    record = quick({"lyapunov": right.lyapunov}, only=["lyapunov.value", other])
    assert record.exit_status == 3
    assert other.rstrip("*") in record.headline


def test_the_headline_says_what_a_pass_leaves_out():
    def lyapunov(A, W):
        if len(A) == 8:
            raise NotImplementedError
        return right.lyapunov(A, W)

    code = {"lyapunov": lyapunov, "riccati": lambda *_: 0}
    others = sum(function.has_one_answer for function in FUNCTIONS.values()) - len(code)
    assert quick(code, only="*.value,*.near_overflow", known_failures={"riccati": "to do"}).headline == (
        f"Passed: 1 check. Not tested: {others} functions, 3 declined cases. "
        "Not counted: 1 known failure, 1 advisory failure."
    )


@pytest.mark.parametrize(("answer", "status"), [(2.7e11, 3), (math.inf, 3), (-2.7e11, 1), (np.eye(3), 1)])
def test_a_swamped_problem_is_inconclusive_unless_the_answer_is_impossible(answer, status):
    def regularizer(plant, filter):
        return answer if np.array_equal(filter.B_K, SWAMPED["B_K"]) else right.regularizer(plant, filter)

    record = quick({"regularizer": regularizer}, only="*.value", problems=[SWAMPED])
    assert record.exit_status == status


@pytest.mark.parametrize(("own", "status"), [("right", 0), ("wrong", 1), ("declined", 3)])
def test_a_known_failure_does_not_excuse_a_problem(own, status):
    def lyapunov(A, W):
        if A[0, 0] == -123 and own == "declined":
            raise NotImplementedError
        return right.lyapunov(A, W) * (2 if len(A) == 8 or (A[0, 0] == -123 and own == "wrong") else 1)

    record = quick(
        {"lyapunov": lyapunov},
        only="*.value,*.pure",
        problems=[{"A": -123, "C": 1, "W1": 1, "W2": 1}],
        known_failures={"lyapunov.value": "wrong at 8 states"},
    )
    assert record.exit_status == status
    assert (record.checks["lyapunov.value"]["status"] == "known_failure") == (own == "right")


def test_a_problem_that_is_not_judged_is_no_pass():
    def stub(*_):
        raise NotImplementedError

    code, options = {"lqr_cost": right.lqr_cost}, {"only": "*.value", "problems": [SWAMPED]}
    with pytest.raises(InputError, match="would go untested"):
        quick(code, **options)
    assert quick(code | {"lyapunov": stub}, **options).exit_status == 3
    assert quick({"lyapunov": right.lyapunov, "LQCERT": {"max_order": 1}}, **options).exit_status == 3
    assert quick({"lyapunov": right.lyapunov, "riccati": stub}, **options)


def test_an_optimal_policy_is_a_conclusive_problem():
    plant = {"A": -1, "C": 1, "W1": 3, "W2": 1, "A_K": -2, "B_K": 1, "C_K": 1}
    regulator = {"A": 1, "B": 1, "Q": 1, "R": 2, "dt": 1, "K": -0.5}
    assert quick("scipy", only="*_gradient.value,lqr_cost.value,extrap*.value", problems=[plant, regulator])


def test_an_uninformative_filter_is_no_case_for_the_regulariser():
    assert quick(
        "scipy", only="oe_loss.value,regularizer.value", problems=[SWAMPED | {"B_K": np.zeros((2, 2))}]
    )


def test_the_entries_of_a_problem_can_be_chosen(tmp_path):
    path = tmp_path / "plant.json"
    path.write_text(json.dumps({"A": -1, "C": 1, "W1": 3, "W2": 1, "gamma": 0.9}))
    line = ["check", "scipy", "--profile", "quick", "--only", "lyapunov.value", "--problem", str(path)]
    assert run(line) == 2
    assert run([*line, "--ignore", "gamma"]) == 0


@pytest.mark.parametrize("only", ["discrete_riccati", "discrete_riccati.pure"])
@pytest.mark.parametrize("factor", [2, math.nan])
def test_a_known_failure_of_most_values_leaves_nothing_to_pass(only, factor):
    known = {"discrete_riccati.value": "not finished"}
    record = quick(scaled("discrete_riccati", factor), only=only, known_failures=known)
    assert record.exit_status == 3
