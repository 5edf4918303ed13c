"""Every exported name can be found, is documented, and has an example that runs."""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

PACKAGES = [f"lqcert.{name}" for name in ("certify", "conformance", "properties", "reference", "studies")]
EXPORTS = [(package, name) for package in PACKAGES for name in import_module(package).__all__]


def parameters(thing):
    try:
        return [name for name in inspect.signature(thing).parameters if not name.startswith("_")]
    except ValueError:  # an exception that takes just its message
        return []


@pytest.mark.parametrize("package", PACKAGES)
def test_dir_and_editors_see_the_exports(package):
    module = import_module(package)
    stub = ast.parse(Path(module.__file__).with_suffix(".pyi").read_text("utf-8"))
    # A type checker takes only `name as name` for an export.
    offered = {node.asname for node in ast.walk(stub) if isinstance(node, ast.alias)}
    assert set(module.__all__) <= offered & set(dir(module))


@pytest.mark.parametrize(("package", "name"), EXPORTS, ids=lambda part: part.removeprefix("lqcert."))
def test_an_export_has_its_parameters_and_an_example_that_runs(package, name, tmp_path, monkeypatch):
    thing = getattr(import_module(package), name)
    if not callable(thing):
        # A constant has no docstring of its own, so its package describes it.
        assert f"`{name}`" in import_module(package).__doc__
        return
    text = inspect.cleandoc(thing.__doc__ or "")
    prose = text.partition(">>>")[0]
    assert [each for each in parameters(thing) if not re.search(rf"\b{each}\b", prose)] == []

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    example = doctest.DocTestParser().get_doctest(text, {"__name__": "example"}, name, None, None)
    assert example.examples, "the docstring has no >>> example"
    assert not re.search(r"(from|import) lqcert\.\w+\.\w", text), "the example needs a deep import"
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example, out=report.append).failed, "".join(report)


def test_importing_the_packages_and_asking_for_help_load_no_numerics():
    program = f"""
import sys, {", ".join(PACKAGES)}
from lqcert.cli.main import run
assert run(["--help"]) == 0
assert not {{"numpy", "scipy", "flint", "sympy", "hypothesis", "jax", "jinja2"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@pytest.mark.parametrize(("package", "call"), [("certify", "certify"), ("reference", "solve")])
def test_a_result_displays_in_a_notebook_with_no_further_import(package, call):
    program = f"""
from lqcert.{package} import {call}
assert "<style" in {call}(dict(A=-1, C=1, W1=3, W2=1))._repr_html_()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
