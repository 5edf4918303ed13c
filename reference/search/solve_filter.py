"""`solve` for a plant: IR-PG through an oracle, and afterwards a comparison with the Kalman filter."""

from copy import deepcopy
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.exhibits import Exhibit
from lqcert.formats.numbers import exact_array, exact_number, to_json
from lqcert.formats.runs import Iterate, RunFile
from lqcert.reference.arithmetic import FLOAT64, Multiprecision, as_array
from lqcert.reference.descent.engine import DENSE_RECORDS, Interrupted, descend
from lqcert.reference.descent.history import Stop
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization
from lqcert.reference.estimation.model import transposed
from lqcert.reference.feedback.gaps import Allowance, CostScales, approx_relative_gaps
from lqcert.reference.problems import Filter, Gain, Plant
from lqcert.reference.search.irpg import METHODS, FilterLandscape, FilterRun, Method
from lqcert.reference.search.oracles import ExactOracle, Oracle
from lqcert.reference.search.sampled import SampledOracle
from lqcert.reference.search.solution import Options, SearchResult, convergence_plot
from lqcert.reference.search.starts import is_informative, random_start

_ATTEMPTS = 3
_DENSELY_RECORDED_NUMBERS = 10**6
_GUARD_DIGITS = 24
# Sampling noise hides a smaller decrease, and each step costs many simulations.
_SAMPLED_SEARCH = {"decrement_tolerance": 1e-5, "least_step": 1e-4, "max_steps": 200}


def solve_filter(plant: Plant, given: Filter | Gain | None, options: Options) -> SearchResult:
    precise = Multiprecision.for_digits((options.digits or 16) + _GUARD_DIGITS)
    judge = _judge(plant, precise)
    model = PlantModel(plant, precise if options.digits else FLOAT64)
    generator, notes = np.random.default_rng(options.seed), list[str]()
    oracle = SampledOracle(model, options.samples, generator) if options.samples else ExactOracle(model)
    method = _method(options, precise)
    start = _given_start(model, oracle, given, notes)
    if start and method.regularized and _is_outdone(oracle, start, deepcopy(generator)):
        notes.append("The given filter is not informative, so a random one was the start.")
        start = None
    runs: list[FilterRun] = []

    def result() -> SearchResult:
        run = min(runs, key=lambda run: run.history["loss"].min())
        if len(runs) > 1:
            notes.append(f"This is the best of {len(runs)} random starts.")
        # Near the optimum rounding decides which loss looks least, and the last iterate is the better one.
        policy = Filter(*(run.filter if run.stop in (Stop.CONVERGED, Stop.STALLED) else run.best))
        at = FilterEvaluation(judge, policy)
        if start and (first := FilterEvaluation(judge, Filter(*start))).loss < at.loss:
            notes.append("The search ended with a higher loss than it began with, so the start is kept.")
            policy, at = Filter(*start), first
        stop = Stop.INTERRUPTED if runs[-1].stop is Stop.INTERRUPTED else run.stop
        plots = _exhibits(run, model, judge.optimal_loss, sampled=bool(options.samples))
        gap, record = _worst_relative_gap(at), partial(run_file, run, method)
        return SearchResult(policy, stop, run.steps, at.loss, gap, plots, notes, record=record)

    restarts = options.method == "default" and start is None and not options.samples
    try:
        for _ in range(_ATTEMPTS if restarts else 1):
            runs.append(_attempt(oracle, start or random_start(oracle, generator), method, options, notes))
            if runs[-1].stop not in (Stop.STALLED, Stop.DIVERGED):
                break
        return result()
    except KeyboardInterrupt:  # in a later start, or while the result was being measured
        if not runs:
            raise
        runs[-1] = runs[-1]._replace(stop=Stop.INTERRUPTED)
        return result()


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


def _method(options: Options, precise: Multiprecision) -> Method:
    method = METHODS[options.method]
    if options.lam is not None:
        method = replace(method, lam=options.lam, shares=())
    if options.digits:
        small = precise.context.mpf(10) ** -(options.digits + 6)
        gradient = method.search.gradient_tolerance and precise.sqrt(small)
        method = method.with_search(decrement_tolerance=small, gradient_tolerance=gradient)
    return method.with_search(**(_SAMPLED_SEARCH if options.samples else {}) | options.search_changes())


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


def _attempt(
    oracle: Oracle, start: Realization, method: Method, options: Options, notes: list[str]
) -> FilterRun:
    if method.regularized and not is_informative(oracle, start):
        notes.append("No informative start was found at this precision, so the regulariser was left out.")
        method = replace(method, lam=0, shares=())
    landscape = FilterLandscape(oracle, start, method)
    dense = min(DENSE_RECORDS, 1 + _DENSELY_RECORDED_NUMBERS // landscape.start.size)
    try:
        descent = descend(landscape, landscape.start, method.search, dense=dense, progress=options.progress)
    except Interrupted as interrupt:
        descent = interrupt.descent
    return landscape.run(descent)


def _worst_relative_gap(at: FilterEvaluation) -> Any:
    """Over the outputs, each against its own least loss or, if that is exactly zero, its rounding scale."""
    if not at.stable:
        return np.inf
    model, scales = at.model, CostScales(transposed(at.model.plant))

    def allowance(i: int) -> Allowance:
        free = scales.costs_nothing(output := model.plant.G[i])
        return Allowance(scales.scale(model.feedback(), output) if free else None, free)

    losses, least = (as_array(M).diagonal() for M in (at.error_covariance, model.optimal_error_covariance))
    # A gap below zero shows that the precision is too low for that output, and must not pass.
    return max(map(abs, approx_relative_gaps(losses, least, allowance)))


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


def run_file(run: FilterRun, method: Method) -> RunFile | None:
    """One run's recorded iterates from which a step was taken, and the next. None if it took no step."""
    steps, lams = run.history["step"], run.history["lam"]
    taken = np.flatnonzero(steps[:-1] > 0)
    if not len(taken):
        return None
    iterates = [
        Iterate(
            {key: to_json(exact_array(M[t])) for key, M in run.iterates._asdict().items()},
            exact_number(lams[t]),
            exact_number(float(steps[t])),
        )
        for t in [*taken, taken[-1] + 1]
    ]
    return RunFile(iterates, Fraction(method.search.decrease), method.recondition)
