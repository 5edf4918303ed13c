"""A user's run, checked against its plant and made the witness of the claim `rate`."""

import os
from dataclasses import replace
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.files import read_entries
from lqcert.formats.runs import RunFile
from lqcert.reference.problems import Filter, Plant, Problem
from lqcert.reference.problems.shapes import fit


def run_filters(run: RunFile, plant: Plant) -> list[Filter]:
    filters = []
    for t, iterate in enumerate(run.iterates):
        try:
            filters.append(Filter(**fit(iterate.matrices, plant.matrices())))
            if filters[-1].order != plant.n:
                raise InputError(f"must have the plant's order, {plant.n}", key="A_K")
        except InputError as error:
            raise InputError(error.message, key=f"iterates[{t}].{error.key}") from None
    return filters


def with_run(problem: Problem, run: Any) -> tuple[Problem, dict[str, Any]]:
    """The problem with the run's file among its own, and the run as exact JSON."""
    plant = problem.system
    if not isinstance(plant, Plant):
        raise InputError("applies to filters, and this is an LQR problem; leave it out", key="run")
    source = None
    if isinstance(run, str | os.PathLike):
        source = os.fspath(run)
        run, digest = read_entries(source)
        problem = replace(problem, files={**problem.files, source: digest})
    try:
        parsed = RunFile.parse(run)
        pairs = zip(parsed.iterates, run_filters(parsed, plant), strict=True)
    except InputError as error:
        raise InputError(error.message, key=error.key, source=source or "run") from None
    exact = [iterate._replace(matrices=K.to_json()) for iterate, K in pairs]
    return problem, replace(parsed, iterates=exact).to_json()
