import json
from pathlib import Path

import pytest

from lqcert.cli.main import run
from lqcert.conformance import Isolated, check, worker

TARGET = """
import ctypes, os, sys, time
LQCERT = {{"max_order": 1}}
def throw(error): raise error
{on_import}
def lyapunov(A, W):
    print("about to")
    {on_call}
    return -W / (2 * A)
def discrete_lyapunov(A, W):
    return W / (1 - A * A)
"""
TROUBLES = {
    "ctypes.CDLL(None).exit(0)": "exited with status 0",
    "os._exit(0)": "exited with status 0",
    "sys.exit(0)": "SystemExit(0)",
    "ctypes.string_at(0)": "killed by signal 11",
    "throw(BaseException('odd'))": "BaseException('odd')",
    "throw(KeyboardInterrupt)": "without a reply",
    "time.sleep(600)": "no reply in 3 s",
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(*options, on_import="", on_call=""):
    Path("mine.py").write_text(TARGET.format(on_import=on_import, on_call=on_call))
    status = run(["check", "mine.py", "--profile", "quick", "--json", "out.json", *options])
    return status, json.loads(Path("out.json").read_text())["checks"]


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_breakdown_in_a_call_fails_that_function_alone(trouble):
    status, checks = checked("--timeout", "3", "--only", "*.value", on_call=trouble)
    assert status == 1
    assert TROUBLES[trouble] in checks["lyapunov.value"]["reason"]
    assert "about to" in checks["lyapunov.value"]["stderr"]
    assert checks["discrete_lyapunov.value"]["status"] == "passed"
    assert checks["discrete_lyapunov.value"]["seconds"] > 0


def test_a_crash_can_be_replayed():
    pasted = {}
    exec(checked(on_call="os._exit(0)")[1]["lyapunov.value"]["counterexample"]["test"], pasted)
    with pytest.raises(AssertionError, match="exited with status 0"):
        pasted["test_lyapunov_value"]()


@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_breakdown_on_import_is_a_failed_check(trouble, monkeypatch):
    if "sleep" in trouble:
        monkeypatch.setattr(worker, "_LEAST_START_SECONDS", 0)
    status, checks = checked(
        "--timeout", "3", "--report", "out.html", "--junit", "out.xml", on_import=trouble
    )
    assert status == 1
    assert TROUBLES[trouble] in checks["import"]["reason"]


def test_an_ordinary_error_on_import_is_bad_input(capsys):
    Path("mine.py").write_text("import absent_module")
    assert run(["check", "mine.py"]) == 2
    assert "mine.py: cannot be imported: ModuleNotFoundError" in capsys.readouterr().err


def test_the_code_cannot_disturb_the_exchange():
    assert (
        checked(on_import="print('@lqcert 0')", on_call="os.write(1, b'@lqcert 1'); sys.stdin.read()")[0] == 0
    )


def test_a_child_gives_the_results_of_the_same_process():
    Path("mine.py").write_text(
        "from lqcert.conformance.adapters import scipy as right\n"
        "def lyapunov(A, W):\n"
        "    X = right.lyapunov(A, W)\n"
        "    if not A.flags.c_contiguous: A[0, 0] += 1\n"
        "    return X\n"
    )
    here, there = (
        check(target, profile="quick", shrink=False) for target in ("mine.py", Isolated("mine.py"))
    )
    assert there.checks["lyapunov.pure"]["status"] == "failed"
    for name, entry in here.checks.items():
        assert [entry.get(key) for key in ("status", "reason", "worst_ratio")] == [
            there.checks[name].get(key) for key in ("status", "reason", "worst_ratio")
        ]
