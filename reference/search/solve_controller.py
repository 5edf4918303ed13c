"""`solve` for an LQR problem: policy gradient, and afterwards a comparison with the optimum."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.runs import GAIN_RUN
from lqcert.reference.arithmetic import Multiprecision
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.gaps import approx_worst_gap
from lqcert.reference.control.line_search import Training
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.optimum import optimum
from lqcert.reference.control.structure import Structure
from lqcert.reference.control.training import train
from lqcert.reference.control.units import Units, power_of_two
from lqcert.reference.descent.engine import Interrupted
from lqcert.reference.descent.steps import Search
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.problems import Controller, LQRProblem
from lqcert.reference.search.attempts import Options, SearchResult, best_of
from lqcert.reference.search.gains import SEARCHES, GainSearch, check_for_control
from lqcert.reference.search.recording import cost_plot, joined, run_file

_GUARD_BITS = 200


def solve_controller(problem: LQRProblem, start: Controller | None, options: Options) -> SearchResult:
    check_for_control(options)
    steady = options.method in ("natural", "gauss-newton")
    if problem.horizon < math.inf and (steady or options.record):
        raise InputError("needs an infinite horizon; leave it out", key="method" if steady else "record")
    if (
        steady
        or not problem.is_plain
        or (options.digits and options.method != "default" and problem.horizon == math.inf)
    ):
        result = _steady(problem, start, options)
    else:
        result = best_of(_attempts(problem, start, options), options)
    assert isinstance(result.policy, Controller)
    return (
        replace(result, policy=Controller(start.sign * result.policy.K, start.feedback)) if start else result
    )


def _steady(problem: LQRProblem, start: Controller | None, options: Options) -> SearchResult:
    search = GainSearch(partial(LQRModel, problem), options, "K", "initial state")
    return search.best(start.K if start else None)


def _attempts(
    problem: LQRProblem, start: Controller | None, options: Options
) -> Iterator[Callable[[], SearchResult]]:
    trained = _trained(problem, start, options)
    yield lambda: trained
    if problem.horizon == math.inf and options.finishes:
        with suppress(InputError):  # a singular problem has no Gauss–Newton step
            again = _steady(problem, start, options)
            note = "Gradient descent fell short, so Gauss–Newton steps began again."
            yield lambda: replace(again, notes=[note, *again.notes])


def _trained(problem: LQRProblem, start: Controller | None, options: Options) -> SearchResult:
    try:
        run = train(problem, start, digits=options.digits, search=_search(options), progress=options.progress)
    except Interrupted as interrupt:
        run = Training(interrupt.descent.best.reshape(problem.m, problem.n), [interrupt.descent])
    policy = Controller(run.K)
    # An unstable loop magnifies rounding, so the judge keeps every digit that K was given.
    longest = max(entry.as_integer_ratio()[0].bit_length() for entry in policy.K.flat)
    precise, units = Multiprecision(longest + _GUARD_BITS), Units(problem, policy)
    at = ControllerEvaluation(LQRModel(units.rescaled(alike=True), precise), units.rescaled_gain(policy.K))
    sizes = [precise.number(power_of_two(2 * start)) for start in units.starts]
    loss, tolerance = np.dot(at.state_costs, sizes) / len(sizes), precise.number(options.tolerance)
    measure, shortfall, why = _measured(at, units)
    unsettled = None
    if why and not shortfall <= tolerance and _has_converged(units, policy, precise, tolerance):
        unsettled = (
            f"The gradient is small, but whether a static controller can do better is not known: {why}. "
            "certify says the same, unless it finds one, or --tolerance covers the gap."
        )
    numbers, history = joined(run.stages)
    iterates, steps = {"K": history["point"].reshape(-1, *policy.K.shape)}, history["step"]
    return SearchResult(
        policy,
        run.stops[0],
        int(numbers[-1]),
        loss,
        shortfall,
        [cost_plot(run.stages)],
        list(run.notes),
        record=partial(run_file, GAIN_RUN, iterates, steps, 0 * steps),
        measure=measure,
        unsettled=unsettled,
    )


def _search(options: Options) -> Search | None:
    if options.method != "default":
        if options.digits:
            raise InputError("needs the default method over a finite horizon; leave one out", key="digits")
        return options.adjusted(SEARCHES[options.method])
    if changed := options.search_changes():
        raise InputError(
            f"for LQR needs one of the methods {', '.join([*SEARCHES][1:])}", key=next(iter(changed))
        )
    return None


def _measured(at: ControllerEvaluation, units: Units) -> tuple[str, Any, str]:
    """The worst initial state's gap, and why no static controller need close it, if that is so."""
    if not at.cost < np.inf:
        return "relative gap", np.inf, ""
    structure = Structure(units.problem)
    try:
        best = optimum(at.model, structure)
    except (NoSolutionError, PrecisionError) as error:
        return "relative gap to a lower bound", np.inf, str(error)
    assert best.P is not None, "K stabilises the system, so the bound is finite"
    measure = "relative gap to a lower bound" if best.K is None else "relative gap"
    return measure, approx_worst_gap(at, best.P, units, structure), best.why


def _has_converged(units: Units, policy: Controller, precise: Multiprecision, tolerance: Any) -> bool:
    """By the tests of the claim `stationary`, on the mean cost that was trained."""
    at = ControllerEvaluation(LQRModel(units.rescaled(alike=False), precise), units.rescaled_gain(policy.K))
    (size, cancelled), limit = at.imbalance, tolerance**0.5
    return bool(size <= limit * cancelled and at.slope <= limit * abs(at.cost))
