import json
import math
import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import correct_implementations
import jsonschema
import numpy as np
import pytest

from lqcert import examples, reports
from lqcert.cli.main import run
from lqcert.conformance import check
from lqcert.conformance.adapters import scipy as right
from lqcert.formats.errors import InputError
from lqcert.properties.registry import FUNCTIONS


def quick(target, **options):
    return check(target, **{"profile": "quick", "shrink": False} | options)


def failed(record):
    return {name for name, entry in record.checks.items() if entry["status"] == "failed"}


@pytest.mark.usefixtures("breadth")
def test_scipy_passes_and_its_real_faults_are_advisories():
    record = quick("scipy")
    assert record
    assert {entry["function"] for entry in record.checks.values() if entry["status"] == "passed"} == set(
        FUNCTIONS
    )
    assert failed(record) >= {
        "lyapunov.near_overflow",
        "lyapunov.no_solution",
        "riccati.no_stabilising_solution",
    }
    schema = json.loads((files("lqcert.formats") / "results.schema.json").read_text())
    jsonschema.validate(json.loads(record.to_json()), schema)
    assert "Correct digits of riccati, by scale" in reports.html(record)
    assert quick("scipy", only="lyapunov", strict=True).exit_status == 1


@pytest.mark.usefixtures("breadth")
def test_the_reference_passes_the_advisories_too():
    assert quick("reference", strict=True)


@pytest.mark.parametrize("target", ["control", "control-scipy"])
@pytest.mark.usefixtures("breadth")
def test_python_control_passes_but_refuses_rounding_asymmetry(target):
    pytest.importorskip("control")
    record = quick(target)
    assert record
    assert "riccati.rounding_asymmetry" in failed(record)
    assert record.checks["discrete_lqr_gain.value"]["status"] == "passed"


@pytest.mark.usefixtures("breadth")
def test_autodiff_passes():
    pytest.importorskip("jax")
    assert quick("jax", only="lqr_gradient")


@pytest.mark.parametrize("name", ["kronecker", "float32"])
@pytest.mark.usefixtures("breadth")
def test_other_correct_code_passes(name):
    assert quick(getattr(correct_implementations, name)(), only="*.value")


def test_one_wrong_transpose_gives_a_small_counterexample_that_replays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = Path(right.__file__).read_text()
    Path("mine.py").write_text(source.replace("lyapunov(A_cl.T, M)", "lyapunov(A_cl, M)"))
    arguments = [
        "check",
        "mine.py",
        "--profile",
        "quick",
        "--only",
        "oe_gradient.value",
        "--json",
        "out.json",
    ]
    assert run(arguments) == 1
    result = json.loads(Path("out.json").read_text())
    example = result["checks"]["oe_gradient.value"]["counterexample"]
    assert len(example["inputs"]["A"]) <= 2
    assert all(float(2 * x).is_integer() for M in example["inputs"].values() for x in np.ravel(M))
    assert list(result["provenance"]["files"]) == ["mine.py"]
    pasted = {}
    exec(example["test"], pasted)
    with pytest.raises(AssertionError, match="rounding explains"):
        pasted["test_oe_gradient_value"]()
    Path("mine.py").write_text(source)
    pasted["test_oe_gradient_value"]()


@pytest.mark.slow
def test_results_depend_on_the_seed_alone(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, hypothesis, scipy.linalg\n"
        "if os.environ['PYTHONHASHSEED'] == '2':\n"
        "    hypothesis.settings.register_profile('default', max_examples=1, phases=[], derandomize=True)\n"
        "def lyapunov(A, W): return scipy.linalg.solve_continuous_lyapunov(A.T, -W)\n"
    )
    for number in "12":
        command = [
            sys.executable,
            "-m",
            "lqcert",
            "check",
            "mine.py",
            "--profile",
            "quick",
            "--json",
            f"{number}.json",
        ]
        environment = os.environ | {"PYTHONHASHSEED": number}
        assert subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True).returncode == 1
    first, second = (json.loads((tmp_path / f"{number}.json").read_text())["checks"] for number in "12")
    for entry in (*first.values(), *second.values()):
        entry.pop("seconds", None)
    assert first == second
    assert {path.name for path in tmp_path.iterdir()} == {"mine.py", "1.json", "2.json"}
    seeds = [quick("scipy", only="lyapunov.value", seed=seed).data["exhibits"] for seed in (0, 1)]
    assert seeds[0] != seeds[1]


@pytest.mark.usefixtures("breadth")
def test_declared_conventions_combine():
    def lqr_gradient(problem, K):
        _, _, Q, R, H, states = problem
        parts = [problem._replace(R=0 * R, horizon=H - 1), problem._replace(Q=0 * Q, horizon=H - 2)]
        total = sum((right.lqr_gradient(part, -K) for part in parts if part.horizon >= 0), 0 * K)
        return -total * len(states) / 2

    def lqr_pg(problem, K, step, steps):
        for _ in range(steps):
            K = K - step * lqr_gradient(problem, K)
        return K

    code = {
        "lqr_gradient": lqr_gradient,
        "lqr_pg": lqr_pg,
        "lyapunov": lambda A, W: -right.lyapunov(A.T, W),
        "riccati": lambda A, B, Q, R: right.riccati(A.T, B.T, Q, R),
        "kalman_gain": lambda *system: right.kalman_gain(*system).T,
    }
    undeclared = quick(code, only="*.value")
    assert failed(undeclared) == {f"{name}.value" for name in code}
    assert undeclared.checks["lqr_gradient.value"]["cause"].endswith(
        '"u=-Kx", "sum_over_states", "no_final_control_cost", "H_terms", "half_cost".'
    )
    conventions = "u=-Kx sum_over_states H_terms no_final_control_cost half_cost adjoint dual_form"
    declared = {"conventions": [*conventions.split(), "lyapunov:negated", "kalman_gain:transposed"]}
    assert quick(code | {"LQCERT": declared})


def test_a_declared_scope_is_respected():
    def oe_loss(plant, filter):
        assert len(plant.A) <= 2 and np.array_equal(plant.G, np.eye(len(plant.A)))
        return right.oe_loss(plant, filter)

    def lqr_cost(problem, K):
        assert problem.horizon < math.inf
        if problem.horizon > 30:
            raise NotImplementedError
        return right.lqr_cost(problem, K)

    scope = {"max_order": 2, "only_identity_G": True, "only_finite_horizon": True}
    record = quick({"oe_loss": oe_loss, "lqr_cost": lqr_cost, "LQCERT": scope})
    assert record
    assert record.checks["oe_loss.value"]["cases"] == 48
    assert "left out" in record.checks["lqr_cost.value"]["reason"]


def test_declining_nearly_every_case_is_no_pass():
    def lqr_pg(problem, K, step, steps):
        if steps:
            raise NotImplementedError
        return K

    record = quick({"lqr_pg": lqr_pg})
    assert record.exit_status == 3
    assert "as not implemented" in record.checks["lqr_pg.value"]["reason"]


def test_a_stub_is_not_tested_though_some_of_its_cases_are_swamped():
    def stub(*_):
        raise NotImplementedError

    name, options = "regularizer_gradient", {"LQCERT": {"dtype": "float32"}}
    assert quick({name: right.regularizer_gradient} | options).checks[f"{name}.value"]["conclusive"] < 48
    record = quick({"lyapunov": right.lyapunov, name: stub} | options)
    assert record
    assert record.checks[f"{name}.value"]["status"] == "not_tested"


def test_refusing_unstable_filters_alone_is_no_pass():
    def oe_loss(plant, filter):
        if right.oe_loss(plant, filter) < math.inf:
            raise NotImplementedError
        return math.inf

    assert quick({"oe_loss": oe_loss}).exit_status == 3


def test_a_loose_accuracy_does_not_pass_a_run_that_never_moves():
    record = quick({"irpg": lambda plant, filter, lam, max_steps: filter, "LQCERT": {"accuracy": 0.9}})
    assert record.exit_status == 3
    assert "without halving the gap" in record.checks["irpg.converges"]["reason"]


@pytest.mark.parametrize(("imaginary", "status"), [(1e-16j, 0), (1e-9j, 1)])
def test_only_rounding_may_be_imaginary(imaginary, status):
    assert quick({"lyapunov": lambda A, W: right.lyapunov(A, W) * (1 + imaginary)}).exit_status == status


def test_an_error_that_scipy_shares_is_blamed_on_no_slip():
    entry = quick("scipy", only="discrete_riccati.weak_coupling").checks["discrete_riccati.weak_coupling"]
    assert entry["status"] == "failed"
    assert "cause" not in entry


def test_nothing_tested_is_undecided_and_near_misses_are_named():
    record = quick({"lyapunow": right.lyapunov, "dlqe": right.kalman_gain})
    assert record.exit_status == 3
    assert "did you mean lyapunov?" in record.data["notes"][0]
    assert "discrete_predictor_gain or discrete_filter_gain" in record.data["notes"][1]


@pytest.mark.parametrize(
    "result",
    [None, "1", (1, 2), [[1], [1, 2]], object(), math.nan, 1j, np.zeros((0, 0)), np.ones((2, 2, 2))],
    ids=type,
)
@pytest.mark.parametrize("function", ["lyapunov", "recondition", "irpg"])
@pytest.mark.usefixtures("breadth")
def test_a_malformed_result_fails_and_is_reported(function, result):
    record = quick({function: lambda *_: result}, only=[function])
    assert record.exit_status == 1
    assert json.loads(record.to_json()) and reports.markdown(record)


def test_a_reused_output_buffer_fails():
    buffers = {}

    def lyapunov(A, W):
        X = buffers.setdefault(len(A), np.empty_like(A))
        X[:] = right.lyapunov(A, W)
        return X

    assert "call before" in quick({"lyapunov": lyapunov}).checks["lyapunov.pure"]["reason"]


def test_exits_and_prints_are_findings(capsys):
    def lyapunov(A, W):
        print("giving up")
        sys.exit(0)

    entry = quick({"lyapunov": lyapunov}).checks["lyapunov.value"]
    assert (entry["status"], entry["stderr"]) == ("failed", "giving up\n")
    assert capsys.readouterr().out == ""


def test_known_failures_and_stale_ones(tmp_path):
    listed = tmp_path / "known.toml"
    listed.write_text('lyapunov.value = "transposed"\n"riccati.value" = "mended since"\n')
    code = {"lyapunov": lambda A, W: right.lyapunov(A.T, W), "riccati": right.riccati}
    record = quick(code, only="*.value", known_failures=listed)
    assert record
    assert record.checks["lyapunov.value"]["status"] == "known_failure"
    assert record.data["notes"] == ["The known failure riccati.value is stale: it did not fail. Remove it."]
    assert failed(quick(code, only="*.value", known_failures=listed, strict=True)) == {"riccati.value"}


@pytest.mark.usefixtures("breadth")
def test_own_problems_are_cases():
    paths = [examples.path(name) for name in ("dc_motor", "tracker", "shift_system")]
    special = {"A": [[-123.0]], "C": 1, "W1": 1, "W2": 1}
    record = quick("scipy", only="*.value", problems=[*paths, special])
    assert record
    rows = record.data["exhibits"][0]["rows"]
    assert {row[1] for row in rows if row[2] == "passed"} >= {
        "oe_gradient",
        "discrete_filter_gain",
        "lqr_cost",
    }
    code = {"lyapunov": lambda A, W: right.lyapunov(A, W) * (1 + (A[0, 0] == -123))}
    assert quick(code)
    assert not quick(code, problems=[special])


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("absent.py", {}, "no such file"),
        ("absent_module", {}, "cannot be imported"),
        ("./worker", {}, "--exec"),
        ("json:absent", {}, "has no absent"),
        ("scipy", {"only": "lyapunov.valu"}, "did you mean lyapunov.value"),
        ("scipy", {"profil": "ci"}, "is no option; did you mean profile"),
        ("scipy", {"profile": "fast"}, "no profile"),
        ("scipy", {"known_failures": {"lyapunow": "why"}}, "did you mean lyapunov"),
        ("scipy", {"known_failures": {"lyapunov": ""}}, "needs a reason"),
        ({"lyapunov": lambda A: A}, {}, r"lyapunov\(A, W\)"),
        ({"LQCERT": {"dtyp": "float32"}}, {}, "did you mean dtype"),
        ({"LQCERT": {"dtype": "int8"}}, {}, "float64"),
        ({"LQCERT": {"conventions": ["u=-kx"]}}, {}, "did you mean u=-Kx"),
        ({"LQCERT": {"conventions": ["negated"]}}, {}, "needs its function"),
        ({"lqcert": {"dtype": "float32"}}, {}, "must be written LQCERT"),
    ],
)
def test_bad_input_is_named(target, options, message):
    with pytest.raises(InputError, match=message):
        check(target, **options)


@pytest.mark.usefixtures("breadth")
def test_the_python_starter_runs_and_is_never_overwritten(tmp_path):
    path = str(tmp_path / "adapter.py")
    assert run(["starter", path]) == 0
    assert run(["starter", path]) == 2
    assert run(["check", path, "--profile", "quick", "--only", "lyapunov,riccati"]) == 3
    assert run(["check", path, "--profile", "quick"]) == 0
    assert run(["check"]) == 2
