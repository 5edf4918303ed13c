"""The record of `check`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

from lqcert.formats.records import FORMAT, Envelope, ExitStatus, Record, provenance

Status = Literal["passed", "failed", "inconclusive", "not_tested", "known_failure"]
# The profile of a record that holds a test's assertions.
ASSERTIONS = "assertions"


class Counterexample(TypedDict):
    inputs: dict[str, Any]  # numbers, or matrices as lists of rows
    expected: Any  # a number, a matrix, a list of matrices or a sentence
    obtained: Any
    test: str  # a pytest function to paste
    case: NotRequired[str]  # its family, its size, and what the search did to it
    relative_error: NotRequired[float]
    correct_digits: NotRequired[int]
    consequence: NotRequired[str]


class CheckResult(TypedDict):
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
    worst: NotRequired[Counterexample]
    severity: NotRequired[Literal["wrong", "fragile"]]
    regime: NotRequired[str]  # where fragile code loses digits
    stderr: NotRequired[str]
    declined: NotRequired[int]  # cases that the code reported as not implemented
    seconds: NotRequired[float]


def blank_result(function: str, statement: str, advisory: bool = False, reason: str = "") -> CheckResult:
    entry = CheckResult(
        status="not_tested", function=function, statement=statement, advisory=advisory, cases=0, conclusive=0
    )
    return entry | {"reason": reason} if reason else entry


def how_bad(check: CheckResult) -> list[tuple[str, str]]:
    """The severity of a failure and its worst case, as labels with their sentences."""
    parts = []
    if check.get("severity") == "wrong":
        parts.append(("Wrong", "It fails on easy cases."))
    elif "regime" in check:
        parts.append(("Fragile", f"It loses digits {check['regime']}."))
    if worst := check.get("worst"):
        error = worst.get("relative_error")
        facts = [] if error is None else [f"a relative error of {error:.2g}"]
        facts += [_counted(worst["correct_digits"], "correct digit")] if "correct_digits" in worst else []
        text = f"{' and '.join(facts) or 'no usable answer'}, on {worst.get('case', 'one case')}"
        parts.append(("At worst", f"{text[0].upper()}{text[1:]}."))
        parts += [("Consequence", f"There {worst['consequence']}.")] if "consequence" in worst else []
    return parts


class ConformanceData(Envelope):
    profile: str
    strict: bool
    pass_mark: float
    checks: dict[str, CheckResult]
    lines_not_run: NotRequired[dict[str, list[int]]]  # by file, in the functions that were called


class Conformance(Record[ConformanceData]):
    @property
    def checks(self) -> dict[str, CheckResult]:
        return self.data["checks"]

    def _binding(self, status: Status) -> list[str]:
        return [
            name
            for name, check in self.checks.items()
            if check["status"] == status and (self.data["strict"] or not check["advisory"])
        ]

    @property
    def judged(self) -> bool:
        """Whether ordinary input was judged at all. Advisory checks alone do not show that code is right."""
        return any(check["status"] == "passed" and not check["advisory"] for check in self.checks.values())

    @property
    def exit_status(self) -> ExitStatus:
        if self._binding("failed"):
            return ExitStatus.FAILS
        if self._binding("inconclusive") or not self.judged:
            return ExitStatus.UNDECIDED
        return ExitStatus.HOLDS

    @property
    def headline(self) -> str:
        for status in ("failed", "inconclusive"):
            if names := self._binding(status):
                return f"{status.capitalize()}: {', '.join(names)}."
        if self.judged:
            return f"Passed: {_counted(len(self._binding('passed')), 'check')}.{self._reservations()}"
        if any(check["status"] != "not_tested" for check in self.checks.values()):
            return "Inconclusive: only advisory checks or known failures were judged."
        return "Inconclusive: nothing could be tested."

    def _reservations(self) -> str:
        """What a pass does not cover."""
        checks = self.checks.values()
        tested = {check["function"] for check in checks if check["status"] != "not_tested"}
        tally = Counter(check["status"] for check in checks if check["function"] in tested)
        groups = {
            "Not tested": {
                "function": len({check["function"] for check in checks} - tested),
                "check": tally["not_tested"],
                "declined case": sum(check.get("declined", 0) for check in checks if check["conclusive"]),
                "line": sum(map(len, self.data.get("lines_not_run", {}).values())),
            },
            "Not counted": {
                "known failure": tally["known_failure"],
                "advisory failure": tally["failed"] + tally["inconclusive"],
            },
        }
        return "".join(
            f" {title}: {', '.join(_counted(count, noun) for noun, count in counts.items() if count)}."
            for title, counts in groups.items()
            if any(counts.values())
        )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def conformance_record(
    title: str,
    checks: dict[str, CheckResult],
    profile: str,
    seed: int,
    strict: bool,
    pass_mark: float,
    files: dict[str, str],
    notes: list[str],
    exhibits: list[Any],
) -> Conformance:
    return Conformance(
        ConformanceData(
            format=FORMAT,
            kind="conformance",
            title=title,
            profile=profile,
            strict=strict,
            pass_mark=pass_mark,
            checks=checks,
            notes=notes,
            exhibits=exhibits,
            provenance=provenance(files=files, seed=seed),
        )
    )


def merged(parts: Mapping[str, ConformanceData]) -> Conformance:
    """One record from those of single pytest tests, which are keyed by their node identifiers."""
    ordered = sorted(parts.items(), key=lambda item: (item[1]["profile"] == ASSERTIONS, item[0]))
    suites = {node: part for node, part in ordered if part["profile"] != ASSERTIONS}
    tests = {node.rpartition("[")[0] for node in suites}
    data = ordered[0][1].copy()
    data["title"] = ", ".join(dict.fromkeys(part["title"] for _, part in ordered))
    data["notes"] = list(dict.fromkeys(note for _, part in ordered for note in part["notes"]))
    data["strict"] = all(part["strict"] for part in (suites or parts).values())
    data["checks"] = {
        node if len(tests) > 1 and node in suites else name: check
        if data["strict"] or not part["strict"]
        else {**check, "advisory": False}
        for node, part in ordered
        for name, check in part["checks"].items()
    }
    return Conformance(data)
