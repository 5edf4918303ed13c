"""`certify`, the one call behind every certificate."""

from collections.abc import Iterable
from typing import Any

from lqcert.certify.issuing import issue
from lqcert.certify.rules import Subject
from lqcert.certify.settings import DEFAULT_DIGITS, DEFAULT_TOLERANCE, Settings
from lqcert.certify.subjects import all_claim_names, subject_of
from lqcert.certify.work import Case
from lqcert.formats.certificate import Certificate
from lqcert.formats.errors import InputError
from lqcert.formats.options import chosen_names
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import Plant


def certify(
    *sources: Any,
    digits: int = DEFAULT_DIGITS,
    tolerance: Any = DEFAULT_TOLERANCE,
    lam: Any = 0,
    require: str | Iterable[str] | None = None,
    also: str | Iterable[str] = (),
    effort: int = 1,
    decimals: int | None = None,
    run: Any = None,
    use: Any = None,
    ignore: Any = None,
    **entries: Any,
) -> Certificate:
    """Prove or refute each claim about a plant, filter, gain or controller.

    `sources` are problem files, mappings, lqcert's own objects and state-space objects; `entries` are single
    keys, as in `certify(system, W1=Q, W2=R, L=gain)`. `use` and `ignore` choose entries, as in
    `as_problem`. `require` replaces the claims that decide the outcome.
    `also` adds claims that are made only on request, or "all" of them. `effort` multiplies the limits on
    work. `decimals` adds the claim that the policy is still optimal when rounded to that many places.
    `run`, a run file or its content, adds and requires the claim `rate`.

    The result is true only if every required claim is proved. Bad input raises `InputError`.
    """
    settings = Settings.checked(digits, tolerance, lam, effort, decimals)
    problem, witnesses = as_problem(*sources, use=use, ignore=ignore, **entries), {}
    if run is not None:
        from lqcert.certify.estimation.runs import with_run

        problem, witnesses["rate"] = with_run(problem, run)
    case = Case(problem, settings, witnesses)
    subject = subject_of(case)
    required = (
        [*subject.required, *witnesses] if require is None else _claim_names(require, subject, "require")
    )
    if not required:
        raise InputError("names no claim, so nothing would be tested; name at least one", key="require")
    extra = [*_claim_names(also, subject, "also"), *witnesses]
    if decimals is not None:
        extra.append("optimal_rounded")
    certificate = issue(case, subject, required, extra)
    optimal = certificate.claims.get("optimal")
    if optimal and optimal["verdict"] == "refuted" and isinstance(case.problem.system, Plant):
        from lqcert.certify.estimation.slips import name_slips

        name_slips(case, optimal)
    return certificate


def _claim_names(given: str | Iterable[str], subject: Subject, key: str) -> list[str]:
    if not given:
        return []
    # A claim about another subject is no typing error: it does not apply.
    names = chosen_names(given, [*all_claim_names(), *["all"] * (key == "also")], "claim", key)
    if "all" in names:
        return [name for name in names if name != "all"] + [rule.name for rule in subject.claims]
    return names
