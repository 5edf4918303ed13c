"""A picture of poles, from float64. It illustrates, and proves nothing."""

from collections.abc import Mapping

import numpy as np

from lqcert.formats.exhibits import Plot, Series
from lqcert.reference.arithmetic import FLOAT64, Matrix


def pole_plot(matrices: Mapping[str, Matrix], discrete: bool) -> Plot:
    """The eigenvalues of each matrix, of any arithmetic, under its label."""
    series = []
    for label, M in matrices.items():
        floats = FLOAT64.matrix(M)
        if np.isfinite(floats).all() and np.isfinite(values := np.linalg.eigvals(floats)).all():
            series.append(Series(label=label, style="points", x=values.real.tolist(), y=values.imag.tolist()))
    region = "inside the circle" if discrete else "left of zero"
    return Plot(
        type="plot",
        title="Poles",
        caption=f"Eigenvalues in float64. Stable ones lie {region}.",
        x_label="real part",
        y_label="imaginary part",
        stable="disc" if discrete else "left",
        series=series,
    )
