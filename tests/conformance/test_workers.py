import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from lqcert.cli.main import run
from lqcert.conformance import Worker, check, protocol, write_starter
from lqcert.formats.errors import InputError

# Solves scalar Lyapunov equations, and misbehaves as told on the first request of its first life.
SCRIPT = """
import os, sys, time
pids, trouble = sys.argv[1:]
first_life = not os.path.exists(pids)
with open(pids, "a") as file:
    print(os.getpid(), file=file)
for line in sys.stdin:
    number, name, *words = line.split()
    if name == "hello":
        print("Welcome!\\n>> @lqcert 0 hello 1 lyapunov discrete_lyapunov max_order=1", flush=True)
        continue
    if first_life:
        print("about to", file=sys.stderr, flush=True)
        exec(trouble)
    a, w = float(words[2]), float(words[5])
    answer = -w / (2 * a) if name == "lyapunov" else w / (1 - a * a)
    print(f"stray @lqcert {number} ok 1 1 {answer!r}\\r", flush=True)
"""


def command(folder, trouble="pass"):
    (folder / "worker.py").write_text(SCRIPT)
    return shlex.join([sys.executable, "-S", str(folder / "worker.py"), str(folder / "pids"), trouble])


def survivors(folder):
    def running(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
        return state.strip()[:1] not in ("", "Z")

    for _ in range(100):
        if not (left := list(filter(running, (folder / "pids").read_text().split()))):
            break
        time.sleep(0.05)
    return left


def test_one_child_serves_the_run_despite_stray_output(tmp_path):
    assert run(["check", "--exec", command(tmp_path), "--profile", "quick", "--only", "*.value"]) == 0
    assert len((tmp_path / "pids").read_text().split()) == 1
    assert not survivors(tmp_path)


@pytest.mark.parametrize(
    ("trouble", "finding"),
    [
        ("sys.exit(7)", "exited with status 7"),
        ("time.sleep(600)", "no reply in 2 s"),
        ("while True: sys.stdout.write('x' * 65536)", "without a reply"),
        ("while True: sys.stderr.write('x' * 65536)", "without a reply"),
        ("print('@lqcert', number, 'ok 2 2 1', flush=True)", "garbled"),
        ("print('@lqcert 999 ok 1 1 1', flush=True)", "request's number"),
    ],
)
def test_a_breakdown_is_a_finding_and_the_child_is_restarted(tmp_path, trouble, finding):
    worker = Worker(command(tmp_path, trouble), timeout=2 if "sleep" in trouble else 30)
    checks = check(worker, profile="quick", only="*.value").checks
    assert checks["lyapunov.value"]["status"] == "failed"
    assert finding in checks["lyapunov.value"]["reason"]
    assert "x" in trouble or "about to" in checks["lyapunov.value"]["stderr"]
    assert checks["discrete_lyapunov.value"]["status"] == "passed"
    assert not survivors(tmp_path)


@pytest.mark.parametrize(("trouble", "status"), [("pass", 0), ("sys.exit(0)", 1), ("time.sleep(600)", 1)])
def test_nothing_that_windows_lacks_is_needed(tmp_path, monkeypatch, trouble, status):
    for name in ("killpg", "set_blocking", "setsid"):
        monkeypatch.delattr(os, name)
    for name in ("selectors.DefaultSelector", "select.select", "select.poll", "signal.SIGHUP"):
        monkeypatch.delattr(name)
    # In place of Windows' own program, which ends a process with its descendants.
    taskkill = tmp_path / "taskkill"
    taskkill.write_text('#!/bin/sh\n[ "$1 $2 $3" = "/F /T /PID" ] && kill -9 -"$4"\n')
    taskkill.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    options = ["--profile", "quick", "--only", "lyapunov.value", "--timeout", "1" if status else "30"]
    assert run(["check", "--exec", command(tmp_path, trouble), *options]) == status
    assert not survivors(tmp_path)


def test_a_cancelled_run_stops_its_worker(tmp_path):
    arguments = [sys.executable, "-m", "lqcert", "check", "--exec", command(tmp_path, "time.sleep(600)")]
    with subprocess.Popen(arguments) as process:
        while not (tmp_path / "pids").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.3)
        os.kill(process.pid, signal.SIGTERM)
    assert process.returncode == 128 + signal.SIGTERM
    assert not survivors(tmp_path)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("no-such-program-here", "status 127.*not found"),
        ("read line; echo '@lqcert 0 hello 2 lyapunov'", "version '2'"),
        ("read line; echo '@lqcert 0 hello 1 lyapunov dtype=half'", "float64"),
    ],
)
def test_a_failed_handshake_is_bad_input(program, message):
    with pytest.raises(InputError, match=message):
        check(Worker(program))


def test_numbers_cross_the_wire_exactly():
    M = np.array([[0.1, 5e-324, -1.7976931348623157e308], [1 / 3, 2.0**-60, math.inf]])
    words = protocol.request(4, "f", {"A": M, "steps": 3}).decode().split(None, 2)[2]
    first, second = protocol.result(f"4 ok {words}", 4)
    assert np.array_equal(first, M)
    assert second.tolist() == [[3]]


@pytest.mark.parametrize(
    ("name", "tool", "right", "wrong"),
    [
        ("worker.c", "cc", "+= AT(A, j, k)", "+= AT(A, k, j)"),
        ("worker.m", "octave-cli", "sylvester(A, A', -W)", "sylvester(A', A, -W)"),
    ],
)
def test_the_shipped_workers_pass_until_they_are_broken(tmp_path, monkeypatch, name, tool, right, wrong):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    monkeypatch.chdir(tmp_path)
    build, _, line = write_starter(name).rpartition("&& ")
    subprocess.run(build or "true", shell=True, check=True)
    assert run([*shlex.split(line)[1:], "--profile", "quick"]) == 0
    Path(name).write_text(Path(name).read_text().replace(right, wrong))
    subprocess.run(build or "true", shell=True, check=True)
    assert run([*shlex.split(line)[1:], "--profile", "quick", "--only", "lyapunov.value"]) == 1
