from collections.abc import Callable
from typing import Any

import click

from lqcert.cli.output import Outputs, result_options
from lqcert.cli.reading import reading_options

_OPTIONS = (
    click.option(
        "--set", "assigned", multiple=True, metavar="NAME=VALUE", help="Supply one entry. Repeatable."
    ),
    click.option("--digits", type=int, default=30, show_default=True, help="Digits of each enclosure."),
    click.option("--tolerance", default="1e-8", show_default=True, metavar="T", help="Relative gap allowed."),
    click.option("--lam", default="0", show_default=True, metavar="L", help="Weight of the regulariser."),
    click.option(
        "--require", multiple=True, metavar="ID,...", help="The claims that decide the exit status."
    ),
    click.option(
        "--also", multiple=True, metavar="ID,...", help="Add claims made only on request, or 'all'."
    ),
    click.option("--effort", type=int, default=1, show_default=True, help="Multiplies the limits on work."),
    click.option("--decimals", type=int, help="Also certify the policy rounded to this many decimals."),
)


def certificate_options(command: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--run", metavar="RUN.json", help="Also certify the rate of convergence along this run.")
@certificate_options
@reading_options
@result_options
def command(
    files: tuple[str, ...],
    assigned: tuple[str, ...],
    require: tuple[str, ...],
    outputs: Outputs,
    **options: Any,
) -> int:
    """Prove or refute claims about a plant, filter, gain or controller.

    The files (JSON, TOML, .npz or .mat) merge into one problem.
    """
    if not files and not assigned:
        raise click.UsageError("give a problem file; `lqcert examples` writes some to start from")

    from lqcert.certify import certify
    from lqcert.reference.loading import as_problem, assignments

    problem = as_problem(*files, assignments(assigned), use=options.pop("use"), ignore=options.pop("ignore"))
    outputs.check([*problem.files, *filter(None, [options["run"]])])
    return outputs.finish(certify(problem, require=require or None, **options))
