"""The record of `check`."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from lqcert.formats.records import FORMAT, Envelope, ExitStatus, Record, provenance

Status = Literal["passed", "failed", "inconclusive", "not_tested", "known_failure"]


class Counterexample(TypedDict):
    inputs: dict[str, Any]  # numbers, or matrices as lists of rows
    expected: Any  # a number, a matrix, a list of matrices or a sentence
    obtained: Any
    test: str  # a pytest function to paste


class Check(TypedDict):
    status: Status
    function: str
    statement: str
    advisory: bool
    cases: int
    conclusive: int
    reason: NotRequired[str]
    worst_ratio: NotRequired[float]
    cause: NotRequired[str]
    counterexample: NotRequired[Counterexample]
    stderr: NotRequired[str]


class ConformanceData(Envelope):
    profile: str
    strict: bool
    pass_mark: float
    checks: dict[str, Check]


class Conformance(Record[ConformanceData]):
    @property
    def checks(self) -> dict[str, Check]:
        return self.data["checks"]

    def _binding(self, status: Status) -> list[str]:
        return [
            name
            for name, check in self.checks.items()
            if check["status"] == status and (self.data["strict"] or not check["advisory"])
        ]

    @property
    def exit_status(self) -> ExitStatus:
        if self._binding("failed"):
            return ExitStatus.FAILS
        if self._binding("inconclusive") or not self._binding("passed"):
            return ExitStatus.UNDECIDED
        return ExitStatus.HOLDS

    @property
    def headline(self) -> str:
        for status in ("failed", "inconclusive"):
            if names := self._binding(status):
                return f"{status.capitalize()}: {', '.join(names)}."
        passed = self._binding("passed")
        return f"Passed: {len(passed)} checks." if passed else "Inconclusive: nothing could be tested."


def conformance_record(
    title: str,
    checks: dict[str, Check],
    profile: str,
    seed: int,
    strict: bool,
    pass_mark: float,
    files: dict[str, str],
) -> Conformance:
    """A record with no notes and no exhibits yet."""
    return Conformance(
        ConformanceData(
            format=FORMAT,
            kind="conformance",
            title=title,
            profile=profile,
            strict=strict,
            pass_mark=pass_mark,
            checks=checks,
            notes=[],
            exhibits=[],
            provenance=provenance(files=files, seed=seed),
        )
    )


def merged(parts: Mapping[str, ConformanceData]) -> Conformance:
    """One record from those of single pytest tests, which are keyed by their node identifiers."""
    ordered = sorted(parts.items())
    tests = {node.rpartition("[")[0] for node in parts}
    data = ordered[0][1].copy()
    data["title"] = ", ".join(dict.fromkeys(part["title"] for _, part in ordered))
    data["notes"] = list(dict.fromkeys(note for _, part in ordered for note in part["notes"]))
    data["strict"] = all(part["strict"] for part in parts.values())
    data["checks"] = {
        name if len(tests) == 1 else node: check
        if data["strict"] or not part["strict"]
        else {**check, "advisory": False}
        for node, part in ordered
        for name, check in part["checks"].items()
    }
    return Conformance(data)
