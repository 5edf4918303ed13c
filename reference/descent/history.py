"""What a run records, and why it stopped."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from lqcert.reference.descent.landscape import Members, Rows


class Stop(StrEnum):
    CONVERGED = "converged"
    STALLED = "stalled"
    STEP_LIMIT = "step limit"
    DIVERGED = "diverged"
    INTERRUPTED = "interrupted"


class Descent(NamedTuple):
    """Each array has an axis for the members of the batch, which in `history` follows that for `recorded`.

    `recorded` are the numbers of the recorded iterates. `history` has "point", "value", "gradient_norm",
    "step" and the landscape's own records. "step" is the η for which the gradient step has the same
    first-order decrease as the step taken from that iterate. A member that has stopped keeps its last entry,
    with a step of 0.
    """

    points: Rows
    best: Rows
    stops: list[Stop]
    steps: Rows
    recorded: Rows
    history: dict[str, Rows]

    @property
    def end(self) -> Rows:
        """What to keep of a single run. Near the optimum, rounding decides which loss looks least."""
        return self.points if self.stops[0] in (Stop.CONVERGED, Stop.STALLED) else self.best


class History:
    """Keeps the first `dense` iterates, about as many for each e-fold growth after that, and the last."""

    def __init__(self, points: Rows, dense: int) -> None:
        self._dense = dense
        self._latest: dict[str, Rows] = {}
        self._kept: dict[int, dict[str, Rows]] = {}
        self._due = 0
        self._best = points.copy()
        self._least = np.full(len(points), np.inf, dtype=points.dtype)
        self._steps = np.zeros(len(points), dtype=int)
        self.stops = np.array([Stop.INTERRUPTED] * len(points), dtype=object)

    def add(self, number: int, members: Members, entries: dict[str, Rows]) -> None:
        if not self._latest:
            self._latest = {name: column.copy() for name, column in entries.items()}
        for name, column in entries.items():
            self._latest[name][members] = column
        self._steps[members] = number
        losses = entries.get("loss", entries["value"])
        better = losses < self._least[members]
        self._best[members[better]] = entries["point"][better]
        self._least[members[better]] = losses[better]
        if number >= self._due:
            self._keep(number)
            self._due = number + 1 + number // self._dense

    def _keep(self, number: int) -> None:
        self._kept[number] = {name: column.copy() for name, column in self._latest.items()}

    def __bool__(self) -> bool:
        return bool(self._kept)

    def result(self) -> Descent:
        self._keep(int(self._steps.max()))
        history = {name: np.stack([kept[name] for kept in self._kept.values()]) for name in self._latest}
        recorded = np.array(list(self._kept))
        return Descent(self._latest["point"], self._best, list(self.stops), self._steps, recorded, history)
