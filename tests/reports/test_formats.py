import io
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import sample_records as samples
from media import PAGES, READERS, Page, Terminal, html_page, markdown_page, terminal
from sample_records import AWKWARD, CONTROLS, KINDS

from lqcert import reports
from lqcert.formats.errors import InputError
from lqcert.reports.as_markdown import MAX_BYTES

SPELLED_OUT = r"\x1b[31m\x00\x07\r\x9b\u202e\udcff\uffff"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("medium", READERS)
def test_users_text_stays_text(kind, medium):
    read = READERS[medium]
    text = read(kind(AWKWARD + CONTROLS))
    assert text.count(AWKWARD + SPELLED_OUT) >= 3
    assert text.count("<script>") == read(kind("harmless")).count("harmless")
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("parse", [html_page, markdown_page])
@pytest.mark.parametrize(
    "text", [AWKWARD, "a\n\n# b\n| c |", "</pre></details>", "\\", "~~a~~ __b__ ![c](d)"]
)
def test_users_text_adds_no_markup(parse, text):
    for kind in KINDS:
        assert parse(kind(text)).tags == parse(kind()).tags


@pytest.mark.parametrize("note", ["- a", "+ a", "1. a", "2) a", "---", "# a", "> a", "    a", "[a]: b"])
def test_a_note_that_looks_like_a_markdown_block_stays_text(note):
    record = samples.summary()
    record.data["notes"] = [note]
    assert markdown_page(record).tags == markdown_page(samples.summary()).tags
    assert note.strip() in markdown_page(record).text


@pytest.mark.parametrize("kind", KINDS)
def test_the_verdict_comes_first(kind):
    record = kind()
    assert terminal(record).startswith(record.headline + "\n")
    assert reports.markdown(record).partition("\n")[0].endswith(record.headline)
    assert Page(reports.html(record).partition("<body>")[2]).text.strip().startswith(record.headline)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("medium", PAGES)
def test_pages_state_their_scope_and_origin(kind, medium):
    text = PAGES[medium](kind())
    for expected in ("What is and is not proved", "never proof", "numpy 2.3.1", "1234", "ab" * 32):
        assert expected in text
    assert kind().data["provenance"]["command"] in text


@pytest.mark.parametrize("medium", PAGES)
def test_certificate_pages_give_reasons_and_numbers_but_no_witness(medium):
    text = PAGES[medium](samples.certificate(size=(1000, 1000)))
    for expected in ("By Lyapunov.", "Try plain", "Does not apply plain", "31 digits", "Bracketed plain"):
        assert expected in text
    assert "P (1000 × 1000)" in text
    assert "Abridged from 40 rows" in text
    assert "unshown" not in text
    assert len(text) < len(PAGES[medium](samples.certificate(size=(13, 13)))) + 50


def test_the_terminal_gives_reasons_only_where_a_claim_does_not_hold():
    text = terminal(samples.certificate(required=["optimal", "weak_pl"]))
    assert re.search(r"refuted +optimal +Optimal.\n +A gap.", text)
    assert re.search(r"omitted +weak_pl +Does not apply", text)
    assert "Remedy: Try plain" in text
    assert "kalman_gain (2 × 1)" in text
    assert "By Lyapunov" not in text
    assert "P (" not in text


def test_the_terminal_warns_of_a_fragile_proof_and_of_missing_digits():
    record = samples.certificate()
    assert "known to" not in terminal(record)
    record.claims["filter_stable"]["fragile"] = True
    record.data["settings"]["digits"] = 40
    assert "By Lyapunov." in terminal(record)
    assert terminal(record).count("known to 31 digits") == 2


def test_the_terminal_puts_failures_first_and_gives_one_line_to_a_functions_passes():
    record = samples.conformance()
    record.checks["f_passed.pure"] = record.checks["passed.plain"]
    text = terminal(record)
    assert "Checks: 1 failed, 1 known failure, 2 passed. Advisory: 1 failed. Functions: 1 not tested." in text
    assert re.search(r"Checks\n +failed +failed.plain", text)
    assert re.search(r"passed +f_passed +passed.plain, pure\n", text)


def test_no_digits_are_claimed_for_an_entry_that_may_be_zero():
    record = samples.certificate()
    record.data["matrices"]["kalman_gain"]["lower"][0] = ["-1e-40"]
    assert "These entries are known to 31 digits or possibly zero." in reports.markdown(record)


def test_a_narrow_terminal_wraps_prose_and_never_the_test_to_paste(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.delenv("NO_COLOR", raising=False)
    record = samples.conformance()
    record.checks["failed.plain"]["cause"] = "word " * 50
    test = record.checks["failed.plain"]["counterexample"]["test"]
    assert "\x1b[31m" in terminal(record, Terminal)
    monkeypatch.setenv("NO_COLOR", "1")
    text = terminal(record, Terminal)
    assert "\x1b" not in text
    assert f"\n{test}" in text
    assert max(len(line) for line in text.splitlines() if "word" in line) <= 70


def test_a_stream_that_cannot_encode_the_symbols_still_gets_the_verdict():
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    reports.show(samples.certificate(), stream)
    assert stream.buffer.getvalue().startswith(b"Refuted for title plain: optimal.")


@pytest.mark.parametrize(
    ("record", "failures", "errors"),
    [
        (samples.certificate(), 1, 0),
        (samples.certificate(required=["filter_stable"]), 0, 0),
        (samples.certificate(required=["stationary", "weak_pl"]), 0, 2),
        (samples.verification(status="confirmed"), 0, 0),
        (samples.verification(status="unconfirmed"), 1, 0),
        (samples.conformance(), 1, 0),
        (samples.conformance(statuses=["passed", "known_failure"]), 0, 0),
        (samples.conformance(statuses=["passed"], strict=True), 1, 0),
        (samples.conformance(statuses=["passed", "inconclusive"]), 0, 1),
        (samples.conformance(statuses=["not_tested"]), 0, 1),
        (samples.reproduction(), 0, 0),
        (samples.reproduction(statuses=[]), 0, 1),
        (samples.batch(outcomes=["proved"]), 0, 0),
        (samples.batch(outcomes=["proved", "bad_input", "undecided"]), 1, 1),
        (samples.summary(), 0, 0),
        (samples.summary(succeeded=False), 0, 1),
    ],
)
def test_junit_fails_exactly_when_the_command_does(record, failures, errors):
    root = ElementTree.fromstring(reports.junit(record).encode())
    assert len(root.findall("*/testcase/failure")) == int(root.get("failures")) == failures
    assert len(root.findall("*/testcase/error")) == int(root.get("errors")) == errors
    assert len(root.findall("*/testcase")) == int(root.get("tests")) > 0
    assert bool(record) == (failures + errors == 0)
    # Jenkins' schema allows no other attribute here.
    assert set(root.attrib) <= {"name", "time", "tests", "failures", "errors"}
    assert all(float(node.get("time")) >= 0 for node in [root, *root, *root.iter("testcase")])


@pytest.mark.parametrize("checks", [150, 3000])
def test_markdown_is_bounded_and_keeps_what_matters_most(checks):
    record = samples.conformance()
    record.checks.update({f"check_{number}": record.checks["failed.plain"] for number in range(checks)})
    text = reports.markdown(record)
    assert len(text.encode()) <= MAX_BYTES
    for expected in ("Failed: failed.plain", "left out", "Test to paste", "testing, not proof", "ab" * 32):
        assert expected in text


def test_notebook_styles_apply_to_the_report_alone():
    fragment = samples.certificate(plots=True)._repr_html_()
    (style,) = re.findall("<style.*?>(.*?)</style>", fragment, re.DOTALL)
    selectors = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/|\([^()]*\)", "", style))
    assert len(selectors) > 20
    for selector in ",".join(selectors).split(","):
        assert selector.split()[0] in (".lqcert-report", "@media")
    assert not {"html", "body", "script"} & set(Page(fragment).tags)


def test_save_goes_by_the_suffix(tmp_path):
    record = samples.summary()
    for name, start in {"a.HTML": "<!DOCTYPE", "a.md": "# ", "a.xml": "<?xml", "a.json": "{"}.items():
        reports.save(record, tmp_path / name)
        assert (tmp_path / name).read_text("utf-8").startswith(start)
    assert json.loads((tmp_path / "a.json").read_text()) == record.data
    with pytest.raises(InputError, match=r"a\.pdf: .* must end in"):
        reports.save(record, tmp_path / "a.pdf")


def test_only_a_page_loads_the_heavy_libraries():
    script = """
import runpy, sys
import lqcert.cli.output
from lqcert import reports
record = runpy.run_path(sys.argv[1])["certificate"](plots=True)
reports.show(record), reports.markdown(record), reports.junit(record)
sys.exit(sorted({"jinja2", "matplotlib", "numpy", "rich"} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", script, samples.__file__], capture_output=True)
    assert result.returncode == 0, result.stderr
