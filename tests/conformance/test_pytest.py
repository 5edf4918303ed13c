import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from lqcert import examples
from lqcert.conformance import assert_certified, assert_optimal
from lqcert.reference import Filter, Plant, PlantModel

TESTS = """
from lqcert.conformance import conformance_tests
from lqcert.conformance.adapters import scipy as right

code = {
    "lyapunov": right.lyapunov,
    "discrete_lyapunov": lambda A, W: right.discrete_lyapunov(A.T, W),
    "lqr_cost": lambda problem, K: 2 * right.lqr_cost(problem, K),
}
known = {"lqr_cost.value": "doubled", "lyapunov.pure": "old"}
test_mine = conformance_tests(code, known_failures=known, shrink=False)
"""


def pytest_in(folder, *arguments):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    command = [sys.executable, "-m", "pytest", "-q", "--assert=plain", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("workers", [[], pytest.param(["-n", "2"], marks=pytest.mark.slow)])
def test_each_check_is_one_test(tmp_path, workers):
    if workers:
        pytest.importorskip("xdist")
    (tmp_path / "test_mine.py").write_text(TESTS)
    options = ["--lqcert-profile", "quick", "--lqcert-report", "out.json", "--junitxml", "out.xml"]
    result = pytest_in(tmp_path, *options, *workers, "-k", "value or overflow or pure")
    assert "1 failed, 3 passed, 1 skipped" in result.stdout
    assert "2 xfailed" in result.stdout
    assert "Likely cause: A is transposed" in result.stdout
    assert "lyapunov.pure: It is listed as a known failure" in result.stdout
    assert len(ElementTree.parse(tmp_path / "out.xml").findall(".//testcase")) == 7
    report = json.loads((tmp_path / "out.json").read_text())
    assert (report["profile"], len(report["checks"])) == ("quick", 7)
    assert report["checks"]["lqr_cost.value"]["status"] == "known_failure"
    assert report["checks"]["lqr_cost.pure"]["status"] == "not_tested"


def test_the_report_includes_assertions_but_not_refutations_that_were_expected(tmp_path):
    (tmp_path / "test_mine.py").write_text(
        "import pytest\n"
        "from lqcert.conformance import assert_optimal\n"
        "def optimal(B_K): assert_optimal(dict(A=-1, C=1, W1=3, W2=1), A_K=-2, B_K=B_K, C_K=1)\n"
        "def test_good(): optimal(1)\n"
        "def test_bad(): optimal(2)\n"
        "def test_expected():\n"
        "    with pytest.raises(AssertionError): optimal(2)\n"
    )
    assert (
        "lqcert: Failed: test_mine.py::test_bad." in pytest_in(tmp_path, "--lqcert-report", "a.json").stdout
    )
    checks = json.loads((tmp_path / "a.json").read_text())["checks"]
    assert [entry["status"] for entry in checks.values()] == ["failed", "passed"]


def test_a_run_of_advisories_alone_is_no_success(tmp_path):
    (tmp_path / "test_mine.py").write_text(TESTS)
    result = pytest_in(tmp_path, "-k", "overflow", "--lqcert-profile", "quick")
    assert result.returncode == 1
    assert "lqcert: Inconclusive: only advisory checks" in result.stdout


def test_importing_lqcert_before_pytest_gives_no_warning(tmp_path):
    (tmp_path / "test_other.py").write_text("def test_sum(): assert 1 + 1 == 2")
    code = "import sys, lqcert, pytest; sys.exit(pytest.main(['-q', '-Werror::pytest.PytestWarning']))"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).returncode == 0


def test_the_plugin_imports_nothing_heavy():
    heavy = {"numpy", "scipy", "hypothesis", "flint"}
    code = f"import sys, lqcert.conformance.pytest_plugin; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_assertions_pass_only_on_proof():
    plant = Plant(-1, 1, 3, 1)
    assert assert_optimal(plant, Filter(*PlantModel(plant).kalman_filter))
    with pytest.raises(AssertionError, match=r"Refuted: .* optimal"):
        assert_optimal(plant, Filter(-2, 1.1, 1))
    with pytest.raises(AssertionError, match="Undecided"):
        assert_optimal(plant)
    with pytest.raises(AssertionError, match="Refuted"):
        assert_certified(examples.path("example_3_2"))
