"""`solve` for an LQG problem: K and L each on its own, or descent on the controller's own matrices."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import as_array
from lqcert.reference.control.line_search import quasi_newton
from lqcert.reference.descent.history import Descent, Stop
from lqcert.reference.descent.landscape import Landscape, Layout, Members, Rows, Visit
from lqcert.reference.estimation import PlantModel
from lqcert.reference.loop import Compensator, DynamicController, ObserverController, OutputFeedback
from lqcert.reference.lqg import LQGEvaluation, LQGModel, LQGProblem
from lqcert.reference.problems import Controller, Plant
from lqcert.reference.search.attempts import Options, SearchResult, best_of, worst_of
from lqcert.reference.search.gains import SEARCHES, GainSearch, check_for_control, stabilising_gain
from lqcert.reference.search.recording import cost_plot

_SEPARATING = ("default", "gauss-newton", "natural")
_QUASI_NEWTON_STEPS = 1000


def solve_lqg(problem: LQGProblem, given: OutputFeedback | None, options: Options) -> SearchResult:
    check_for_control(options)
    if options.record:
        raise InputError("runs are certified for filters and regulators, not LQG; leave it out", key="record")
    return best_of(_LQGSearch(problem, given, options).attempts(), options)


class _ControllerLandscape(Landscape):
    """J as a function of A_K, B_K, C_K and, only if the start has any feedthrough, D_K."""

    def __init__(self, model: LQGModel, start: OutputFeedback) -> None:
        matrices = start.compensator(model.arithmetic, model.A, model.B, model.C)
        self.model, self._free = model, 4 if start.has_feedthrough else 3
        self._fixed = matrices[self._free :]
        self.layout = Layout(model.arithmetic, [M.shape for M in matrices[: self._free]], stacked=False)
        self.start = self.layout.rows(matrices[: self._free])

    def controller(self, points: Rows) -> Compensator:
        return Compensator(*self.layout.matrices(points), *self._fixed)

    def values(self, points: Rows, members: Members) -> Rows:
        return self.layout.column(LQGEvaluation(self.model, self.controller(points)).cost)

    def visit(self, points: Rows, members: Members) -> Visit:
        at = LQGEvaluation(self.model, self.controller(points))
        gradients = self.layout.rows(at.gradient[: self._free]) if at.stable else points * np.nan
        return Visit(points, self.layout.column(at.cost), gradients)


class _LQGSearch:
    def __init__(self, lqg: LQGProblem, given: OutputFeedback | None, options: Options) -> None:
        self.lqg, self.given, self.options = lqg, given, options
        self.judge = LQGModel(lqg, options.precise)
        self.feedthrough = bool(given and given.has_feedthrough)
        # With correlated noises, the best controller with feedthrough is not a K behind a measurement update.
        self.separable = not (self.feedthrough and lqg.W12.any())
        self.form = form = "filter" if self.feedthrough and self.separable else "predictor"
        plant = Plant(lqg.A, lqg.C, lqg.W1, lqg.W2, dt=lqg.dt, W12=lqg.W12)
        self.K = GainSearch(
            lambda within: LQGModel(lqg, within).regulator, options, "K", "initial state for K"
        )
        self.L = GainSearch(
            lambda within: PlantModel(plant, within).feedback(form), options, "L", "state for L"
        )
        if given and not LQGEvaluation(self.judge, given).stable:
            raise InputError(
                "the given controller does not stabilise the plant; check its sign, or leave it out"
            )

    def attempts(self) -> Iterator[Callable[[], SearchResult]]:
        given, options = self.given, self.options
        if options.method not in _SEPARATING:
            start = given or self._observer(stabilising_gain(self.K.judge), stabilising_gain(self.L.judge))
            yield self._descended(start)
        elif self.separable and not isinstance(given, DynamicController):
            yield self._separated([])
        elif options.method != "default":
            raise InputError(
                "needs K and L, each of which it steps on its own; use the default", key="method"
            )
        elif given:
            yield self._descended(given)
            if self.separable and options.finishes:
                yield self._separated(
                    ["Descent from the given controller fell short, so K and L were sought."]
                )

    def _observer(self, K: Rows, transposed: Rows) -> ObserverController:
        return ObserverController(K, 0 - transposed.T, self.form)

    def _separated(self, notes: list[str]) -> Callable[[], SearchResult]:
        given = self.given if isinstance(self.given, ObserverController) else None
        starts = (given.K, -given.L.T) if given else (None, None)
        K = self.K.best(starts[0])
        # After Ctrl-C, the observer gets no more than one step.
        if K.stop is Stop.INTERRUPTED:
            self.L.options = replace(self.options, max_steps=1, progress=None)
        return partial(self._joined, K, self.L.best(starts[1]), notes)

    def _joined(self, K: SearchResult, L: SearchResult, notes: list[str]) -> SearchResult:
        assert isinstance(K.policy, Controller) and isinstance(L.policy, Controller)
        policy, worse = self._observer(K.policy.K, L.policy.K), max(K, L, key=lambda part: part.shortfall)
        at = LQGEvaluation(self.judge, policy)
        gap, worst = max((worse.shortfall, worse.worst), (self._total_gap(at), ""))
        stop = Stop.INTERRUPTED if Stop.INTERRUPTED in (K.stop, L.stop) else worse.stop
        plots, notes = K.exhibits + L.exhibits, notes + K.notes + L.notes
        return SearchResult(policy, stop, K.steps + L.steps, at.cost, gap, plots, notes, worst)

    def _descended(self, start: OutputFeedback) -> Callable[[], SearchResult]:
        options = self.options
        landscape = _ControllerLandscape(LQGModel(self.lqg, options.first_arithmetic), start)
        search = (
            quasi_newton(_QUASI_NEWTON_STEPS) if options.method == "default" else SEARCHES[options.method]
        )
        return partial(
            self._result, landscape, options.descend(landscape, landscape.start, options.adjusted(search))
        )

    def _result(self, landscape: _ControllerLandscape, descent: Descent) -> SearchResult:
        policy = DynamicController(*map(as_array, landscape.controller(descent.end)))
        at, gap, worst = LQGEvaluation(self.judge, policy), np.inf, ""
        if at.stable:
            sizes = as_array(self.judge.optimal_control_covariance(self.feedthrough)).diagonal()
            errors = zip(as_array(at.deviation(self.feedthrough)).diagonal(), sizes, strict=True)
            shares = (error / size if size > 0 else np.inf if error else 0 for error, size in errors)
            gap, worst = max(worst_of(shares, "input"), (self._total_gap(at), ""))
        steps, plots = int(descent.steps[0]), [cost_plot([descent])]
        return SearchResult(policy, descent.stops[0], steps, at.cost, gap, plots, [], worst)

    def _total_gap(self, at: LQGEvaluation) -> float:
        gap = at.cost - (least := self.judge.optimal_cost(self.feedthrough))
        return abs(gap / least) if least else np.inf if gap else 0
