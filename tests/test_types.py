"""The types are real: mypy rejects a mistyped attribute, and FLINT stays behind the arithmetic."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PLANTED = """
from lqcert.certify.work import Work
from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.problems import Filter, Plant

def formula(arithmetic: Arithmetic, K: Matrix) -> None:
    arithmetic.solve(K @ K.mT, K).mT
    K.mTT  # slip
    arithmetic.dynamics(K).lyapunov(K @ K.mT).T  # slip

def proof(work: Work[Plant, Filter]) -> None:
    plant = work.system
    work.balls.norm(work.balls.matrix(plant.C)).is_below(1)
    plant.Cx  # slip
    work.policy.A_k  # slip
    work.balls.norm(work.balls.matrix(plant.C)) < 1  # slip
"""


def test_mypy_rejects_each_planted_slip_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    (planted := tmp_path / "planted.py").write_text(PLANTED)
    # Run from the root, it has the project's settings, and the cache that `mypy` left there.
    run = subprocess.run([sys.executable, "-m", "mypy", planted], cwd=ROOT, capture_output=True, text=True)
    rejected = {int(line) for line in re.findall(r"planted\.py:(\d+): error", run.stdout)}
    slips = {number for number, line in enumerate(PLANTED.split("\n"), 1) if line.endswith("# slip")}
    assert rejected == slips, run.stdout + run.stderr


def test_only_the_kernel_sees_how_matrices_are_held():
    """Then another arithmetic of balls can take the place of FLINT's."""
    kernel = (ROOT / "reference/arithmetic", ROOT / "reference/linalg")
    inside = re.compile(r"\.raw\b|\.grid\(\)|\bfrom_grid\b|\barb_mat\b")
    files = [
        path
        for folder in ("reference", "certify", "properties", "studies")
        for path in (ROOT / folder).rglob("*.py")
    ]
    assert files
    assert [
        path for path in files if path.parent not in kernel and inside.search(path.read_text("utf-8"))
    ] == []
