import runpy
from pathlib import Path

from lqcert.properties.registry import PROFILES


def test_mangled_replies_and_files_give_only_clear_errors(monkeypatch):
    monkeypatch.setitem(PROFILES, "quick", 12)
    outcomes = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "fuzz_check.py"))["fuzz"](900)
    for kind in ("reply", "greeting", "vectors", "answers", "known"):
        assert outcomes[f"{kind} read"] and outcomes[f"{kind} refused"]
