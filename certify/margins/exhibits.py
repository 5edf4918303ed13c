"""The loop's frequency response, with its margins marked. It illustrates, and proves nothing."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from flint import acb, acb_poly

from lqcert.formats.exhibits import Exhibit, Plot, Series
from lqcert.reference.arithmetic import Floats
from lqcert.reference.arithmetic.ball import at_precision
from lqcert.reference.margins.roots import distinct_roots
from lqcert.reference.margins.single import InputMargins

_MOST_INPUTS = 4
_POINTS = 140
_BEYOND = 20  # how far the axis reaches past the poles and the crossings, as a factor
_RANGE = 1e150
_AROUND_A_RESONANCE = np.array([-3, -1, -0.3, 0.3, 1, 3])  # in units of its width


class _Curve(NamedTuple):
    name: str
    group: int | None  # with several inputs, a mark has the colour of its curve
    margins: InputMargins
    w: Floats
    frequency: Floats
    decibels: Floats
    degrees: Floats


def response_plots(inputs: Sequence[InputMargins], names: Sequence[str] | None) -> list[Exhibit]:
    """Bode's two plots, for the inputs with the least disk margins."""
    acting = [i for i, margins in enumerate(inputs) if margins.channel.q != 0]
    shown = sorted(sorted(acting, key=lambda i: float(inputs[i].disk_margin))[:_MOST_INPUTS])
    curves = [
        _curve(inputs[i], names[i] if names else f"input {i + 1}", place if len(shown) > 1 else None)
        for place, i in enumerate(shown)
    ]
    if not (curves := [curve for curve in curves if len(curve.w)]):
        return []
    gains = [_line(curve, curve.decibels) for curve in curves] + _gain_marks(curves)
    phases = [_line(curve, curve.degrees) for curve in curves] + _phase_marks(curves)
    levels = sorted({level for series in phases for level in series.get("lower", ()) if level}) or [-180.0]
    caption = "The loop is broken at one input, and any others are closed. The worst margins are marked."
    if len(acting) > _MOST_INPUTS:
        caption += f" These {_MOST_INPUTS} have the least disk margins."
    return [
        Plot(
            type="plot",
            title=f"Loop {what}",
            caption=caption,
            x_label="frequency (radians per unit of time)",
            y_label=f"{what} ({unit})",
            x_log=True,
            y_guides=guides,
            series=series,
        )
        for what, unit, guides, series in (("gain", "dB", [0.0], gains), ("phase", "degrees", levels, phases))
    ]


def _curve(margins: InputMargins, name: str, group: int | None) -> _Curve:
    d, q, dt = margins.channel
    roots = np.array([complex(root) for f in (d, q) for root in distinct_roots(f, 32)], complex)
    roots = roots[(abs(roots) < _RANGE) & (abs(roots) > 1 / _RANGE)]
    crossings = [float(each[0]) for each in (*margins.gain_crossings, *margins.phase_crossings)]
    marks = [w for w in crossings if 1 / _RANGE < w < _RANGE]
    # A root that rounding moved off zero, or in from infinity, must not stretch the axis.
    centre = np.median(
        [float(each.w) for each in margins.phase_crossings if float(each.w) in marks] or [*abs(roots)] or [1]
    )
    corners = [centre, *(w for w in (*marks, *abs(roots)) if 1e-5 < w / centre < 1e5), *[1.0] * bool(dt)]
    resonances = [
        root.imag + _AROUND_A_RESONANCE * max(abs(root.real), 1e-9 * root.imag)
        for root in roots
        if root.imag > 10 * abs(root.real)
    ]
    first, last = min(corners) / _BEYOND, max(corners) * _BEYOND
    w = np.unique(np.concatenate([np.geomspace(first, last, _POINTS), marks, *resonances]))
    w = w[(first <= w) & (w <= last)]

    def logarithms() -> list[complex]:
        top, bottom = acb_poly(-q), acb_poly(d)
        return [complex((top(s) / bottom(s)).mid().log()) for s in (acb(0, each) for each in w.tolist())]

    log = np.array(at_precision(margins.bits, logarithms))
    w, log = w[np.isfinite(log)], log[np.isfinite(log)]
    phase = np.degrees(np.unwrap(log.imag))
    if len(w):
        phase -= 360 * math.ceil(np.interp(centre, w, phase) / 360 - 0.25)
    return _Curve(
        name,
        group,
        margins,
        w,
        2 * np.arctan(w) / float(dt) if dt else w,
        log.real * 20 / math.log(10),
        phase,
    )


def _line(curve: _Curve, heights: Floats) -> Series:
    return _coloured(
        curve, Series(label=curve.name, style="line", x=_short(curve.frequency), y=[*_short(heights)])
    )


def _gain_marks(curves: list[_Curve]) -> list[Series]:
    """The nearest critical gain on each side of 1."""
    marks = []
    crossings = [(float(k), float(w), curve) for curve in curves for w, k in curve.margins.gain_crossings]
    for nearest, low, high in ((max, 0, 1), (min, 1, math.inf)):
        if side := [each for each in crossings if low < each[0] < high]:
            factor, w, curve = nearest(side, key=itemgetter(0))
            marks.append(_bar(f"gain margin ×{factor:.4g}", curve, w, -20 * math.log10(factor), 0))
    return marks


def _phase_marks(curves: list[_Curve]) -> list[Series]:
    crossings = [
        (float(by), float(w), curve) for curve in curves for w, by, _ in curve.margins.phase_crossings
    ]
    if not crossings:
        return []
    degrees, w, curve = min(crossings, key=itemgetter(0))
    phase = float(np.interp(w, curve.w, curve.degrees))
    return [_bar(f"phase margin {degrees:.3g}°", curve, w, phase, 180 + 360 * round((phase - 180) / 360))]


def _bar(label: str, curve: _Curve, w: float, height: float, level: float) -> Series:
    """One at w = 0 or ∞ stands at the end of the curve."""
    x, y = _short(np.array([np.interp(w, curve.w, curve.frequency), height]))
    return _coloured(curve, Series(label=label, style="points", x=[x], y=[y], lower=[level], upper=[y]))


def _coloured(curve: _Curve, series: Series) -> Series:
    if curve.group is not None:
        series["group"] = curve.group
    return series


def _short(numbers: Floats) -> list[float]:
    return [float(f"{number:.6g}") for number in numbers.tolist()]
