"""Assertions for users' own tests."""

import io
from contextlib import closing
from typing import Any

from lqcert import reports
from lqcert.certify import Certificate, certify
from lqcert.conformance.declaration import unknown
from lqcert.conformance.inputs import read_inputs
from lqcert.conformance.runner import Run
from lqcert.conformance.targets import as_implementation
from lqcert.formats.conformance import Check as Entry
from lqcert.formats.errors import InputError
from lqcert.properties.answers import Case
from lqcert.properties.registry import CHECKS


def assert_certified(*sources: Any, **options: Any) -> Certificate:
    """Fail unless `certify`, with these arguments, proves every required claim. Undecided is a failure."""
    __tracebackhide__ = True
    certificate = certify(*sources, **options)
    if not certificate:
        text = io.StringIO()
        reports.show(certificate, text)
        raise AssertionError(f"{certificate.headline}\n{text.getvalue()}")
    return certificate


def assert_optimal(*sources: Any, **options: Any) -> Certificate:
    """Fail unless the filter, gain or controller is proved optimal."""
    __tracebackhide__ = True
    return assert_certified(*sources, require="optimal", **options)


def assert_case(target: Any, check: str, /, **inputs: Any) -> None:
    """Fail unless the implementation passes one check on these inputs. An inconclusive case is a failure."""
    __tracebackhide__ = True
    if check not in CHECKS:
        raise unknown(check, "check", CHECKS)
    function = CHECKS[check].function
    with closing(as_implementation(target)) as implementation:
        if function not in implementation.functions:
            raise InputError(f"does not define {function}", source=implementation.name)
        conventions = implementation.declaration.conventions.get(function, ())
        case = Case(function, read_inputs(function, inputs, conventions), "given", conventions, own=True)
        entry = Run(CHECKS[check], implementation).try_all([case]).entry(shrink=False)
    if entry["status"] != "passed":
        raise AssertionError(described(check, entry, test=False))


def described(name: str, entry: Entry, *, test: bool = True) -> str:
    """A check's result as plain text."""
    lines = [f"{name} {entry['status'].replace('_', ' ')}: {entry['statement']}", entry.get("reason", "")]
    if "cause" in entry:
        lines.append(f"Likely cause: {entry['cause']}")
    if example := entry.get("counterexample"):
        lines += [f"  {key} = {value}" for key, value in example["inputs"].items()]
        lines += [f"Expected: {example['expected']}", f"Obtained: {example['obtained']}"]
        lines += ["Test to paste:", example["test"]] if test else []
    if "stderr" in entry:
        lines += ["It printed:", entry["stderr"]]
    return "\n".join(filter(None, lines))
