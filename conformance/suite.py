"""The checks of one implementation, and the record of their results."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import chain
from typing import Any

from lqcert.conformance import exhibits
from lqcert.conformance.branches import lines_not_run
from lqcert.conformance.declaration import unknown
from lqcert.conformance.runner import CheckRun, untested
from lqcert.conformance.search import cases_of
from lqcert.conformance.targets import as_implementation
from lqcert.formats.conformance import CheckResult, Conformance, conformance_record
from lqcert.formats.errors import InputError
from lqcert.formats.known_failures import checked_known_failures, read_known_failures
from lqcert.properties import judges
from lqcert.properties.answers import PASS_MARK, Case, off_optimum
from lqcert.properties.functions import Check, Function
from lqcert.properties.implementations import Declaration
from lqcert.properties.registry import FUNCTIONS, PROFILES, all_checks
from lqcert.properties.signatures import Inputs
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import Problem
from lqcert.reference.recursive.recording import Recording, as_recording

STALE = "It is listed as a known failure, but passes; remove it from the list."

# The share of a profile's cases on which a check that runs alone first makes sure of the value.
_CONTROL_SHARE = 1 / 8


def matching(pattern: str, key: str, source: str | None = None) -> list[Check]:
    checks = all_checks()
    if found := [check for check in checks.values() if check.matches(pattern)]:
        return found
    known = [*FUNCTIONS, *checks] if get_close_matches(pattern, checks) else list(FUNCTIONS)
    raise unknown(pattern, "check or function", known, key=key, source=source)


def _patterns(only: str | Iterable[str] | None) -> list[str]:
    return only.replace(",", " ").split() if isinstance(only, str) else list(only or ())


def selected(only: str | Iterable[str] | None) -> list[Check]:
    names = {check.name for pattern in _patterns(only) or ["*"] for check in matching(pattern, "only")}
    return [check for check in all_checks().values() if check.name in names]


def _cases_of(
    problem: Problem | Recording, label: str, functions: Iterable[Function], declared: Declaration
) -> Iterator[Case]:
    for function in functions:
        conventions = declared.conventions.get(function.name, ())
        with suppress(NoSolutionError, PrecisionError):
            if isinstance(problem, Recording):
                inputs: Inputs | None = (
                    problem.run if problem.run.keys() == function.arguments.keys() else None
                )
            else:
                inputs = function.from_problem(problem)
            if inputs:
                yield Case(function, inputs, label, own=True).under(conventions)


@dataclass
class Suite:
    """`check`, one step at a time. Its arguments are described there."""

    target: Any
    profile: str = "ci"
    seed: int = 0
    strict: bool = False
    only: str | Iterable[str] | None = None
    problems: Iterable[Any] = ()
    known_failures: Mapping[str, str] | str | os.PathLike[str] | None = None
    shrink: bool = True
    use: Any = None
    ignore: Any = None
    fail_fast: bool = False
    runs: dict[str, CheckRun] = field(default_factory=dict, init=False)
    summaries: dict[str, exhibits.Summary] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise unknown(self.profile, "profile", PROFILES, key="profile")
        if type(self.seed) is not int:
            raise InputError("must be an integer", key="seed")
        self.implementation = as_implementation(self.target)
        self.only = _patterns(self.only)
        self.demanded = {check.name for pattern in self.only for check in self._demanded_by(pattern)}
        self.checks = [
            check for check in selected(self.only) if self._applies(check) or check.name in self.demanded
        ]
        self.files = dict(self.implementation.files)
        self._notes = list(self.implementation.notes)
        self._own = self._own_cases()
        self._known = self._known_failures()

    def _is_redundant(self, check: Check) -> bool:
        driven = check.function.name in self.implementation.declaration.driven
        return driven and check.supply is check.function.supply and not check.is_value

    def _applies(self, check: Check) -> bool:
        if self._is_redundant(check):
            return False
        return check.property.judge is not judges.pure or self.implementation.shares_memory

    def can_run(self, check: Check) -> bool:
        return self._applies(check) and check.function.name in self.implementation.functions

    def _demanded_by(self, pattern: str) -> list[Check]:
        """The checks that were asked for so plainly that leaving them untested is no pass."""
        checks = matching(pattern, "only")
        if len({check.function for check in checks}) == 1:
            return [check for check in checks if check.property.main] or checks
        return [] if any(map(self.can_run, checks)) else checks

    def _own_cases(self) -> list[list[Case]]:
        """For each problem, its cases for the checks that will run."""
        problems = []
        tested = [each.function for each in self.checks if each.is_value and self.can_run(each)]
        declaration = self.implementation.declaration
        given = [self.problems] if isinstance(self.problems, str | os.PathLike | Mapping) else self.problems
        for number, source in enumerate(given, 1):
            sources = source if isinstance(source, tuple | list) else [source]
            recording = as_recording(sources, self.use, self.ignore)
            problem = recording or as_problem(*sources, use=self.use, ignore=self.ignore)
            self._notes += recording.notes if recording else []
            self.files |= problem.files
            label = ", ".join(problem.files) or f"problem {number}"
            problems.append(list(_cases_of(problem, label, tested, declaration)))
            if not problems[-1]:
                fitting = _cases_of(problem, label, FUNCTIONS.values(), declaration)
                fits = ", ".join(f"{case.function.name}.value" for case in fitting) or "none"
                why = f"no check that it fits is both defined and selected; it fits {fits}"
                raise InputError(f"would go untested: {why}", source=label)
        return problems

    def _known_failures(self) -> dict[str, str]:
        given, source = self.known_failures, None
        if isinstance(given, str | os.PathLike):
            source = os.fspath(given)
            given = read_known_failures(source)
        known = self.implementation.declaration.known_failures | checked_known_failures(given or {})
        for pattern in known:
            matching(pattern, "known_failures", source)
        return known

    def run(self, check: Check, entry: CheckResult | None = None) -> CheckResult:
        """`entry` is given if another process has run the check, whose summary must then be here."""
        if entry is None:
            entry = self._entry(check)
            if check.name in self.runs:
                self.summaries[check.name] = exhibits.summarised(self.runs[check.name])
        if entry["status"] == "not_tested":
            if check.name in self.demanded:
                entry["status"] = "inconclusive"
                entry["reason"] = f"It was selected, but not tested. {entry['reason']}"
            elif check.is_value and (label := self._declined_problem(check)):
                entry["status"] = "inconclusive"
                entry["reason"] = f"No function answered your problem {label}. {entry['reason']}"
        return entry

    def _declined_problem(self, check: Check) -> str | None:
        """A problem that this check was the last chance to judge."""
        for cases in self._own:
            runs = {case.function: self.summaries.get(case.function.name + ".value") for case in cases}
            if check.function in runs and all(run and not run.judged for run in runs.values()):
                return cases[0].family
        return None

    def _tried(self, check: Check, own: Iterable[Case] = ()) -> CheckRun:
        run = CheckRun(check, self.implementation)
        fail_fast = self.fail_fast and not self.known_reason(check)
        return run.try_all(chain(cases_of(run, PROFILES[self.profile], self.seed), own), fail_fast=fail_fast)

    def _main_run(self, check: Check) -> CheckRun:
        main = check.function.main_check
        share = check.property.share if check.supply == main.supply else _CONTROL_SHARE
        return self.runs.get(main.name) or self._tried(
            Check(main.function, replace(main.property, share=share))
        )

    def _rests_on_wrong_values(self, check: Check) -> bool:
        """Whether a known failure covers most results, so that this check's pass would show nothing."""
        if check.property.main or check.advisory or not self.known_reason(check.function.main_check):
            return False
        run = self._main_run(check)
        return len(run.failures) > sum(outcome.status == "passed" for _, outcome in run.trials)

    def _control(self, check: Check) -> CheckResult | None:
        """Wrong results can be pure, repeatable and invariant. So a check that runs alone judges them too."""
        main = check.function.main_check
        if main.name in self.runs or self.known_reason(main):
            return None
        run = self._main_run(check)
        if run.holds:
            return None
        entry = run.entry(shrink=self.shrink)
        entry["statement"], entry["advisory"] = check.property.statement, check.advisory
        entry["reason"] = f"It rests on {main.name}, which does not pass. {entry['reason']}"
        return entry

    def _entry(self, check: Check) -> CheckResult:
        implementation, function = self.implementation, check.function
        if function.name not in implementation.functions:
            return untested(check, f"{function.name} is not defined.")
        if self._is_redundant(check):
            return untested(check, "The run is made from the two steps, which have this check themselves.")
        if not self._applies(check):
            return untested(check, "It applies only to Python code.")
        if (feature := check.property.feature) and feature not in implementation.declaration.scope.features:
            return untested(check, f'It does not declare the feature "{feature}".')
        binding = [run for run in self.runs.values() if not run.check.advisory]
        earlier = [run for run in binding if run.check.function == function]
        if broken := [run.check for run in earlier if run.broke_down and not self.known_reason(run.check)]:
            return untested(check, f"The program broke down in {broken[0].name}.")
        main = [run for run in earlier if run.check.property.main]
        if not check.property.main and main and all(run.declined and not run.judged for run in main):
            return untested(check, f"It answered no case of {main[0].check.name}.")
        if (check.searches or check.property.harder) and any(run.is_wrong for run in main):
            return untested(check, f"{main[0].check.name} fails on easy cases already.")
        reason = self.known_reason(check)
        own: list[Case] = []
        if check.property.main or not (entry := self._control(check)):
            own = [
                off_optimum(case, function.moved_off_optimum, implementation.declaration.scope.roundoff)
                for case in chain(*self._own)
                if case.function == function and check.is_value
            ]
            self.runs[check.name] = self._tried(check, own)
            entry = self.runs[check.name].entry(shrink=self.shrink and not reason)
        if entry["status"] == "passed" and self._rests_on_wrong_values(check):
            return untested(check, f"It rests on {function.main_check.name}, which fails on most cases.")
        if reason and entry["status"] == "failed":
            if own and (unexcused := self._unexcused(check, own)):
                return unexcused
            entry["status"], entry["reason"] = "known_failure", f"Known: {reason}"
        elif check.name in self._known and entry["status"] == "passed":
            entry["reason"] = STALE
            entry["status"] = "failed" if self.strict else "passed"
        return entry

    def _unexcused(self, check: Check, own: list[Case]) -> CheckResult | None:
        """A known failure covers generated cases. The user's own problems must pass all the same."""
        entry = CheckRun(check, self.implementation).try_all(own).entry(shrink=False)
        if entry["status"] == "passed":
            return None
        entry["status"] = "failed" if entry["status"] == "failed" else "inconclusive"
        entry["reason"] = f"A known failure does not excuse your own problems. {entry['reason']}"
        return entry

    def known_reason(self, check: Check) -> str | None:
        return next((reason for pattern, reason in self._known.items() if check.matches(pattern)), None)

    def record(self, entries: dict[str, CheckResult], *, illustrated: bool = True) -> Conformance:
        notes = list(self._notes)
        if not self.implementation.functions:
            notes.append(f"None of these functions is defined: {', '.join(FUNCTIONS)}.")
        for pattern in self._known:
            # A pattern is stale only if all that it stands for has run.
            covered = [each.name for each in matching(pattern, "known_failures") if self.can_run(each)]
            if covered and all(name in self.summaries and self.summaries[name].holds for name in covered):
                notes.append(f"The known failure {pattern} is stale: it did not fail. Remove it.")
        for name, entry in entries.items():
            if entry["status"] == "passed" and all_checks()[name].property.summary:
                notes.append(f"{name}: {entry['reason']}")
        notes += exhibits.declared(self.implementation.declaration)
        # In the order of the checks, whichever process finished first.
        runs = [self.summaries[name] for name in entries if illustrated and name in self.summaries]
        settings = self.profile, self.seed, self.strict, PASS_MARK
        title, shown = self.implementation.name, exhibits.of_runs(runs)
        record = conformance_record(title, entries, *settings, self.files, notes, shown)
        # A process that breaks down takes its measurements with it.
        whole = len(entries) == len(self.checks) and not any(run.broke_down for run in runs)
        if whole and (lines := lines_not_run({branch for run in runs for branch in run.branches})):
            record.data["lines_not_run"] = lines
        return record
