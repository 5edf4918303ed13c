"""The box with its proved, undecided and unstable parts. The unstable ones are sampled, and prove nothing."""

from fractions import Fraction

import numpy as np

from lqcert.certify.boxes.plants import Plants, Values
from lqcert.formats.exhibits import Plot, Region, Series
from lqcert.formats.numbers import exact_number
from lqcert.reference.boxes.bernstein import Piece

_CELLS = 48


def picture(
    plants: Plants, parts: list[tuple[Piece, bool]], unstable: Values | None, scale: Fraction
) -> Plot:
    """A slice along the two most often cut parameters, through the unstable plant or else the nominal one.

    The box is proved stable when scaled by `scale`.
    """
    box, marked = plants.box, unstable or plants.middle
    through, names = plants.point(marked), plants.box.names
    axes = sorted(sorted(range(len(names)), key=lambda i: -len({piece[i] for piece, _ in parts}))[:2])
    others = [i for i in range(len(names)) if i not in axes]

    def rectangle(*ends: tuple[Fraction | float, Fraction | float]) -> list[float]:
        sides = [
            np.interp(np.array(pair, float), (-1, 1), np.array(box.ranges[names[i]], float))
            for i, pair in zip(axes, ends, strict=True)
        ]
        return [*np.ravel(sides).tolist(), 0.0, 1.0][:4]

    def marker(label: str, values: Values) -> Series:
        x, y = [*(float(exact_number(values[names[i]])) for i in axes), 0.5][:2]
        return Series(label=label, style="points", x=[x], y=[y])

    met = [
        (piece, clear)
        for piece, clear in parts
        if all(piece[i][0] <= through[i] <= piece[i][1] for i in others)
    ]
    drawn = {
        flag: [rectangle(*(piece[i] for i in axes)) for piece, clear in met if clear == flag]
        for flag in (False, True)
    }
    # Without a proof for all, a piece that no pole crosses need not be on the stable side.
    cleared = "proved stable" if all(clear for _, clear in parts) else "no pole meets the boundary"
    regions = [
        Region(label="no proof", verdict="undecided", rectangles=drawn[False]),
        Region(label=cleared, verdict="proved", rectangles=drawn[True]),
    ]
    if 0 < scale < 1 and all(abs(through[i]) <= scale for i in others):
        inner = [rectangle(*[(-scale, scale)] * len(axes))]
        regions.append(Region(label="proved stable", verdict="proved", rectangles=inner))
    if unstable is not None:
        edges = np.linspace(-1, 1, _CELLS + 1)
        cells = np.array([*np.ndindex(*[_CELLS] * len(axes))])
        points = np.tile(np.array(through, float), (len(cells), 1))
        points[:, axes] = (edges[cells] + edges[cells + 1]) / 2
        with np.errstate(all="ignore"):
            bad = cells[plants.family.approx_excess(points) >= 0]
        rectangles = [rectangle(*((edges[i], edges[i + 1]) for i in cell)) for cell in bad]
        regions.append(Region(label="unstable in float64", verdict="refuted", rectangles=rectangles))
    fixed = ", ".join(f"{names[i]} = {marked[names[i]]}" for i in others)
    return Plot(
        type="plot",
        title="The box of plants",
        caption=f"A slice at {fixed}." if fixed else "The whole box.",
        x_label=names[axes[0]],
        y_label=names[axes[1]] if len(axes) > 1 else "",
        series=[
            marker("nominal", plants.middle),
            *([marker("proved unstable", unstable)] if unstable else []),
        ],
        regions=[region for region in regions if region["rectangles"]],
    )
