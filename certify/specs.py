"""A spec as a required claim: a value is compared with a bound."""

import operator
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial

from lqcert.certify.findings import Finding, proved, refuted, undecided
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.certify.values import Bound, Value, about
from lqcert.certify.work import Policy, System, Work
from lqcert.formats.options import check_names
from lqcert.formats.specs import RELATIONS, Spec, read_specs
from lqcert.reference.arithmetic import Ball
from lqcert.reference.arithmetic.functions import evaluated
from lqcert.reference.errors import PrecisionError
from lqcert.reference.problems import Problem

_TESTS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_QUOTABLE_BITS = 20


def with_specs(subject: Subject[System, Policy], specs: Iterable[Spec]) -> Subject[System, Policy]:
    """The subject with a claim for each spec, named by its text."""
    values = {rule.name.lower(): rule for rule in subject.values}
    claims = []
    for spec in dict.fromkeys(specs):
        check_names([spec.value], values, f"value of this {subject.name.replace('_', ' ')}", "specs")
        rule = values[spec.value]
        claims.append(
            ClaimRule(
                str(spec),
                f"{rule.name} is {_wanted(spec)}.",
                partial(_judge, spec, rule),
                role="spec",
                demanded=partial(_has, spec),
                needs=rule.claim,
            )
        )
    return replace(subject, claims=(*subject.claims, *claims))


def specs_of(problem: Problem) -> tuple[Spec, ...]:
    return read_specs(problem.extras.get("specs"))


def _has(spec: Spec, problem: Problem) -> bool:
    return spec in specs_of(problem)


def _wanted(spec: Spec) -> str:
    return f"{RELATIONS[spec.relation]} {spec.number} {spec.unit}".strip()


def _limits(spec: Spec, bits: int) -> tuple[Bound, Bound]:
    if not spec.unit:
        return spec.bound, spec.bound
    if (decades := spec.bound / 20).denominator == 1:
        return Fraction(10) ** int(decades), Fraction(10) ** int(decades)
    return evaluated(pow, Ball.of(10, bits), Ball.of(decades, bits)).bounds


def _judge(spec: Spec, rule: ValueRule[System, Policy], work: Work[System, Policy]) -> Finding:
    finding = _compare(spec, rule, rule.enclose(work), work.balls.bits)
    if (
        finding.verdict != "proved"
        or not rule.approx_sampled
        or "controller_dt" not in work.case.problem.extras
    ):
        return finding
    sampled = _compare(
        spec, rule, rule.approx_sampled(work.with_policy(work.policy, str(spec))), work.balls.bits
    )
    if sampled.verdict == "proved":
        return finding
    reason = f"It holds for the continuous loop, but seems not to once that is sampled: {sampled.reason}"
    return undecided(reason, "Sample faster, or design in discrete time.", values=finding.values)


def _compare(spec: Spec, rule: ValueRule[System, Policy], value: Value, bits: int) -> Finding:
    limits = _limits(spec, bits)
    answers = [
        {_TESTS[spec.relation](end, limit) for end in value.bounds(entry) for limit in limits}
        for entry in value.entries.flat
    ]
    values = {} if value.entries.ndim == 2 else {rule.name: value}
    each, some, size = f"Every entry of {rule.name}", f"An entry of {rule.name}", ""
    if value.entries.ndim == 0:
        each = some = rule.name
        entry = value.entries.item()
        if not isinstance(entry, Ball) or entry.accurate_bits >= _QUOTABLE_BITS:
            size = f" about {about(entry)}, which is".replace("about inf", "infinite")
    if {False} in answers:
        return refuted(f"{some} is{size} not {_wanted(spec)}.", values=values)
    if all(answer == {True} for answer in answers):
        return proved(f"{each} is{size} {_wanted(spec)}.", values=values)
    if value.bracket:
        reason = f"The bound lies within the enclosure of {rule.name}, since {value.bracket}."
        return undecided(reason, "Move the bound out of it. A higher --effort may narrow it.", values=values)
    raise PrecisionError(f"the value of {rule.name} cannot be told from the bound")
