"""A checked function is one declaration, and all else follows from it or is tested against it."""

import json
import pkgutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from lqcert.conformance import Isolated, check, check_answers, export_vectors, protocol, write_starter
from lqcert.conformance.targets import as_implementation
from lqcert.properties import groups
from lqcert.properties.answers import size_of
from lqcert.properties.cases import Supply
from lqcert.properties.conventions import OF_RESULTS
from lqcert.properties.functions import Function
from lqcert.properties.implementations import Scope
from lqcert.properties.registry import FUNCTIONS
from lqcert.properties.signatures import Group, Quantity
from lqcert.properties.strategies.choices import definite_matrix, nonzero_matrix
from lqcert.properties.strategies.dynamics import growth, stable_matrix

MANUAL = "".join(page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md"))


def moments(arithmetic, inputs):
    A, x, P = (arithmetic.matrix(inputs[name]) for name in ("A", "x0", "P0"))
    covariances = []
    for W in inputs["W"]:
        x, P = A @ x, A @ P @ A.mT + arithmetic.matrix(W)
        covariances.append([P])
    return [x, arithmetic.block(covariances)]


def model(choose, shape, scope):
    return {
        "A": stable_matrix(choose, shape._replace(discrete=True)),
        "x0": nonzero_matrix(choose, shape.n, 1),
        "P0": definite_matrix(choose, shape.n),
        "W": np.array([definite_matrix(choose, shape.n) for _ in range(choose((2, 1, 3)))]),
    }


SQUARE = ("state", "state")
PROPAGATE = Function(
    "propagate",
    (
        Group(
            "model",
            (Quantity("A", SQUARE), Quantity("x0", ("state", "one")), Quantity("P0", SQUARE, ("definite",))),
        ),
        Quantity("W", ("time", *SQUARE), ("definite",)),
    ),
    (Quantity("x", ("state", "one")), Quantity("P", ("time", *SQUARE), ("semidefinite",))),
    meaning="The last mean, and every covariance",
    formula=moments,
    supply=Supply(model, 3),
)
ADAPTER = """
import numpy as np
def propagate(model, W):
    A, x, P = model
    covariances = []
    for noise in W:
        x, P = A @ x, A @ P @ A.T + noise
        covariances.append(P)
    return x.ravel(), np.array(covariances)
"""


@pytest.fixture
def _toy(monkeypatch, tmp_path):
    monkeypatch.setitem(FUNCTIONS, "propagate", PROPAGATE)
    monkeypatch.chdir(tmp_path)
    Path("right.py").write_text(ADAPTER)
    Path("wrong.py").write_text(ADAPTER.replace("= model", "= model; A = A.T"))


@pytest.mark.usefixtures("_toy")
def test_one_declaration_gives_checks_and_causes():
    for target in (Isolated("right.py"), "reference"):
        checks = check(target, profile="quick", only="propagate").checks
        assert {name: entry["status"] for name, entry in checks.items()} == {
            f"propagate.{name}": "passed"
            for name in ("value", "invariance", "deterministic", "pure", "structure")
        }
    entry = check("wrong.py", profile="quick", only="propagate.value", shrink=False).checks["propagate.value"]
    assert entry["cause"] == "A is transposed."
    pasted = {}
    exec(entry["counterexample"]["test"], pasted)
    with pytest.raises(AssertionError, match="rounding explains"):
        pasted["test_propagate_value"]()


@pytest.mark.usefixtures("_toy")
def test_one_declaration_gives_starters_and_requests():
    for name in ("adapter.py", "worker.c", "worker.m"):
        write_starter(name)
    assert as_implementation("adapter.py").functions == tuple(FUNCTIONS)
    assert PROPAGATE.meaning in Path("adapter.py").read_text("utf-8")
    for name in ("worker.c", "worker.m"):
        assert "propagate(A, x0, P0, W) -> x, P" in Path(name).read_text()
    assert protocol.request(1, "propagate", {"W": np.ones((2, 1, 1))}) == b"1 propagate 2 1 1.0 1.0\n"


@pytest.mark.usefixtures("_toy")
@pytest.mark.parametrize(("adapter", "status"), [("right.py", 0), ("wrong.py", 1)])
def test_one_declaration_gives_vectors(adapter, status):
    assert export_vectors("vectors.json", only="propagate") == 48
    code, answers = as_implementation(adapter), {}
    for vector in json.loads(Path("vectors.json").read_text())["vectors"]:
        inputs = {name: np.array(value) for name, value in vector["inputs"].items()}
        answers[vector["id"]] = [M.tolist() for M in code.call("propagate", inputs)]
    Path("answers.json").write_text(json.dumps({"format": 1, "answers": answers}))
    assert check_answers("vectors.json", "answers.json").exit_status == status


def test_a_function_must_have_its_result_judged():
    with pytest.raises(ValueError, match="no property that judges its result"):
        replace(PROPAGATE, has_one_answer=False)


def test_every_group_is_registered():
    modules = [
        import_module(f"{groups.__name__}.{each.name}") for each in pkgutil.iter_modules(groups.__path__)
    ]
    assert {function for module in modules for function in module.FUNCTIONS} == set(FUNCTIONS.values())


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=str)
def test_the_manual_has_the_function_and_its_conventions(function):
    assert f"| `{function}` | {function.meaning} |" in MANUAL
    for name, convention in function.all_conventions.items():
        assert f"| `{'FUNCTION:' * (convention in OF_RESULTS)}{name}` |" in MANUAL


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=str)
def test_cases_have_the_declared_axes_and_constraints(function):
    for index in range(12):
        inputs = function.supply.case(function, 0, index, Scope()).inputs
        sizes = function.sizes(inputs)
        for name, argument in function.arguments.items():
            M = inputs[name]
            assert np.shape(M) == tuple(sizes[axis] for axis in argument.axes)
            assert not argument.symmetric or np.array_equal(M, M.mT)
            assert not argument.semidefinite or np.linalg.eigvalsh(M).min() >= -1e-14 * size_of([M])
            assert "definite" not in argument.constraints or np.linalg.eigvalsh(M).min() > 0
            assert "stable" not in argument.constraints or growth(M, function.discrete) < function.discrete
