"""Informativity-regularised policy gradient: descent on L_λ = L_OE + λ tr(Z⁻¹), with reconditioning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import FLOAT64, Matrix, as_array
from lqcert.reference.descent.engine import DENSE_RECORDS, Progress, descend
from lqcert.reference.descent.history import Descent, Stop
from lqcert.reference.descent.landscape import Landscape, Layout, Mask, Members, Rows, Visit
from lqcert.reference.descent.steps import Search
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization, similar
from lqcert.reference.search.gauss_newton import disturbance_costs, gauss_newton_direction
from lqcert.reference.search.oracles import Answers, ExactOracle, Oracle
from lqcert.reference.search.preconditioner import approx_inverse_hessian
from lqcert.reference.search.recording import achieved_steps


@dataclass(frozen=True)
class Method:
    """A variant of IR-PG.

    With `shares`, λ is set so that λ R_info is that share of the loss, and moves on to the next share each
    time that the search converges or stalls. Otherwise it is `lam`, and becomes 0 at a stall if `drop_lam`.
    `gauss_newton` steps need no line search, and for them λ is set afresh each time.
    """

    search: Search
    lam: Any = 0
    shares: tuple[float, ...] = ()
    drop_lam: bool = False
    recondition: bool = True
    gauss_newton: bool = False

    @property
    def regularized(self) -> bool:
        return bool(self.lam or self.shares)

    def with_search(self, **changes: Any) -> "Method":
        return replace(self, search=replace(self.search, **changes))


_ARMIJO = Search("backtracking", patience=3, gradient_tolerance=1e-8)
METHODS = {
    "default": Method(
        Search("quasi-newton", max_steps=10_000, decrement_tolerance=1e-14), shares=(1, 1e-4, 0)
    ),
    "gauss-newton": Method(
        Search("fixed", max_steps=200, decrement_tolerance=1e-14), shares=(1,), gauss_newton=True
    ),
    "authors": Method(_ARMIJO, lam=1e-4, drop_lam=True),
    "growing": Method(replace(_ARMIJO, rule="growing"), lam=1e-4, drop_lam=True),
    "fixed": Method(replace(_ARMIJO, rule="fixed", step=1e-2), lam=1e-4),
    "reconditioned": Method(_ARMIJO),
    "plain": Method(_ARMIJO, recondition=False),
}


class FilterRun(NamedTuple):
    """`filter` is the last iterate, and `best` the one of least loss. A batch adds an axis for its members,
    which in `history` and `iterates` comes second.

    `history` has "loss", "value" (L_λ), "gradient_norm", "informativity" (1 / tr Z⁻¹), "lam" and "step" for
    the iterates numbered in `recorded`. `iterates` are those filters, after reconditioning.
    """

    filter: Realization
    best: Realization
    stop: Any
    steps: Any
    recorded: Rows
    history: dict[str, Rows]
    iterates: Realization


def irpg_step(model: PlantModel, K: Any, lam: Any, step: Any) -> Realization:
    """K̃ − η ∇L_λ(K̃) with K̃ = recond(K): one pass of Algorithm 1, in any arithmetic with square roots.

    `model` is a `PlantModel`, `K` an informative filter, `lam` is λ and `step` is η.

    >>> from lqcert.reference import Filter, FilterEvaluation, Plant, PlantModel, irpg_step
    >>> model, K = PlantModel(Plant(A=-1, C=1, W1=3, W2=1)), Filter(-1, 1, 2)
    >>> bool(FilterEvaluation(model, irpg_step(model, K, 1e-4, 0.01)).loss < FilterEvaluation(model, K).loss)
    True
    """
    at = FilterEvaluation(model, FilterEvaluation(model, K).reconditioned())
    scale, step = model.arithmetic.scale, model.arithmetic.number(step)
    return Realization(*(M - scale(step, slope) for M, slope in zip(at.K, at.gradient(lam), strict=True)))


def irpg(
    plant: Any,
    start: Any,
    method: Method | str = "default",
    *,
    dense: int = DENSE_RECORDS,
    progress: Progress | None = None,
) -> FilterRun:
    """Run IR-PG from the filter `start`, or from each of a stack of float64 filters.

    `plant` is an `Oracle`, a `PlantModel`, a `Plant` or a stack in `PlantMatrices`. `method` is a name in
    `METHODS`, or a changed copy of one of them. The first `dense` iterates are all recorded, and ever fewer
    after that. `progress(step, loss)` is called after each step.

    >>> from lqcert.reference import Filter, Plant, irpg
    >>> run = irpg(Plant(A=-1, C=1, W1=3, W2=1), Filter(-1, 1, 2))
    >>> round(float(run.history["loss"][-1]), 8)
    1.0
    """
    if not isinstance(plant, Oracle):
        plant = ExactOracle(plant if isinstance(plant, PlantModel) else PlantModel(plant))
    landscape = FilterLandscape(plant, start, METHODS[method] if isinstance(method, str) else method)
    search = landscape.method.search
    return landscape.run(descend(landscape, landscape.start, search, dense=dense, progress=progress))


class FilterLandscape(Landscape):
    """L_λ as the oracle reports it, with a λ for each member."""

    def __init__(self, oracle: Oracle, start: Any, method: Method) -> None:
        self.oracle, self.method = oracle, method
        K = [oracle.arithmetic.matrix(M) for M in (start.A_K, start.B_K, start.C_K)]
        batch = np.broadcast_shapes(oracle.batch, *(M.shape[:-2] for M in K))
        self.stacked = bool(batch)
        if batch:
            K = [np.broadcast_to(as_array(M), batch + M.shape[-2:]) for M in K]
        self.layout = Layout(oracle.arithmetic, [M.shape[-2:] for M in K], self.stacked)
        self.start = self.layout.rows(K)
        self._square = K[0].shape[-1] == oracle.shapes[0][0]
        if method.regularized and not self._square:
            raise InputError("must have the plant's order, as the regulariser needs; leave it out", key="A_K")
        if method.gauss_newton and self.stacked:
            raise InputError("gauss-newton runs one filter at a time", key="method")
        self._last: tuple[Rows, Members, Answers] | None = None
        self._stages = np.zeros(len(self.start), dtype=int)
        self._lams = self.layout.column([oracle.arithmetic.number(method.lam)] * len(self.start))
        # The λ of a new stage is chosen at its first visit.
        self._unset = np.full(len(self.start), bool(method.shares))

    def _ask(self, points: Rows, members: Members) -> Answers:
        """A single run visits the very point that its line search has just accepted."""
        if self.stacked or self._last is None or (self._last[0] != points).any():
            self._last = points, members, self.oracle.ask(Realization(*self.layout.matrices(points)), members)
        return self._last[2]

    def _Sigma22(self, points: Rows, members: Members) -> Matrix:
        """A batch, too, has usually just been asked about these points, among others."""
        if self.stacked and self._last:
            tried, whose, answers = self._last
            same = (tried == points.take(members.searchsorted(whose), axis=0, mode="clip")).all(axis=1)
            if np.array_equal(whose[same], members):
                return answers.covariance[1][same]
        return self._ask(points, members).covariance[1]

    def _objective(self, answers: Answers, lams: Rows) -> Rows:
        losses = self.layout.column(answers.loss)
        # Only rounding can make either term negative, and descent would make for such a point.
        losses[losses < 0] = np.inf
        if not lams.any():
            return losses
        regularizers = self.layout.column(answers.regularizer)
        regularizers[regularizers <= 0] = np.inf
        return losses + lams * np.where(lams > 0, regularizers, 0)

    def values(self, points: Rows, members: Members) -> Rows:
        return self._objective(self._ask(points, members), self._lams[members])

    def visit(self, points: Rows, members: Members) -> Visit:
        column = self.layout.column
        if self.method.recondition:
            points = self._reconditioned(points, members)
        answers = self._ask(points, members)
        losses = column(answers.loss)
        informativity = 1 / column(answers.regularizer) if self._square else np.zeros(len(points))
        if (unset := self._unset[members]).any():
            shares = np.take(self.method.shares, self._stages[members])
            self._lams[members[unset]] = (shares * losses * np.abs(informativity))[unset]
            self._unset[members] = self.method.gauss_newton
        lams = self._lams[members]
        values = self._objective(answers, lams)
        records = {"loss": losses, "informativity": informativity, "lam": lams}
        if not (values < np.inf).any():
            return Visit(points, values, points * np.nan, records)
        gradient = answers.gradient(lams if self.stacked else lams[0])
        at = Visit(points, values, self.layout.rows(gradient), records)
        if self.method.gauss_newton and at.gradients.any():
            return at._replace(directions=self._gauss_newton(points, answers, gradient, lams[0]))
        return at._replace(precondition=self._preconditioner(points, answers, lams))

    def _gauss_newton(self, points: Rows, answers: Answers, gradient: Realization, lam: Any) -> Rows:
        arithmetic, discrete = self.oracle.arithmetic, self.oracle.discrete
        K, inputs = Realization(*self.layout.matrices(points)), self.oracle.inputs(answers)
        try:
            Y = disturbance_costs(arithmetic, K, answers.covariance[0], lam, discrete)
            return self.layout.rows(gauss_newton_direction(arithmetic, K, gradient, Y, inputs, discrete))
        except NoSolutionError:
            return points * np.nan

    def _reconditioned(self, points: Rows, members: Members) -> Rows:
        """A filter whose Σ22 is singular to working precision stays as it is."""
        arithmetic = self.oracle.arithmetic
        try:
            whitener = arithmetic.whitener(self._Sigma22(points, members))
            rows = self.layout.rows(similar(arithmetic, Realization(*self.layout.matrices(points)), whitener))
        except NoSolutionError:
            return points
        finite = np.abs(rows) < np.inf
        return rows if finite.all() else np.where(finite.all(axis=1, keepdims=True), rows, points)

    def _preconditioner(self, points: Rows, answers: Answers, lams: Rows) -> Callable[[Rows], Rows] | None:
        if self.method.search.rule != "quasi-newton":
            return None
        floats = Layout(FLOAT64, self.layout.shapes, self.stacked)
        K = Realization(*floats.matrices(points))
        weights = lams.astype(float) if self.stacked else float(lams[0])
        apply = approx_inverse_hessian(
            K, FLOAT64.matrix(answers.covariance[0]), weights, self.oracle.discrete
        )
        return lambda rows: floats.rows(apply(Realization(*floats.matrices(rows))))

    def relax(self, members: Members, stalled: Mask) -> Mask:
        if self.method.shares:
            going = self._stages[members] + 1 < len(self.method.shares)
            self._stages[members[going]] += 1
            self._unset[members[going]] = True
        else:
            going = stalled & (self._lams[members] > 0) & self.method.drop_lam
            self._lams[members[going]] *= 0
        return going

    def run(self, descent: Descent) -> FilterRun:
        history = {name: rows if self.stacked else rows[:, 0] for name, rows in descent.history.items()}
        if self.method.gauss_newton:
            informativity = np.where(history["informativity"] > 0, history["informativity"], np.inf)
            after = history["loss"][1:] + history["lam"][:-1] / informativity[1:]
            history["step"] = achieved_steps(history["value"], after, history["gradient_norm"])
        iterates = Realization(*self.layout.arrays(history.pop("point")))
        final, best = (Realization(*self.layout.matrices(rows)) for rows in (descent.points, descent.best))
        stop: Stop | list[Stop] = descent.stops if self.stacked else descent.stops[0]
        steps = descent.steps if self.stacked else int(descent.steps[0])
        return FilterRun(final, best, stop, steps, descent.recorded, history, iterates)
