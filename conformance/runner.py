"""Running one check on its cases, and saying what came of it."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from lqcert.conformance.counterexamples import Failure, complexity, counterexample, shrunk
from lqcert.formats.conformance import CheckResult, blank_result
from lqcert.properties import judges
from lqcert.properties.answers import Case
from lqcert.properties.causes import likely_cause
from lqcert.properties.functions import Check
from lqcert.properties.implementations import Implementation
from lqcert.properties.judges import judged

_LONGEST_REASON = 400
_OUTPUT_KEPT = 8000
# Code that declines most cases of its main checks must still answer this many.
_LEAST_ANSWERED = 30


@dataclass
class CheckRun:
    check: Check
    implementation: Implementation
    trials: list[Failure] = field(default_factory=list)
    _started: float = field(default_factory=time.perf_counter)
    _output: dict[Case, str] = field(default_factory=dict)

    def try_all(self, cases: Iterable[Case]) -> "CheckRun":
        for case in cases:
            outcome = judged(self.check.property.judge, self.implementation, case)
            self.trials.append((case, outcome))
            if outcome.status == "failed":
                self._output[case] = self.implementation.output[-_OUTPUT_KEPT:]
            if outcome.breakdown:
                break
        return self

    @property
    def failures(self) -> list[Failure]:
        return [trial for trial in self.trials if trial[1].status == "failed"]

    @property
    def holds(self) -> bool:
        return not self.failures and any(outcome.status == "passed" for _, outcome in self.trials)

    @property
    def judged(self) -> bool:
        return any(outcome.status in ("passed", "failed") for _, outcome in self.trials)

    @property
    def declined(self) -> int:
        return sum(outcome is judges.DECLINED for _, outcome in self.trials)

    @property
    def broke_down(self) -> bool:
        return any(outcome.breakdown for _, outcome in self.trials)

    def entry(self, *, shrink: bool) -> CheckResult:
        counts = Counter(outcome.status for _, outcome in self.trials)
        conclusive = counts["passed"] + counts["failed"]
        entry = untested(self.check)
        entry["cases"], entry["conclusive"] = conclusive + counts["inconclusive"], conclusive
        ratios = [outcome.ratio for _, outcome in self.trials if outcome.ratio is not None]
        if ratios and max(ratios) < math.inf:
            entry["worst_ratio"] = float(f"{max(ratios):.3g}")
        if self.declined:
            entry["declined"] = self.declined
        left = [trial for trial in self.trials if trial[0].own and trial[1].status != "passed"]
        if counts["failed"]:
            self._explain(entry, shrink)
        elif left and conclusive:
            case, outcome = left[0]
            why = outcome.reason.replace("they are", "it is").replace("them", "it")
            cause = "rounding swamps its answer" if case.verified else "it has no finite answer to verify"
            entry["status"] = "inconclusive"
            entry["reason"] = f"Your problem {case.family} was not judged: {why or cause}."
        # A swamped case is never sent, so it must not make a function that declines all others inconclusive.
        elif counts["inconclusive"] > conclusive + self.declined:
            entry["status"] = "inconclusive"
            why = next(outcome.reason for _, outcome in self.trials if outcome.status == "inconclusive")
            why = why or "Rounding swamps the answer"
            entry["reason"] = f"{why} in {counts['inconclusive']} of {entry['cases']} cases."
        elif self.check.property.main and 0 < conclusive < min(self.declined, _LEAST_ANSWERED):
            entry["status"] = "inconclusive"
            entry["reason"] = (
                f"It reported {self.declined} of {len(self.trials)} cases as not implemented, which leaves "
                "too few. Declare its scope, or use a larger profile."
            )
        else:
            entry["status"] = "passed" if conclusive else "not_tested"
            if counts["skipped"]:
                why = next(outcome.reason for _, outcome in self.trials if outcome.status == "skipped")
                entry["reason"] = f"{counts['skipped']} of {len(self.trials)} cases were left out, as {why}."
        entry["seconds"] = round(time.perf_counter() - self._started, 3)
        return entry

    def _explain(self, entry: CheckResult, shrink: bool) -> None:
        failures, implementation = self.failures, self.implementation
        smallest = failures[-1] if self.broke_down else min(failures, key=complexity)
        output = self._output[smallest[0]]
        if shrink and not self.broke_down:
            smallest = shrunk(self.check, implementation, smallest)
        words = " ".join(smallest[1].reason.split())[:_LONGEST_REASON].rstrip(".")
        entry["status"] = "failed"
        entry["reason"] = f"It fails on {len(failures)} of {entry['conclusive']} cases. On this one {words}."
        entry["counterexample"] = counterexample(self.check, implementation, smallest)
        if output:
            entry["stderr"] = output
        if self.check.property.judge is judges.value:
            roundoff = implementation.declaration.scope.roundoff
            results = [
                (case, outcome.obtained)
                for case, outcome in failures
                if not isinstance(outcome.obtained, str) and case.answer(roundoff)
            ]
            if results and (cause := likely_cause(results, roundoff)):
                entry["cause"] = f"{cause[0].upper() if cause.split()[0].isalpha() else cause[0]}{cause[1:]}."


def untested(check: Check, reason: str = "") -> CheckResult:
    return blank_result(check.function.name, check.property.statement, check.advisory, reason)
