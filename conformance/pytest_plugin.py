"""pytest's options for `conformance_tests`. This loads in every pytest run, so it imports next to nothing."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

# The record of one test's check.
RESULT = pytest.StashKey[Any]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lqcert", "conformance tests of lqcert")
    group.addoption("--lqcert-profile", choices=["quick", "ci", "deep"], help="How many cases to try.")
    group.addoption("--lqcert-seed", type=int, help="The same seed gives the same cases.")
    group.addoption(
        "--lqcert-strict",
        action="store_true",
        default=None,
        help="Let advisory checks and stale known failures fail.",
    )
    group.addoption(
        "--lqcert-report",
        action="append",
        metavar="FILE",
        help="Write a .html, .md or .json report. Repeatable.",
    )


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist the workers send their results, and only the controller writes.
    if (names := config.getoption("lqcert_report")) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Reporter([config.invocation_params.dir / name for name in names]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if call.when == "call" and RESULT in item.stash:
        report.lqcert = item.stash[RESULT]
    return report


class _Reporter:
    def __init__(self, paths: list[Path]) -> None:
        from lqcert.formats.errors import InputError
        from lqcert.formats.output import check_outputs

        try:
            check_outputs(paths)
            for path in paths:
                if path.suffix.lower() not in (".html", ".md", ".json"):
                    raise InputError("must end in .html, .md or .json", source=str(path))
        except InputError as error:
            raise pytest.UsageError(f"--lqcert-report: {error}") from None
        self._paths = paths
        self._results: dict[str, Any] = {}

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "lqcert"):
            self._results[report.nodeid] = report.lqcert

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        outcome = (
            f"report in {', '.join(map(str, self._paths))}" if self._results else "no check ran, so no report"
        )
        terminalreporter.write_sep("-", f"lqcert: {outcome}")

    def pytest_sessionfinish(self) -> None:
        from lqcert import reports
        from lqcert.formats.conformance import merged

        for path in self._paths if self._results else ():
            reports.save(merged(self._results), path)
