"""Whether a certificate is about the given files. Their content decides, and never a stored name or hash."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from lqcert.certify.rechecks import fault
from lqcert.formats.certificate import CertificateData, Recheck
from lqcert.formats.certificate_migration import is_regulator
from lqcert.formats.errors import InputError
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import Problem
from lqcert.reference.sources import Source


@dataclass
class Origin:
    """What the comparison found. `files`, `notes` and `reading` are those of sources that match."""

    rechecks: list[tuple[str, Recheck]] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)


def compare_with_sources(
    stored: CertificateData, problem: Problem, sources: Sequence[Any], run: Any, use: Any, ignore: Any
) -> Origin:
    """`problem` is the one that the certificate holds."""
    if sources:
        origin = _compare_problem(stored, problem, sources, use, ignore)
    elif use or ignore:
        raise InputError("use and ignore choose among the entries of files; give the files too")
    else:
        origin = Origin(
            caveats=["It was compared with no problem file, so its file names and hashes are unchecked."]
        )
    recorded = stored["claims"]["rate"].get("witness") if "rate" in stored["claims"] else None
    if run is not None:
        from lqcert.certify.estimation.runs import with_run

        with_file, given = with_run(problem, run)
        if given == recorded:
            origin.files |= with_file.files
            origin.rechecks.append(("run", Recheck(status="confirmed", reason="It holds the given run.")))
        else:
            origin.rechecks.append(("run", fault("false", "The given run is not in the certificate.")))
    elif recorded and sources:
        origin.caveats.append("Its run was compared with no file; give one with --run.")
    return origin


def _compare_problem(
    stored: CertificateData, problem: Problem, sources: Sequence[Any], use: Any, ignore: Any
) -> Origin:
    chosen = use or ignore or any(isinstance(source, Source) for source in sources)
    recorded = {} if chosen else stored.get("reading", {})
    options = {"use": use or recorded.get("use"), "ignore": ignore or recorded.get("ignore")}
    # What was set singly has its value in the inputs, so a certificate cannot name a file to be opened.
    supplied = {key: value for key, value in problem.to_json().items() if key in recorded.get("set", ())}
    undated = stored["format"] == 1 and is_regulator(stored)
    try:
        given = as_problem(*sources, **options, **supplied)
    except InputError as error:
        if not (undated and error.key == "dt" and error.message.startswith("is missing")):
            raise
        given = as_problem(*sources, **options, **supplied, dt=1)

    ours, theirs = _parts(problem), _parts(given)
    differing = [
        key for key in ours | theirs if ours.get(key) != theirs.get(key) and not (undated and key == "dt")
    ]
    if differing:
        reason = f"The certificate is about another problem: the given one differs in {', '.join(differing)}."
        return Origin([("files", fault("false", reason))])
    reason = "Their content equals the certificate's inputs."
    if not all(digest in given.files.values() for digest in stored["provenance"]["files"].values()):
        reason += " Some of its stored hashes are not those of these files, and are not confirmed."
    # A recorded choice can hide an entry of the files, so the headline gives it.
    choices = {
        "using only": [
            key if key == name else f"{key}={name}" for key, name in recorded.get("use", {}).items()
        ],
        "ignoring": recorded.get("ignore"),
        "taking from the certificate, and not from them,": list(supplied),
    }
    how = "".join(f", {words} {', '.join(names)}" for words, names in choices.items() if names)
    return Origin(
        [("files", Recheck(status="confirmed", reason=reason))],
        [f"It is about {', '.join(given.files) or 'the given problem'}{how}."],
        dict(given.files),
        given.notes,
        given.reading,
    )


def _parts(problem: Problem) -> dict[str, Any]:
    """Each entry, in a form that is equal exactly when the numbers are."""
    entries = problem.system.entries() | (problem.policy.entries() if problem.policy else {})
    exact = {key: value.tolist() if hasattr(value, "tolist") else value for key, value in entries.items()}
    return exact | {"dt": problem.system.dt}
