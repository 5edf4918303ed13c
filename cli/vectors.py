"""`lqcert vectors`."""

from pathlib import Path

import click

from lqcert.cli.check import FILE, only_option, seed_option
from lqcert.cli.output import Outputs, result_options


@click.group()
def command() -> None:
    """Export test vectors, and judge answers to them.

    This is for code that `check` cannot call, such as firmware or a licensed tool on another machine.
    """


@command.command()
@click.argument("vectors", type=FILE)
@click.option(
    "--profile",
    type=click.Choice(["quick", "ci", "deep"]),
    default="quick",
    show_default=True,
    help="How many cases to write.",
)
@seed_option
@only_option
@click.option(
    "--dtype",
    type=click.Choice(["float64", "float32"]),
    default="float64",
    show_default=True,
    help="The precision that the tolerances are for.",
)
@click.option("--max-order", type=click.IntRange(1), help="The largest number of states.")
@click.option(
    "--convention", "conventions", multiple=True, help="A convention of your code, such as u=-Kx. Repeatable."
)
def export(vectors: Path, profile: str, seed: int, only: tuple[str, ...], **declared: object) -> int:
    """Write inputs, verified answers and tolerances to VECTORS, a .json file."""
    from lqcert.conformance import export_vectors

    count = export_vectors(vectors, profile=profile, seed=seed, only=",".join(only), **declared)
    click.echo(f"Wrote {count} vectors to {vectors}.")
    return 0


@command.command()
@click.argument("vectors", type=FILE)
@click.argument("answers", type=FILE)
@result_options
def judge(vectors: Path, answers: Path, outputs: Outputs) -> int:
    """Judge the file ANSWERS against VECTORS."""
    outputs.check([vectors, answers])

    from lqcert.conformance import check_answers

    return outputs.finish(check_answers(vectors, answers))
