"""The problem that a command line names, in files and with --set."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from lqcert.reference.problems import Problem

set_option = click.option(
    "--set", "assigned", multiple=True, metavar="NAME=VALUE", help="Supply one entry. Repeatable."
)


def take_problem(options: dict[str, Any], wanted: str = "a problem file") -> "Problem":
    """Read the problem, and take the options that describe it out of `options`."""
    files, assigned, use, ignore = map(options.pop, ("files", "assigned", "use", "ignore"))
    if not files and not assigned:
        raise click.UsageError(f"give {wanted}; `lqcert examples` writes some to start from")

    from lqcert.reference.loading import as_problem, assignments

    return as_problem(*files, assignments(assigned), use=use, ignore=ignore)
