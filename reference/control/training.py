"""Training to convergence, so that the controller can be certified."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_DIGITS
from lqcert.reference.arithmetic import Floats, Matrix, Multiprecision, as_array
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.exploration import PROJECTOR_DIGITS, approx_explorable_projector
from lqcert.reference.control.gaps import approx_worst_gap
from lqcert.reference.control.line_search import CostLandscape, Training, line_search_descent, quasi_newton
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.optimum import optimum
from lqcert.reference.control.structure import Structure
from lqcert.reference.control.units import Units
from lqcert.reference.descent.engine import Progress, descend
from lqcert.reference.descent.history import Stop
from lqcert.reference.descent.steps import Search
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.problems import Controller, LQRProblem

_CLOSE_GAP = 1e-11
_CLOSE_BOUND = 1e-9
_CLOSE_BALANCE = 1e-6
_CLOSE_COST = 1e-6


def require_finite_start(model: LQRModel, K: Any = None) -> None:
    with np.errstate(all="ignore"):
        at = ControllerEvaluation(model, K)
        if not np.all(at.finite):
            start = "K = 0" if K is None else "the given K"
            raise InputError(
                f"{start} does not stabilise the system, so over an infinite horizon its cost is infinite "
                "and has no gradient; give a finite horizon, or a stabilising K to start from (`lqcert "
                "certify` on the problem alone shows the optimal one)"
            )


def train(
    problem: LQRProblem,
    start: Controller | None = None,
    *,
    digits: int | None = None,
    search: Search | None = None,
    progress: Progress | None = None,
) -> Training:
    """A controller by policy gradient, as exact data. With a `search`, that rule alone is followed.

    `problem` is an `LQRProblem`, and `start` a `Controller`, by default zero. `digits` asks for K to that
    many digits. `progress(step, cost)` is called after each step. The result has `K`, the recorded
    `iterates`, and `notes` on anything that was done besides descent.

    >>> from lqcert.reference import LQRProblem, train
    >>> train(LQRProblem(A=0.5, B=1, Q=1, R=1, horizon="inf", dt=1)).K.round(4).tolist()
    [[-0.2656]]
    """
    model, structure = LQRModel(problem), Structure(problem)
    if not (start or search or ControllerEvaluation(model).finite):
        stable = Controller(approx_stabilising_gain(model))
        if ControllerEvaluation(model, stable).finite:
            run = train(problem, stable, digits=digits, progress=progress)
            note = "K = 0 does not stabilise the system, so the start came from a Riccati equation."
            return Training(run.K, run.stages, (note, *run.notes))
    require_finite_start(model, start)
    explorable = None if as_array(model.gain(start)).any() else approx_explorable_projector(problem)
    run = line_search_descent(model, start, search, progress, explorable)
    if not search and structure.why_not_deadbeat and problem.horizon < math.inf:
        run = _restarted(model, run, progress, explorable)
    if run.stops[0] is Stop.DIVERGED:
        remedy = "take a smaller step" if run.stages[0].steps[0] else "give a better K or a shorter horizon"
        return Training(
            run.stages[0].best.reshape(model.m, model.n), run.stages, (f"The cost overflowed; {remedy}.",)
        )
    if search:
        return run
    if structure.why_not_deadbeat is None:
        note = (
            "Last, K was corrected on the seen states alone, which leaves its extrapolation error as it was."
        )
        return Training(_deadbeat(model, run.K, digits), run.stages, (note,))
    run = _or_riccati(problem, structure, _finished(model, run, progress), explorable)
    if digits is None:
        return run
    # The cost is flat to second order, so K has half the digits that the cost has.
    precise = Multiprecision.for_digits(2 * digits + 20)
    rule = quasi_newton(decrement_tolerance=precise.context.mpf(10) ** (-2 * digits - 4))
    polished = line_search_descent(LQRModel(problem, precise), run.K, rule, progress)
    return Training(_as_data(precise, polished.K), run.stages + polished.stages, run.notes)


def approx_stabilising_gain(model: LQRModel) -> Matrix:
    """The optimal gain for an infinite horizon and slightly stricter weights, which always has one."""
    from scipy.linalg import solve_discrete_are

    A, B, Q, R = map(as_array, (model.A, model.B, model.Q, model.R))
    Q = Q + np.eye(model.n) * (1e-12 * np.trace(Q) or 1e-12)
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, ValueError):
        R = R + np.eye(model.m) * (1e-12 * np.trace(R + B.T @ Q @ B) or 1)
        P = solve_discrete_are(A, B, Q, R)
        if np.isfinite(K := -np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)).all():
            return K
    return model.gain()


def _restarted(
    model: LQRModel, run: Training, progress: Progress | None, explorable: Floats | None
) -> Training:
    """Over a finite horizon, an unstable A makes narrow valleys and local minima far above the least cost."""
    stable = approx_stabilising_gain(model)
    stable = stable if explorable is None else stable @ explorable
    again = line_search_descent(model, stable, quasi_newton(), progress, explorable)
    with np.errstate(all="ignore"):
        first, second = (ControllerEvaluation(model, end.K).cost for end in (run, again))
    if not second < math.inf or first * (1 - _CLOSE_COST) <= second:
        return run
    note = "Descent ended short of the optimum, so it was begun again from a stabilising controller."
    return Training(again.K, run.stages + again.stages, (note,))


def _finished(model: LQRModel, run: Training, progress: Progress | None) -> Training:
    with np.errstate(all="ignore"):
        size, cancelled = ControllerEvaluation(model, run.K).imbalance
    if not size > _CLOSE_BALANCE * cancelled:
        return run
    last = descend(
        CostLandscape(model, unit_free=True), run.stages[-1].points, quasi_newton(), progress=progress
    )
    note = "Gradient descent was too slow, so it was finished with the states and inputs rescaled."
    return Training(last.points.reshape(run.K.shape), [*run.stages, last], (*run.notes, note))


@np.errstate(all="ignore")
def _or_riccati(
    problem: LQRProblem, structure: Structure, run: Training, explorable: Floats | None
) -> Training:
    """Descent follows the mean cost, in which a small initial state may count for nothing."""
    with suppress(NoSolutionError, PrecisionError, OverflowError):
        units = Units(problem)
        model = LQRModel(units.rescaled(alike=True))
        best = optimum(model, structure)
        if (P := best.P) is None:
            return run

        def gap(K: Matrix) -> Any:
            return approx_worst_gap(ControllerEvaluation(model, units.rescaled_gain(K)), P, units, structure)

        if gap(run.K) <= (_CLOSE_GAP if best.K is not None else _CLOSE_BOUND):
            return run
        K = units.given_gain(approx_stabilising_gain(model) if best.K is None else best.K)
        if problem.horizon < math.inf and explorable is not None:
            K = K @ explorable
        if best.K is not None or gap(K) <= _CLOSE_BOUND:
            note = "Descent ended short of the optimum, so K is the Riccati equation's controller instead."
            return Training(K, run.stages, (note,))
    return run


def _as_data(arithmetic: Multiprecision, K: Matrix) -> Any:
    return np.array(arithmetic.midpoints(K).tolist(), dtype=object)


def _deadbeat(model: LQRModel, K: Matrix, digits: int | None) -> Any:
    """K − B⁺ F Π_S: the nearest controller that sends the initial states to zero, with the digits it needs.

    A loop that is unstable on unseen states magnifies what rounding leaves of the seen ones. Even a float64
    K is corrected with more digits: the float64 span of nearly dependent states leans into the unseen ones.
    """

    def corrected(digits: int) -> Any:
        within = LQRModel(model.problem, precise := Multiprecision.for_digits(digits))
        at = ControllerEvaluation(within, K)
        return _as_data(precise, at.K - within.least_control(at.F @ within.seen_projector))

    if digits is None:
        with np.errstate(all="ignore"):
            quick = ControllerEvaluation(model, corrected(PROJECTOR_DIGITS))
            noisy = ControllerEvaluation(model, quick.K * (1 + 2.0**-48))
            least = model.quadratic_forms(model.Q)
            if (np.maximum(quick.state_costs, noisy.state_costs) <= least * (1 + _CLOSE_GAP)).all():
                return quick.K
    growth = math.log10(max(float(np.linalg.norm(as_array(ControllerEvaluation(model, K).F), 2)), 1))
    needed = PROJECTOR_DIGITS + math.ceil(growth * (model.horizon if model.horizon < math.inf else model.n))
    return corrected(min(needed, MAX_DIGITS) + (digits or 0))
