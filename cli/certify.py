"""The commands that prove: `certify`, `certify-each`, `verify` and `prove`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from lqcert.cli.output import Outputs, list_names, progress, result_options
from lqcert.cli.problem import set_option, take_problem
from lqcert.cli.reading import reading_options
from lqcert.formats.records import DEFAULT_DIGITS

_spec_option = click.option(
    "--spec", "specs", multiple=True, metavar="'NAME>=X'", help="Require this of a value. Repeatable."
)
_OPTIONS = (
    set_option,
    _spec_option,
    click.option(
        "--digits", type=int, default=DEFAULT_DIGITS, show_default=True, help="Digits of each enclosure."
    ),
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
    click.option("--fixed-point", metavar="Qm.n", help="Also certify the policy rounded to this format."),
)


def certificate_options(command: Callable[..., int]) -> Callable[..., int]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@click.command("certify")
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--run", metavar="RUN.json", help="Also certify the gaps and the rate along this run.")
@certificate_options
@reading_options
@result_options
def certify_command(require: tuple[str, ...], outputs: Outputs, **options: Any) -> int:
    """Prove a design stable, optimal and within its specs.

    The files (JSON, TOML, .npz or .mat) merge into one problem: a plant, with a filter, an observer gain, a
    regulator or an LQG controller. Without one, the optimum is enclosed. A loop also gets its margins, as in

    \b
      lqcert certify plant.toml gain.json --spec 'phase_margin>=30'
    """
    from lqcert.certify import certify

    problem = take_problem(options)
    outputs.check([*problem.files, options["run"]])
    with progress("Certifying", counts=False):
        certificate = certify(problem, require=require or None, **options)
    return outputs.finish(certificate)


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
def certify_each_command(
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


@click.command("verify")
@click.argument("certificate", metavar="CERTIFICATE.json")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--run", metavar="RUN.json", help="Also show that the certificate is about this run.")
@set_option
@_spec_option
@reading_options
@result_options
def verify_command(
    certificate: str, files: tuple[str, ...], assigned: tuple[str, ...], outputs: Outputs, **options: Any
) -> int:
    """Prove a saved certificate again, trusting nothing in it.

    With files, it is also shown to be about them. They are read as the certificate records, unless --use or
    --ignore is given. Repeat any --set. Exits with 0 if all that it states is true, refutations included, and
    with 1 if not.
    """
    from lqcert.certify import verify
    from lqcert.reference.loading import assignments

    entries = assignments(assigned)
    outputs.check([certificate, *files, *entries.files, options["run"]])
    with progress("Verifying", counts=False):
        verification = verify(certificate, *files, *[entries] * bool(assigned), **options)
    return outputs.finish(verification)


@click.command("prove")
@click.argument("targets", nargs=-1, metavar="[IDENTITY... | FAMILY_FILE]")
@click.option("--list", "listing", is_flag=True, help="List the built-in identities.")
@click.option("--require", multiple=True, metavar="ID,...", help="A family's claims that decide the status.")
@click.option("--also", multiple=True, metavar="ID,...", help="Add a family's optional claims, or 'all'.")
@click.option(
    "--effort", type=int, default=1, show_default=True, help="Multiplies the limit on a family's work."
)
@reading_options
@result_options
def prove_command(
    targets: tuple[str, ...], listing: bool, effort: int, outputs: Outputs, **family: Any
) -> int:
    """Prove identities, or a family of filters, in symbols.

    With no argument, all the built-in identities are proved. A family is a JSON or TOML problem file whose
    entries may be expressions in its `parameters`.
    """
    files = [target for target in targets if Path(target).suffix]
    if files and len(targets) > 1:
        raise click.UsageError("give one family file, or names of identities")
    family = {option: names for option, names in family.items() if names}
    if family and not files:
        raise click.UsageError(
            "--use, --ignore, --require and --also go with a family file; name identities as arguments"
        )

    from lqcert.certify.symbolic import prove, prove_family, statements

    if listing:
        return list_names(statements())
    outputs.check(files)
    if files:
        return outputs.finish(prove_family(files[0], effort=effort, **family))
    with progress("Proving", len(targets or statements())) as advance:
        record = prove(*targets, progress=advance)
    return outputs.finish(record)
