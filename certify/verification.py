"""Verifies a saved certificate: what it states is proved again, and what it says in words is made afresh."""

import os
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter
from typing import Any

from lqcert.certify.issuing import issue
from lqcert.certify.origins import Origin, compare_with_sources
from lqcert.certify.rechecks import MALFORMED, fault, rechecks, worst
from lqcert.certify.rules import Subject
from lqcert.certify.settings import Settings
from lqcert.certify.subjects import all_claim_names, subject_of
from lqcert.certify.work import Case
from lqcert.formats.certificate import (
    Certificate,
    CertificateData,
    Recheck,
    Verification,
    VerificationData,
    overall,
)
from lqcert.formats.certificate_file import read_certificate
from lqcert.formats.certificate_migration import is_regulator, mended_rules, migrated, unread_entries
from lqcert.formats.errors import InputError
from lqcert.formats.records import FORMAT, provenance
from lqcert.reference.loading import as_problem

_WORDS = ("statement", "reason", "remedy", "slips")


def verify(
    certificate: Certificate | dict[str, Any] | str | os.PathLike[str],
    *sources: Any,
    run: Any = None,
    use: Any = None,
    ignore: Any = None,
) -> Verification:
    """Prove every verdict, bound and exact fact of a certificate again, and write its report afresh.

    With `sources`, such as problem files, or a `run`, also show that the certificate is about them. They
    are read as the certificate records, unless `use` or `ignore` is given.

    The result is true if the certificate is, even one that refutes; `result.certificate` has the verdict.
    """
    stored, files = read_certificate(certificate)
    old = stored["format"] == 1
    data = migrated(stored) if old else stored
    witnesses = {name: claim["witness"] for name, claim in data["claims"].items() if "witness" in claim}
    try:
        problem, settings = as_problem(data["inputs"]), Settings.checked(**data["settings"])
    except InputError as error:
        raise InputError(error.message, key=error.key, source=next(iter(files), None)) from None
    if problem.to_json().keys() != data["inputs"].keys() or problem.files:
        raise InputError("should be the keys of one problem; write the certificate again", key="inputs")
    origin = compare_with_sources(stored, problem, sources, run, use, ignore)
    problem = replace(problem, notes=origin.notes, files=origin.files, reading=origin.reading)
    # Format 1 lacks witnesses that the mended rules need. A proof holds whoever found its witness.
    case = Case(problem, settings, witnesses, searching=old)
    subject = subject_of(case)

    found, seconds, start = [], {}, perf_counter()
    for name, recheck in rechecks(case, subject, data):
        found.append((name, recheck))
        seconds[name], start = perf_counter() - start, perf_counter()
    try:
        fresh = _afresh(case, subject, data)
    except MALFORMED as error:
        if not witnesses:
            raise
        found.append(("witnesses", fault("unconfirmed", f"One is not usable ({error}).")))
        fresh = _afresh(Case(problem, settings), subject, data)
    found += [*_absences(subject, data, fresh), ("outcome", _outcome(subject, data))]
    if old:
        found = [*_under_mended_rules(found, subject, data, fresh, origin)]
    found += origin.rechecks

    record = VerificationData(
        format=FORMAT,
        kind="verification",
        title=subject.title,
        # A forged name may equal a real one, so no recheck replaces another.
        statements={name: worst(recheck for other, recheck in found if other == name) for name, _ in found},
        certificate=fresh.data,
        caveats=[*_caveats(subject, stored, fresh), *origin.caveats],
        notes=fresh.data["notes"],
        exhibits=fresh.data["exhibits"],
        provenance=provenance(files=files | origin.files),
    )
    return Verification(record, seconds)


def _afresh(case: Case, subject: Subject, data: CertificateData) -> Certificate:
    """What `certify` says now when asked the same. It shares the case, so little is computed twice."""
    case.searching = True
    known = all_claim_names()
    required = [name for name in data["required"] if name in known] or list(subject.required)
    also = [name for name in (*data["claims"], *data["omitted"], *subject.required) if name in known]
    fresh = issue(case, subject, required, also + ["optimal_rounded"] * (case.settings.decimals is not None))
    optimal = fresh.claims.get("optimal")
    if optimal and optimal["verdict"] == "refuted" and not is_regulator(data):
        from lqcert.certify.estimation.slips import name_slips

        name_slips(case, optimal)
    return fresh


def _absences(subject: Subject, data: CertificateData, fresh: Certificate) -> Iterator[tuple[str, Recheck]]:
    """A claim that decides by default may be absent, as from an older certificate, only if it holds."""
    for name in subject.required:
        if name not in data["claims"] and name not in data["omitted"]:
            verdict = fresh.verdict(name)
            reason = f"The certificate lacks this claim, which is {verdict}."
            yield name, Recheck(status="confirmed" if verdict == "proved" else "unconfirmed", reason=reason)


def _outcome(subject: Subject, data: CertificateData) -> Recheck:
    if data["outcome"] == overall(data["claims"], data["required"]) and data["subject"] == subject.name:
        return Recheck(status="confirmed", reason="It follows from the claims.")
    return fault("false", "It does not follow from the claims.")


def _under_mended_rules(
    found: list[tuple[str, Recheck]],
    subject: Subject,
    data: CertificateData,
    fresh: Certificate,
    origin: Origin,
) -> Iterator[tuple[str, Recheck]]:
    """The rechecks of a format-1 certificate. This adds faults and reasons, and takes no fault away."""
    mended = mended_rules(data)
    for name, recheck in found:
        if recheck["status"] != "confirmed" and name in mended and name != "outcome":
            recheck = fault("unconfirmed", f"{recheck['reason']} {mended[name]}")
        yield name, recheck
    if is_regulator(data) and data["inputs"]["horizon"] != "inf" and data["required"] == ["stationary"]:
        outcome = overall(fresh.claims, list(subject.required))
        if outcome != data["outcome"]:
            reason = f"Stated as {data['outcome']}, but it is {outcome}. {mended['outcome']}"
            yield "outcome", fault("unconfirmed", reason)
    if unread_entries(data) and not origin.files:
        reason = (
            "Its notes list entries that were not read. The rule has been mended: format 1 passed over entries "
            "that could be part of the problem. Give the files too, to show that these are harmless."
        )
        yield "unread entries", fault("unconfirmed", reason)


def _caveats(subject: Subject, stored: CertificateData, fresh: Certificate) -> Iterator[str]:
    claims = stored["claims"]
    if stored["format"] == 1 and stored["inputs"].get("horizon") == "inf":
        yield "Format 1 took every regulator as discrete, and kept no sampling time."
    dropped = [
        f"{name} ({fresh.verdict(name)})"
        for name in subject.required
        if name not in stored["required"] and (name in claims or fresh.verdict(name) != "proved")
    ]
    if dropped:
        yield f"Its required claims were narrowed, and leave out {', '.join(dropped)}."
    refuted = [name for name, claim in fresh.claims.items() if claim["verdict"] == "refuted"]
    if untold := [name for name in refuted if name not in claims or claims[name]["verdict"] == "undecided"]:
        yield f"Refuted, which it does not say: {', '.join(untold)}."
    if fresh.data["settings"]["tolerance"] != Settings.checked().to_json()["tolerance"]:
        yield f"The tolerance is {fresh.data['settings']['tolerance']}."
    if _wording(stored, stored) != _wording(fresh.data, stored):
        yield "Its stored wording differs from this report's, and is not confirmed."


def _wording(data: CertificateData, stored: CertificateData) -> list[Any]:
    """The sentences of `data`, in the places where the stored certificate has some."""
    claims: list[Any] = [data["claims"].get(name, {}) for name in stored["claims"]]
    omissions = [data["omitted"].get(name) for name in stored["omitted"]]
    return [data.get("title"), *omissions, *(claim.get(key) for claim in claims for key in _WORDS)]
