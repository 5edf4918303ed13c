"""The poles of a plant and of its filters."""

from contextlib import suppress

from lqcert.certify.estimation.shared import PlantWork, exact_filter, solved_model
from lqcert.certify.findings import NotApplicable
from lqcert.certify.pictures import pole_plot
from lqcert.formats.exhibits import Exhibit
from lqcert.reference.arithmetic import Matrix


def poles(work: PlantWork) -> list[Exhibit]:
    matrices: dict[str, Matrix] = {"plant": work.balls.matrix(work.system.A)}
    with suppress(NotApplicable):
        matrices["Kalman filter"] = solved_model(work).kalman_filter.A_K
    if work.policy:
        matrices["this filter"] = work.balls.matrix(exact_filter(work.with_policy(work.policy)).A_K)
    return [pole_plot(matrices, work.system.discrete)]
