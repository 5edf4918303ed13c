"""`lqcert examples`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", default="examples", type=click.Path(path_type=Path))
def command(folder: Path) -> int:
    """Copy the example problem files into FOLDER.

    FOLDER is ./examples unless given. No file is overwritten.
    """
    from lqcert import examples

    copied = examples.copy(folder)
    width = max(len(str(folder / name)) for name in examples.names())
    for name, description in examples.DESCRIPTIONS.items():
        click.echo(
            f"{folder / name!s:{width}}  {description if name in copied else '(already there, and kept)'}"
        )
    return 0
