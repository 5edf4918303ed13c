"""A plot as inline SVG, drawn without pyplot and whatever the user's matplotlib settings."""

import io
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.patches import Circle, PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, SymmetricalLogLocator
from numpy.typing import NDArray

from lqcert.formats.exhibits import Plot, Region, Series
from lqcert.reports.document import visible

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777")
_MARKERS = {"o": "○", "s": "□", "^": "△", "D": "◇", "v": "▽"}
_KEYS = {"line": "━━", "dashed": "╸╸╸", "bars": "▮"}
_WASHES = {"proved": "#a9dcb8", "refuted": "#e8736c", "undecided": "#f5d97a"}
_GUIDE: dict[str, Any] = {"color": "#555e69", "linewidth": 0.8, "zorder": 1.5}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# matplotlib overflows in placing ticks near the ends of float64's range.
_LARGEST = 1e150
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "svg.fonttype": "none",
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a929c",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ed",
    "lines.linewidth": 1.6,
}


class Key(NamedTuple):
    symbol: str
    colour: str
    label: str


class Drawing(NamedTuple):
    svg: str
    legend: list[Key]  # set as HTML, where long labels wrap
    hidden: int  # points that these axes cannot show


def _drawable(values: Sequence[float | None], log: bool) -> NDArray[np.float64]:
    array = np.array(values, dtype=float)
    return np.where((array >= (1 / _LARGEST if log else -_LARGEST)) & (array <= _LARGEST), array, np.nan)


def _add_series(axes: Axes, plot: Plot, index: int) -> tuple[Key, int]:
    series: Series = plot["series"][index]
    style, colour = series["style"], _COLOURS[series.get("group", index) % len(_COLOURS)]
    y_log = plot.get("y_log", False)
    x, y = _drawable(series["x"], plot.get("x_log", False)), _drawable(series["y"], y_log)
    hidden = int(np.isnan(x + y).sum()) - series["y"].count(None)
    marker = list(_MARKERS)[index % len(_MARKERS)]
    if style == "bars":
        group = [i for i, other in enumerate(plot["series"]) if other["style"] == "bars"]
        places = np.unique([place for i in group for place in plot["series"][i]["x"]])
        width = 0.8 * min(np.diff(places), default=1) / len(group)
        x = x + width * (group.index(index) - (len(group) - 1) / 2)
        axes.bar(x, y, width, color=colour)
    elif style == "points":
        # Hollow, so that points which coincide all show.
        axes.plot(x, y, marker, color=colour, markersize=7 if len(x) < 12 else 4, fillstyle="none")
    else:
        # A line does not show a point without a neighbour.
        present = np.pad(~np.isnan(x + y), 1)
        lone = (present[1:-1] & ~present[:-2] & ~present[2:]).tolist()
        axes.plot(x, y, "--" if style == "dashed" else "-", color=colour, marker=".", markevery=lone)
    if "lower" in series and "upper" in series:
        lower, upper = _drawable(series["lower"], False), _drawable(series["upper"], y_log)
        if style in ("line", "dashed"):
            axes.fill_between(x, lower, upper, color=colour, alpha=0.18, linewidth=0)
        else:
            axes.vlines(
                x,
                lower,
                upper,
                color="#333333" if style == "bars" else colour,
                linewidth=1 if len(x) > 1 else 2.5,
            )
    return Key(_KEYS.get(style, _MARKERS[marker]), colour, series["label"]), hidden


def _add_region(axes: Axes, region: Region) -> Key:
    """One path for all rectangles, with an edge, so that even the thinnest shows."""
    colour = _WASHES[region["verdict"]]
    corners = np.array(region["rectangles"]).reshape(-1, 4)[:, [[0, 2], [1, 2], [1, 3], [0, 3]]]
    path = Path.make_compound_path_from_polys(corners)
    edge = "white" if region["verdict"] == "proved" else colour
    axes.add_artist(PathPatch(path, facecolor=colour, edgecolor=edge, linewidth=0.5))
    axes.update_datalim(corners.reshape(-1, 2))
    axes.autoscale_view()
    axes.grid(False)
    return Key("■", colour, region["label"])


def _shade_stable(axes: Axes, plot: Plot) -> None:
    """The scales keep to the poles and the boundary near them, so that a cluster can still be read."""
    shade: dict[str, Any] = {"facecolor": "#eef7f0", "edgecolor": "#555e69", "linewidth": 0.8, "zorder": 0}
    poles = np.array(
        [complex(x, y or 0) for each in plot["series"] for x, y in zip(each["x"], each["y"], strict=True)]
    )
    if plot["stable"] == "disc":
        axes.add_artist(Circle((0, 0), 1, **shade))
        axes.update_datalim([(1, 0)] if np.all(abs(poles - 1) < 0.5) else [(-1, -1), (1, 1)])
        axes.set_aspect("equal", "datalim")
        axes.autoscale_view()
        return
    sizes = abs(poles)[(abs(poles) > 1e-12 * abs(poles).max(initial=0)) & (abs(poles) < _LARGEST)]
    if len(sizes) and sizes.max() > 1000 * sizes.min():
        axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(sizes.min())))
        cast(SymmetricalLogLocator, axes.xaxis.get_major_locator()).set_params(numticks=6)
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda x, _: "−" * bool(x < 0) + _power(abs(x), 0) if x else "0")
        )
    axes.axvline(0, **_GUIDE)
    axes.autoscale_view()
    left, right = axes.get_xlim()
    axes.axvspan(left, 0, **shade | {"linewidth": 0})
    axes.set_xlim(left, right)


def _power(value: float, _position: int) -> str:
    if 1e-3 < value < 1e4:
        return f"{value:g}"
    mantissa, exponent = f"{value:e}".split("e")
    return f"{float(mantissa):g}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}".removeprefix("1×")


def _label_log_axis(axis: Axis) -> None:
    """matplotlib's own labels are mathtext, which is off so that users' text stays text."""
    low, high = axis.get_view_interval()
    axis.set_major_formatter(FuncFormatter(_power))
    if high < 30 * low:
        axis.set_minor_locator(LogLocator(subs=(2, 3, 5)))
        axis.set_minor_formatter(FuncFormatter(_power))
    else:
        axis.set_minor_formatter(NullFormatter())


def _label(axes: Axes, plot: Plot) -> None:
    axes.set_xlabel(textwrap.fill(visible(plot["x_label"]), 55))
    axes.set_ylabel(textwrap.fill(visible(plot["y_label"]), 36))
    if "regions" in plot and not plot["y_label"]:
        axes.set_yticks([])
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            _label_log_axis(axis)
    if ticks := plot.get("x_ticks"):
        names = [textwrap.fill(visible(name), 24, max_lines=2, placeholder="…") for name in ticks]
        if max(map(len, names)) * len(names) > 48:
            axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
        else:
            axes.set_xticks(range(len(names)), names)
        axes.xaxis.grid(False)
    elif axes.get_xscale() == "linear":
        whole = not plot.keys() & {"stable", "regions"} and all(
            float(x).is_integer() for series in plot["series"] for x in series["x"]
        )
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))


def draw(plot: Plot) -> Drawing:
    text = io.StringIO()
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"svg.hashsalt": ascii(plot["title"])})
        # The browser sets the text, with its own fonts; and the caption counts what an axis cannot show.
        warnings.filterwarnings("ignore", "Glyph .* missing|Data has no positive values")
        figure = Figure((4.8, 2.9), layout="constrained")
        axes = figure.add_subplot(
            xscale="log" if plot.get("x_log") else "linear", yscale="log" if plot.get("y_log") else "linear"
        )
        drawn = [_add_series(axes, plot, index) for index in range(len(plot["series"]))]
        keys = [_add_region(axes, region) for region in plot.get("regions", []) if region["rectangles"]]
        for x in plot.get("x_guides", []):
            axes.axvline(x, **_GUIDE)
        for y in plot.get("y_guides", []):
            axes.axhline(y, **_GUIDE)
        if "stable" in plot:
            _shade_stable(axes, plot)
        _label(axes, plot)
        FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    # Inline, its one style rule would apply to the whole page, and its group names would repeat.
    svg = re.sub(r'<style.*?</style>|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return Drawing(svg, keys + [key for key, _ in drawn if key.label], sum(hidden for _, hidden in drawn))
