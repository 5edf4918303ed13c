from typing import Any

import click

from lqcert.cli.output import Outputs, result_options
from lqcert.cli.reading import reading_options


@click.command()
@click.argument("certificate", metavar="CERTIFICATE.json")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--run", metavar="RUN.json", help="Also show that the certificate is about this run.")
@click.option("--set", "assigned", multiple=True, metavar="NAME=VALUE", help="Supply one entry. Repeatable.")
@reading_options
@result_options
def command(
    certificate: str, files: tuple[str, ...], assigned: tuple[str, ...], outputs: Outputs, **options: Any
) -> int:
    """Prove a saved certificate again, and show that it is about the given files.

    The files are read as the certificate records, unless --use or --ignore is given. Repeat any --set.
    Exits with 0 if all that it states is true, refutations included, and with 1 if not.
    """
    from lqcert.certify import verify
    from lqcert.reference.loading import assignments

    entries = assignments(assigned)
    outputs.check([certificate, *files, *entries.files, *filter(None, [options["run"]])])
    return outputs.finish(verify(certificate, *files, *[entries] * bool(assigned), **options))
