"""How far to step, and in which direction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.descent.landscape import Landscape, Mask, Members, Rows, Visit, dots

_MOST_TRIALS_AT_ONCE = 12


@dataclass(frozen=True)
class Search:
    """A rule for steps, and when to stop.

    "fixed" always takes `step`. The other rules multiply a step η by `shrink` until the objective falls by
    `decrease` × η ⟨∇, direction⟩, and fail below `least_step`: "backtracking" starts from `step` each time,
    "growing" from twice the last step, and "quasi-newton" follows L-BFGS directions. A run has stalled after
    `patience` failures in a row. It has converged when ‖∇‖ ≤ `gradient_tolerance`, or when a direction
    other than the gradient promises a relative decrease below `decrement_tolerance`.
    """

    rule: Literal["fixed", "backtracking", "growing", "quasi-newton"] = "quasi-newton"
    step: float = 1.0
    shrink: float = 0.2
    decrease: float = 0.01
    least_step: float = 1e-15
    patience: int = 2
    max_steps: int = 100_000
    gradient_tolerance: Any = 0
    decrement_tolerance: Any = 0
    memory: int = 20


def backtrack(
    landscape: Landscape,
    search: Search,
    at: Visit,
    members: Members,
    directions: Rows,
    steps: Rows,
    short_steps: Rows,
) -> Rows:
    """Armijo's search: for each row the first of η, η × shrink, … that is good enough, or 0 if none is.

    A stacked landscape is asked about several steps at once, at first down to just below the `short_steps`.
    """
    slopes = search.decrease * dots(at.gradients, directions)
    steps, found = steps.copy(), np.zeros(len(steps))
    pending = np.flatnonzero((slopes > 0) & (steps > 0))
    trials = np.ones(len(steps), dtype=int)
    if landscape.stacked:
        needed = np.log(short_steps / steps) / np.log(search.shrink) + 2
        trials = needed.clip(1, _MOST_TRIALS_AT_ONCE).astype(int)
    while len(pending):
        counts = trials[pending]
        rows, firsts = pending.repeat(counts), counts.cumsum() - counts
        tried = steps[rows] * search.shrink ** (np.arange(len(rows)) - firsts.repeat(counts))
        values = landscape.values(
            at.points.take(rows, 0) - tried[:, None] * directions.take(rows, 0), members[rows]
        )
        good = (at.values[rows] - values >= tried * slopes[rows]) & (tried >= search.least_step)
        found[pending] = np.maximum.reduceat(tried * good, firsts)
        steps[pending] *= search.shrink**counts
        if landscape.stacked:
            trials[pending] = np.minimum(2 * counts, _MOST_TRIALS_AT_ONCE)
        pending = pending[(found[pending] == 0) & (steps[pending] >= search.least_step)]
    return found


class Curvature:
    """The last pairs (s, y) of a step and the gradient's change along it, for L-BFGS.

    A direction needs few digits, so pairs are scaled and kept in float64 whatever the precision.
    """

    def __init__(self, count: int, size: int, memory: int) -> None:
        self._s, self._y = np.zeros((2, count, memory, size))

    def keep(self, rows: Mask) -> None:
        self._s, self._y = self._s[rows], self._y[rows]

    def forget(self, rows: Mask) -> None:
        self._s[rows] = self._y[rows] = 0

    def learn(self, s: Rows, y: Rows, rows: Mask) -> Mask:
        """Store the pairs of these rows, scaled to ⟨s, y⟩ = 1. Says which had positive curvature."""
        products = dots(s, y)
        curved = rows & (products > 0) & (products < np.inf)
        scales = products[curved, None] ** -0.5
        for stored, new in ((self._s, s), (self._y, y)):
            stored[curved, :-1] = stored[curved, 1:]
            stored[curved, -1] = new[curved] * scales
        return curved

    def directions(self, gradients: Rows, precondition: Callable[[Rows], Rows] | None) -> Rows:
        """H ∇, by the two-loop recursion with each loop as one triangular system."""
        S, Y = self._s, self._y
        initial = precondition or (lambda rows: rows)
        sizes = np.abs(gradients).max(axis=1, keepdims=True)
        sizes[sizes == 0] = 1
        unit = (gradients / sizes).astype(float)[..., None]
        products = np.triu(S @ Y.mT, 1) + np.eye(S.shape[1])
        curvature = dots(Y[:, -1], initial(Y[:, -1]))
        scales = 1 / np.where(curvature > 0, curvature, 1)
        first = FLOAT64.solve(products, S @ unit)
        guess = (initial((unit - Y.mT @ first)[..., 0]) * scales[:, None])[..., None]
        second = FLOAT64.solve(products.mT, first - Y @ guess)
        return (guess + S.mT @ second)[..., 0] * sizes
