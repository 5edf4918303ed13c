"""The `lqcert` command. Commands import the library inside their bodies, so `--help` is quick."""

import sys
import traceback
from contextlib import suppress

import click

from lqcert import __version__
from lqcert.cli.certify import certify_command, certify_each_command, prove_command, verify_command
from lqcert.cli.check import check_command, starter_command, vectors_command
from lqcert.cli.reproduce import examples_command, reproduce_command
from lqcert.cli.solve import rank_command, solve_command
from lqcert.cli.streams import tolerant_streams
from lqcert.formats.errors import InputError
from lqcert.formats.records import ExitStatus

PROVING = certify_command, certify_each_command, verify_command, prove_command
TESTING = check_command, starter_command, vectors_command
COMMANDS = [*PROVING, solve_command, rank_command, *TESTING, reproduce_command, examples_command]
INTERRUPTED = 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order given, where click would sort them."""
        return list(self.commands)


@click.group(cls=Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lqcert")
def group() -> None:
    """Prove what a filter or controller is, and test the code that computes it.

    Exit status: 0 all holds, 1 refuted or failed, 2 bad input, 3 undecided, 4 a fault in lqcert.
    """


def run(arguments: list[str]) -> int:
    """Run a command line and return its exit status."""
    try:
        return group.main(arguments, "lqcert", standalone_mode=False, obj=arguments) or 0
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        return ExitStatus.BAD_INPUT
    except InputError as error:
        with suppress(OSError):
            click.echo(f"error: {error}", err=True)
        return ExitStatus.BAD_INPUT
    except MemoryError:
        with suppress(OSError):
            click.echo("error: there is not enough memory for this problem", err=True)
        return ExitStatus.BAD_INPUT
    except click.Abort:
        return INTERRUPTED
    except Exception:
        with suppress(OSError):
            traceback.print_exc()
            click.echo("This is a fault in lqcert, not a verdict. Please report it.", err=True)
        return ExitStatus.OUR_FAULT


def main() -> None:
    with tolerant_streams():
        status = run(sys.argv[1:])
    sys.exit(status)
