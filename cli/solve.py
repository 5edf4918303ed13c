"""The commands that search: `solve` and `rank`."""

from pathlib import Path
from typing import Any

import click

from lqcert.cli.output import FILE, Outputs, progress, result_options
from lqcert.cli.problem import set_option, take_problem
from lqcert.cli.reading import reading_options
from lqcert.formats.errors import InputError


@click.command("solve")
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--output", type=FILE, required=True, metavar="POLICY.json", help="Write the policy here.")
@set_option
@click.option("--record", type=FILE, metavar="RUN.json", help="Write the iterates, for `certify --run`.")
@click.option("--digits", type=int, help="Reach the optimal loss to this many digits, in multiprecision.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seed of the random start and samples.")
@click.option("--tolerance", metavar="T", help="Relative gap that counts as solved.  [default: 1e-8]")
@click.option("--samples", type=int, help="Model-free: see the plant only through this many samples.")
@click.option(
    "--method",
    default="default",
    metavar="NAME",
    help="default, gauss-newton, natural, authors, growing, fixed, reconditioned or plain.",
)
@click.option("--lam", metavar="L", help="A fixed weight of the regulariser.")
@click.option("--step", metavar="ETA", help="The fixed step, or the line search's first.")
@click.option("--max-steps", type=int, help="Stop after this many steps.")
@reading_options
@result_options
def solve_command(output: Path, record: Path | None, outputs: Outputs, **options: Any) -> int:
    """Find a filter or controller by policy search.

    A filter or controller in the files is the start. Ctrl-C keeps the best iterate.
    """
    from lqcert.reference.search import Unfinished, solve

    problem = take_problem(options)
    outputs.check(problem.files, also=[output, record])
    for path in filter(None, (output, record)):
        if path.suffix.lower() != ".json":
            raise InputError("must end in .json, so that certify can read it", source=str(path))
    try:
        with progress("Searching") as advance:
            solution = solve(
                problem,
                record=bool(record),
                progress=lambda _, loss: advance(1, f"loss {loss:.10g}"),
                notice=lambda sentence: click.echo(sentence, err=True),
                **options,
            )
    except Unfinished as interrupt:
        solution = interrupt.solution
    solution.save(output)
    if record and solution.run:
        solution.save_run(record)
    elif record:
        solution.data["notes"].append(
            f"No step was taken with a policy of full order, so {record} was not written."
        )
    return outputs.finish(solution)


@click.command("rank")
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--budget", type=int, required=True, metavar="K", help="How many initial states to choose.")
@set_option
@click.option("--step", metavar="ETA", help="Train with this fixed step, and not to convergence.")
@click.option("--steps", type=int, help="The number of fixed steps.")
@click.option("--limit", type=int, default=500, show_default=True, help="Try all choices up to this many.")
@reading_options
@result_options
def rank_command(outputs: Outputs, **options: Any) -> int:
    """Rank choices of initial states by how training extrapolates.

    The candidates are the rows of the LQR problem's initial_states, by default the unit vectors.
    """
    from lqcert.reference.control.ranking import rank_initial_states

    problem = take_problem(options, "an LQR problem file")
    outputs.check(problem.files)
    with progress("Training") as advance:
        ranking = rank_initial_states(problem, progress=advance, **options)
    return outputs.finish(ranking)
