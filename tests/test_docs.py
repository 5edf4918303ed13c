"""Every `python` block of a page runs, and so does every `lqcert` line of its `sh` blocks."""

import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import pytest

from lqcert import examples
from lqcert.certify import certify, prove_family, statements
from lqcert.certify.subjects import all_claim_names
from lqcert.cli.main import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONAL = ("control", "distributed", "jax", "optax", "slycot")


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        line = line.rpartition("&& ")[2]
        if line.startswith("lqcert "):
            status = re.search(r"# exit (\d)", line)
            yield shlex.split(line, comments=True)[1:], int(status[1]) if status else 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    examples.copy(tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    namespace = {"__name__": "manual"}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        for extra in OPTIONAL:
            if re.search(rf"^(import|from|lqcert check) {extra}\b", block, re.M):
                pytest.importorskip(extra)
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        for arguments, status in commands(block) if language == "sh" else ():
            assert run(arguments) == status, arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_paths_exist(page):
    text = page.read_text("utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text)]
    folders = "|".join(
        re.escape(path.name) for path in ROOT.iterdir() if path.is_dir() and path.name != "examples"
    )
    named = re.findall(rf"[` ]((?:{folders})/(?!NAME)(?:[\w/]+\.(?:pyi?|json)\b|[\w/]*(?=`)))", text)
    assert [str(path) for path in links + [ROOT / path for path in named] if not path.exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_name_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_needs_a_deep_import(page):
    text = page.read_text("utf-8")
    assert re.findall(r"(?:from|import) (lqcert\.\w+\.[\w.]+)", text) == []
    for package, name in re.findall(r"`(lqcert\.\w+)\.(\w+)[`(]", text):
        assert hasattr(import_module(package), name), name


def test_the_architecture_names_files_that_exist():
    """A bare file name continues the last folder that was named before it."""
    folder, missing = ROOT, []
    for name in re.findall(
        r"`([\w./]+(?:\.pyi?|\.toml|/))`", (ROOT / "docs/architecture.md").read_text("utf-8")
    ):
        if "/" in name:
            path = ROOT / name
            folder = path if name.endswith("/") else path.parent
        else:
            path = ROOT / name if (ROOT / name).exists() else folder / name
        missing += [name] * (not path.exists() and "NAME" not in name)
    assert missing == []


def tabled(heading, *pages):
    """The names in the first column of each table whose first heading is `heading`."""
    text = "\n".join((ROOT / "docs" / page).read_text("utf-8") for page in pages)
    tables = re.findall(rf"^\| {heading} \|.*\n((?:\|.*\n)+)", text, re.M)
    cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    return {name: cell for cell in cells for name in re.findall(r"`(\w+)`", cell)}


def test_the_tables_of_claims_are_the_declared_claims():
    family = {
        "well_posed",
        "filter_observable",
        "suboptimal",
        "loss_gradient",
        "similarity",
        "lifting_inverse",
    }
    in_prose = {
        "optimal_float32",
        "optimal_rounded",
        "optimal_fixed_point",
        "stable_rounded",
        "rate",
        "run_optimal",
    }
    assert {
        *tabled("Claim", "certificates.md", "lqr.md", "lqg.md", "margins.md", "uncertain.md", "theory.md")
    } == {*all_claim_names()} - in_prose | family
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert all(f"`{name}`" in text for name in in_prose & {*all_claim_names()})

    member = prove_family(
        parameters={"a": "positive"}, A=-1, C=1, W1=3, W2=1, A_K="-a", B_K=1, C_K=1, also="all"
    )
    rows = tabled("Claim", "theory.md")
    assert family <= {*member.claims, *member.data["omitted"]} <= {*rows}


def test_the_starred_claims_are_the_required_ones():
    starred = {name for name, cell in tabled("Claim", "certificates.md").items() if "*" in cell}
    assert starred == {*certify(A=-1, C=1, W1=3, W2=1, L=1).data["required"]}


def test_the_table_of_identities_is_the_declared_one():
    text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("theory.md", "lqr.md"))
    assert {*tabled("Identities", "theory.md")} <= {*statements()} <= {*re.findall(r"\w+", text)}


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
