"""Finds the subjects of each kind of problem: the `SUBJECTS` of `lqcert.certify.<kind>.subject`."""

from importlib import import_module

from lqcert.certify.rules import Subject
from lqcert.reference.problems import Problem
from lqcert.reference.problems.kinds import kinds


def subjects_for(kind: str) -> tuple[Subject[object, object], ...]:
    return import_module(f"lqcert.certify.{kind}.subject").SUBJECTS


def subject_of(problem: Problem) -> Subject[object, object]:
    return next(each for each in subjects_for(problem.kind.name) if isinstance(problem.policy, each.policy))


def all_claim_names() -> list[str]:
    subjects = (subject for kind in kinds() for subject in subjects_for(kind.name))
    return list(dict.fromkeys(rule.name for subject in subjects for rule in subject.claims))
