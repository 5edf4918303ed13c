"""The loop's frequency response, with its margins marked. It illustrates, and proves nothing."""

import math
from collections.abc import Sequence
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
    w: Floats
    frequency: Floats
    decibels: Floats
    degrees: Floats


def response_plots(inputs: Sequence[InputMargins], names: Sequence[str] | None) -> list[Exhibit]:
    """Bode's two plots, for the inputs with the least disk margins."""
    acting = [i for i, margins in enumerate(inputs) if margins.channel.q != 0]
    gains: list[Series] = []
    phases: list[Series] = []
    for i in sorted(sorted(acting, key=lambda i: float(inputs[i].disk_margin))[:_MOST_INPUTS]):
        name, curve = names[i] if names else f"input {i + 1}", _curve(inputs[i])
        x = _short(curve.frequency)
        gains.append(Series(label=name, style="line", x=x, y=[*_short(curve.decibels)]))
        phases.append(Series(label=name, style="line", x=x, y=[*_short(curve.degrees)]))
        if x:
            gains += _gain_marks(inputs[i], curve, f"{name}: " * (len(inputs) > 1))
            phases += _phase_marks(inputs[i], curve, f"{name}: " * (len(inputs) > 1))
    if not gains:
        return []
    levels = sorted({level for series in phases for level in series.get("lower", ()) if level}) or [-180.0]
    caption = "The loop is broken at one input, and any others are closed."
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


def _curve(margins: InputMargins) -> _Curve:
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
    return _Curve(w, 2 * np.arctan(w) / float(dt) if dt else w, log.real * 20 / math.log(10), phase)


def _gain_marks(margins: InputMargins, curve: _Curve, prefix: str) -> list[Series]:
    limits = float(margins.gain_margin_lower), float(margins.gain_margin_upper)
    return [
        _bar(f"{prefix}gain margin ×{factor:.4g}", curve, float(w), -20 * math.log10(factor), 0)
        for w, k in margins.gain_crossings
        if (factor := float(k)) in limits and 0 < factor < math.inf
    ]


def _phase_marks(margins: InputMargins, curve: _Curve, prefix: str) -> list[Series]:
    marks = []
    for w, degrees, _ in sorted(margins.phase_crossings, key=lambda each: float(each.degrees))[:1]:
        phase = float(np.interp(float(w), curve.w, curve.degrees))
        label = f"{prefix}phase margin {float(degrees):.3g}°"
        marks.append(_bar(label, curve, float(w), phase, 180 + 360 * round((phase - 180) / 360)))
    return marks


def _bar(label: str, curve: _Curve, w: float, height: float, level: float) -> Series:
    """One at w = 0 or ∞ stands at the end of the curve."""
    x, y = _short(np.array([np.interp(w, curve.w, curve.frequency), height]))
    return Series(label=label, style="points", x=[x], y=[y], lower=[level], upper=[y])


def _short(numbers: Floats) -> list[float]:
    return [float(f"{number:.6g}") for number in numbers.tolist()]
