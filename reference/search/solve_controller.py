"""`solve` for an LQR problem: policy gradient, and afterwards a comparison with the optimum."""

from dataclasses import replace
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import Multiprecision
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.line_search import Training
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.optimum import optimum
from lqcert.reference.control.training import train
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.problems import Controller, LQRProblem
from lqcert.reference.search.descent import Interrupted
from lqcert.reference.search.irpg import METHODS
from lqcert.reference.search.solution import Options, Outcome, convergence_plot
from lqcert.reference.search.steps import Search

_METHODS = ("default", "fixed", "growing", "plain")
_GUARD_BITS = 200


def solve_controller(problem: LQRProblem, start: Controller | None, options: Options) -> Outcome:
    try:
        run = train(problem, start, digits=options.digits, search=_search(options), progress=options.progress)
    except Interrupted as interrupt:
        run = Training(interrupt.descent.best.reshape(problem.m, problem.n), [interrupt.descent])
    policy = Controller(run.K)
    # An unstable loop magnifies rounding, so the judge keeps every digit that K was given.
    longest = max(entry.as_integer_ratio()[0].bit_length() for entry in policy.K.flat)
    at = ControllerEvaluation(LQRModel(problem, Multiprecision(longest + _GUARD_BITS)), policy)
    costs, norms = (
        np.concatenate([stage.history[name][:, 0] for stage in run.stages])
        for name in ("value", "gradient_norm")
    )
    before = np.cumsum([0, *(stage.steps[0] for stage in run.stages)])
    steps = np.concatenate(
        [stage.recorded + offset for stage, offset in zip(run.stages, before, strict=False)]
    )
    plot = convergence_plot("Convergence", "size", steps, {"cost": costs, "gradient norm": norms})
    measured = _measured(at, at.model.arithmetic.number(options.tolerance))
    return Outcome(policy, run.stops[0], int(before[-1]), at.cost, *measured, [plot], list(run.notes))


def _search(options: Options) -> Search | None:
    for name in ("lam", "samples"):
        if getattr(options, name) is not None:
            raise InputError("applies to filters, and this is an LQR problem; leave it out", key=name)
    if options.method not in _METHODS:
        raise InputError(f"applies to filters; for LQR choose from {', '.join(_METHODS)}", key="method")
    if options.method != "default":
        if options.digits:
            raise InputError("for LQR needs the default method; leave out one of the two", key="digits")
        return replace(METHODS[options.method].search, **options.search_changes())
    if changed := options.search_changes():
        raise InputError(
            f"for LQR needs one of the methods {', '.join(_METHODS[1:])}", key=next(iter(changed))
        )
    return None


def _measured(at: ControllerEvaluation, tolerance: Any) -> tuple[str, Any, Any]:
    """The gap; or the gradient, where no static controller need attain the known lower bound."""
    if not at.cost < np.inf:
        return "relative gap", np.inf, tolerance
    try:
        best = optimum(at.model)
    except (NoSolutionError, PrecisionError):
        best = None
    if best is None or best.K is None:
        size, cancelled = at.imbalance
        return "relative gradient", size and size / cancelled, tolerance**0.5
    gap, scale = max(at.cost - best.cost, 0), best.cost
    return "relative gap", gap and (gap / scale if scale > 0 else np.inf), tolerance
