"""What every command does with its result: show it, write it, and turn it into an exit status."""

import functools
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import click

from lqcert import reports
from lqcert.cli.streams import discard
from lqcert.formats.errors import InputError
from lqcert.formats.output import PathLike, check_outputs
from lqcert.formats.progress import WATCHER
from lqcert.formats.records import AnyRecord

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
_SUFFIXES = {"--json": (".json",), "--report": (".html", ".md"), "--junit": (".xml",)}


def _holds_other_json(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() and os.access(path, os.R_OK) else b""
    return b":" in content and b'"provenance"' not in content


def _show(record: AnyRecord) -> None:
    """A closed pipe or a full disk changes neither the files nor the exit status."""
    try:
        reports.show(record)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                click.echo(
                    f"warning: the summary cannot be printed ({error.strerror}). {record.headline}", err=True
                )


def list_names(descriptions: dict[str, str]) -> int:
    width = max(map(len, descriptions))
    click.echo("\n".join(f"{name:{width}}  {text}" for name, text in descriptions.items()))
    return 0


@dataclass(frozen=True)
class Outputs:
    files: list[tuple[str, Path]]  # each with the option that named it
    started: float = field(default_factory=perf_counter)

    def check(self, inputs: Iterable[PathLike | None] = (), also: Iterable[PathLike | None] = ()) -> None:
        """Refuse, before any work, what could not be written. `also` are the command's other outputs."""
        for option, path in self.files:
            if path.suffix.lower() not in _SUFFIXES[option]:
                raise InputError(
                    f"{option} needs a name that ends in {' or '.join(_SUFFIXES[option])}", source=str(path)
                )
        check_outputs([*(path for _, path in self.files), *also], filter(None, inputs))
        for option, path in self.files:
            # `certify --json filter.json plant.json` is an easy slip, and must not cost the filter.
            if option == "--json" and _holds_other_json(path):
                raise InputError(
                    "holds data that is not a result of lqcert, and --json would overwrite it; "
                    "give --json another name",
                    source=str(path),
                )

    def finish(self, record: AnyRecord) -> int:
        record.data["provenance"]["command"] = shlex.join(["lqcert", *click.get_current_context().obj])
        record.elapsed = perf_counter() - self.started
        try:
            for _, path in self.files:
                reports.save(record, path)
        finally:
            _show(record)
        return int(record.exit_status)


def result_options(command: Callable[..., int]) -> Callable[..., int]:
    """Add --json, --report and --junit to a command, which receives them as `outputs`."""

    @click.option("--json", type=FILE, multiple=True, help="Write the full result to this .json file.")
    @click.option("--report", type=FILE, multiple=True, help="Write a .html or .md report. Repeatable.")
    @click.option("--junit", type=FILE, multiple=True, help="Write JUnit XML to this .xml file.")
    @functools.wraps(command)
    def with_outputs(**options: Any) -> int:
        files = [(option, path) for option in _SUFFIXES for path in options.pop(option.lstrip("-"))]
        return command(outputs=Outputs(files), **options)

    return with_outputs


@contextmanager
def progress(
    description: str, total: int | None = None, *, counts: bool = True
) -> Iterator[Callable[..., None]]:
    """A bar on stderr, if that is a terminal. Yields `advance(steps=1, description=None, total=None)`."""
    if not sys.stderr.isatty():
        yield lambda *_, **__: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    from lqcert.reports.document import visible

    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), *[MofNCompleteColumn()] * counts, TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(visible(description), total=total)

        def advance(steps: int = 1, description: str | None = None, total: int | None = None) -> None:
            bar.update(task, advance=steps, description=description and visible(description), total=total)

        token = WATCHER.set(lambda text: advance(0, text))
        try:
            yield advance
        finally:
            WATCHER.reset(token)
