"""Descent on any landscape, for one run or a batch. Members leave the batch as they stop."""

from collections.abc import Callable

import numpy as np

from lqcert.reference.descent.history import Descent, History, Stop
from lqcert.reference.descent.landscape import Landscape, Mask, Rows, Visit, dots
from lqcert.reference.descent.steps import Curvature, Search, backtrack

DENSE_RECORDS = 200
# A batch tries all steps down to its shortest recent one in a single call, as calls cost more than rows.
# That bound grows by this factor at each step, so that one short step does not make every later call long.
_SHORT_STEP_GROWTH = 1.15

# Called after each step with its number and the least loss among the members still running.
Progress = Callable[[int, float], None]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the run up to then."""

    def __init__(self, descent: Descent) -> None:
        self.descent = descent


def descend(
    landscape: Landscape,
    points: Rows,
    search: Search,
    *,
    dense: int = DENSE_RECORDS,
    progress: Progress | None = None,
) -> Descent:
    """Descend from each row of `points`. The history is thinned after `dense` iterates."""
    history = History(points, dense)
    active = _ActiveRuns(landscape, points, search, history)
    try:
        with np.errstate(all="ignore"):
            for number in range(search.max_steps + 1):
                losses = active.advance(number)
                if not len(active.members):
                    break
                if progress:
                    progress(number + 1, float(losses.min()))
    except KeyboardInterrupt:
        if history:
            raise Interrupted(history.result()) from None
        raise
    return history.result()


class _ActiveRuns:
    """The members that are still running, one in each row."""

    def __init__(self, landscape: Landscape, points: Rows, search: Search, history: History) -> None:
        self.landscape, self.search, self.history = landscape, search, history
        count, size = points.shape
        self.members = np.arange(count)
        self.points = points
        self.first_steps = np.full(count, float(search.step))
        self.short_steps = self.first_steps.copy()
        self.failures = np.zeros(count, dtype=int)
        self.curvature = Curvature(count, size, search.memory) if search.rule == "quasi-newton" else None
        # L-BFGS learns from the last point and its gradient, but only if a step was then taken.
        self.before = points, points, np.zeros(count, dtype=bool)

    def advance(self, number: int) -> Rows:
        """Take one step, and return the losses before it."""
        search, members = self.search, self.members
        at = self.landscape.visit(self.points, members)
        squares = dots(at.gradients, at.gradients)
        norms = squares**0.5
        finite = (at.values < np.inf) & (squares < np.inf)
        directions = self._directions(at, finite)
        slopes = dots(at.gradients, directions)
        if at.directions is not None:
            finite &= np.abs(slopes) < np.inf
        converged = finite & (norms <= search.gradient_tolerance)
        if bent := directions is not at.gradients:
            small = np.abs(slopes) <= search.decrement_tolerance * np.abs(at.values)
            converged |= finite & small & ((slopes > 0) | (self.curvature is None))

        steps = self.first_steps * (finite & ~converged & (number < search.max_steps))
        if search.rule != "fixed":
            steps = backtrack(self.landscape, search, at, members, directions, steps, self.short_steps)
            grown = np.where(self.short_steps > 0, _SHORT_STEP_GROWTH * self.short_steps, steps)
            self.short_steps = np.minimum(steps, grown)
        moved = steps > 0
        self.points = np.where(moved[:, None], at.points - steps[:, None] * directions, at.points)
        self.failures = (self.failures + 1) * ~moved
        if search.rule == "growing":
            self.first_steps = np.where(moved, 2 * steps, search.step)
        if self.curvature:
            self.curvature.forget(~moved)
            self.before = at.points, at.gradients, moved
            self.first_steps = np.where(moved, steps, search.step)
        if bent:
            steps = np.where(moved, steps * slopes / np.where(moved, squares, 1), steps)

        entries = {"point": at.points, "value": at.values, "gradient_norm": norms, "step": steps}
        self.history.add(number, members, entries | dict(at.records))
        if not moved.all():
            self._retire(finite, converged, last=number == search.max_steps)
        return at.records.get("loss", at.values)

    def _directions(self, at: Visit, finite: Mask) -> Rows:
        if not self.curvature:
            return at.gradients if at.directions is None else at.directions
        points, gradients, moved = self.before
        curved = self.curvature.learn(at.points - points, at.gradients - gradients, moved & finite)
        # Where the landscape curves downward the model has nothing to say, and steps should lengthen.
        self.first_steps = np.where(moved & ~curved, 4 * self.first_steps, self.search.step)
        return self.curvature.directions(np.where(finite[:, None], at.gradients, 0), at.precondition)

    def _retire(self, finite: Mask, converged: Mask, *, last: bool) -> None:
        stalled = finite & ~converged & (self.failures >= self.search.patience) & (not last)
        ended = converged | stalled
        relaxed = ended.copy()
        relaxed[ended] = self.landscape.relax(self.members[ended], stalled[ended])
        self.failures[relaxed] = 0
        going = finite & (relaxed | ~ended)
        stops, members = self.history.stops, self.members
        stops[members[~finite]] = Stop.DIVERGED
        stops[members[converged & ~relaxed]] = Stop.CONVERGED
        stops[members[stalled & ~relaxed]] = Stop.STALLED
        stops[members[going & last]] = Stop.STEP_LIMIT
        going &= not last
        self.members, self.points = self.members[going], self.points[going]
        self.first_steps, self.short_steps = self.first_steps[going], self.short_steps[going]
        self.failures = self.failures[going]
        self.before = self.before[0][going], self.before[1][going], self.before[2][going]
        if self.curvature:
            self.curvature.keep(going)
