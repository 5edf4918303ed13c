"""Policy gradient with a line search, for one problem or a batch, and training to convergence."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_DIGITS
from lqcert.reference.arithmetic import FLOAT64, Matrix, Multiprecision
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.optimum import optimum
from lqcert.reference.control.setting import Setting
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.problems import Controller, LQRProblem
from lqcert.reference.search.descent import Progress, descend
from lqcert.reference.search.history import Descent, Stop
from lqcert.reference.search.landscape import Landscape, Layout, Members, Rows, Visit, dots
from lqcert.reference.search.steps import Search

# Demanding nine tenths of the promised decrease keeps steps short, and so the run near the gradient flow.
_FOLLOW_FLOW = Search("growing", shrink=0.5, decrease=0.9, patience=1, max_steps=1000)
_LARGEST_STACKED_ORDER = 16
_CLOSE_GAP = 1e-11
_CLOSE_BALANCE = 1e-6


def quasi_newton(max_steps: int = 5000, decrement_tolerance: Any = 1e-15) -> Search:
    return Search(
        "quasi-newton", least_step=1e-30, max_steps=max_steps, decrement_tolerance=decrement_tolerance
    )


class CostLandscape(Landscape):
    """J as a function of the entries of K. `unit_free` preconditions the search of one float64 problem."""

    def __init__(self, model: LQRModel, *, unit_free: bool = False) -> None:
        self.model = model
        self.unit_free = unit_free
        small = model.arithmetic is FLOAT64 and model.n <= _LARGEST_STACKED_ORDER and model.horizon < math.inf
        self.stacked = (small and not unit_free) or bool(model.batch)
        self.layout = Layout(model.arithmetic, [(model.m, model.n)], self.stacked)

    def _at(self, points: Rows, members: Members) -> ControllerEvaluation:
        return ControllerEvaluation(self.model.members(members), *self.layout.matrices(points))

    def values(self, points: Rows, members: Members) -> Rows:
        return self.layout.column(self._at(points, members).cost)

    def visit(self, points: Rows, members: Members) -> Visit:
        at = self._at(points, members)
        values = self.layout.column(at.cost)
        gradients = points * 0 if at.sweep.finite is False else self.layout.rows([at.gradient])
        if self.unit_free and np.isfinite(gradients).all():
            weights = np.outer(*(M.diagonal() for M in at.units)).ravel() ** 2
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


def line_search_descent(
    model: LQRModel, K: Any = None, search: Search | None = None, progress: Progress | None = None
) -> Training:
    """Descend from K, by default 0, in float64 or `Multiprecision`.

    Without a `search`, short gradient steps settle which minimiser is approached, and L-BFGS then gets
    there. Its steps are combinations of gradients too, so K never changes on unexplored states.
    """
    landscape = CostLandscape(model)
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
        reach = (landscape.visit(points, np.arange(len(points))).records or {})["reach"]
    step = min(reach[(reach > 0) & (reach < np.inf)], default=1.0)
    return replace(_FOLLOW_FLOW, step=step, least_step=step * 1e-20)


def require_finite_start(model: LQRModel, K: Any = None) -> None:
    with np.errstate(all="ignore"):
        at = ControllerEvaluation(model, K)
        if not np.all(at.sweep.finite):
            start = "K = 0" if K is None else "the given K"
            raise InputError(
                f"{start} does not stabilise the system, so its cost over an infinite horizon is infinite and "
                "has no gradient; give a stabilising K (certifying the problem alone shows the optimal one), "
                "or a finite horizon"
            )


def train(
    problem: LQRProblem,
    start: Controller | None = None,
    *,
    digits: int | None = None,
    search: Search | None = None,
    progress: Progress | None = None,
) -> Training:
    """A controller by policy gradient, as exact data. With a `search`, that rule alone is followed."""
    model, setting = LQRModel(problem), Setting(problem)
    require_finite_start(model, start)
    run = line_search_descent(model, start, search, progress)
    if run.stops[0] is Stop.DIVERGED:
        remedy = "take a smaller step" if run.stages[0].steps[0] else "give a better K or a shorter horizon"
        return Training(
            run.stages[0].best.reshape(model.m, model.n), run.stages, (f"The cost overflowed; {remedy}.",)
        )
    if search:
        return run
    if setting.why_not_zeroing is None:
        note = (
            "Last, K was corrected on the seen states alone, which leaves its extrapolation error as it was."
        )
        return Training(_zeroing(model, run.K, digits), run.stages, (note,))
    if not _is_balanced(model, run.K):
        last = descend(
            CostLandscape(model, unit_free=True), run.stages[-1].points, quasi_newton(), progress=progress
        )
        note = "Gradient descent was too slow, so it was finished with the states and inputs rescaled."
        run = Training(last.points.reshape(run.K.shape), [*run.stages, last], (note,))
    if problem.horizon == math.inf:
        with suppress(NoSolutionError, PrecisionError):
            best = optimum(model, setting)
            if best.K is not None and ControllerEvaluation(model, run.K).cost > best.cost * (1 + _CLOSE_GAP):
                note = (
                    "Descent ended short of the optimum, so K is the Riccati equation's controller instead."
                )
                run = Training(best.K, run.stages, (note,))
    if digits is None:
        return run
    # The cost is flat to second order, so K has half the digits that the cost has.
    precise = Multiprecision.for_digits(2 * digits + 20)
    rule = quasi_newton(decrement_tolerance=precise.context.mpf(10) ** (-2 * digits - 4))
    polished = line_search_descent(LQRModel(problem, precise), run.K, rule, progress)
    return Training(_as_data(precise, polished.K), run.stages + polished.stages, run.notes)


def _is_balanced(model: LQRModel, K: Matrix) -> bool:
    with np.errstate(all="ignore"):
        size, cancelled = ControllerEvaluation(model, K).imbalance
    return not size > _CLOSE_BALANCE * cancelled


def _as_data(arithmetic: Multiprecision, K: Matrix) -> Any:
    return np.array(arithmetic.midpoints(K).tolist(), dtype=object)


def _zeroing(model: LQRModel, K: Matrix, digits: int | None) -> Any:
    """K − B⁺ F Π_S: the nearest controller that sends the initial states to zero, with the digits it needs.

    A loop that is unstable on unseen states magnifies what rounding leaves of the seen ones.
    """

    def corrected(within: LQRModel) -> Matrix:
        at = ControllerEvaluation(within, K)
        return at.K - within.least_control(at.F @ within.seen_projector)

    if digits is None:
        with np.errstate(all="ignore"):
            quick = ControllerEvaluation(model, corrected(model))
            noisy = ControllerEvaluation(model, quick.K * (1 + 2.0**-48))
            if max(quick.cost, noisy.cost) <= np.vdot(model.Q, model.Sigma0) * (1 + _CLOSE_GAP):
                return quick.K
    growth = math.log10(max(np.linalg.norm(ControllerEvaluation(model, K).F, 2), 1))
    needed = 40 + math.ceil(growth * (model.horizon if model.horizon < math.inf else model.n))
    precise = Multiprecision.for_digits(min(needed, MAX_DIGITS) + (digits or 0))
    return _as_data(precise, corrected(LQRModel(model.problem, precise)))
