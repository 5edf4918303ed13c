import html
import json
import re

import pytest
from browser import CHROMIUM, chromium
from sample_records import AWKWARD, CONTROLS, KINDS

from lqcert import reports

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")

WIDTHS = (390, 1200)
# A frame gives a page an exact width, which a headless window does not.
MEASURE = """<script>
const all = () => [...document.querySelectorAll("iframe")];
onload = () => document.body.textContent = JSON.stringify(all().map(frame => {
  const page = frame.contentDocument;
  return {
    name: frame.name,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    links: page.querySelectorAll("[src], [href]:not([href^='#'], [href^='data:'])").length,
    imports: /@import|url\\((?!#)/.test(page.documentElement.outerHTML),
    scripts: page.scripts.length,
    ran: "ran" in page.body.dataset,
    plots: [...page.querySelectorAll("svg")].filter(svg => svg.clientHeight > 150).length,
    text: page.body.innerText,
  };
}));
</script>"""
SCRIPT = "<script>document.body.dataset.ran = 1</script>"
TEXT = f"{SCRIPT}<img src=missing.png> {AWKWARD}"


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    pages = {kind.__name__: reports.html(kind(TEXT + CONTROLS + "w" * 90, plots=True)) for kind in KINDS}
    pages["unescaped"] = (
        f"<body style='cursor: url(missing.png)'><pre>{TEXT.replace('alert', 'Number')}{'w' * 200}</pre>"
    )
    pages["tampered"] = pages["summary"].replace("</body>", f"{SCRIPT}</body>")
    frames = [
        f'<iframe name="{name} {width}" width="{width}" srcdoc="{html.escape(page)}"></iframe>'
        for name, page in pages.items()
        for width in WIDTHS
    ]
    (folder / "frames.html").write_text(f"<meta charset=utf-8>{MEASURE}{''.join(frames)}", "utf-8")
    dom = chromium(folder / "frames.html", folder / "profile", "--dump-dom")
    results = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    return {result["name"]: result for result in results}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", WIDTHS)
def test_a_report_fits_its_window_and_loads_and_runs_nothing(measured, kind, width):
    page = measured[f"{kind.__name__} {width}"]
    assert [page[key] for key in ("overflow", "links", "imports", "scripts", "ran")] == [0] * 5
    assert page["plots"] >= 1
    assert TEXT in page["text"]


def test_the_measurements_notice_a_bad_page(measured):
    assert all(measured["unescaped 390"][key] for key in ("overflow", "links", "imports", "scripts", "ran"))


def test_the_page_forbids_scripts_even_if_one_gets_in(measured):
    assert measured["tampered 390"]["scripts"] == 1
    assert not measured["tampered 390"]["ran"]
