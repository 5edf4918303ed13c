"""Every `python` block of a page runs, and so does every `lqcert` line of its `sh` blocks."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from lqcert import examples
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
    folders = "benchmarks|certify|cli|conformance|formats|properties|reference|reports|studies|tests"
    sources = [ROOT / path for path in re.findall(rf"[` ]((?:{folders})/[\w/]+\.(?:py|json))", text)]
    assert [str(path) for path in links + sources if not path.exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
