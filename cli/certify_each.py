from pathlib import Path
from typing import Any

import click

from lqcert.cli.certify import certificate_options
from lqcert.cli.output import Outputs, progress, result_options
from lqcert.cli.reading import reading_options


@click.command("certify-each")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--with", "shared", multiple=True, metavar="FILE", help="Merge this file into every problem.")
@click.option("--jobs", type=int, help="Processes to use; -1 for one on each core.  [default: 1]")
@click.option(
    "--certificates",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Save each certificate in this folder, as NAME.certificate.json.",
)
@certificate_options
@reading_options
@result_options
def command(
    files: tuple[str, ...],
    shared: tuple[str, ...],
    folder: Path | None,
    assigned: tuple[str, ...],
    require: tuple[str, ...],
    outputs: Outputs,
    **options: Any,
) -> int:
    """Certify many files, each as a problem of its own."""
    from lqcert import reports
    from lqcert.certify.batch import certify_problems, read_each
    from lqcert.formats.certificate import Certificate
    from lqcert.reference.loading import assignments

    problems = read_each(files, [*shared, assignments(assigned)], options.pop("use"), options.pop("ignore"))
    saved = {name: folder / f"{Path(name).stem}.certificate.json" for name in problems} if folder else {}
    read = [name for problem in problems.values() for name in getattr(problem, "files", ())]
    outputs.check([*files, *shared, *read], also=saved.values())
    with progress("certifying", len(problems)) as advance:

        def finished(name: str, certificate: Certificate) -> None:
            # At once, so that an interruption loses none.
            if name in saved:
                reports.save(certificate, saved[name])
            advance()

        batch = certify_problems(problems, finished, require=require or None, **options)
    return outputs.finish(batch)
