import atexit
import os
import tempfile
from pathlib import Path

import pytest

# Child processes must run the working tree too, whatever is installed.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "src")

# The matrices are small and the tests run side by side, so more threads would only contend.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# The tests and their children share a cache of answers, and leave the user's own alone.
_CACHE = tempfile.TemporaryDirectory(prefix="lqcert-cache-", ignore_cleanup_errors=True)
atexit.register(_CACHE.cleanup)
os.environ["LQCERT_CACHE"] = _CACHE.name

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
NO_DATA = f"the public benchmark data is not in {SHARED_DATA}"


def pytest_addoption(parser):
    parser.addoption("--require-data", action="store_true", help="stop if ../shared/data is missing")


def pytest_configure(config):
    if config.getoption("--require-data") and not SHARED_DATA.is_dir():
        raise pytest.UsageError(f"{NO_DATA}, so the tests against it cannot run")


def pytest_terminal_summary(terminalreporter):
    if not SHARED_DATA.is_dir():
        terminalreporter.write_line(f"Tests that need it are skipped: {NO_DATA}.", yellow=True)


@pytest.fixture(scope="session")
def shared_data():
    """Public benchmark data, which is kept beside the checkout and not in it."""
    if not SHARED_DATA.is_dir():
        pytest.skip(NO_DATA)
    return SHARED_DATA


@pytest.fixture(params=["few cases", pytest.param("all cases", marks=pytest.mark.slow)])
def breadth(request, monkeypatch):
    """For a test of every checked function: once on a few cases of each, and as a slow test on `quick`."""
    from lqcert.properties.registry import PROFILES

    if request.param == "few cases":
        monkeypatch.setitem(PROFILES, "quick", 6)
        monkeypatch.setattr("lqcert.conformance.search._LEAST_CASES", 3)
    return request.param
