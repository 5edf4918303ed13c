"""Assertions for users' own tests."""

import io
from contextlib import closing
from typing import Any

from lqcert import reports
from lqcert.certify import Certificate, certify
from lqcert.conformance.declaration import unknown
from lqcert.conformance.inputs import read_inputs
from lqcert.conformance.pytest_plugin import ASSERTED
from lqcert.conformance.runner import CheckRun
from lqcert.conformance.targets import as_implementation
from lqcert.formats.conformance import (
    ASSERTIONS,
    CheckResult,
    Conformance,
    Status,
    blank_result,
    conformance_record,
    how_bad,
)
from lqcert.formats.errors import InputError
from lqcert.formats.records import ExitStatus
from lqcert.properties.answers import PASS_MARK, Case
from lqcert.properties.registry import all_checks
from lqcert.properties.scales import rescaled

_STATUSES: dict[ExitStatus, Status] = {
    ExitStatus.HOLDS: "passed",
    ExitStatus.FAILS: "failed",
    ExitStatus.UNDECIDED: "inconclusive",
}


def assert_certified(*sources: Any, **options: Any) -> Certificate:
    """Fail unless `certify`, given `sources` and `options`, proves every required claim.

    Undecided is a failure.

    >>> from lqcert.conformance import assert_certified
    >>> certificate = assert_certified({"A": -1, "C": 1, "W1": 3, "W2": 1}, require="observable")
    """
    __tracebackhide__ = True
    certificate = certify(*sources, **options)
    entry = blank_result("certify", "Every required claim is proved.", reason=certificate.headline)
    entry["status"], text = _STATUSES[certificate.exit_status], io.StringIO()
    if not certificate:
        reports.show(certificate, text)
    _conclude(entry, f"{certificate.headline}\n{text.getvalue()}")
    return certificate


def assert_optimal(*sources: Any, **options: Any) -> Certificate:
    """Fail unless the filter, gain or controller is proved optimal. `sources` and `options` go to `certify`.

    >>> from lqcert.conformance import assert_optimal
    >>> certificate = assert_optimal({"A": -1, "C": 1, "W1": 3, "W2": 1}, A_K=-2, B_K=1, C_K=1)
    """
    __tracebackhide__ = True
    return assert_certified(*sources, require="optimal", **options)


def assert_case(target: Any, check: str, /, *, scaling: tuple[int, int] | None = None, **inputs: Any) -> None:
    """Fail unless `target` passes the one `check` on these `inputs`. An inconclusive case is a failure.

    `scaling` first changes their units, as a failure of a `scale` check prints it.

    >>> from lqcert.conformance import assert_case
    >>> assert_case("scipy", "lyapunov.value", A=[[-1, 1], [0, -1]], W=[[1, 0], [0, 1]])
    """
    __tracebackhide__ = True
    checks = all_checks()
    if check not in checks:
        raise unknown(check, "check", checks)
    function = checks[check].function
    with closing(as_implementation(target)) as implementation:
        if function.name not in implementation.functions:
            raise InputError(f"does not define {function.name}", source=implementation.name)
        conventions = implementation.declaration.conventions.get(function.name, ())
        case = Case(function, read_inputs(function, inputs, conventions), "given", conventions, own=True)
        if scaling and scaling[0] not in range(len(function.scalings)):
            raise InputError(f"is none of {function.name}; run the check again for a new test", key="scaling")
        case = rescaled(case, *scaling) if scaling else case
        entry = CheckRun(checks[check], implementation).try_all([case]).entry(shrink=False)
    entry["advisory"] = False
    _conclude(entry, described(check, entry, test=False))


def _conclude(entry: CheckResult, message: str) -> None:
    """Fail unless it passed. Under pytest, the result also goes into the report."""
    __tracebackhide__ = True
    error = None if entry["status"] == "passed" else AssertionError(message)
    if ASSERTED:
        ASSERTED[-1].append((entry, error))
    if error:
        raise error


def asserted_record(test: str, entries: list[CheckResult]) -> Conformance:
    """The assertions of one test, as checks that are named after it."""
    checks = {f"{test} ({i})" if entries[1:] else test: entry for i, entry in enumerate(entries, 1)}
    return conformance_record(test.partition("::")[0], checks, ASSERTIONS, 0, False, PASS_MARK, {}, [], [])


def described(name: str, entry: CheckResult, *, test: bool = True) -> str:
    """A check's result as plain text."""
    lines = [f"{name} {entry['status'].replace('_', ' ')}: {entry['statement']}", entry.get("reason", "")]
    lines += [f"{label}: {text}" for label, text in how_bad(entry)]
    if "cause" in entry:
        lines.append(f"Likely cause: {entry['cause']}")
    if example := entry.get("counterexample"):
        lines += [f"  {key} = {value}" for key, value in example["inputs"].items()]
        lines += [f"Expected: {example['expected']}", f"Obtained: {example['obtained']}"]
        lines += ["Test to paste:", example["test"]] if test else []
    if "stderr" in entry:
        lines += ["It printed:", entry["stderr"]]
    return "\n".join(filter(None, lines))
