"""`lqcert starter`."""

from pathlib import Path

import click

from lqcert.cli.check import FILE


@click.command()
@click.argument("file", type=FILE)
def command(file: Path) -> int:
    """Write an adapter for your own code, to fill in.

    FILE ends in .py for Python, .m for Octave or MATLAB, or .c for C. No file is overwritten.
    """
    from lqcert.conformance import write_starter

    click.echo(f"Wrote {file}. Put in your own code, and test it with:\n  {write_starter(file)}")
    return 0
