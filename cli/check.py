"""`lqcert check`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from lqcert.cli.output import Outputs, progress, result_options
from lqcert.cli.reading import reading_options

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
profile_option = click.option(
    "--profile",
    type=click.Choice(["quick", "ci", "deep"]),
    default="ci",
    show_default=True,
    help="How many cases to try.",
)
seed_option = click.option(
    "--seed", type=int, default=0, show_default=True, help="The same seed gives the same cases."
)
only_option = click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    help="Only this function, check or glob, such as '*.value'. Repeatable.",
)


@contextmanager
def _unwinding_on_termination() -> Iterator[list[int]]:
    """A cancelled job must stop its worker too, and by default these signals skip all cleaning up.

    Python drops an exception that is raised in a finaliser, so the exit statuses are also yielded.
    """
    statuses: list[int] = []

    def leave(number: int, _: object) -> None:
        statuses.append(128 + number)
        sys.exit(statuses[0])

    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]
    previous = [signal.signal(stop, leave) for stop in stops]
    try:
        yield statuses
    finally:
        for stop, handler in zip(stops, previous, strict=True):
            signal.signal(stop, handler)


@click.command()
@click.argument("target", required=False)
@click.option(
    "--exec", "program", metavar="COMMAND", help="Test a program in any language, over the line protocol."
)
@profile_option
@seed_option
@click.option("--strict", is_flag=True, help="Let advisory checks and stale known failures fail the run.")
@only_option
@click.option(
    "--problem", "problems", type=FILE, multiple=True, help="Add a problem file to the cases. Repeatable."
)
@click.option("--known-failures", type=FILE, help="A JSON or TOML file that maps checks to reasons.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=60,
    show_default=True,
    help="Seconds to wait for one call of the code under test.",
)
@reading_options
@result_options
def command(
    target: str | None,
    program: str | None,
    profile: str,
    seed: int,
    strict: bool,
    only: tuple[str, ...],
    problems: tuple[Path, ...],
    known_failures: Path | None,
    timeout: float,
    use: tuple[str, ...],
    ignore: tuple[str, ...],
    outputs: Outputs,
) -> int:
    """Test an implementation against verified answers.

    TARGET is a module, module:object or file.py, or a built-in adapter: scipy, control, control-scipy, jax
    or reference. `lqcert starter` writes one to fill in.
    """
    if (target is None) == (program is None):
        raise click.UsageError("Give either a TARGET, such as scipy or my_filter.py, or --exec 'COMMAND'.")
    if (use or ignore) and not problems:
        raise click.UsageError("--use and --ignore choose entries of a --problem, and none is given.")
    outputs.check([*problems, *filter(None, [known_failures])])

    from lqcert.conformance import Isolated, Worker

    code = Isolated(target or "", timeout=timeout) if program is None else Worker(program, timeout=timeout)
    with _unwinding_on_termination() as cancelled, closing(code), progress("Checking") as advance:
        # The code loads while lqcert loads its own reference.
        code.launch()
        from lqcert.conformance import check

        def before_check(**state: Any) -> None:
            if cancelled:
                sys.exit(cancelled[0])
            advance(**state)

        record = check(
            code,
            profile=profile,
            seed=seed,
            strict=strict,
            only=",".join(only),
            problems=problems,
            known_failures=known_failures,
            use=use,
            ignore=ignore,
            progress=before_check,
        )
    return outputs.finish(record)
