"""Rechecks a saved certificate from its inputs and witnesses, trusting none of its verdicts or numbers."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np

from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.rules import ClaimRule, ValueRule, sentence, settle
from lqcert.certify.settings import Settings
from lqcert.certify.subjects import subject_of
from lqcert.certify.values import Value
from lqcert.certify.work import Case, MissingWitness, Work
from lqcert.formats.certificate import (
    Certificate,
    Claim,
    Enclosure,
    Recheck,
    Verification,
    VerificationData,
    overall,
)
from lqcert.formats.certificate_file import NON_FACT_KEYS, parse_bound, read_certificate
from lqcert.formats.errors import InputError
from lqcert.formats.records import FORMAT, provenance
from lqcert.reference.errors import PrecisionError
from lqcert.reference.loading import as_problem

_CONFIRMED = Recheck(status="confirmed", reason="Proved again from the inputs.")
# What a witness of the wrong shape or type makes a proof raise.
_MALFORMED = (MissingWitness, ArithmeticError, LookupError, TypeError, ValueError, AttributeError)


def verify(certificate: Certificate | dict[str, Any] | str | os.PathLike[str]) -> Verification:
    """Prove every verdict, bound and exact fact of a certificate again. Its sentences are not checked."""
    data, files = read_certificate(certificate)
    witnesses = {name: claim["witness"] for name, claim in data["claims"].items() if "witness" in claim}
    try:
        case = Case(
            as_problem(data["inputs"]), Settings.checked(**data["settings"]), witnesses, searching=False
        )
    except InputError as error:
        raise InputError(error.message, key=error.key, source=next(iter(files), None)) from None
    subject = subject_of(case)
    claims = {rule.name: rule for rule in subject.claims}
    values = {rule.name: rule for rule in subject.values}

    rechecks = [
        (name, _recheck_claim(case, claims[name], claim) if name in claims else _unknown(subject.name))
        for name, claim in data["claims"].items()
    ]
    rechecks += [
        (f"{name} is omitted", _recheck_omission(case, claims[name]))
        for name in data["omitted"]
        if name in claims
    ]
    rechecks += [
        (
            f"{section}.{name}",
            _recheck_value(case, values[name], stated) if name in values else _unknown(subject.name),
        )
        for section, enclosures in (("values", data["values"]), ("matrices", data["matrices"]))
        for name, stated in enclosures.items()
    ]
    follows = data["outcome"] == overall(data["claims"], data["required"]) and data["subject"] == subject.name
    rechecks.append(
        ("outcome", _CONFIRMED if follows else _fault("false", "It does not follow from the claims."))
    )
    # A forged name may equal a real one, so no recheck replaces another.
    statements = {
        name: _worst(recheck for other, recheck in rechecks if other == name) for name, _ in rechecks
    }
    notes = [
        f"Its own verdict, at tolerance {data['settings']['tolerance']}: {Certificate(data).headline}",
        "Its sentences, slips and exhibits are not checked. Each claim means what this report says it does.",
    ]
    return Verification(
        VerificationData(
            format=FORMAT,
            kind="verification",
            title=subject.title,
            statements=statements,
            notes=notes,
            exhibits=[],
            provenance=provenance(files=files),
        )
    )


def _fault(status: Literal["false", "unconfirmed"], reason: str) -> Recheck:
    return Recheck(status=status, reason=reason)


def _unknown(subject: str) -> Recheck:
    return _fault("unconfirmed", f"This version of lqcert proves nothing of that name about a {subject}.")


def _worst(rechecks: Iterable[Recheck]) -> Recheck:
    order = ("false", "unconfirmed", "confirmed")
    return min(rechecks, key=lambda recheck: order.index(recheck["status"]), default=_CONFIRMED)


def _recheck(case: Case, attempt: Callable[[Work], Recheck]) -> Recheck:
    ladder = case.settings.precisions(case.order, required=True)
    try:
        return settle(
            case, attempt, [*ladder, 2 * ladder[-1]], lambda result: result["status"] != "unconfirmed"
        )
    except NotApplicable as reason:
        return _fault("false", f"It does not apply. {reason}")
    except PrecisionError as error:
        return _fault("unconfirmed", sentence(error))
    except _MALFORMED as error:
        if not (case.witnesses or isinstance(error, MissingWitness)):
            raise
        return _fault("unconfirmed", f"The witness is not usable ({type(error).__name__}: {error}).")


def _recheck_claim(case: Case, rule: ClaimRule, stated: Claim) -> Recheck:
    facts = {key: fact for key, fact in stated.items() if key not in NON_FACT_KEYS}
    enclosures = stated.get("values", {})
    if stated["verdict"] == "undecided" and not facts and not enclosures:
        return Recheck(status="confirmed", reason="Undecided, which states nothing.")

    def compare(found: Finding) -> Iterable[Recheck]:
        if stated["verdict"] not in ("undecided", found.verdict):
            status: Any = "unconfirmed" if found.verdict == "undecided" else "false"
            yield _fault(status, f"Stated as {stated['verdict']}, but it is {found.verdict}. {found.reason}")
        for key, fact in facts.items():
            if key not in found.facts:
                yield _fault("unconfirmed", f"Nothing was proved about its {key}.")
            elif found.facts[key] != fact:
                yield _fault("false", f"Its {key} is {found.facts[key]}, not as stated.")
        for key, enclosure in enclosures.items():
            if key not in found.values:
                yield _fault("unconfirmed", f"Its {key} could not be enclosed.")
            elif (result := _compare(enclosure, found.values[key])) is not _CONFIRMED:
                yield Recheck(status=result["status"], reason=f"{key}: {result['reason']}")

    result = _recheck(case, lambda work: _worst(compare(rule.prove(work))))
    meaning = Recheck(status="confirmed", reason=f"{stated['verdict'].capitalize()}: {rule.statement}")
    return meaning if result is _CONFIRMED else result


def _recheck_value(case: Case, rule: ValueRule, stated: Enclosure) -> Recheck:
    return _recheck(case, lambda work: _compare(stated, rule.enclose(work)))


def _recheck_omission(case: Case, rule: ClaimRule) -> Recheck:
    def attempt(work: Work) -> Recheck:
        try:
            found = rule.prove(work)
        except NotApplicable:
            return Recheck(status="confirmed", reason="It does not apply.")
        return _fault("false", f"It applies, and is {found.verdict}.")

    return _recheck(case, attempt)


def _compare(stated: Enclosure, value: Value) -> Recheck:
    lowers, uppers = (np.array(bounds, dtype=object) for bounds in (stated["lower"], stated["upper"]))
    if not lowers.shape == uppers.shape == value.entries.shape:
        return _fault("false", "The bounds have the wrong shape.")
    result = _CONFIRMED
    for low, high, entry in zip(lowers.flat, uppers.flat, value.entries.flat, strict=True):
        (lower, upper), least, most = value.bounds(entry), parse_bound(low), parse_bound(high)
        if upper < least or most < lower or most < least:
            return _fault("false", f"The value lies outside the stated bounds, {low:.40} and {high:.40}.")
        if not least <= lower <= upper <= most:
            result = _fault("unconfirmed", "The stated bounds are narrower than can be proved.")
    return result
