"""Policy gradient with a line search, for one problem or a batch."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Floats, Matrix, as_array
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.model import LQRModel
from lqcert.reference.descent.engine import Progress, descend
from lqcert.reference.descent.history import Descent, Stop
from lqcert.reference.descent.landscape import Landscape, Layout, Members, Rows, Visit, dots
from lqcert.reference.descent.steps import Search

# Demanding nearly all of the promised decrease keeps steps short, and so the run near the gradient flow.
_FOLLOW_FLOW = Search("growing", shrink=0.5, decrease=0.98, patience=1, max_steps=1000)
_LARGEST_STACKED_ORDER = 16


def quasi_newton(max_steps: int = 5000, decrement_tolerance: Any = 1e-15) -> Search:
    return Search(
        "quasi-newton", least_step=1e-30, max_steps=max_steps, decrement_tolerance=decrement_tolerance
    )


class CostLandscape(Landscape):
    """J as a function of the entries of K.

    `explorable` projects onto a subspace that holds the rows of every exact gradient. Rounding strays from
    it, and a line search, which sees no curvature out there, would magnify that into false exploration.
    `unit_free` preconditions the search of one float64 problem.
    """

    def __init__(self, model: LQRModel, explorable: Floats | None = None, *, unit_free: bool = False) -> None:
        self.model = model
        self.explorable = explorable
        self.unit_free = unit_free
        small = model.arithmetic is FLOAT64 and model.n <= _LARGEST_STACKED_ORDER and model.horizon < math.inf
        self.stacked = (small and not unit_free) or bool(model.batch)
        self.layout = Layout(model.arithmetic, [(model.m, model.n)], self.stacked)

    def _at(self, points: Rows, members: Members) -> ControllerEvaluation:
        return ControllerEvaluation(self.model.members(members), self.layout.matrices(points)[0])

    def values(self, points: Rows, members: Members) -> Rows:
        return self.layout.column(self._at(points, members).cost)

    def visit(self, points: Rows, members: Members) -> Visit:
        at = self._at(points, members)
        values = self.layout.column(at.cost)
        gradient = at.K * 0 if at.finite is False else at.gradient
        if self.explorable is not None:
            gradient = gradient @ (self.explorable[members] if self.model.batch else self.explorable)
        gradients = self.layout.rows([gradient])
        if self.unit_free and np.isfinite(gradients).all():
            weights = np.outer(*(as_array(M).diagonal() for M in at.units)).ravel() ** 2
            return Visit(points, values, gradients, precondition=lambda rows: rows * weights)
        squares = dots(gradients, gradients)
        # The step that would bring a linear cost to zero, so that units do not set the first step.
        reach = (abs(values) / np.where(squares > 0, squares, 1)).astype(float)
        return Visit(points, values, gradients, {"reach": reach}, lambda rows: rows * reach[:, None])


class Training(NamedTuple):
    """`stages` are the descents in turn. `notes` say what was done to K after them, or what went wrong."""

    K: Matrix
    stages: list[Descent]
    notes: tuple[str, ...] = ()

    @property
    def stops(self) -> list[Stop]:
        return self.stages[-1].stops

    @property
    def iterates(self) -> Rows:
        """The recorded controllers of a float64 run, along the first axis."""
        points = np.concatenate([stage.history["point"] for stage in self.stages])
        return points.reshape(len(points), *self.K.shape)


def line_search_descent(
    model: LQRModel,
    K: Any = None,
    search: Search | None = None,
    progress: Progress | None = None,
    explorable: Floats | None = None,
) -> Training:
    """Descend from K, by default 0, in float64 or `Multiprecision`.

    Without a `search`, short gradient steps settle which minimiser is approached, and L-BFGS then gets
    there. Its steps are combinations of gradients too, so K never changes on unexplored states.
    """
    landscape = CostLandscape(model, explorable)
    points = landscape.layout.rows([model.gain(K)])
    points = np.broadcast_to(points, (math.prod(model.batch), points.shape[1])).copy()
    stages = []
    for rule in [search] if search else [_scaled_to(landscape, points), quasi_newton()]:
        stages.append(descend(landscape, points, rule, progress=progress))
        points = stages[-1].points
    shape = (*model.batch, model.m, model.n)
    return Training(model.arithmetic.matrix(points.reshape(shape)), stages)


def _scaled_to(landscape: CostLandscape, points: Rows) -> Search:
    with np.errstate(all="ignore"):
        reach = landscape.visit(points, np.arange(len(points))).records["reach"]
    step = min(reach[(reach > 0) & (reach < np.inf)], default=1.0)
    return replace(_FOLLOW_FLOW, step=step, least_step=step * 1e-20)
