"""`lqcert reproduce`"""

import click

from lqcert.cli.output import Outputs, progress, result_options
from lqcert.formats.records import ExitStatus


@click.command()
@click.argument("names", nargs=-1, metavar="[STUDY]...")
@click.option("--list", "list_only", is_flag=True, help="List the studies, and run none.")
@click.option("--full", is_flag=True, help="Use the published sizes, which take far longer.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seed of all random draws.")
@click.option("--jobs", type=int, help="Processes that run trials; -1 for one on each core.  [default: 1]")
@click.option("--cache", metavar="FOLDER", help="Keep finished trials here.  [default: .lqcert/trials]")
@click.option("--no-cache", is_flag=True, help="Neither read nor keep finished trials.")
@result_options
def command(
    names: tuple[str, ...],
    list_only: bool,
    full: bool,
    seed: int,
    jobs: int | None,
    cache: str | None,
    no_cache: bool,
    outputs: Outputs,
) -> int:
    """Rerun the papers' experiments and claims.

    Runs each STUDY, or all of them. After an interruption, the same command resumes.
    """
    from lqcert.studies.catalogue import CACHE, STUDIES, reproduce

    if list_only:
        width = max(map(len, STUDIES))
        for name, entry in STUDIES.items():
            click.echo(f"{name:{width}}  {entry.title}")
            if entry.skipped:
                click.echo(f"{'':{width}}  Skipped. {entry.skipped}")
        return ExitStatus.HOLDS

    outputs.check()
    with progress("studies") as advance:
        shown = 0

        def show(study: str, done: int, total: int) -> None:
            nonlocal shown
            advance(done - shown, description=study, total=total)
            shown = done

        record = reproduce(
            names, full=full, seed=seed, jobs=jobs, cache=None if no_cache else cache or CACHE, progress=show
        )
    return outputs.finish(record)
