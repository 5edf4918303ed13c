"""Policy search for a steady-state gain, of a regulator or, transposed, of an observer."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Data, exact_array
from lqcert.formats.runs import GAIN_RUN
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, as_array
from lqcert.reference.descent.history import Descent
from lqcert.reference.descent.landscape import Landscape, Layout, Members, Rows, Visit
from lqcert.reference.descent.steps import Search
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.feedback import FeedbackEvaluation, FeedbackMatrices, FeedbackProblem
from lqcert.reference.problems import Controller
from lqcert.reference.search.attempts import Measured, Options, SearchResult, best_of, worst_gap
from lqcert.reference.search.irpg import METHODS
from lqcert.reference.search.recording import achieved_steps, cost_plot, joined, run_file

# Half the Gauss–Newton direction is the whole step of Kleinman's and Hewer's iterations.
_GAUSS_NEWTON = Search("fixed", step=0.5, max_steps=200, decrement_tolerance=1e-14)
SEARCHES = {
    "default": _GAUSS_NEWTON,
    "gauss-newton": _GAUSS_NEWTON,
    "natural": Search("growing", shrink=0.5, decrease=0.25, max_steps=10_000, decrement_tolerance=1e-14),
    **{name: METHODS[name].search for name in ("fixed", "growing", "plain")},
}
# The start of an unstable system is optimal for Q = I and this multiple of it as R.
_START_EFFORT = 10


def check_for_control(options: Options) -> None:
    for name, given in (("lam", options.lam is not None), ("samples", options.samples)):
        if given:
            raise InputError("applies to filters, and this is a control problem; leave it out", key=name)
    if options.method not in SEARCHES:
        raise InputError(f"applies to filters; for control choose from {', '.join(SEARCHES)}", key="method")


class GainLandscape(Landscape):
    """J as a function of K. Steps follow 2 E for "natural", 2 Λ_K⁻¹ E for Gauss–Newton, and else ∇J."""

    def __init__(self, problem: FeedbackProblem, method: str) -> None:
        self.problem, self.method = problem, method
        self.layout = Layout(problem.arithmetic, [problem.B.mT.shape], stacked=False)

    def _at(self, points: Rows) -> FeedbackEvaluation:
        return FeedbackEvaluation(self.problem, self.layout.matrices(points)[0])

    def values(self, points: Rows, members: Members) -> Rows:
        return self.layout.column(self._at(points).cost)

    def visit(self, points: Rows, members: Members) -> Visit:
        at, rows = self._at(points), self.layout.rows
        values = self.layout.column(at.cost)
        with suppress(NoSolutionError):
            visit = Visit(points, values, rows([at.gradient]))
            if SEARCHES[self.method] is _GAUSS_NEWTON:
                return visit._replace(directions=rows([at.arithmetic.solve(at.curvature, at.E * 2)]))
            return visit._replace(directions=rows([at.E * 2])) if self.method == "natural" else visit
        return Visit(points, values, points * np.nan)


def stabilising_gain(problem: FeedbackProblem) -> Data:
    """Zero if that will do. The problem's own weights are not used, so that the search has its work to do."""
    (n, m), arithmetic = problem.B.shape, problem.arithmetic
    if FeedbackEvaluation(problem, np.zeros((m, n))).stable:
        return np.zeros((m, n))
    A, B = (exact_array(as_array(M)) for M in (problem.A, problem.B))
    other = FeedbackMatrices(A, B, np.eye(n), _START_EFFORT * np.eye(m), np.eye(n), problem.discrete)
    return exact_array(as_array(FeedbackProblem(other, arithmetic).optimal_gain))


class GainSearch:
    """`problem` gives the feedback problem in an arithmetic. `name` is the gain's, and `part` a start's."""

    def __init__(
        self, problem: Callable[[Arithmetic], FeedbackProblem], options: Options, name: str, part: str
    ) -> None:
        self.problem, self.options, self.name, self.part = problem, options, name, part
        self.judge = problem(options.precise)
        try:
            _ = self.judge.solution
        except (NoSolutionError, PrecisionError) as error:
            reason = f"no optimal {name} was found to aim for ({error}); certify the problem first"
            raise InputError(reason) from None

    def best(self, start: Data | None) -> SearchResult:
        notes = []
        if start is None:
            if (start := stabilising_gain(self.judge)).any():
                notes.append(f"{self.name} = 0 is not stable, so the start was optimal for other weights.")
        elif not FeedbackEvaluation(self.judge, start).stable:
            advice = "check its sign" if FeedbackEvaluation(self.judge, -start).stable else "leave it out"
            raise InputError(f"does not stabilise the system, so it has no gradient; {advice}", key=self.name)
        return best_of(self._attempts(start, notes), self.options)

    def _attempts(self, start: Data, notes: list[str]) -> Iterator[Callable[[], SearchResult]]:
        options, search = self.options, SEARCHES[self.options.method]
        if options.method == "natural":
            # Fazel, Ge, Kakade and Mesbahi's step, which makes the first one free of the cost's unit.
            size = options.precise.norm(FeedbackEvaluation(self.judge, start).curvature)
            search = replace(search, step=(step := 0.5 / (float(size) or 1)), least_step=step * 1e-30)
        yield self._attempt(options.first_arithmetic, start, options.adjusted(search), notes)
        for precise, rule, note in options.finishing(search):
            yield self._attempt(precise, start, rule, [*notes, note])

    def _attempt(
        self, arithmetic: Arithmetic, start: Data, search: Search, notes: list[str]
    ) -> Callable[[], SearchResult]:
        landscape = GainLandscape(self.problem(arithmetic), self.options.method)
        descent = self.options.descend(landscape, landscape.layout.rows([arithmetic.matrix(start)]), search)
        return partial(self._result, descent, start.shape, notes)

    def measure(self, K: Any) -> Measured:
        at = FeedbackEvaluation(self.judge, K)
        if not at.stable:
            return np.inf, np.inf, ""
        gap, worst = worst_gap(self.judge, self.judge.quadratic_forms(at.P), self.part)
        # A covariance of the initial state may weigh directions that its own rows hardly do.
        if self.options.accepts(gap) and (least := self.judge.optimal_cost) > 0:
            mean = at.cost / least - 1
            if not self.options.accepts(mean) and least > at.cost * 2.0**-52:
                return at.cost, mean, ""
        return at.cost, gap, worst

    def _result(self, descent: Descent, shape: tuple[int, ...], notes: list[str]) -> SearchResult:
        K = descent.end.reshape(shape)
        K, (cost, gap, worst), rounding = self.options.simplest(K, FLOAT64.matrix(K), self.measure)
        history = joined([descent])[1]
        values, steps = history["value"], history["step"]
        if SEARCHES[self.options.method] is _GAUSS_NEWTON:
            steps = achieved_steps(values, values[1:], history["gradient_norm"])
        record = partial(run_file, GAIN_RUN, {"K": history["point"].reshape(-1, *shape)}, steps, 0 * steps)
        plots = [cost_plot([descent], f"Convergence of {self.name}")]
        stop, count = descent.stops[0], int(descent.steps[0])
        return SearchResult(Controller(K), stop, count, cost, gap, plots, notes + rounding, worst, record)
