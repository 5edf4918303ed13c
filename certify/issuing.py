"""Proves the claims of a case, and writes them down as a certificate."""

from collections.abc import Collection
from contextlib import suppress
from time import perf_counter
from typing import Any, cast

from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.rules import ClaimRule, Subject, decide, settle
from lqcert.certify.work import Case, Work
from lqcert.formats.certificate import CERTIFICATE_FORMAT, Certificate, CertificateData, Claim, overall
from lqcert.formats.records import provenance
from lqcert.reference.errors import PrecisionError


def issue(case: Case, subject: Subject, required: list[str], also: Collection[str]) -> Certificate:
    settings, problem = case.settings, case.problem
    data = CertificateData(
        format=CERTIFICATE_FORMAT,
        kind="certificate",
        outcome="undecided",
        title=subject.title,
        subject=subject.name,
        required=required,
        claims={},
        omitted={},
        values={},
        matrices={},
        notes=list(problem.notes),
        settings=settings.to_json(),
        provenance=provenance(files=dict(problem.files)),
        inputs=problem.to_json(),
        exhibits=[],
    )
    if problem.reading:
        data["reading"] = problem.reading
    rules = {rule.name: rule for rule in subject.claims if rule.default or rule.name in (*required, *also)}
    ladders = {name: settings.precisions(case.order, required=name in required) for name in rules}
    for name in (*required, *also):
        if name not in rules:
            data["omitted"][name] = f"This claim is not about a {subject.name}."

    seconds = {}
    for name, rule in rules.items():
        start = perf_counter()
        try:
            finding = decide(case, rule.prove, ladders[name])
        except NotApplicable as reason:
            data["omitted"][name] = str(reason)
        else:
            data["claims"][name] = _claim(case, rule, finding)
            data["exhibits"] += finding.exhibits
        seconds[name] = perf_counter() - start
    data["outcome"] = overall(data["claims"], required)

    for quantity in subject.values:
        if quantity.claim not in rules:
            continue
        try:
            value = settle(
                case, quantity.enclose, ladders[quantity.claim], lambda v: v.has_digits(settings.digits)
            )
        except NotApplicable:
            continue
        except PrecisionError as error:
            data["notes"].append(f"{quantity.name} is left out: {error}. A higher --effort may enclose it.")
        else:
            section = data["matrices"] if value.entries.ndim == 2 else data["values"]
            section[quantity.name] = value.enclosure(settings.digits)

    with suppress(NotApplicable, PrecisionError):
        data["exhibits"] += subject.exhibits(Work(case, settings.precisions(case.order, required=False)[0]))
    return Certificate(data, seconds)


def _claim(case: Case, rule: ClaimRule, finding: Finding) -> Claim:
    claim: dict[str, Any] = {
        "verdict": finding.verdict,
        "statement": rule.statement,
        "reason": finding.reason,
    }
    values = {name: value.enclosure(case.settings.digits) for name, value in finding.values.items()}
    optional = {"remedy": finding.remedy, "values": values, "witness": case.witnesses.get(rule.name)}
    return cast(Claim, claim | finding.facts | {key: entry for key, entry in optional.items() if entry})
