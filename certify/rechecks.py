"""Proves each stated verdict, bound, fact and omission again, trusting none of them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

import numpy as np

from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.rules import ClaimRule, Subject, ValueRule, sentence, settle
from lqcert.certify.subjects import all_claim_names
from lqcert.certify.values import Value
from lqcert.certify.work import MissingWitness, Policy, ProofCase, System, Work
from lqcert.formats.certificate import CertificateData, Claim, Enclosure, Recheck
from lqcert.formats.certificate_file import NON_FACT_KEYS, parse_bound
from lqcert.formats.progress import advance
from lqcert.reference.errors import PrecisionError

Fault = Literal["false", "unconfirmed"]
Rechecks = Iterator[tuple[str, Recheck]]  # each with the name of what it is about
_CONFIRMED = Recheck(status="confirmed", reason="Proved again from the inputs.")
# What a witness of the wrong shape or type makes a proof raise.
MALFORMED = (MissingWitness, ArithmeticError, LookupError, TypeError, ValueError, AttributeError)


def rechecks(case: ProofCase, subject: Subject[System, Policy], data: CertificateData) -> Rechecks:
    """What becomes of each thing that the certificate states."""
    claims = {rule.name: rule for rule in subject.claims}
    values = {rule.name: rule for rule in subject.values}
    unknown = fault(
        "unconfirmed", f"This version of lqcert proves nothing of that name about a {subject.name}."
    )
    for name, claim in data["claims"].items():
        advance(f"Proving {name} again")
        yield name, _recheck_claim(case, claims[name], claim) if name in claims else unknown
    for name in data["omitted"]:
        if name in claims:
            yield f"{name} is omitted", _recheck_omission(case, claims[name])
        elif name not in all_claim_names():
            yield f"{name} is omitted", unknown
    for section, enclosures in (("values", data["values"]), ("matrices", data["matrices"])):
        for name, stated in enclosures.items():
            advance(f"Enclosing {name} again")
            yield (
                f"{section}.{name}",
                _recheck_value(case, values[name], stated) if name in values else unknown,
            )


def confirmed(reason: str) -> Recheck:
    return Recheck(status="confirmed", reason=reason)


def fault(status: Fault, reason: str) -> Recheck:
    return Recheck(status=status, reason=reason)


def worst(rechecks: Iterable[Recheck]) -> Recheck:
    order = ("false", "unconfirmed", "confirmed")
    return min(rechecks, key=lambda recheck: order.index(recheck["status"]), default=_CONFIRMED)


def _recheck(case: ProofCase, attempt: Callable[[Work[System, Policy]], Recheck]) -> Recheck:
    ladder = case.settings.precisions(case.order, required=True)
    try:
        return settle(
            case, attempt, [*ladder, 2 * ladder[-1]], lambda result: result["status"] != "unconfirmed"
        )
    except NotApplicable as reason:
        return fault("false", f"It does not apply. {reason}")
    except PrecisionError as error:
        return fault("unconfirmed", sentence(error))
    except MALFORMED as error:
        if not (case.witnesses or isinstance(error, MissingWitness)):
            raise
        return fault("unconfirmed", f"The witness is not usable ({type(error).__name__}: {error}).")


def _recheck_claim(case: ProofCase, rule: ClaimRule[System, Policy], stated: Claim) -> Recheck:
    facts = {key: fact for key, fact in stated.items() if key not in NON_FACT_KEYS}
    enclosures = stated.get("values", {})
    if stated["verdict"] == "undecided" and not facts and not enclosures:
        return confirmed("Undecided, which states nothing.")

    def compare(found: Finding) -> Iterable[Recheck]:
        if stated["verdict"] not in ("undecided", found.verdict):
            status: Fault = "unconfirmed" if found.verdict == "undecided" else "false"
            yield fault(status, f"Stated as {stated['verdict']}, but it is {found.verdict}. {found.reason}")
        for key, fact in facts.items():
            if key not in found.facts:
                yield fault("unconfirmed", f"Nothing was proved about its {key}.")
            elif found.facts[key] != fact:
                yield fault("false", f"Its {key} is {found.facts[key]}, not as stated.")
        for key, enclosure in enclosures.items():
            if key not in found.values:
                yield fault("unconfirmed", f"Its {key} could not be enclosed.")
            elif (result := _compare(enclosure, found.values[key])) is not _CONFIRMED:
                yield Recheck(status=result["status"], reason=f"{key}: {result['reason']}")

    def attempt(work: Work[System, Policy]) -> Recheck:
        return worst(compare(rule.prove(work)))

    result = _recheck(case, attempt)
    meaning = confirmed(f"{stated['verdict'].capitalize()}: {rule.statement}")
    return meaning if result is _CONFIRMED else result


def _recheck_value(case: ProofCase, rule: ValueRule[System, Policy], stated: Enclosure) -> Recheck:
    def attempt(work: Work[System, Policy]) -> Recheck:
        return _compare(stated, rule.enclose(work))

    return _recheck(case, attempt)


def _recheck_omission(case: ProofCase, rule: ClaimRule[System, Policy]) -> Recheck:
    def attempt(work: Work[System, Policy]) -> Recheck:
        try:
            found = rule.prove(work)
        except NotApplicable:
            return confirmed("It does not apply.")
        return fault("false", f"It applies, and is {found.verdict}.")

    return _recheck(case, attempt)


def _compare(stated: Enclosure, value: Value) -> Recheck:
    lowers, uppers = (np.array(bounds, dtype=object) for bounds in (stated["lower"], stated["upper"]))
    if not lowers.shape == uppers.shape == value.entries.shape:
        return fault("false", "The bounds have the wrong shape.")
    result = _CONFIRMED
    for low, high, entry in zip(lowers.flat, uppers.flat, value.entries.flat, strict=True):
        (lower, upper), least, most = value.bounds(entry), parse_bound(low), parse_bound(high)
        if upper < least or most < lower or most < least:
            return fault("false", f"The value lies outside the stated bounds, {low:.40} and {high:.40}.")
        if not least <= lower <= upper <= most:
            result = fault("unconfirmed", "The stated bounds are narrower than can be proved.")
    return result
