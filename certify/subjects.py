"""Finds the subjects of each kind of problem: the `SUBJECTS` of `lqcert.certify.<kind>.subject`."""

from collections.abc import Iterable
from importlib import import_module

from lqcert.certify.rules import Subject
from lqcert.certify.specs import specs_of, with_specs
from lqcert.formats.errors import InputError
from lqcert.formats.specs import Spec
from lqcert.reference.problems import Problem
from lqcert.reference.problems.kinds import kinds


def subjects_for(kind: str) -> tuple[Subject[object, object], ...]:
    return import_module(f"lqcert.certify.{kind}.subject").SUBJECTS


def subject_of(problem: Problem, specs: Iterable[Spec] = ()) -> Subject[object, object]:
    """The problem's subject, with a claim for each of its specs and of these."""
    subject = next(
        each for each in subjects_for(problem.kind.name) if isinstance(problem.policy, each.policy)
    )
    if "controller_dt" in problem.extras:
        if all(rule.name != "sampled_stable" for rule in subject.claims):
            raise InputError("needs a controller to sample; give one, or leave it out", key="controller_dt")
        if problem.system.discrete:
            raise InputError(
                "needs a continuous plant, and this is discrete; leave it out", key="controller_dt"
            )
    return with_specs(subject, [*specs_of(problem), *specs])


def all_claim_names() -> list[str]:
    subjects = (subject for kind in kinds() for subject in subjects_for(kind.name))
    return list(dict.fromkeys(rule.name for subject in subjects for rule in subject.claims))
