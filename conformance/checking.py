"""`check`: a whole suite, in this process or in several."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, Never, TypeAlias

from lqcert.certify.parallel import completed
from lqcert.conformance.exhibits import Summary
from lqcert.conformance.isolated import Isolated
from lqcert.conformance.suite import Suite
from lqcert.conformance.targets import as_implementation
from lqcert.conformance.worker import Worker
from lqcert.formats.conformance import CheckResult, Conformance, blank_result, conformance_record
from lqcert.formats.errors import InputError
from lqcert.formats.options import check_names
from lqcert.properties.answers import PASS_MARK
from lqcert.properties.functions import Check
from lqcert.properties.implementations import BreakdownError, Implementation

_Share: TypeAlias = tuple[dict[str, CheckResult], dict[str, Summary]]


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
    use: Any = None,
    ignore: Any = None,
    fail_fast: bool = False,
    jobs: int = 1,
    progress: Callable[..., None] | None = None,
    **mistyped: Never,
) -> Conformance:
    """Test an implementation against verified answers. The result is true only if it conforms.

    `target` is a built-in adapter's name, "module", "module:object", "file.py", a `Worker`, an `Isolated`, or
    any module, object or dict with some of the functions.
    `profile` is "quick", "ci" or "deep", and sets the number of cases. The same `seed` gives the same cases.
    `strict` makes advisory checks and stale known failures count.
    `only` selects checks by name, by function or by glob.
    `problems` are more cases: files, or whatever `certify` takes, with a tuple for one that has several
    sources. `use` and `ignore` choose their entries, as in `certify`.
    `known_failures` maps checks to reasons, or names a file that does.
    `shrink` searches for a simpler case after a failure.
    `fail_fast` stops at the first case that fails a binding check, and leaves the later checks out.
    `jobs` is the number of processes that share the functions, or -1 for one on each core.
    `progress` is called before each check, with its name as `description` and their number as `total`.
    Any other option is `mistyped`, and is named in an error.

    >>> from lqcert.conformance import check
    >>> mine = {"lyapunov": lambda A, W: W / (2 * A), "LQCERT": {"max_order": 1}}
    >>> check(mine, profile="quick", only="lyapunov.value", shrink=False).checks["lyapunov.value"]["cause"]
    'The result has the opposite sign. ...'
    """
    check_options(mistyped)
    if type(jobs) is not int or jobs == 0:
        raise InputError("must be a number of processes, or -1 for one on each core", key="jobs")
    options: dict[str, Any] = {
        "profile": profile,
        "seed": seed,
        "strict": strict,
        "only": only if isinstance(only, str) else list(only or ()),
        "problems": [problems] if isinstance(problems, str | os.PathLike | Mapping) else list(problems),
        "known_failures": known_failures,
        "shrink": shrink,
        "use": use,
        "ignore": ignore,
        "fail_fast": fail_fast,
    }
    with ExitStack() as stack:
        try:
            implementation = stack.enter_context(closing(as_implementation(target)))
            suite = Suite(implementation, **options)
        except BreakdownError as error:
            entries = {"import": _failed_import(error, getattr(target, "output", ""))}
            name = str(getattr(target, "name", target))
            return conformance_record(name, entries, profile, seed, strict, PASS_MARK, {}, [], [])
        done: dict[str, CheckResult] = {}
        for entries, summaries in _elsewhere(suite, target, options, jobs):
            done |= entries
            suite.summaries |= summaries
        entries = _run(suite, suite.checks, progress, done)
    return suite.record(entries)


def _run(
    suite: Suite,
    checks: Collection[Check],
    progress: Callable[..., None] | None,
    done: dict[str, CheckResult],
) -> dict[str, CheckResult]:
    entries = {}
    for each in checks:
        if progress:
            progress(description=each.name, total=len(checks))
        entry = entries[each.name] = suite.run(each, done.get(each.name))
        if suite.fail_fast and entry["status"] == "failed" and (suite.strict or not entry["advisory"]):
            break
    return entries


def _elsewhere(suite: Suite, target: Any, options: dict[str, Any], jobs: int) -> Iterable[_Share]:
    """The results of other processes, each of which takes every so many functions and loads the code anew."""
    functions = list(dict.fromkeys(each.function.name for each in suite.checks if suite.can_run(each)))
    if jobs == 1 or len(functions) < 2:
        return ()
    from joblib import effective_n_jobs

    count = min(effective_n_jobs(jobs), len(functions))
    load: Callable[[], Implementation] = partial(as_implementation, target)
    if isinstance(target, Isolated | Worker):
        load = partial(type(target), target.name, timeout=target.timeout)
    calls = [(load, Path.cwd(), options, functions[start::count]) for start in range(count)]
    return completed(_share, calls, count)


def _share(
    load: Callable[[], Implementation], folder: Path, options: dict[str, Any], functions: list[str]
) -> _Share:
    os.chdir(folder)  # joblib keeps its processes, which may have started elsewhere.
    with closing(load()) as implementation:
        suite = Suite(implementation, **options)
        checks = [each for each in suite.checks if each.function.name in functions]
        return _run(suite, checks, None, {}), suite.summaries


def check_options(names: Iterable[str]) -> None:
    """Name any of these that `check` does not take."""
    check_names(names, check.__kwdefaults__ or (), "option")


def _failed_import(error: BreakdownError, output: str) -> CheckResult:
    entry = blank_result("import", "The code can be imported.", reason=f"On import {error}.")
    entry.update({"status": "failed", "cases": 1, "conclusive": 1})
    return entry | {"stderr": output} if output else entry
