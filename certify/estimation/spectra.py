"""A picture of the poles, from float64. It illustrates, and proves nothing."""

from contextlib import suppress

import numpy as np

from lqcert.certify.estimation.shared import PlantWork, exact_filter, solved_model
from lqcert.certify.findings import NotApplicable
from lqcert.formats.exhibits import Exhibit, Plot, Series
from lqcert.reference.arithmetic import Matrix
from lqcert.reference.arithmetic.approx_iterations import approx_floats


def poles(work: PlantWork) -> list[Exhibit]:
    matrices: dict[str, Matrix] = {"plant": work.balls.matrix(work.system.A)}
    with suppress(NotApplicable):
        matrices["Kalman filter"] = solved_model(work).kalman_filter.A_K
    if work.policy:
        matrices["this filter"] = work.balls.matrix(exact_filter(work.with_policy(work.policy)).A_K)
    series = []
    for label, M in matrices.items():
        floats = approx_floats(M)
        if np.isfinite(floats).all() and np.isfinite(values := np.linalg.eigvals(floats)).all():
            series.append(Series(label=label, style="points", x=values.real.tolist(), y=values.imag.tolist()))
    region = "inside the unit circle" if work.system.discrete else "left of zero"
    caption = f"Eigenvalues in float64. Stable ones lie {region}."
    return [
        Plot(
            type="plot",
            title="Poles",
            caption=caption,
            x_label="real part",
            y_label="imaginary part",
            series=series,
        )
    ]
