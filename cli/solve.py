from pathlib import Path
from typing import Any

import click

from lqcert.cli.output import Outputs, progress, result_options
from lqcert.cli.reading import reading_options
from lqcert.formats.errors import InputError

_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--output", type=_FILE, required=True, metavar="POLICY.json", help="Write the policy here.")
@click.option("--set", "assigned", multiple=True, metavar="NAME=VALUE", help="Supply one entry. Repeatable.")
@click.option("--record", type=_FILE, metavar="RUN.json", help="Write the iterates, for `certify --run`.")
@click.option("--digits", type=int, help="Reach the optimal loss to this many digits, in multiprecision.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seed of the random start and samples.")
@click.option("--tolerance", metavar="T", help="Relative gap that counts as solved.  [default: 1e-8]")
@click.option("--samples", type=int, help="Model-free: see the plant only through this many samples.")
@click.option(
    "--method",
    default="default",
    metavar="NAME",
    help="default, authors, growing, fixed, reconditioned or plain.",
)
@click.option("--lam", metavar="L", help="A fixed weight of the regulariser.")
@click.option("--step", metavar="ETA", help="The fixed step, or the line search's first.")
@click.option("--max-steps", type=int, help="Stop after this many steps.")
@reading_options
@result_options
def command(
    files: tuple[str, ...],
    output: Path,
    assigned: tuple[str, ...],
    record: Path | None,
    outputs: Outputs,
    **options: Any,
) -> int:
    """Find a filter or controller by policy search.

    A filter or controller in the files is the start. Ctrl-C keeps the best iterate.
    """
    if not files and not assigned:
        raise click.UsageError("give a problem file; `lqcert examples` writes some to start from")

    from lqcert.reference.loading import as_problem, assignments
    from lqcert.reference.search import Unfinished, solve

    problem = as_problem(*files, assignments(assigned), use=options.pop("use"), ignore=options.pop("ignore"))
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
                **options,
            )
    except Unfinished as interrupt:
        solution = interrupt.solution
    solution.save(output)
    if record and solution.run:
        solution.save_run(record)
    elif record:
        solution.data["notes"].append(f"No step was taken, so {record} was not written.")
    return outputs.finish(solution)
