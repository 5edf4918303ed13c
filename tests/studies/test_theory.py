"""oe-landscape and lqr-theory, and the rules by which a finding is called proved."""

import pytest
from small_studies import findings, small, statuses  # noqa: F401

from lqcert import examples
from lqcert.certify import certify
from lqcert.certify.control import shift
from lqcert.certify.identities import Instance
from lqcert.reference.control import shift_system
from lqcert.studies import lqr_theory, oe_landscape, reproduce
from lqcert.studies.evidence import by_counterexample, by_instances, on_samples

pytestmark = pytest.mark.usefixtures("small")


def test_examples_are_proved_lemmas_observed_and_misprints_disproved():
    found = list(findings("oe-landscape").values())
    assert [finding["status"] for finding in found] == (
        ["proved"] * 4 + ["observed"] * 10 + ["not_reproduced"] * 4
    )
    assert all(finding["obtained"].startswith("Disproved") for finding in found[-4:])


@pytest.mark.parametrize(("gamma", "known"), [(1, -1.335), (10, -0.2045), (100, -0.02130), (1000, -0.002138)])
def test_the_least_eigenvalues_are_the_independently_measured_ones(gamma, known):
    assert list(map(float, oe_landscape._least_eigenvalue(gamma))) == pytest.approx([known] * 2, rel=4e-4)


def test_the_lqr_theory_is_proved_only_where_every_case_is_covered():
    assert statuses("lqr-theory") == {
        "Exploration is needed": "observed",
        "No exploration": "proved",
        "Shift system, D dividing H": "proved",
        "Random systems": "observed",
        "Large random systems": "observed",
    }


def test_a_wrong_formula_or_system_is_not_proved(monkeypatch):
    monkeypatch.setattr(shift, "shift_ratio", shift.shift_bound)
    monkeypatch.setattr(lqr_theory, "identity_system", shift_system)
    monkeypatch.setattr(lqr_theory, "STEP", 10)
    found = findings("lqr-theory")
    for name in ("Shift system, D dividing H", "No exploration", "Large random systems"):
        assert found[name]["status"] == "not_reproduced"
    assert found["Shift system, D dividing H"]["obtained"].startswith("This fails: the ratio")


def test_proofs_are_never_stored(tmp_path):
    reproduce("lqr-theory")
    assert not list(tmp_path.iterdir())


def test_instances_keep_their_scope_and_none_prove_nothing():
    held = [Instance("a, for all x", "family", True), Instance("b at 2", "point", True)]
    assert by_instances("", "", held)["obtained"] == "For all x: a. Exactly: b at 2."
    assert by_instances("", "", [])["status"] == "not_reproduced"


def test_samples_never_prove_and_one_refutation_outweighs_them():
    good, bad = (certify(examples.path(name)) for name in ("misprint_bound_4_1", "example_3_1"))
    assert on_samples("", "", [good, good], "optimal")["status"] == "observed"
    mixed = on_samples("", "", [good, bad], "optimal")
    assert mixed["status"] == "not_reproduced"
    assert "refuted on 1" in mixed["obtained"]
    assert on_samples("", "", [bad], "weak_pl")["status"] == "not_reproduced"
    assert by_counterexample("", "", "case", good, "optimal")["obtained"].startswith("Not disproved")
