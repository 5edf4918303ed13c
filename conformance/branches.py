"""Which branches of Python code under test have run, as coverage.py measures them."""

import ast
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lqcert.properties.implementations import Branch

_OWN_FOLDER = Path(__file__).resolve().parents[1]


def _coverage(**options: Any) -> Any:
    from coverage import Coverage

    measure = Coverage(data_file=None, config_file=False, branch=True, **options)
    measure.set_option("run:disable_warnings", ["no-data-collected", "already-imported"])
    return measure


class Tracer:
    """Watches all under the folders of these functions, but for lqcert and installed packages."""

    def __init__(self, functions: Iterable[object]) -> None:
        codes = [getattr(function, "__code__", None) for function in functions]
        files = {Path(code.co_filename).resolve() for code in codes if code}
        own = [_OWN_FOLDER / name for name in ("conformance", "properties", "reference")]
        folders = {
            file.parent
            for file in files
            if file.is_file() and "site-packages" not in file.parts and not any(map(file.is_relative_to, own))
        }
        omit = ["*/site-packages/*", *(f"{folder}/*" for folder in own)]
        include = [f"{folder}/*".replace("[", "?").replace("]", "?") for folder in folders]
        self._measure = _coverage(include=include, omit=omit) if folders else None

    @contextmanager
    def watching(self) -> Iterator[None]:
        # A debugger, or the user's own measure of coverage, must go on working.
        if not self._measure or sys.gettrace():
            yield
            return
        with self._measure.collect():
            yield

    def take(self) -> set[Branch]:
        """The branches that have run since this was last asked."""
        if not self._measure:
            return set()
        with warnings.catch_warnings(action="ignore"):
            data = self._measure.get_data()
        files = list(data.measured_files())
        branches = {(file, *arc) for file in files for arc in data.arcs(file) or ()}
        if branches:
            data.purge_files(files)
        return branches


def lines_not_run(branches: Collection[Branch]) -> dict[str, list[int]]:
    """By file, the statements that never ran in functions that did. Other functions are not under test."""
    if not branches:
        return {}
    from coverage.exceptions import CoverageException

    found, measure = {}, _coverage()
    for file in sorted({file for file, _, _ in branches}):
        arcs = {(start, end) for name, start, end in branches if name == file}
        measure.get_data().add_arcs({file: arcs})
        try:
            missing = measure.analysis2(file)[3]
            tree = ast.parse(Path(file).read_bytes())
        except (CoverageException, OSError, SyntaxError):
            continue  # Code that was made at run time has no source to show.
        # A call shows as an arc from minus the first line of its function.
        calls = {-start for start, _ in arcs}
        entered = {
            line
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef)
            and min([node.lineno, *(each.lineno for each in node.decorator_list)]) in calls
            for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)
        }
        if lines := sorted(entered.intersection(missing)):
            path = Path(file)
            found[str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)] = lines
    return found
