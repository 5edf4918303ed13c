"""The commands that test code: `check`, `starter` and `vectors`."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import click

from lqcert.cli.output import FILE, Outputs, progress, result_options
from lqcert.cli.reading import reading_options

seed_option = click.option(
    "--seed", type=int, default=0, show_default=True, help="The same seed gives the same cases."
)
only_option = click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    callback=lambda _context, _option, names: ",".join(names),
    help="Only this function, check or glob, such as '*.value'. Repeatable.",
)


def profile_option(default: str, meaning: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    profiles = click.Choice(["quick", "ci", "deep"])
    return click.option("--profile", type=profiles, default=default, show_default=True, help=meaning)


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


@click.command("check")
@click.argument("target", required=False)
@click.option(
    "--exec", "program", metavar="COMMAND", help="Test a program in any language, over the line protocol."
)
@profile_option("ci", "How many cases to try.")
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
@click.option("--fail-fast", is_flag=True, help="Stop at the first failure.")
@click.option("--jobs", default=1, show_default=True, help="Processes to use; -1 for one on each core.")
@reading_options
@result_options
def check_command(
    target: str | None, program: str | None, timeout: float, outputs: Outputs, **options: Any
) -> int:
    """Test an implementation against verified answers.

    TARGET is a module, module:object or file.py, or a built-in adapter: scipy, control, control-scipy, jax,
    filterpy, filterpy-functions, pykalman, statsmodels or reference. `lqcert starter` writes one to fill in.
    """
    if (target is None) == (program is None):
        raise click.UsageError("Give either a TARGET, such as scipy or my_filter.py, or --exec 'COMMAND'.")
    if (options["use"] or options["ignore"]) and not options["problems"]:
        raise click.UsageError("--use and --ignore choose entries of a --problem, and none is given.")
    outputs.check([*options["problems"], options["known_failures"]])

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

        record = check(code, progress=before_check, **options)
    return outputs.finish(record)


@click.command("starter")
@click.argument("file", type=FILE)
@click.option("--fixed-size", is_flag=True, help="For C: a Kalman filter in float32, with fixed dimensions.")
def starter_command(file: Path, fixed_size: bool) -> int:
    """Write an adapter for your own code, to fill in.

    FILE ends in .py for Python, .m for Octave or MATLAB, .c for C, or .cpp for C++ with Eigen. No file
    is overwritten.
    """
    from lqcert.conformance import write_starter

    command = write_starter(file, fixed_size=fixed_size)
    click.echo(f"Wrote {file}. Put in your own code, and test it with:\n  {command}")
    return 0


@click.group("vectors")
def vectors_command() -> None:
    """Export test vectors, and judge answers to them.

    This is for code that `check` cannot call, such as firmware or a licensed tool on another machine.
    """


@vectors_command.command()
@click.argument("vectors", type=FILE)
@profile_option("quick", "How many cases to write.")
@seed_option
@only_option
@click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    default="float64",
    show_default=True,
    help="The precision that the tolerances are for.",
)
@click.option("--feature", "features", multiple=True, help="A feature of the code, such as missing.")
@click.option("--max-order", type=click.IntRange(1), help="The largest number of states.")
@click.option("--n-states", type=int, help="The number of states, if it is fixed.")
@click.option("--n-measurements", type=int, help="The number of measurements, if it is fixed.")
@click.option("--n-inputs", type=int, help="The number of inputs, if it is fixed.")
@click.option(
    "--convention", "conventions", multiple=True, help="A convention of your code, such as u=-Kx. Repeatable."
)
def export(vectors: Path, **options: Any) -> int:
    """Write inputs, verified answers and tolerances to VECTORS, a .json file."""
    from lqcert.conformance import export_vectors

    count = export_vectors(vectors, **options)
    click.echo(f"Wrote {count} vectors to {vectors}.")
    return 0


@vectors_command.command()
@click.argument("vectors", type=FILE)
@click.argument("answers", type=FILE)
@result_options
def judge(vectors: Path, answers: Path, outputs: Outputs) -> int:
    """Judge the file ANSWERS against VECTORS."""
    outputs.check([vectors, answers])

    from lqcert.conformance import check_answers

    return outputs.finish(check_answers(vectors, answers))
