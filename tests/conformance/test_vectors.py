import json

import numpy as np
import pytest

from lqcert.cli.main import run
from lqcert.conformance import check_answers, export_vectors
from lqcert.conformance.inputs import read_inputs
from lqcert.conformance.targets import as_implementation
from lqcert.formats.errors import InputError
from lqcert.properties.registry import FUNCTIONS


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors.json"
    assert (
        run(["vectors", "export", str(path), "--only", "lyapunov,lqr_cost,oe_gradient,recondition,lqr_gain"])
        == 0
    )
    return path


@pytest.fixture
def answers(vectors):
    scipy = as_implementation("scipy")

    def answer(vector):
        parts = [
            M.tolist()
            for M in scipy.call(
                vector["function"], read_inputs(FUNCTIONS[vector["function"]], vector["inputs"])
            )
        ]
        return parts if len(parts) > 1 else parts[0]

    return {vector["id"]: answer(vector) for vector in json.loads(vectors.read_text())["vectors"]}


def judged(vectors, answers):
    path = vectors.with_name("answers.json")
    path.write_text(json.dumps({"format": 1, "answers": answers}))
    return check_answers(vectors, path)


def test_right_answers_pass_with_and_without_the_runner(vectors, answers):
    assert judged(vectors, answers)
    assert run(["vectors", "judge", str(vectors), str(vectors.with_name("answers.json"))]) == 0
    listed = [
        vector for vector in json.loads(vectors.read_text())["vectors"] if vector["function"] == "lyapunov"
    ]
    for vector in listed:
        assert (
            np.linalg.norm(np.subtract(answers[vector["id"]], vector["expected"][0]))
            <= vector["tolerances"][0]
        )
    adjoint = [any("adjoint" in target for target in vector["targets"]) for vector in listed]
    assert any(adjoint) and not all(adjoint)


def test_wrong_answers_fail_with_their_cause(vectors, answers):
    wrong = {name: np.negative(M).tolist() for name, M in answers.items() if name.startswith("lqr_gain")}
    checks = judged(vectors, wrong).checks
    assert "u = −K x" in checks["lqr_gain.value"]["cause"]
    assert checks["lyapunov.value"]["status"] == "inconclusive"


def test_a_function_left_unanswered_is_no_pass_unless_it_is_unsupported(vectors, answers):
    given = {name: M for name, M in answers.items() if name.startswith("lyapunov")}
    assert judged(vectors, given).exit_status == 3
    record = judged(vectors, dict.fromkeys(answers, "unsupported") | given)
    assert (record.exit_status, record.headline) == (0, "Passed: 1 check. Not tested: 4 functions.")


@pytest.mark.parametrize("answer", [None, "nan", {"error": "singular"}, [], [[1, 2, 3]]])
def test_one_bad_answer_fails(vectors, answers, answer):
    assert judged(vectors, answers | {"lyapunov_0": answer}).exit_status == 1


def test_a_missing_answer_fails_unless_it_is_unsupported(vectors, answers):
    assert judged(vectors, answers | {"lyapunov_0": "unsupported"})
    del answers["lyapunov_0"]
    assert judged(vectors, answers).exit_status == 1
    assert judged(vectors, {}).exit_status == 3


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"riccati_0": 1}, "another file"),
        ({"lyapunov_0": [[1], [1, 2]]}, "one length"),
        ({"lyapunov_0": "x"}, "not a number"),
    ],
)
def test_unreadable_answers_are_bad_input(vectors, answers, message):
    with pytest.raises(InputError, match=message):
        judged(vectors, answers)


def test_export_keeps_other_files(tmp_path):
    path = tmp_path / "plant.json"
    path.write_text('{"A": -1}')
    with pytest.raises(InputError, match="no file of vectors"):
        export_vectors(path, only="lyapunov")
    assert path.read_text() == '{"A": -1}'
