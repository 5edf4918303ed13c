"""Suggests how to cut a box, and where its bad plants are. Nothing here is proved."""

import heapq
import math
from collections.abc import Callable
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from lqcert.formats.progress import advance
from lqcert.reference.arithmetic import Floats
from lqcert.reference.boxes.bernstein import Piece, Polynomial
from lqcert.reference.boxes.family import Family, approx_grid
from lqcert.reference.boxes.partition import OPEN, WHOLE, cube, halves, marked, pieces, share, written

IsUnstable = Callable[[Floats], bool]
LARGEST_SCALE = 10
_NEARLY_UNSTABLE = -1e-12
_NARROWEST = 2.0**-44
_WORK_PER_PIECE, _OVERHEAD = 2**26, 2**22
_CLOSE_ENOUGH = 1e-3
_SHARES_OF_THE_LIMIT = (0.5, 0.8, 0.9, 0.97, 0.99, 0.999)
_ALL_DIRECTIONS = 5  # up to this many parameters, rays go through edges and faces as well as corners


class Cover(NamedTuple):
    cuts: list[int]
    unstable: Floats | None
    tried: int


def work_per_piece(family: Family, degree: int) -> int:
    """About the number of multiplications."""
    counts = family.F.numerator.shape[:-2]
    reach = math.prod(degree + count * (1 + family.discrete) for count in counts)
    return _OVERHEAD + reach * (math.prod(counts) + 40) * (family.order + 2) ** 3


def usual_degree(family: Family) -> int:
    return next((degree for degree in (4, 3, 2) if work_per_piece(family, degree) <= _WORK_PER_PIECE * 4), 1)


def _roughest_axis(piece: Piece, H: Polynomial | None) -> int | None:
    """That along which the witness has the largest last difference, or else the widest. None for a speck."""
    widths = np.array([float(high - low) for low, high in piece])
    roughness = widths
    if H is not None and np.isfinite(H.mid).all():
        root = np.sqrt(np.abs(H.mid.reshape(-1, *H.mid.shape[-2:])).max(axis=0).diagonal())
        # In this basis, the alternating sum of the coefficients is the leading one.
        signs = (-1.0) ** np.arange(H.counts[0])
        leading = (np.tensordot(signs, H.mid, (0, axis)) / root / root[:, None] for axis in range(len(piece)))
        roughness = np.array([np.abs(M).max() for M in leading]) + widths * 1e-12
    roughness = np.where(widths > _NARROWEST, roughness, 0)
    return int(roughness.argmax()) if roughness.max() > 0 else None


@np.errstate(all="ignore")
def approx_cover(family: Family, scale: Fraction, degree: int, most: int, is_unstable: IsUnstable) -> Cover:
    """Halves the least stable piece that has no proof, until all have one or a plant is unstable."""
    whole, marks, done = cube(family.variables, scale), dict[Piece, int](), Fraction(0)
    queue: list[tuple[float, Piece, int]] = []
    fresh = [whole]
    while True:
        marks |= dict.fromkeys(fresh, OPEN)
        for piece in fresh:
            points = approx_grid(piece, degree)
            excess = family.approx_excess(points)
            worst = int(np.nan_to_num(excess, nan=-math.inf).argmax())
            if excess[worst] > _NEARLY_UNSTABLE and is_unstable(points[worst]):
                return Cover(written(whole, marks), points[worst], len(marks))
            H = family.approx_witness(piece, degree) if (excess < 0).all() else None
            if H is not None and family.avoids_boundary(piece, H):
                marks[piece], done = WHOLE, done + share(piece, whole)
            elif not (excess > _NEARLY_UNSTABLE).all() and (axis := _roughest_axis(piece, H)) is not None:
                heapq.heappush(queue, (-np.nan_to_num(excess[worst]), piece, axis))
        advance(f"Proving the box stable: {float(done):.0%} of it, in {len(marks)} pieces")
        if not queue or len(marks) >= most:
            return Cover(written(whole, marks), None, len(marks))
        _, piece, marks[piece] = heapq.heappop(queue)
        fresh = halves(piece, marks[piece])


@np.errstate(all="ignore")
def approx_worst_loss(
    family: Family, cuts: list[int], degree: int, most: int
) -> tuple[list[int], float, Floats]:
    """From the cuts of a stable box: finer ones, their bound on the loss, and the worst point seen."""
    whole = cube(family.variables, Fraction(1))
    marks = dict(marked(whole, cuts))
    queue: list[tuple[float, Piece, int | None]] = []
    fresh, best, seen, where = [piece for piece, _ in pieces(whole, cuts)], (cuts, math.inf), -math.inf, None
    while True:
        for piece in fresh:
            points, marks[piece] = approx_grid(piece, degree), WHOLE
            losses = np.nan_to_num(family.approx_losses(points))
            if losses.max() > seen:
                seen, where = losses.max(), points[losses.argmax()]
            H, Sigma = (family.approx_witness(piece, degree, of_loss=flag) for flag in (False, True))
            heapq.heappush(queue, (-family.loss_bound(piece, H, Sigma), piece, _roughest_axis(piece, Sigma)))
        negated, piece, axis = heapq.heappop(queue)
        if -negated < best[1]:
            best = written(whole, marks), -negated
        advance(f"Bounding the worst loss: between {seen:.4g} and {best[1]:.4g}")
        if axis is None or best[1] <= seen * (1 + _CLOSE_ENOUGH) or len(marks) >= len(cuts) + most:
            assert where is not None
            return *best, where
        marks[piece], fresh = axis, halves(piece, axis)


def _approx_nearest_trouble(family: Family) -> tuple[float, Floats | None]:
    """The least scale at which some ray meets instability or a division by zero; and the unstable point."""
    k = family.variables
    corners = np.array([*product((-1.0, 0.0, 1.0) if k <= _ALL_DIRECTIONS else (-1.0, 1.0), repeat=k)])
    rays = np.vstack([corners, np.eye(k), -np.eye(k)])

    def is_calm(scale: float) -> bool:
        return bool((family.approx_excess(rays * scale) < 0).all())

    scales = [0.0, *np.geomspace(0.1, LARGEST_SCALE, 21).tolist()]
    first = next((i for i in range(1, len(scales)) if not is_calm(scales[i])), None)
    if first is None:
        return LARGEST_SCALE, None
    calm, troubled = scales[first - 1 : first + 1]
    for _ in range(20):
        middle = (calm + troubled) / 2
        calm, troubled = (middle, troubled) if is_calm(middle) else (calm, middle)
    points = rays * troubled * (1 + 1e-6)
    excess = np.nan_to_num(family.approx_excess(points), nan=-math.inf)
    return troubled, points[excess.argmax()] if excess.max() >= 0 else None


@np.errstate(all="ignore")
def approx_largest_scale(
    family: Family, proved: int, degree: int, most: int, is_unstable: IsUnstable, known: Floats | None
) -> tuple[Fraction, list[int], Floats | None]:
    """A scale above `proved` with the cuts of its proof, or 0; and the unstable point nearest the middle."""
    limit, unstable = _approx_nearest_trouble(family)
    if unstable is not None and not is_unstable(unstable):
        unstable = None
    if known is not None and (unstable is None or np.abs(known).max() < limit):
        limit, unstable = min(limit, float(np.abs(known).max())), known
    best: tuple[Fraction, list[int]] = Fraction(0), []
    shares = [*_SHARES_OF_THE_LIMIT, *[1] * (limit == LARGEST_SCALE)]
    while shares and most > 0:
        if (scale := Fraction(f"{limit * shares.pop(0):.4g}")) <= max(best[0], Fraction(proved)):
            continue
        cover = approx_cover(family, scale, degree, most, is_unstable)
        most -= cover.tried
        if cover.unstable is not None:
            limit, unstable, shares = (
                float(np.abs(cover.unstable).max()),
                cover.unstable,
                [*_SHARES_OF_THE_LIMIT],
            )
        elif OPEN not in cover.cuts:
            best = scale, cover.cuts
    return *best, unstable
