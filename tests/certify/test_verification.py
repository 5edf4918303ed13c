import copy
import json
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from fuzz_certificates import fuzz

from lqcert import examples
from lqcert.certify import InputError, certify, verify
from lqcert.cli.main import run
from lqcert.formats.certificate import overall


@pytest.fixture(scope="module")
def honest():
    return json.loads(certify(examples.path("example_3_2")).to_json())


def changed(data, path, value):
    data = copy.deepcopy(data)
    *parents, last = path
    table = data
    for key in parents:
        table = table[key]
    table[last] = value
    return data


def test_a_true_certificate_verifies_refutations_included(honest, tmp_path):
    (tmp_path / "proof.json").write_text(json.dumps(honest))
    assert run(["verify", str(tmp_path / "proof.json")]) == 0


@pytest.mark.parametrize(
    ("path", "value", "named"),
    [
        (("claims", "optimal", "verdict"), "proved", "optimal"),
        (("claims", "informative", "verdict"), "proved", "informative"),
        (("claims", "observable", "verdict"), "refuted", "observable"),
        (("claims", "observable", "rank"), 1, "observable"),
        (("claims", "stationary", "exact"), False, "stationary"),
        (("claims", "stationary", "invented"), True, "stationary"),
        (("claims", "optimal", "values", "output_gap", "upper", 1), "0.4", "optimal"),
        (("claims", "invented"), {"verdict": "proved"}, "invented"),
        (("claims", "outcome"), {"verdict": "proved"}, "outcome"),
        (("claims", "values.gap"), {"verdict": "proved"}, "values.gap"),
        (("omitted", "optimal"), "Does not apply.", "optimal is omitted"),
        (("values", "gap", "upper"), "0.4" + "9" * 200, "values.gap"),
        (("values", "loss", "lower"), "2.5" + "0" * 60 + "1", "values.loss"),
        (("values", "loss"), {"lower": "3", "upper": "2"}, "values.loss"),
        (("values", "regularizer"), {"lower": "0", "upper": "1e9999"}, "values.regularizer"),
        (("values", "loss"), {"lower": [], "upper": []}, "values.loss"),
        (("matrices", "P", "lower", 0, 1), "1e-60", "matrices.P"),
        (("inputs", "W1", 0, 0), 3.0000000000000004, "values.optimal_loss"),
        (("inputs", "A_K", 0, 0), 2.0, "filter_stable"),
        (("inputs", "A", 0, 0), 1.0, "stationary"),
        (("settings", "tolerance"), "0.6", "optimal"),
        (("settings", "lam"), "1", "stationary"),
        (("outcome",), "proved", "outcome"),
        (("required",), ["stationary"], "outcome"),
        (("subject",), "gain", "outcome"),
        (("title",), "Approved", "title"),
        (("approved",), True, "approved"),
        (("claims", "optimal", "statement"), "Approved", "optimal"),
        (("claims", "optimal", "reason"), "Approved", "optimal"),
        (("claims", "optimal", "remedy"), "Approved", "optimal"),
        (("claims", "optimal", "slips"), ["Approved"], "optimal"),
        (("claims", "informative", "verdict"), "undecided", "informative"),
        (("values", "gap", "bracket"), "Approved", "values.gap"),
        (("values", "gap", "notes"), "Approved", "values.gap"),
        (("omitted", "extrapolates"), "Approved", "omitted.extrapolates"),
    ],
)
def test_a_false_statement_fails_and_is_named(honest, path, value, named):
    result = verify(changed(honest, path, value))
    assert result.exit_status == 1 and named in result.faults
    assert "Approved" not in result.to_json()


@pytest.mark.parametrize("format", [1, 2])
def test_no_claim_can_be_deleted(honest, format):
    for name in honest["claims"].keys() - ({"noise_semidefinite", "decay"} if format == 1 else set()):
        data = changed(honest, ("format",), format)
        del data["claims"][name]
        data["required"] = [other for other in data["required"] if other != name]
        data["outcome"] = overall(data["claims"], data["required"])
        assert name in verify(data).faults


def test_no_fact_or_value_can_be_deleted(honest):
    data = copy.deepcopy(honest)
    del data["values"]["gap"], data["claims"]["stationary"]["exact"]
    assert set(verify(data).faults) == {"values.gap", "stationary"}


def test_the_headline_gives_what_weakens_a_true_certificate():
    result = verify(certify(A=-1, C=1, W1=3, W2=1, L=9, require="filter_stable", tolerance="0.01"))
    assert result and "leave out optimal (refuted)" in result.headline and "0.01" in result.headline


def test_what_cannot_be_checked_is_not_repeated(honest):
    data = changed(honest, ("provenance", "files"), {"Approved.json": "0" * 64})
    data["notes"], data["exhibits"][0]["title"] = ["Approved"], "Approved"
    result = verify(data)
    assert "Approved" not in result.to_json() and "hashes and notes are unchecked" in result.headline


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("values", "gap"), {"lower": "-inf", "upper": "7"}),
        (("values", "gap"), {"lower": "0.4" + "9" * 200, "upper": "0.5" + "0" * 200 + "1"}),
    ],
)
def test_a_change_that_leaves_it_true_still_verifies(honest, path, value):
    assert verify(changed(honest, path, value))


def test_a_claim_with_a_witness_cannot_be_passed_off_as_omitted(honest):
    data = changed(honest, ("omitted", "saddle"), "Does not apply.")
    del data["claims"]["saddle"]
    assert verify(data).faults == ["saddle is omitted"]


@pytest.mark.parametrize(
    "name", [name for name in examples.names() if name.startswith(("misprint", "example"))]
)
def test_every_claim_on_request_verifies(name):
    assert verify(certify(examples.path(name), also="all"))


def test_a_true_bound_that_cannot_be_proved_is_not_confirmed():
    data = certify(A=-1, C=1, W1=3, W2=1, L=2).data
    data["values"]["gap"] = {"lower": "0", "upper": "0.1" + "6" * 3500 + "7"}
    data["values"]["loss"] = {"lower": "1", "upper": "1.2"}
    assert verify(data)
    data = certify(A="-1/3", C=1, W1="5/3", W2=1).data
    data["values"]["optimal_loss"] = {"lower": "1", "upper": "1"}
    assert verify(data).data["statements"]["values.optimal_loss"]["status"] == "unconfirmed"


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("format",), 3),
        (("values", "gap", "lower"), 0.5),
        (("inputs", "A"), "x"),
        (("required",), ["absent"]),
    ],
)
def test_a_malformed_certificate_is_bad_input(honest, path, value):
    with pytest.raises(InputError):
        verify(changed(honest, path, value))


def test_damaged_certificates_give_only_clear_errors():
    outcomes = fuzz(300, seed=0)
    assert outcomes["refused"] and outcomes["failed"] and outcomes["verified"]


def test_certify_and_verify_import_no_optimiser_or_algebra_system():
    script = (
        "import sys; from lqcert import examples; from lqcert.certify import certify, verify;"
        "assert verify(certify(examples.path('dc_motor'), examples.path('dc_motor_filter')));"
        "print(*sorted({'sympy', 'cvxpy', 'hypothesis', 'matplotlib', 'scipy.optimize'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
    )


def test_inputs_are_stored_exactly():
    A = np.array([[Fraction(-1, 3), 0.1], [0, -1e-320]], dtype=object)
    stored = json.loads(certify(A=A, C=[1, 1], W1="I", W2=1, L=[1, 1]).to_json())["inputs"]["A"]
    assert [[Fraction(entry) for entry in row] for row in stored] == A.tolist()
