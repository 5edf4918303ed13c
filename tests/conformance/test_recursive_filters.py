"""Ordinary filters pass, and each reported defect is caught and named."""

import json
import sys
from pathlib import Path

import filters
import numpy as np
import pytest
from hypothesis import find, settings

from lqcert.conformance import Worker, assert_case, check, check_answers, export_vectors
from lqcert.conformance.inputs import read_inputs
from lqcert.conformance.targets import as_implementation
from lqcert.formats.errors import InputError
from lqcert.properties import filter_runs
from lqcert.properties.causes import revealed_slips
from lqcert.properties.registry import FUNCTIONS
from lqcert.reference.recursive.arguments import read_run


def entry(code, name, **options):
    return check(code, profile="quick", only=name, **{"shrink": False} | options).checks[name]


def steps(form="short", **declared):
    return dict(zip(("kalman_predict", "kalman_update"), filters.FORMS[form], strict=True), LQCERT=declared)


@pytest.mark.parametrize("form", filters.FORMS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_ordinary_forms_pass_and_only_those_that_cancel_are_advised(form, dtype):
    only = "kalman_update.value kalman_filter.value kalman_update.digits"
    result = check(steps(form, dtype=dtype), profile="quick", only=only)
    assert result, result.headline
    advice = result.checks["kalman_update.digits"]
    assert advice["status"] == ("failed" if form in ("short", "sequential") else "passed")


@pytest.mark.slow
@pytest.mark.parametrize("form", filters.FORMS)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_ordinary_forms_pass_every_check(form, dtype):
    assert check(filters.correct(form, dtype))


@pytest.mark.parametrize("report", filters.DEFECTS)
def test_a_reported_defect_is_caught_and_named(report):
    code, name, cause = filters.DEFECTS[report]
    found = entry(code, name)
    assert found["status"] == "failed"
    assert cause in found["cause"]


def test_each_report_fails_on_its_own_input(shared_data):
    for path in (shared_data / "recursive").glob("*.json"):
        case, (code, name, _) = json.loads(path.read_text()), filters.DEFECTS[path.stem]
        if "y" in case:
            inputs = {key: M.astype(float) for key, M in read_run(case, case["y"], None).items()}
        else:
            inputs = {"A": case["A"], "W1": case["W1"], "dt": case["sampling_step"]}
        with pytest.raises(AssertionError, match=f"{name} failed"):
            assert_case(code, name, **inputs)


@pytest.mark.parametrize(
    ("name", "last"), [("value", 4), pytest.param("long_run", 100, marks=pytest.mark.slow)]
)
def test_a_frozen_covariance_is_cut_at_its_first_wrong_step_and_can_be_replayed(name, last):
    def frozen(model, y, u):
        means, covariances = map(list, filters.whole()["kalman_filter"](model, y, u))
        return means, [covariances[min(t, last)] for t in range(len(y))]

    found = entry({"kalman_filter": frozen}, f"kalman_filter.{name}", shrink=True)
    assert f"the first step that goes wrong is step {last + 1}, in its covariance" in found["reason"]
    assert len(found["counterexample"]["inputs"]["y"]) == last + 2
    pasted = {"implementation": {"kalman_filter": frozen}}
    exec(found["counterexample"]["test"], pasted)
    with pytest.raises(AssertionError, match=f"step {last + 1}"):
        pasted[f"test_kalman_filter_{name}"]()


def test_a_filter_that_settles_elsewhere_misses_the_steady_state():
    def inflated(A, B, W1, x, P, u):
        return filters.predict(A, B, W1 * 1.001, x, P, u)

    code = steps(known_failures={"kalman_filter.value": "inflated"}) | {"kalman_predict": inflated}
    assert "Riccati equation" in entry(code, "kalman_filter.steady_state")["reason"]
    assert entry(steps(), "kalman_filter.steady_state")["status"] == "passed"


def test_singular_covariances_may_be_refused_but_not_answered_wrongly():
    def silent(C, W2, x, P, y):
        return filters.short(
            C, W2, x, P if np.linalg.matrix_rank(P) == len(P) else P + 1e-6 * np.eye(len(P)), y
        )

    assert entry({"kalman_update": silent}, "kalman_update.singular")["status"] == "failed"
    assert entry(steps("square_root"), "kalman_update.singular")["declined"]


def test_predicting_first_is_named_and_can_be_declared():
    def predicts_first(model, y, u):
        x, P, results = model.x0, model.P0, []
        for t in range(len(y)):
            A, B, C, W1, W2 = (filters.at(M, t) for M in model[:5])
            x, P = filters.short(C, W2, *filters.predict(A, B, W1, x, P, u[t, :, None]), y[t, :, None])
            results.append((x, P))
        return list(zip(*results, strict=True))

    code = {"kalman_filter": predicts_first}
    assert 'declare the convention "predict_first"' in entry(code, "kalman_filter.value")["cause"]
    code["LQCERT"] = {"conventions": ["predict_first"], "features": ["inputs", "time_varying"]}
    assert check(
        code, profile="quick", only="kalman_filter.value kalman_filter.time_varying kalman_filter.inputs"
    )
    assert entry(steps(conventions=["predict_first"]), "kalman_filter.value")["status"] == "passed"


def test_a_likelihood_may_factor_one_triangle_of_an_unsymmetrised_covariance():
    def by_cholesky(model, y, u):
        x, P, total = model.x0, model.P0, 0.0
        for z in y[:, :, None]:
            factor = np.linalg.cholesky(model.C @ P @ model.C.T + model.W2)
            white = np.linalg.solve(factor, z - model.C @ x)
            total -= (white**2 + np.log(2 * np.pi)).sum() / 2 + np.log(factor.diagonal()).sum()
            x, P = filters.predict(
                model.A, model.B, model.W1, *filters.short(model.C, model.W2, x, P, z), u[:1].T
            )
        return total

    found = check({"log_likelihood": by_cholesky}, only="log_likelihood.value").checks["log_likelihood.value"]
    assert found["worst_ratio"] < 20


def test_a_likelihood_without_its_constant_is_named():
    def kernel(model, y, u):
        return filters.whole()["log_likelihood"](model, y, u) + y.size * np.log(2 * np.pi) / 2

    assert '"no_constant"' in entry({"log_likelihood": kernel}, "log_likelihood.value")["cause"]


def test_a_feature_is_tested_only_if_declared():
    checks = check(steps(features="missing"), profile="quick", only="*.value *missing").checks
    assert checks["kalman_filter.missing"]["status"] == "passed"
    assert checks["kalman_filter.partly_missing"]["status"] == "not_tested"
    assert '"partly_missing"' in checks["kalman_filter.partly_missing"]["reason"]
    with pytest.raises(InputError, match="did you mean time_varying"):
        check(steps(features=["time-varying"]))


WORKER = """
import sys
import numpy as np
sys.path.insert(0, {folder!r})
import filters
for line in sys.stdin:
    number, name, *words = line.split()
    if name == "hello":
        print("@lqcert 0 hello 1 kalman_predict kalman_update features=inputs,partly_missing", flush=True)
        continue
    arguments = []
    while words:
        rows, columns = int(words[0]), int(words[1])
        arguments.append(np.array(words[2 : 2 + rows * columns], float).reshape(rows, columns))
        words = words[2 + rows * columns :]
    results = (filters.predict if name == "kalman_predict" else filters.joseph)(*arguments)
    print("@lqcert", number, "ok", *(x for M in results for x in (*M.shape, *M.ravel().tolist())), flush=True)
"""


def test_a_worker_with_two_steps_is_driven(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER.format(folder=str(Path(filters.__file__).parent)))
    found = entry(Worker(f"{sys.executable} {tmp_path / 'worker.py'}"), "kalman_filter.partly_missing")
    assert (found["status"], found["conclusive"] > 10) == ("passed", True)


def test_vectors_carry_gaps_and_sequences(tmp_path):
    vectors, answers = tmp_path / "vectors.json", tmp_path / "answers.json"
    export_vectors(vectors, only="kalman_filter.partly_missing", features=filters.FEATURES, max_order=1)
    for code, status in ((filters.whole(), 0), (filters.DEFECTS["pykalman_58_partly_missing"][0], 1)):
        call, found = as_implementation(code).call, {}
        for vector in json.loads(vectors.read_text())["vectors"]:
            inputs = read_inputs(FUNCTIONS["kalman_filter"], vector["inputs"])
            found[vector["id"]] = [M.tolist() for M in call("kalman_filter", inputs)]
        answers.write_text(json.dumps({"format": 1, "answers": found}))
        assert check_answers(vectors, answers).exit_status == status


def test_the_strategy_shrinks_to_a_small_run():
    fixed = settings(database=None, derandomize=True)
    runs = filter_runs(families="benign", max_order=2, features="missing")
    model, y, _ = find(runs, lambda run: np.isnan(run[1]).any(), settings=fixed)
    assert (model.A.shape, y.shape) == ((1, 1), (2, 1))


@pytest.mark.parametrize("name", ["kalman_predict", "kalman_update", "discretize", "discretize_noise"])
def test_the_quick_cases_show_every_slip(name):
    function, declared = FUNCTIONS[name], as_implementation(filters.whole()).declaration
    checks = [each for each in function.checks if each.is_value or each.property.feature]
    unseen = {words for words, _ in function.slips}
    for case in (case for each in checks for case in each.cases(declared, 48, 0)):
        unseen -= set(revealed_slips(case, 2.0**-53) if unseen else ())
    assert not unseen
