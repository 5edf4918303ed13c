from typing import Any

import click

from lqcert.cli.output import Outputs, progress, result_options
from lqcert.cli.reading import reading_options


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--budget", type=int, required=True, metavar="K", help="How many initial states to choose.")
@click.option("--set", "assigned", multiple=True, metavar="NAME=VALUE", help="Supply one entry. Repeatable.")
@click.option("--step", metavar="ETA", help="Train with this fixed step, and not to convergence.")
@click.option("--steps", type=int, help="The number of fixed steps.")
@click.option("--limit", type=int, default=500, show_default=True, help="Try all choices up to this many.")
@reading_options
@result_options
def command(files: tuple[str, ...], assigned: tuple[str, ...], outputs: Outputs, **options: Any) -> int:
    """Rank choices of initial states by how training extrapolates.

    The candidates are the rows of the LQR problem's initial_states, by default the unit vectors.
    """
    if not files and not assigned:
        raise click.UsageError("give an LQR problem file; `lqcert examples` writes some to start from")

    from lqcert.reference.control.ranking import rank_initial_states
    from lqcert.reference.loading import as_problem, assignments

    problem = as_problem(*files, assignments(assigned), use=options.pop("use"), ignore=options.pop("ignore"))
    outputs.check(problem.files)
    with progress("Training") as advance:
        ranking = rank_initial_states(problem, progress=advance, **options)
    return outputs.finish(ranking)
