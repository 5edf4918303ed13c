"""One pytest test for each check."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import pytest

from lqcert.conformance.assertions import described
from lqcert.conformance.checking import check_options
from lqcert.conformance.pytest_plugin import RESULT
from lqcert.conformance.suite import STALE, Suite
from lqcert.formats.errors import InputError


def conformance_tests(target: Any, **options: Any) -> Callable[..., None]:
    """One pytest test for each check of `target`. Assign the result to a name that starts with `test_`.

    `target` and the `options` are those of `check`. --lqcert-profile, --lqcert-seed and --lqcert-strict on
    pytest's command line win over them.

    >>> from lqcert.conformance import conformance_tests
    >>> test_conformance = conformance_tests("scipy", only="lyapunov")
    """
    check_options(options)
    options.pop("progress", None)
    options.pop("jobs", None)  # pytest has its own way, which is -n.
    declared = Suite(target, **options)
    implementation = declared.implementation
    # A worker has said what it offers. It is started again only if one of these tests is selected.
    implementation.close()
    names = {
        check.name: check
        for check in declared.checks
        if check.function.name in implementation.functions or check.name in declared.demanded
    }

    @cache
    def suite_for(config: pytest.Config) -> Suite:
        config.add_cleanup(implementation.close)
        given = {key: config.getoption(f"lqcert_{key}", None) for key in ("profile", "seed", "strict")}
        chosen = {key: value for key, value in given.items() if value is not None}
        return replace(declared, target=implementation, **chosen)

    for note in implementation.notes:
        warnings.warn(note, stacklevel=2)
    if not names:
        raise InputError(
            "defines none of the selected functions, so nothing would be tested", source=implementation.name
        )

    @pytest.mark.parametrize("name", names)
    def test_conformance(name: str, request: pytest.FixtureRequest) -> None:
        suite = suite_for(request.config)
        entry = suite.run(names[name])
        request.node.stash[RESULT] = suite.record({name: entry}, illustrated=False).data
        status, text = entry["status"], described(name, entry)
        if entry.get("reason") == STALE and status == "passed":
            warnings.warn(f"{name}: {STALE}", stacklevel=1)
        if status == "known_failure":
            pytest.xfail(entry["reason"])
        if status == "not_tested":
            pytest.skip(entry["reason"])
        if status != "passed" and entry["advisory"] and not suite.strict:
            pytest.xfail(f"advisory: {entry['reason']}")
        if status != "passed":
            pytest.fail(text, pytrace=False)

    return test_conformance
