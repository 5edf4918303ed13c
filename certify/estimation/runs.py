"""A recorded run of filters, checked against its plant."""

from dataclasses import replace

from lqcert.certify.work import Witness
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.runs import RunFile
from lqcert.reference.problems import Filter, Plant
from lqcert.reference.problems.shapes import fit


def run_filters(run: RunFile, plant: Plant) -> list[Filter]:
    filters = []
    for t, iterate in enumerate(run.iterates):
        with blaming(within=f"iterates[{t}]"):
            filters.append(Filter(**fit(iterate.matrices, plant.matrices())))
            if filters[-1].order != plant.n:
                raise InputError(f"must have the plant's order, {plant.n}", key="A_K")
    return filters


def read_run(plant: Plant, content: object) -> Witness:
    run = RunFile.parse(content)
    pairs = zip(run.iterates, run_filters(run, plant), strict=True)
    return replace(run, iterates=[iterate._replace(matrices=K.to_json()) for iterate, K in pairs]).to_json()
