"""`solve` for a plant: IR-PG through an oracle, and afterwards a comparison with the Kalman filter."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.exhibits import Exhibit
from lqcert.formats.runs import FILTER_RUN, RunFile
from lqcert.reference.arithmetic import FLOAT64, Multiprecision, as_array
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization
from lqcert.reference.problems import Filter, Gain, Plant
from lqcert.reference.search.assumptions import failed_assumptions, learnable_order
from lqcert.reference.search.attempts import Measured, Options, SearchResult, best_of, worst_gap
from lqcert.reference.search.irpg import METHODS, FilterLandscape, FilterRun, Method
from lqcert.reference.search.oracles import ExactOracle, Oracle
from lqcert.reference.search.recording import convergence_plot, run_file
from lqcert.reference.search.sampled import SampledOracle
from lqcert.reference.search.starts import is_informative, random_start, with_best_output

# Where L-BFGS needs more steps than this, Gauss–Newton steps in more bits are quicker.
_FLOAT_STEPS = 150
# Sampling noise hides a smaller decrease, and each step costs many simulations.
_SAMPLED_SEARCH = {"decrement_tolerance": 1e-5, "least_step": 1e-4, "max_steps": 200}


def solve_filter(plant: Plant, given: Filter | Gain | None, options: Options) -> SearchResult:
    return best_of(_FilterSearch(plant, given, options).attempts(), options)


class _FilterSearch:
    def __init__(self, plant: Plant, given: Filter | Gain | None, options: Options) -> None:
        self.plant, self.options, self.method = plant, options, _method(options)
        self.judge = _judge(plant, options.precise)
        self.order = learnable_order(plant)
        self.notes = failed_assumptions(plant, self.order)
        if options.notice and self.notes:
            options.notice(self.notes[0])
        self.model = model = PlantModel(plant, options.first_arithmetic)
        self.generator, samples = np.random.default_rng(options.seed), options.samples
        self.oracle = SampledOracle(model, samples, self.generator) if samples else ExactOracle(model)
        self.given = start = _given_start(model, self.oracle, given, self.notes)
        if start and self.method.regularized and _is_outdone(self.oracle, start, deepcopy(self.generator)):
            self.notes.append("The given filter is not informative, so a random one was the start.")
            self.given = None

    def attempts(self) -> Iterator[partial[SearchResult]]:
        start, method, notes = self.given or random_start(self.oracle, self.generator), self.method, []
        if method.regularized and not is_informative(self.oracle, start):
            notes.append("No informative start was found at this precision, so the regulariser was left out.")
            method = replace(method, lam=0, shares=())
        yield self._attempt(self.oracle, start, method, notes)
        if not self.order:
            return
        method = METHODS["gauss-newton"]
        if self.order < self.plant.n:
            method = replace(method, shares=())
        for number, (precise, search, note) in enumerate(self.options.finishing(method.search)):
            # A given start may be exactly uninformative, which no precision would mend.
            if self.order < len(as_array(start.A_K)) or (number == 1 and self.given):
                start = random_start(self.oracle, self.generator, self.order)
            model = PlantModel(self.plant, precise)
            oracle = ExactOracle(model)
            try:
                fitted = with_best_output(oracle, model.realization(start))
            except NoSolutionError:
                continue
            yield self._attempt(oracle, fitted, replace(method, search=search), [note])

    def _attempt(
        self, oracle: Oracle, start: Realization, method: Method, notes: list[str]
    ) -> partial[SearchResult]:
        landscape = FilterLandscape(oracle, start, method)
        descent = self.options.descend(landscape, landscape.start, method.search)
        end = Realization(*landscape.layout.matrices(descent.end))
        return partial(self._result, landscape.run(descent), end, method, notes)

    def measure(self, K: Filter) -> Measured:
        at = FilterEvaluation(self.judge, K)
        if not at.stable:
            return np.inf, np.inf, ""
        return at.loss, *worst_gap(self.judge.feedback(), as_array(at.error_covariance).diagonal(), "output")

    def _result(self, run: FilterRun, end: Realization, method: Method, notes: list[str]) -> SearchResult:
        found = _padded(self.plant, end)
        rounded = Filter(*map(FLOAT64.matrix, found.matrices().values()))
        policy, (loss, gap, worst), rounding = self.options.simplest(found, rounded, self.measure)
        notes = self.notes + notes + rounding
        if self.given and (first := self.measure(Filter(*self.given)))[0] < loss:
            notes.append("The search ended with a higher loss than it began with, so the start is kept.")
            policy, (loss, gap, worst) = Filter(*self.given), first
        plots = _exhibits(run, self.model, self.judge.optimal_loss, sampled=bool(self.options.samples))
        # A run file holds filters of the plant's order.
        record = (
            partial(filter_run_file, run, method) if end.A_K.shape == self.plant.A.shape else lambda: None
        )
        return SearchResult(policy, run.stop, run.steps, loss, gap, plots, notes, worst, record)


def filter_run_file(run: FilterRun, method: Method) -> RunFile | None:
    steps, lams = run.history["step"], run.history["lam"]
    return run_file(FILTER_RUN, run.iterates._asdict(), steps, lams, recondition=method.recondition)


def _padded(plant: Plant, K: Realization) -> Filter:
    """The same filter with the plant's order. The states that it gains stay at rest."""
    (A_K, B_K, C_K), idle = map(as_array, K), plant.n - K.A_K.shape[0]
    A_K = np.pad(A_K, (0, idle))
    if not plant.discrete:
        A_K[range(-idle, 0), range(-idle, 0)] = -1
    return Filter(A_K, np.pad(B_K, ((0, idle), (0, 0))), np.pad(C_K, ((0, 0), (0, idle))))


def _judge(plant: Plant, precise: Multiprecision) -> PlantModel:
    """The model that the result is measured in. The search never sees it."""
    judge = PlantModel(plant, precise)
    if not judge.dynamics.stable:
        raise InputError(
            "is not stable, and policy search needs a steady state; certifying the plant alone gives its "
            "Kalman gain",
            key="A",
        )
    try:
        _ = judge.P
    except (NoSolutionError, PrecisionError) as error:
        raise InputError(
            f"no Kalman filter was found to aim for ({error}); certify the plant first"
        ) from None
    return judge


def _method(options: Options) -> Method:
    if options.method not in METHODS:
        raise InputError(f"applies to regulators; for filters choose from {', '.join(METHODS)}", key="method")
    method = METHODS[options.method]
    if method.gauss_newton and (options.samples or options.step):
        raise InputError(
            "gauss-newton takes whole steps on exact answers; leave out samples and step", key="method"
        )
    if options.finishes:
        return method.with_search(max_steps=_FLOAT_STEPS)
    if options.lam is not None:
        method = replace(method, lam=options.lam, shares=())
    method = method.with_search(**_SAMPLED_SEARCH) if options.samples else method
    return replace(method, search=options.adjusted(method.search))


def _given_start(
    model: PlantModel, oracle: Oracle, given: Filter | Gain | None, notes: list[str]
) -> Realization | None:
    if given is None:
        return None
    if isinstance(given, Gain):
        start = model.observer(given.L, given.form)
        notes.append("The search starts from the observer (A − L C, L, G) of the given gain, as a predictor.")
    else:
        start = model.realization(given)
    if start.A_K.shape != model.A.shape:
        raise InputError("must have the plant's order; leave the filter out for a random start", key="A_K")
    with np.errstate(all="ignore"):
        if not oracle.ask(start).loss < np.inf:
            raise InputError("the given filter is not stable; leave it out for a random start")
    return start


def _is_outdone(oracle: Oracle, start: Realization, generator: np.random.Generator) -> bool:
    """On some plants even the Kalman filter looks uninformative, and a good start must not be thrown away."""
    if is_informative(oracle, start):
        return False
    rival = random_start(oracle, generator)
    with np.errstate(all="ignore"):
        return is_informative(oracle, rival) or bool(oracle.ask(rival).loss < oracle.ask(start).loss)


def _exhibits(run: FilterRun, model: PlantModel, optimum: Any, *, sampled: bool) -> list[Exhibit]:
    history = run.history
    with np.errstate(all="ignore"):
        losses = FilterEvaluation(model, run.iterates).loss if sampled else history["loss"]
    descent = {
        "gap of the loss": [loss - optimum for loss in losses],
        "gradient norm": history["gradient_norm"],
    }
    regularizer = {"informativity, 1 / tr Z⁻¹": history["informativity"], "λ": history["lam"]}
    return [
        convergence_plot("Convergence", "gap, and norm of ∇L_λ", run.recorded, descent),
        convergence_plot("The regulariser", "size", run.recorded, regularizer),
    ]
