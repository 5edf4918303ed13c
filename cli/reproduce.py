"""The commands that supply the papers' material: `reproduce` and `examples`."""

from pathlib import Path
from typing import Any

import click

from lqcert.cli.output import Outputs, list_names, progress, result_options


@click.command("reproduce")
@click.argument("names", nargs=-1, metavar="[STUDY]...")
@click.option("--list", "list_only", is_flag=True, help="List the studies, and run none.")
@click.option("--full", is_flag=True, help="Use the published sizes, which take far longer.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seed of all random draws.")
@click.option("--jobs", type=int, help="Processes that run trials; -1 for one on each core.  [default: 1]")
@click.option("--cache", metavar="FOLDER", help="Keep finished trials here.  [default: .lqcert/trials]")
@click.option("--no-cache", is_flag=True, help="Neither read nor keep finished trials.")
@result_options
def reproduce_command(
    list_only: bool, cache: str | None, no_cache: bool, outputs: Outputs, **options: Any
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
        return 0

    outputs.check()
    with progress("studies") as advance:
        shown = 0

        def show(study: str, done: int, total: int) -> None:
            nonlocal shown
            advance(done - shown, description=study, total=total)
            shown = done

        record = reproduce(cache=None if no_cache else cache or CACHE, progress=show, **options)
    return outputs.finish(record)


@click.command("examples")
@click.argument("folder", default="examples", type=click.Path(path_type=Path))
def examples_command(folder: Path) -> int:
    """Copy the example problem files into FOLDER.

    FOLDER is ./examples unless given. No file is overwritten.
    """
    from lqcert import examples

    copied = examples.copy(folder)
    kept = dict.fromkeys(examples.DESCRIPTIONS.keys() - copied, "(already there, and kept)")
    return list_names({str(folder / name): text for name, text in (examples.DESCRIPTIONS | kept).items()})
