"""Proves the claims of a case, and writes them down as a certificate."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import cast

from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.legend import legend
from lqcert.certify.rules import ClaimRule, Subject, decide, settle
from lqcert.certify.work import Policy, ProofCase, System, Work
from lqcert.formats.certificate import (
    CERTIFICATE_FORMAT,
    Certificate,
    CertificateData,
    Claim,
    Enclosure,
    overall,
)
from lqcert.formats.progress import advance
from lqcert.formats.records import provenance
from lqcert.reference.errors import PrecisionError


def issue(
    case: ProofCase, subject: Subject[System, Policy], required: list[str], also: Collection[str]
) -> Certificate:
    settings, problem = case.settings, case.problem
    work = Work[System, Policy](case, settings.precisions(case.order, required=False)[0])
    asked = [*required, *also, *["optimal_rounded"] * (settings.decimals is not None)]
    asked += ["optimal_fixed_point"] * (settings.fixed_point is not None)
    asked += ["robustly_stable", "worst_case", "box_scaling"] * bool(problem.box)
    data = CertificateData(
        format=CERTIFICATE_FORMAT,
        kind="certificate",
        outcome="undecided",
        title=subject.title(work.system, work.policy),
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
    asked += [rule.needs for rule in subject.claims if rule.needs and rule.name in asked]
    rules = {rule.name: rule for rule in subject.claims if rule.default or rule.name in asked}
    if costly := [name for name, rule in rules.items() if name not in asked and not rule.affordable(work)]:
        rules = {name: rule for name, rule in rules.items() if name not in costly}
        data["notes"].append(f"At this size, some claims are made only on request: --also {','.join(costly)}")
    ladders = {name: settings.precisions(case.order, required=name in required) for name in rules}
    for name in asked:
        if name not in rules:
            data["omitted"][name] = f"This claim is not about a {subject.name}."

    seconds = {}
    for name, rule in rules.items():
        advance(f"Proving {name}")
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

    unwritten: dict[str, Callable[[], Enclosure]] = {}
    advance("Enclosing the values")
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
            if value.is_matrix:
                data["matrices"][quantity.name] = Enclosure(lower=[], upper=[])
                unwritten[quantity.name] = partial(value.enclosure, settings.digits)
            else:
                data["values"][quantity.name] = value.enclosure(settings.digits)

    for name, claim in data["claims"].items():
        if witness := case.witnesses.get(name):
            claim["witness"] = witness
    with suppress(NotApplicable, PrecisionError):
        data["exhibits"] += subject.exhibits(work)
    optimal = data["claims"].get("optimal")
    if optimal and optimal["verdict"] == "refuted" and (slips := subject.slips(work)):
        optimal["slips"] = list(slips)
        optimal["remedy"] = "A usual slip fits. " + " Another fits too. ".join(slips.values())
    data["legend"] = legend(problem, subject, data)
    return Certificate(data, seconds, unwritten)


def _claim(case: ProofCase, rule: ClaimRule[System, Policy], finding: Finding) -> Claim:
    claim = {"verdict": finding.verdict, "statement": rule.statement, "reason": finding.reason}
    values = {name: value.enclosure(case.settings.digits) for name, value in finding.values.items()}
    optional = {"remedy": finding.remedy, "values": values}
    return cast(Claim, claim | finding.facts | {key: entry for key, entry in optional.items() if entry})
