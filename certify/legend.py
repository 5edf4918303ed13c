"""A certificate's legend, from the declarations of its claims, values and keys."""

from typing import cast

from lqcert.certify.rules import Subject
from lqcert.certify.work import Policy, System
from lqcert.formats.certificate import CertificateData
from lqcert.formats.legend import Label, Legend, Role
from lqcert.reference.problems import Problem


def _label(role: Role, **words: object) -> Label:
    return cast(Label, {"role": role} | {key: entry for key, entry in words.items() if entry})


def legend(problem: Problem, subject: Subject[System, Policy], data: CertificateData) -> Legend:
    claims = {
        rule.name: _label(rule.role, quality=rule.quality)
        for rule in subject.claims
        if rule.name in data["claims"] | data["omitted"]
    }
    theory = {name for name, label in claims.items() if label["role"] == "theory"}
    values = {
        rule.name: _label("theory" if rule.claim in theory else rule.role, meaning=rule.meaning)
        for rule in subject.values
        if rule.name in data["values"] | data["matrices"]
    }
    given = {
        name: _label("policy" if key.of_policy else "design", meaning=key.meaning, axes=list(key.axes))
        for name, key in problem.kind.keys.items()
        if key.axes and name in data["inputs"]
    }
    return Legend(claims=claims, values=values, given=given)
