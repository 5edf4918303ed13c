from pathlib import Path

import click

from lqcert.cli.output import Outputs, progress, result_options
from lqcert.cli.reading import reading_options


@click.command()
@click.argument("targets", nargs=-1, metavar="[IDENTITY... | FAMILY_FILE]")
@click.option("--list", "listing", is_flag=True, help="List the built-in identities.")
@click.option("--require", multiple=True, metavar="ID,...", help="A family's claims that decide the status.")
@click.option("--also", multiple=True, metavar="ID,...", help="Add a family's optional claims, or 'all'.")
@click.option(
    "--effort", type=int, default=1, show_default=True, help="Multiplies the limit on a family's work."
)
@reading_options
@result_options
def command(
    targets: tuple[str, ...],
    listing: bool,
    require: tuple[str, ...],
    also: tuple[str, ...],
    effort: int,
    outputs: Outputs,
    **reading: tuple[str, ...],
) -> int:
    """Prove identities, or claims about a family of filters, in symbols.

    With no argument, all the built-in identities are proved. A family is a JSON or TOML problem file whose
    entries may be expressions in its `parameters`.
    """
    files = [target for target in targets if Path(target).suffix]
    if files and len(targets) > 1:
        raise click.UsageError("give one family file, or names of identities")
    reading = {option: names for option, names in reading.items() if names}
    if (require or also or reading) and not files:
        raise click.UsageError(
            "--use, --ignore, --require and --also go with a family file; name identities as arguments"
        )

    from lqcert.certify.symbolic import prove, prove_family, statements

    if listing:
        width = max(map(len, statements()))
        click.echo("\n".join(f"{name:{width}}  {statement}" for name, statement in statements().items()))
        return 0
    outputs.check(files)
    if files:
        return outputs.finish(
            prove_family(files[0], require=require or None, also=also, effort=effort, **reading)
        )
    with progress("Proving", len(targets or statements())) as advance:
        record = prove(*targets, progress=advance)
    return outputs.finish(record)
