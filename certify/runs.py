"""A user's recorded run, read and made the witness of the claim `rate`."""

import os
from dataclasses import replace
from typing import cast

from lqcert.certify.rules import Subject
from lqcert.certify.work import Policy, System, Witness
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.files import read_entries
from lqcert.reference.problems import Problem


def with_run(problem: Problem, subject: Subject[System, Policy], run: object) -> tuple[Problem, Witness]:
    """The problem with the run's file among its own, and the run as exact JSON."""
    if subject.read_run is None:
        raise InputError(f"does not apply to this kind of {subject.name}; leave it out", key="run")
    source = "run"
    if isinstance(run, str | os.PathLike):
        source = os.fspath(run)
        run, digest = read_entries(source)
        problem = replace(problem, files={**problem.files, source: digest})
    with blaming(source=source):
        return problem, subject.read_run(cast(System, problem.system), run)
