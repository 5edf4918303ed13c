"""The checks of one implementation, and the record of their results."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import chain
from typing import Any

from lqcert.conformance import exhibits
from lqcert.conformance.declaration import unknown
from lqcert.conformance.runner import Run, untested
from lqcert.conformance.targets import as_implementation
from lqcert.formats.conformance import Check as Entry
from lqcert.formats.conformance import Conformance, conformance_record
from lqcert.formats.errors import InputError
from lqcert.formats.known_failures import checked_known_failures, read_known_failures
from lqcert.properties import judges
from lqcert.properties.answers import PASS_MARK, Case
from lqcert.properties.conventions import prepared
from lqcert.properties.functions import FUNCTIONS
from lqcert.properties.own_cases import own_inputs
from lqcert.properties.registry import CHECKS, PROFILES, Check
from lqcert.reference.loading import as_problem

STALE = "It is listed as a known failure, but passes; remove it from the list."


def matching(pattern: str, key: str, source: str | None = None) -> list[Check]:
    if found := [check for check in CHECKS.values() if check.matches(pattern)]:
        return found
    known = [*FUNCTIONS, *CHECKS] if get_close_matches(pattern, CHECKS) else list(FUNCTIONS)
    raise unknown(pattern, "check or function", known, key=key, source=source)


def selected(only: str | Iterable[str] | None) -> list[Check]:
    patterns = only.replace(",", " ").split() if isinstance(only, str) else only
    names = {check.name for pattern in patterns or ["*"] for check in matching(pattern, "only")}
    return [check for check in CHECKS.values() if check.name in names]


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
    runs: dict[str, Run] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise unknown(self.profile, "profile", PROFILES, key="profile")
        if type(self.seed) is not int:
            raise InputError("must be an integer", key="seed")
        self.implementation = as_implementation(self.target)
        self.checks = list(filter(self._applies, selected(self.only)))
        self.files = dict(self.implementation.files)
        self._own = self._own_cases()
        self._known = self._known_failures()

    def _applies(self, check: Check) -> bool:
        return check.judge is not judges.pure or self.implementation.shares_memory

    def _can_run(self, check: Check) -> bool:
        return self._applies(check) and check.function in self.implementation.functions

    def _own_cases(self) -> dict[str, list[Case]]:
        cases = defaultdict(list)
        given = [self.problems] if isinstance(self.problems, str | os.PathLike | Mapping) else self.problems
        for number, source in enumerate(given, 1):
            problem = as_problem(*source) if isinstance(source, tuple | list) else as_problem(source)
            self.files |= problem.files
            for function, inputs in own_inputs(problem):
                conventions = self.implementation.declaration.conventions.get(function, ())
                label = ", ".join(problem.files) or f"problem {number}"
                cases[function].append(Case(function, prepared(inputs, conventions), label, conventions))
        return cases

    def _known_failures(self) -> dict[str, str]:
        given, source = self.known_failures, None
        if isinstance(given, str | os.PathLike):
            source = os.fspath(given)
            given = read_known_failures(source)
        known = self.implementation.declaration.known_failures | checked_known_failures(given or {})
        for pattern in known:
            matching(pattern, "known_failures", source)
        return known

    def run(self, check: Check) -> Entry:
        implementation, function = self.implementation, check.function
        if function not in implementation.functions:
            return untested(check, f"{function} is not defined.")
        earlier = [
            run for run in self.runs.values() if run.check.function == function and not run.check.advisory
        ]
        if broken := [
            run.check.name for run in earlier if run.broke_down and not self.known_reason(run.check)
        ]:
            return untested(check, f"The program broke down in {broken[0]}.")
        main = [run for run in earlier if run.check.is_main()]
        if not check.is_main() and main and all(run.declined and not run.judged for run in main):
            return untested(check, f"It answered no case of {main[0].check.name}.")
        cases = check.cases(implementation.declaration, PROFILES[self.profile], self.seed)
        own = self._own.get(function, ()) if check.property == "value" else ()
        run = self.runs[check.name] = Run(check, implementation).try_all(chain(cases, own))
        reason = self.known_reason(check)
        entry = run.entry(shrink=self.shrink and not reason)
        if reason and entry["status"] == "failed":
            entry["status"], entry["reason"] = "known_failure", f"Known: {reason}"
        elif check.name in self._known and entry["status"] == "passed":
            entry["reason"] = STALE
            entry["status"] = "failed" if self.strict else "passed"
        return entry

    def known_reason(self, check: Check) -> str | None:
        return next((reason for pattern, reason in self._known.items() if check.matches(pattern)), None)

    def record(self, entries: dict[str, Entry], *, illustrated: bool = True) -> Conformance:
        notes = list(self.implementation.notes)
        if not self.implementation.functions:
            notes.append(f"None of these functions is defined: {', '.join(FUNCTIONS)}.")
        for pattern in self._known:
            # A pattern is stale only if all that it stands for has run.
            covered = [each.name for each in matching(pattern, "known_failures") if self._can_run(each)]
            if covered and all(name in self.runs and self.runs[name].holds for name in covered):
                notes.append(f"The known failure {pattern} is stale: it did not fail. Remove it.")
        notes += exhibits.declared(self.implementation.declaration)
        runs = [run for run in self.runs.values() if illustrated and run.check.property == "value"]
        record = conformance_record(
            self.implementation.name, entries, self.profile, self.seed, self.strict, PASS_MARK, self.files
        )
        record.data["notes"] = notes
        record.data["exhibits"] = [*exhibits.own_problems(runs, self._own), *exhibits.error_ratios(runs)]
        return record


def check(
    target: Any,
    *,
    profile: str = "ci",
    seed: int = 0,
    strict: bool = False,
    only: str | Iterable[str] | None = None,
    problems: Iterable[Any] = (),
    known_failures: Mapping[str, str] | str | os.PathLike[str] | None = None,
    shrink: bool = True,
    progress: Callable[..., None] | None = None,
) -> Conformance:
    """Test an implementation against verified answers. The result is true only if it conforms.

    `target` is a built-in adapter's name, "module", "module:object", "file.py", a `Worker`, or any module,
    object or dict with some of the functions. `profile` is "quick", "ci" or "deep". `strict` makes advisory
    checks and stale known failures count. `only` selects checks by name, by function or by glob. `problems`
    are more cases: files, or whatever `certify` takes, with a tuple for one that has several sources.
    `known_failures` maps checks to reasons, or names a file that does.
    """
    implementation = as_implementation(target)
    with closing(implementation):
        suite = Suite(implementation, profile, seed, strict, only, problems, known_failures, shrink)
        entries = {}
        for each in suite.checks:
            if progress:
                progress(description=each.name, total=len(suite.checks))
            entries[each.name] = suite.run(each)
    return suite.record(entries)
