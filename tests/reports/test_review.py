"""The report of a real design, as a reviewer reads it."""

import copy
import re
from datetime import date

import numpy as np
import pytest
from media import READERS, Page, terminal
from sample_records import AWKWARD

from lqcert import reports
from lqcert.certify import certify, verify
from lqcert.formats.headline import headline
from lqcert.reports.views import view

UNSTABLE = {"A": 1, "C": 1, "W1": 3, "W2": 1}
NAMES = {"title": "Oven", "revision": "B", "state_names": ["heat"], "output_names": ["probe"]}
LABELS = {
    "stable": {"role": "design", "quality": "stable"},
    "optimal": {"role": "design", "quality": "optimal"},
    "a>1": {"role": "spec"},
    "b<2": {"role": "spec"},
}


@pytest.fixture(scope="module")
def observer():
    return certify(UNSTABLE, NAMES, L=3)


def items(record):
    sections = view(record).sections_for("pages")
    return {item.name: (part, item) for part in sections for item in part.blocks if hasattr(item, "tone")}


@pytest.mark.parametrize(
    ("verdicts", "rest"),
    [
        ({"stable": "proved", "other": "proved", "optimal": "proved"}, ": a gain is stable and optimal."),
        ({"stable": "proved", "a>1": "proved", "b<2": "proved"}, ": a gain is stable, and meets 2 specs."),
        ({"stable": "proved", "optimal": "refuted"}, ": a gain is not optimal, although it is stable."),
        ({"stable": "refuted", "optimal": "refuted"}, ": a gain is not stable or optimal."),
        ({"a>1": "proved", "b<2": "refuted"}, ": a gain misses b<2, although it meets a>1."),
        ({"stable": "proved", "other": "refuted"}, ": a gain fails other, although it is stable."),
        ({"stable": "undecided"}, ": a gain is not shown to be stable."),
        ({"other": "proved"}, " for a gain: the filter exists."),
    ],
)
def test_the_headline_is_a_sentence(verdicts, rest):
    outcome = min(verdicts.values(), key=["refuted", "undecided", "proved"].index)
    said = headline(outcome, "A gain", verdicts, {"other": "The filter exists."}, LABELS)
    assert said == outcome.capitalize() + rest


def test_the_headline_gives_a_shortcoming_that_was_not_required_but_no_mere_fact():
    record = certify(UNSTABLE, L=0.5, require="observable")
    assert record and re.search(
        r"\. It is not stable.* or optimal, which was not required\.$", record.headline
    )
    assert "plant_stable" not in record.headline


def test_the_headline_has_the_time_domain_and_none_of_the_users_words(observer):
    assert observer.headline == (
        "Proved: an observer gain for a continuous-time plant of order 1 is stable and optimal."
    )
    assert "discrete-time plant of order 1 (dt = 0.25)" in certify(UNSTABLE, dt=0.25).headline


@pytest.mark.parametrize("medium", READERS)
def test_a_report_shows_what_was_certified(observer, medium):
    text = READERS[medium](observer)
    for expected in ("L_predictor (1 × 1)", "heat", "probe", "continuous time"):
        assert expected in text
    assert "Oven, revision B" in text and str(date.today()) in text


@pytest.mark.parametrize("medium", READERS)
def test_names_stay_text(medium):
    record = certify(UNSTABLE, title=AWKWARD, revision=AWKWARD, state_names=[AWKWARD], L=3)
    assert READERS[medium](record).count(AWKWARD) >= 4


def test_every_medium_has_the_same_order(observer):
    titles = ["Required claims", "What was certified", "Values", "Other claims", "Theory of policy search"]
    for text in (terminal(observer), reports.markdown(observer), Page(reports.html(observer)).text):
        assert re.search(".*".join(titles), text, re.DOTALL)


def test_a_fact_is_red_only_if_it_is_required(observer):
    assert items(observer)["plant_stable"][1].tone == "neutral"
    assert items(certify(UNSTABLE, L=3, require="plant_stable"))["plant_stable"][1].tone == "bad"


def test_theory_and_what_does_not_apply_fold_away_unless_required(observer):
    found = items(observer)
    assert [found[name][0].folded for name in ("kalman_controllable", "solution", "optimal")] == [1, 1, 0]
    found = items(certify(UNSTABLE, L=3, require="kalman_controllable,solution"))
    assert not found["kalman_controllable"][0].folded and not found["solution"][0].folded


def test_six_digits_show_and_the_rest_is_on_request():
    record = certify(UNSTABLE, L=4)  # the loss is 19/6
    shown, _, folded = reports.html(record).rpartition("More digits")
    assert "3.16667<" in shown and "3.1666666666666666666666666" in folded
    assert "3.16667\n" in terminal(record)
    assert "3.166666667\n" in terminal(certify(UNSTABLE, L=4, digits=10))


@pytest.mark.parametrize(
    ("part", "name", "change"),
    [("claims", "optimal", {"quality": "safe"}), ("given", "A", {"meaning": "safe"})],
)
def test_verify_does_not_repeat_a_forged_legend(observer, part, name, change):
    forged = copy.deepcopy(observer.data)
    forged["legend"][part][name] |= change
    result = verify(forged)
    assert result.faults == [f"legend.{part}"] and "safe" not in reports.markdown(result)


@pytest.mark.parametrize(
    ("spec", "status", "value"),
    [
        ("loss<=4", "proved", "loss is 3.16667"),
        ("loss>=3.166667", "refuted", "loss is 3.1666666666666666666"),
    ],
)
def test_specs_come_first_with_enough_digits_to_show_their_verdict(spec, status, value):
    record = certify(UNSTABLE, L=4, specs=[spec])
    section, item = items(record)[spec]
    assert section == view(record).sections_for("pages")[0]
    assert item.status == status and item.statement.startswith(value)


def test_margins_are_named_by_input_and_a_spec_in_decibels_is_answered_in_them():
    loop = {"A": [[1, 0], [0, -1]], "B": "I", "K": [[-4, 0], [0, -3]], "dt": 0}
    record = certify(loop, input_names=["left", "right"], specs=["gain_margin_lower<=-6dB"])
    text = terminal(record)
    assert "gain_margin_lower is 0.25" in text and "about -12.0 dB" in text
    assert re.search(r"gain_margin_upper +infinite", text)
    assert re.search(r"At each input\n.*\n +left +1.2 +0.25 .*\n +right +2 +0 ", text)


def test_a_matrix_too_wide_for_a_sheet_is_split_and_loses_nothing():
    row = [f"-1.234{k}e-14" for k in range(11, 35, 2)]
    record = certify(A=-np.eye(12), B=np.ones((12, 1)), K=[row], dt=0, state_names=list("abcdefghijkl"))
    page = reports.html(record)
    assert "K (1 × 12), further columns" in page
    assert re.findall(r">(-1\.234\d\de-14)<", page) == row


def test_a_true_record_of_a_refutation_is_not_green(observer):
    assert view(verify(observer)).tone == "good"
    assert view(verify(certify(UNSTABLE, L=4))).tone == "noted"


def test_expressions_show_as_written_and_a_list_stands_upright():
    record = certify(A=[[0, 1], ["-k", -1]], B=[0, "1/k"], K=[-1, -1], dt=0, uncertain={"k": [1, 3]})
    text = reports.markdown(record)
    assert "B (2 × 1)" in text and "| 1/k |" in text and "**k:** 1 to 3" in text
    assert "is about the nominal plant" in text.partition("##")[0]


def test_verify_compares_the_names_with_the_files(observer):
    assert verify(observer, UNSTABLE, NAMES, L=3)
    assert verify(observer, UNSTABLE, NAMES | {"revision": "C"}, L=3).faults == ["files"]
