"""The rules that give a finding its status, and the shaping of results into exhibits."""

from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from lqcert.formats.exhibits import Plot, Series, Table
from lqcert.formats.reproduction import Finding


def observation(name: str, published: str, obtained: str, *, agrees: bool | np.bool) -> Finding:
    """Evidence from floating point or sampling, which never amounts to a proof."""
    status: Literal["observed", "not_reproduced"] = "observed" if agrees else "not_reproduced"
    return Finding(name=name, published=published, obtained=obtained, status=status)


def proof(name: str, published: str, obtained: str, *, holds: bool) -> Finding:
    """`holds` must be the verdict of a certificate, or of exact arithmetic, from this very run."""
    status: Literal["proved", "not_reproduced"] = "proved" if holds else "not_reproduced"
    return Finding(name=name, published=published, obtained=obtained, status=status)


def points(values: ArrayLike) -> list[float | None]:
    """Numbers as a plot holds them: to six digits, with gaps where they are not finite."""
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in np.asarray(values, float)]


def curve(
    label: str, x: ArrayLike, y: ArrayLike, style: Literal["line", "dashed", "points", "bars"] = "line"
) -> Series:
    return Series(label=label, style=style, x=np.asarray(x, float).tolist(), y=points(y))


def band(label: str, x: ArrayLike, samples: ArrayLike, percentiles: tuple[int, int] = (25, 75)) -> Series:
    """The median of the rows of `samples`, between two percentiles."""
    rows = np.asarray(samples, float)
    # Interpolating would turn an infinite sample into NaN, even where it has no weight.
    lower, upper = np.percentile(rows, percentiles, axis=0, method="nearest")
    return Series(**curve(label, x, np.median(rows, axis=0)), lower=points(lower), upper=points(upper))


def plot(title: str, caption: str, axes: tuple[str, str], series: list[Series], log: str = "") -> Plot:
    """`axes` are the labels of x and y, and `log` names the logarithmic ones: "x", "y" or "xy"."""
    words = {"title": title, **({"caption": caption} if caption else {})}
    scales = {f"{axis}_log": True for axis in log}
    return cast(
        Plot, {"type": "plot", **words, "x_label": axes[0], "y_label": axes[1], **scales, "series": series}
    )


def table(title: str, caption: str, columns: list[str], rows: list[list[str]]) -> Table:
    return Table(type="table", title=title, caption=caption, columns=columns, rows=rows)
