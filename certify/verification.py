"""Verifies a saved certificate: what it states is proved again, and the rest is compared with a fresh one."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from time import perf_counter
from typing import Any

from lqcert.certify.api import with_run
from lqcert.certify.format_1 import under_mended_rules
from lqcert.certify.issuing import issue
from lqcert.certify.origins import described, differences, recheck_files
from lqcert.certify.rechecks import MALFORMED, Rechecks, confirmed, fault, rechecks, worst
from lqcert.certify.rules import Subject
from lqcert.certify.settings import Settings
from lqcert.certify.subjects import all_claim_names, subject_of
from lqcert.certify.work import Policy, ProofCase, System
from lqcert.formats.certificate import (
    Certificate,
    CertificateData,
    Recheck,
    Verification,
    VerificationData,
    overall,
)
from lqcert.formats.certificate_file import read_certificate
from lqcert.formats.certificate_migration import ADDED_CLAIMS, MARGIN_CLAIMS, migrated
from lqcert.formats.errors import InputError
from lqcert.formats.records import FORMAT, provenance
from lqcert.formats.specs import Spec, read_spec, read_specs
from lqcert.reference.arithmetic.limb_choice import LEAST_ENTRIES, limbs_from
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import Problem
from lqcert.reference.problems.keys import check_keywords

# Checked elsewhere, or free to differ from one machine to the next.
_NOT_COMPARED = ("inputs", "reading", "notes", "exhibits", "provenance", "witness", "lower", "upper")


@limbs_from(math.inf)  # FLINT alone, so that this is a route independent of BLAS
def verify(
    certificate: Certificate | dict[str, Any] | str | os.PathLike[str],
    *sources: object,
    run: object = None,
    specs: str | Iterable[str] = (),
    use: Any = None,
    ignore: Any = None,
    **entries: object,
) -> Verification:
    """Prove every verdict, bound and exact fact of a certificate again, and write its report afresh.

    The result is true if the certificate is, even one that refutes; `result.certificate` has the verdict.

    Args:
        certificate: A certificate, its JSON content, or the path of its file.
        sources: The problem, as `certify` takes it. The certificate is then shown to be about it.
        run: A run file or its content, which the certificate is shown to hold.
        specs: Specs that the certificate is shown to require.
        use: As in `certify`. Without it or `ignore`, the sources are read as the certificate records.
        ignore: As in `certify`.
        entries: Single keys of the problem, as in `certify`.

    >>> from lqcert.certify import certify, verify
    >>> plant = {"A": -1, "C": 1, "W1": 3, "W2": 1}
    >>> certificate = certify(plant, L=1)
    >>> bool(verify(certificate, plant, L=1))
    True
    >>> verify(certificate, plant, L=2).faults
    ['files']
    """
    check_keywords(entries, verify)
    stored, files = read_certificate(certificate)
    old = stored["format"] == 1
    data = migrated(stored) if old else stored
    witnesses = {name: claim["witness"] for name, claim in data["claims"].items() if "witness" in claim}
    problem, settings = _held(data, next(iter(files), None))
    subject = subject_of(problem, _stated_specs(problem, data))

    lacking = fault("false", "The certificate does not require this spec.")
    found = [(name, lacking) for name in map(str, read_specs(specs)) if name not in data["required"]]
    about = "It was compared with no problem file, so its file names, hashes and notes are unchecked."
    matched = False
    if sources or entries:
        reading = {"use": use, "ignore": ignore} if use or ignore else stored.get("reading", {})
        given = as_problem(*sources, **reading, **entries)
        if keys := differences(stored, problem, given):
            about = f"It is about another problem: the given one differs in {', '.join(keys)}."
            found.append(("files", fault("false", about)))
        else:
            problem, about, matched = given, described(given), True
            found.append(("files", confirmed("They hold the certificate's inputs.")))
    elif use or ignore:
        raise InputError("use and ignore choose among the entries of files; give the files too")
    run_unseen = run is None and not witnesses.keys().isdisjoint({"rate", "run_optimal"})
    if run is not None:
        problem, iterates = with_run(problem, subject, run)
        same = confirmed("It holds the given run.")
        other = fault("false", "The given run is not in the certificate.")
        found.append(("run", same if iterates.items() <= witnesses.items() else other))

    # Format 1 lacks witnesses that the mended rules need. A proof holds whoever found its witness.
    case = ProofCase(problem, settings, witnesses, searching=old)
    usual = subject.required_for(case)
    seconds, start = {}, perf_counter()
    for name, recheck in rechecks(case, subject, data):
        found.append((name, recheck))
        seconds[name], start = perf_counter() - start, perf_counter()
    try:
        fresh = _afresh(case, subject, data, usual)
    except MALFORMED as error:
        if not witnesses:
            raise
        if _all_confirmed(found):
            found.append(("witnesses", fault("unconfirmed", f"One is not usable ({type(error).__name__}).")))
        fresh = _afresh(ProofCase(problem, settings), subject, data, usual)
    found += [*_untold(data, fresh, old), ("outcome", _outcome(subject.name, data))]
    if old:
        found = [*under_mended_rules(found, usual, data, fresh, matched)]
    elif _all_confirmed(found):
        # After a fault much else differs, and would only bury it.
        wording = list(_wording(data, fresh))
        if wording and case.order**2 >= LEAST_ENTRIES:
            # FLINT has confirmed all. At the edge of a precision, limbs may still word a finding otherwise.
            with limbs_from(LEAST_ENTRIES):
                again = _afresh(ProofCase(problem, settings, witnesses), subject, data, usual)
            wording = list(_wording(data, again))
        found += wording
    caveats = [*_caveats(usual, stored, fresh, matched), about]
    if matched and problem.files:
        found += recheck_files(stored, fresh.data, run_unseen=run_unseen)
    elif matched and stored["provenance"]["files"]:
        caveats.append("No file was given, so its file names, hashes and notes are unchecked.")
    if matched and run_unseen:
        caveats.append("Its run, and one hash, were compared with no file; give one with --run.")

    record = VerificationData(
        format=FORMAT,
        kind="verification",
        title=fresh.data["title"],
        # A forged name may equal a real one, so no recheck replaces another.
        statements={name: worst(recheck for other, recheck in found if other == name) for name, _ in found},
        certificate=fresh.data,
        caveats=caveats,
        notes=fresh.data["notes"],
        exhibits=fresh.data["exhibits"],
        provenance=provenance(files=files | dict(problem.files)),
    )
    return Verification(record, seconds)


def _all_confirmed(found: list[tuple[str, Recheck]]) -> bool:
    return all(recheck["status"] == "confirmed" for _, recheck in found)


def _held(data: CertificateData, source: str | None) -> tuple[Problem, Settings]:
    try:
        problem, settings = as_problem(data["inputs"]), Settings.checked(**data["settings"])
    except InputError as error:
        # Only its first line: the rest offers options for problem files.
        raise InputError(error.message.splitlines()[0], key=error.key, source=source) from None
    if problem.to_json().keys() != data["inputs"].keys() or problem.files:
        message = "should be the keys of one problem; write the certificate again"
        raise InputError(message, key="inputs", source=source)
    return problem, settings


def _stated_specs(problem: Problem, data: CertificateData) -> Iterator[Spec]:
    """The claims whose names are specs that suit the problem. Any other name is reported as unknown."""
    for name in (*data["required"], *data["claims"], *data["omitted"]):
        with suppress(InputError):
            subject_of(problem, [spec := read_spec(name)])
            yield spec


def _afresh(
    case: ProofCase, subject: Subject[System, Policy], data: CertificateData, usual: list[str]
) -> Certificate:
    """What `certify` says now when asked the same. It shares the case, so little is computed twice."""
    case.searching = True
    known = {*all_claim_names(), *(rule.name for rule in subject.claims)}
    required = [name for name in data["required"] if name in known] or usual
    also = [name for name in (*data["claims"], *data["omitted"], *usual) if name in known]
    return issue(case, subject, list(dict.fromkeys([*required, *subject.demanded_by(case.problem)])), also)


def _untold(data: CertificateData, fresh: Certificate, old: bool) -> Rechecks:
    """Claims that are missing, and refutations that are passed off as undecided."""
    for name, claim in fresh.claims.items():
        verdict = claim["verdict"]
        if name in data["claims"]:
            if verdict == "refuted" and data["claims"][name]["verdict"] == "undecided":
                yield name, fault("unconfirmed", "Stated as undecided, but it is refuted.")
        elif name not in data["omitted"] and not (old and _is_added(name, verdict)):
            yield name, fault("unconfirmed", f"The certificate lacks this claim, which is {verdict}.")


def _is_added(name: str, verdict: str) -> bool:
    """Whether format 1 may lack this claim."""
    return name in MARGIN_CLAIMS or (name in ADDED_CLAIMS and verdict == "proved")


def _wording(data: CertificateData, fresh: Certificate) -> Rechecks:
    """Every sentence, and every key, must be the one that `certify` writes."""
    for path in _differing(data, fresh.data):
        reason = f"Its {'.'.join(path)} is not as lqcert writes it. This report has it afresh."
        yield path[1] if path[0] == "claims" else ".".join(path[:2]), fault("unconfirmed", reason)


def _differing(stated: Any, fresh: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if not (isinstance(stated, dict) and isinstance(fresh, dict)):
        if stated != fresh:
            yield path
        return
    for key in stated | fresh:
        if key not in _NOT_COMPARED or (key not in fresh and key != "reading"):
            yield from _differing(stated.get(key, ...), fresh.get(key, ...), (*path, key))


def _outcome(subject: str, data: CertificateData) -> Recheck:
    if data["outcome"] == overall(data["claims"], data["required"]) and data["subject"] == subject:
        return confirmed("It follows from the claims.")
    return fault("false", "It does not follow from the claims.")


def _caveats(
    usual: list[str], stored: CertificateData, fresh: Certificate, files_match: bool
) -> Iterator[str]:
    """What is true of the certificate, and yet makes it say less than a reader may think."""
    dropped = [
        f"{name} ({fresh.verdict(name)})"
        for name in usual
        if name not in stored["required"] and fresh.verdict(name) != "proved"
    ]
    if dropped:
        yield f"Its required claims leave out {', '.join(dropped)}."
    for key in ("tolerance", "lam"):
        if fresh.data["settings"][key] != Settings.checked().to_json()[key]:
            yield f"Its {key} is {fresh.data['settings'][key]}."
    if stored.get("reading") and not files_match:
        yield "Its entries were chosen with --use or --ignore."
    if stored["format"] == 1:
        yield "It has format 1, whose sentences are not checked: read this report in their place."
