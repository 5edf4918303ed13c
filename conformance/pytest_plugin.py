"""pytest's options for `conformance_tests`. This loads in every pytest run, so it imports next to nothing."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

# The record of one test's check.
RESULT = pytest.StashKey[Any]()
# The results of lqcert's assertions in the test that is running, if one is.
ASSERTED: list[list[Any]] = []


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
    if not hasattr(config, "workerinput"):
        names = config.getoption("lqcert_report") or ()
        config.pluginmanager.register(_Reporter([config.invocation_params.dir / name for name in names]))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    results: list[Any] = []
    ASSERTED.append(results)
    failure = None
    try:
        return (yield)
    except AssertionError as error:
        failure = error
        raise
    finally:
        ASSERTED.pop()
        # A refutation that the test expected, and caught, is no failure of the run.
        kept = [entry for entry, error in results if error in (None, failure)]
        if kept and item.config.getoption("lqcert_report"):
            from lqcert.conformance.assertions import asserted_record

            item.stash[RESULT] = asserted_record(item.nodeid, kept).data


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if call.when == "call" and RESULT in item.stash:
        report.lqcert = item.stash[RESULT]
    return report


def _check_reports(paths: list[Path]) -> None:
    from lqcert.formats.errors import InputError
    from lqcert.formats.output import check_outputs

    try:
        check_outputs(paths)
        for path in paths:
            if path.suffix.lower() not in (".html", ".md", ".json"):
                raise InputError("must end in .html, .md or .json", source=str(path))
    except InputError as error:
        raise pytest.UsageError(f"--lqcert-report: {error}") from None


class _Reporter:
    def __init__(self, paths: list[Path]) -> None:
        if paths:
            _check_reports(paths)
        self._paths = paths
        self._results: dict[str, Any] = {}
        self._other_tests = False
        self._summary = "no check ran, so no report" if paths else ""

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "lqcert"):
            self._results[report.nodeid] = report.lqcert
        elif report.when == "call" and report.passed:
            self._other_tests = True

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._results:
            return
        from lqcert import reports
        from lqcert.formats.conformance import merged

        record = merged(self._results)
        for path in self._paths:
            reports.save(record, path)
        self._summary = record.headline + "".join(f" Report in {path}." for path in self._paths)
        # pytest takes a run of nothing but skips and expected failures for a success.
        if session.exitstatus == pytest.ExitCode.OK and not (record.judged or self._other_tests):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.write_line(f"lqcert: {self._summary}")
