import click

from lqcert.cli.output import Outputs, result_options


@click.command()
@click.argument("certificate", metavar="CERTIFICATE.json")
@result_options
def command(certificate: str, outputs: Outputs) -> int:
    """Prove a saved certificate again from its inputs.

    Exits with 0 if all that it states is true, refutations included, and with 1 if not.
    """
    from lqcert.certify import verify

    outputs.check([certificate])
    return outputs.finish(verify(certificate))
