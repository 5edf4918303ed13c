"""`certify`, the one call behind every certificate."""

import os
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any, cast

from lqcert.certify.issuing import issue
from lqcert.certify.rules import Subject
from lqcert.certify.settings import DEFAULT_TOLERANCE, Settings
from lqcert.certify.subjects import all_claim_names, subject_of
from lqcert.certify.work import Policy, ProofCase, System, Witness
from lqcert.formats.certificate import Certificate
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.files import read_entries
from lqcert.formats.options import chosen_names
from lqcert.formats.records import DEFAULT_DIGITS
from lqcert.formats.specs import read_specs
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import Problem
from lqcert.reference.problems.keys import check_keywords


def certify(
    *sources: object,
    digits: int = DEFAULT_DIGITS,
    tolerance: str | float | Fraction = DEFAULT_TOLERANCE,
    lam: str | float | Fraction = 0,
    require: str | Iterable[str] | None = None,
    also: str | Iterable[str] = (),
    specs: str | Iterable[str] = (),
    effort: int = 1,
    decimals: int | None = None,
    fixed_point: str | None = None,
    run: object = None,
    use: Any = None,
    ignore: Any = None,
    **entries: object,
) -> Certificate:
    """Prove or refute each claim about a plant, filter, gain or controller.

    The result is true only if every required claim is proved. Bad input raises `InputError`.

    Args:
        sources: Problem files, mappings, lqcert's own objects and state-space objects, which are merged.
        digits: The number of correct digits in each enclosure.
        tolerance: How far above its least, as a share of it, each loss may lie and still count as optimal.
        lam: The weight λ of the regulariser, for a dynamic filter.
        require: The claims that decide the outcome, in place of the usual ones. Specs always decide.
        also: Claims that are made only on request, or "all" of them.
        specs: Requirements on values, such as "phase_margin>=30". They add to those of the sources.
        effort: Multiplies the limits on work. Raise it when a claim is undecided.
        decimals: Adds the claim that the policy is still optimal when rounded to this many places.
        fixed_point: Adds the same claim for a fixed-point format, such as "Q4.12".
        run: A run file or its content. It adds and requires `run_optimal`, and `rate` if it gives steps.
        use: Reads just these entries of the sources, under these keys, as in "A=Ad,C".
        ignore: Leaves these entries of the sources out.
        entries: Single keys of the problem, such as `L=gain`. They win over the sources.

    >>> from lqcert.certify import certify
    >>> plant = {"A": -1, "C": 1, "W1": 3, "W2": 1}
    >>> bool(certify(plant, L=1))
    True
    >>> optimal = certify(plant, L=-1).claims["optimal"]
    >>> optimal["verdict"], optimal["slips"]
    ('refuted', ['sign'])
    """
    check_keywords(entries, certify)
    settings = Settings.checked(digits, tolerance, lam, effort, decimals, fixed_point)
    problem, witnesses = as_problem(*sources, use=use, ignore=ignore, **entries), dict[str, Witness]()
    wanted = read_specs(specs)
    subject = subject_of(problem, wanted)
    if run is not None:
        problem, witnesses = with_run(problem, subject, run)
    case = ProofCase(problem, settings, witnesses)
    usual = list(dict.fromkeys([*subject.required_for(case), *witnesses]))
    required = usual if require is None else _claim_names(require, "require")
    if not required:
        raise InputError("names no claim, so nothing would be tested; name at least one", key="require")
    required = list(dict.fromkeys([*required, *subject.demanded_by(problem), *map(str, wanted)]))
    extra = _claim_names(also, "also", "all")
    if "all" in extra:
        extra = [name for name in extra if name != "all"] + [rule.name for rule in subject.claims]
    return issue(case, subject, required, [*extra, *witnesses, *["run_optimal"] * (run is not None)])


def _claim_names(given: str | Iterable[str], key: str, *others: str) -> list[str]:
    # A claim about another subject is no typing error: it does not apply.
    return chosen_names(given, [*all_claim_names(), *others], "claim", key) if given else []


def with_run(
    problem: Problem, subject: Subject[System, Policy], run: object
) -> tuple[Problem, dict[str, Witness]]:
    """The problem with the run's file among its own, and the run as the witness of one claim."""
    if subject.read_run is None:
        raise InputError(f"does not apply to this kind of {subject.name}; leave it out", key="run")
    source = "run"
    if isinstance(run, str | os.PathLike):
        source = os.fspath(run)
        run, digest = read_entries(source)
        problem = replace(problem, files={**problem.files, source: digest})
    with blaming(source=source):
        exact = subject.read_run(cast(System, problem.system), run)
    return problem, {"rate" if "step" in exact["iterates"][0] else "run_optimal": exact}
