"""Running one check on its cases, and saying what came of it."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import cast

from lqcert.conformance import peer, severity
from lqcert.conformance.counterexamples import Failure, complexity, counterexample, shrunk
from lqcert.formats.conformance import CheckResult, Counterexample, blank_result
from lqcert.properties import judges
from lqcert.properties.answers import Case
from lqcert.properties.causes import likely_cause
from lqcert.properties.functions import Check
from lqcert.properties.implementations import Branch, Implementation, Scope
from lqcert.properties.judges import Judgement, correct_digits, judged
from lqcert.properties.scales import Rescaled
from lqcert.properties.variations import Varied, varied

_LONGEST_REASON = 400
_OUTPUT_KEPT = 8000
# Code that declines most cases of its main checks must still answer this many.
_LEAST_ANSWERED = 30


@dataclass
class CheckRun:
    check: Check
    implementation: Implementation
    trials: list[Failure] = field(default_factory=list)
    # The branches of the code that each case of a search ran.
    branches: dict[Case, set[Branch]] = field(default_factory=dict)
    _started: float = field(default_factory=time.perf_counter)
    _output: dict[Case, str] = field(default_factory=dict)

    def try_all(self, cases: Iterable[Case], *, fail_fast: bool = False) -> "CheckRun":
        for case in cases:
            outcome = self._judged(case)
            if outcome.status == "failed" and not outcome.breakdown and self._is_inherited(case):
                outcome = Judgement("skipped", "its value is wrong on them already")
            self.trials.append((case, outcome))
            if outcome.breakdown or (fail_fast and outcome.status == "failed" and not outcome.shared):
                break
        return self

    def _judged(self, case: Case) -> Judgement:
        outcome = judged(self.check.property.judge, self.implementation, case)
        if outcome.status == "failed":
            self._output[case] = self.implementation.output[-_OUTPUT_KEPT:]
        if isinstance(case, Varied):
            self.branches[case] = self.implementation.take_branches()
        if outcome.status == "failed" and self.check.searches and not case.own:
            return replace(outcome, shared=peer.shares(case, outcome, self._scope.dtype))
        return outcome

    def _is_inherited(self, case: Case) -> bool:
        """A fault that the original units show too is none of scale."""
        if not isinstance(case, Rescaled) or case.own:
            return False
        return judged(judges.value, self.implementation, case.base).status == "failed"

    @property
    def _scope(self) -> Scope:
        return self.implementation.declaration.scope

    @property
    def failures(self) -> list[Failure]:
        """Those that SciPy shares are left out, unless there are no others."""
        failures = [trial for trial in self.trials if trial[1].status == "failed"]
        return [failure for failure in failures if not failure[1].shared] or failures

    @property
    def is_wrong(self) -> bool:
        return self.check.is_value and severity.is_wrong(self.failures, self._scope.roundoff)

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
        # A search seeks such cases out, and judges them by their invariants.
        elif counts["inconclusive"] > conclusive + self.declined and not (self.check.searches and conclusive):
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
        if conclusive and (summary := self.check.property.summary):
            remark, cause = summary([outcome for _, outcome in self.trials])
            entry["reason"] = f"{entry.get('reason', '')} {remark}".strip()
            if cause:
                entry["cause"] = _sentence(cause)
        entry["seconds"] = round(time.perf_counter() - self._started, 3)
        return entry

    def _reduced(self, failure: Failure) -> Failure:
        """A variation without the steps that its failure does not need."""
        first = failure[0]
        for step in first.recipe.steps if isinstance(first, Varied) else ():
            case = cast(Varied, failure[0])
            recipe = case.recipe._replace(steps=tuple(each for each in case.recipe.steps if each != step))
            if simpler := varied(self.check.function, self._scope, recipe, case.conventions):
                outcome = self._judged(simpler)
                if outcome.breakdown:
                    break
                if outcome.status == "failed" and outcome.shared <= failure[1].shared:
                    failure = simpler, outcome
        return failure

    def _example(self, failure: Failure) -> Counterexample:
        example, error = counterexample(self.check, self.implementation, failure), failure[1].error
        example["case"] = severity.in_words(failure[0])
        if error is not None and error < math.inf:
            example["relative_error"], example["correct_digits"] = (
                float(f"{error:.3g}"),
                correct_digits(error),
            )
        if self._compares and (consequence := severity.consequence(failure, self._scope.roundoff)):
            example["consequence"] = consequence
        return example

    @property
    def _compares(self) -> bool:
        return self.check.property.judge is judges.value or self.check.searches

    def _explain(self, entry: CheckResult, shrink: bool) -> None:
        failures, roundoff = self.failures, self._scope.roundoff
        smallest = failures[-1] if self.broke_down else min(failures, key=complexity)
        output = self._output[smallest[0]]
        if self.check.searches and not self.broke_down:
            smallest = self._reduced(smallest)
        elif shrink and not (self.broke_down or self.check.property.summary):
            smallest = shrunk(self.check, self.implementation, smallest)
        words = " ".join(smallest[1].reason.split())[:_LONGEST_REASON].rstrip(".")
        entry["status"] = "failed"
        entry["reason"] = (
            f"It fails on {len(failures)} of {entry['conclusive']} cases. On the smallest {words}."
        )
        if failures[0][1].shared:
            entry["advisory"] = True
            entry["reason"] += " The textbook method on SciPy does no better on them, so this is advisory."
        entry["counterexample"] = self._example(smallest)
        if output:
            entry["stderr"] = output
        if smallest[1].cause:
            entry["cause"] = _sentence(smallest[1].cause)
        if not self._compares or self.broke_down:
            return
        if not self.check.advisory and not all(case.own for case, _ in failures):
            entry["worst"] = self._example(severity.worst_of(failures, roundoff))
            entry["severity"] = "wrong" if self.is_wrong else "fragile"
            if not self.is_wrong:
                entry["regime"] = severity.regime(self.trials, failures, smallest[0])
        results = [
            (case, () if isinstance(outcome.obtained, str) else outcome.obtained)
            for case, outcome in failures
            if case.answer(roundoff)
        ]
        # A slip shows on ordinary cases. On the few odd ones of a search, too many would fit by chance.
        if not self.check.searches and "cause" not in entry and (cause := likely_cause(results, roundoff)):
            entry["cause"] = _sentence(cause)


def _sentence(words: str) -> str:
    return f"{words[0].upper() if words.split()[0].isalpha() else words[0]}{words[1:]}."


def untested(check: Check, reason: str = "") -> CheckResult:
    return blank_result(check.function.name, check.property.statement, check.advisory, reason)
