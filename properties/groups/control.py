"""The cost of a state feedback in discrete time, its gradient, and policy gradient on it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from lqcert.properties import conventions, cross_terms, judges, textbook
from lqcert.properties.answers import size_of
from lqcert.properties.cases import Supply, example, safe_step, seeded, shortened, unit_factor
from lqcert.properties.conventions import Convention, Formula, on_inputs
from lqcert.properties.definitions import COST, Scaling, as_result
from lqcert.properties.functions import Function, Property
from lqcert.properties.groups import regulators
from lqcert.properties.implementations import Scope
from lqcert.properties.signatures import Group, Inputs, Quantity
from lqcert.properties.strategies import control
from lqcert.properties.strategies.choices import Choose, matrix
from lqcert.properties.strategies.dynamics import Shape
from lqcert.reference.arithmetic import FLOAT64, MODULAR, Arithmetic, Matrix
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.problems import Problem

_PROBLEM = Group(
    "problem",
    (
        regulators.A,
        regulators.B,
        regulators.Q,
        Quantity("R", ("input", "input"), ("semidefinite",)),
        Quantity("horizon", constraints=("whole", "may_be_infinite")),
        regulators.STATES,
    ),
)
_K = regulators.K
_LONG_HORIZONS = (130, 260, 260, 1030, 1030)
# Past this horizon the noise model doubles the number of terms too, as a long recursion takes too long.
_LONGEST_RECURSION = 2000
_MOST_TERMS = 600


def _controller_at(arithmetic: Arithmetic, inputs: Inputs, recursion: bool = False) -> ControllerEvaluation:
    problem = LQRMatrices(*(inputs[member.name] for member in _PROBLEM.members))
    sweep = textbook.Recursion if recursion and problem.horizon <= _LONGEST_RECURSION else None
    model = LQRModel(problem, arithmetic)
    if "N" in inputs:
        if problem.horizon < math.inf:
            raise NoSolutionError("a cross term needs an infinite horizon")
        model.N = arithmetic.matrix(inputs["N"])
    return ControllerEvaluation(model, inputs["K"], sweep)


def _gradient(at: ControllerEvaluation, inputs: Inputs) -> list[Matrix]:
    """The gradient, or the natural one where that slip is tried."""
    if not inputs.get("natural"):
        return [at.gradient]
    if inputs["horizon"] == math.inf:
        return [at.feedback.E * 2]
    if np.linalg.matrix_rank(Sigma := FLOAT64.matrix(at.sweep.Sigma)) < len(Sigma):
        raise NoSolutionError("Σ is singular")
    return [at.gradient @ FLOAT64.inv(Sigma)]


def _descent(gradient: Formula) -> Formula:
    """K ← K − step ∇, for a gradient that may follow an implementation's own conventions."""

    def formula(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        K = arithmetic.matrix(inputs["K"])
        for _ in range(inputs["steps"]):
            K = K - gradient(arithmetic, inputs | {"K": K})[0] * inputs["step"]
        return [K]

    return formula


def _controller(choose: Choose, shape: Shape, scope: Scope, horizons: Any = None) -> Inputs:
    if horizons is None:
        # The end of a long horizon counts only where a mode is slow.
        horizons = control.HORIZONS + _LONG_HORIZONS * (shape.family in ("stiff", "lightly_damped"))
    horizons = [horizon for horizon in horizons if scope.admits({"horizon": horizon}, {})] or [math.inf]
    problem, K = control.controlled_problem(choose, shape._replace(bits=shape.bits * 2 // 3), horizons)
    if problem.horizon <= control.SHORT_HORIZON and choose((False, False, True)):
        K = matrix(choose, *K.shape)
    if shape.family == "benign" and choose((False, False, False, True)):
        # A damped shift with a cost on one state, so that at K = 0 free steps come between costly ones.
        identity, K = np.eye(shape.n), np.zeros_like(K)
        A = choose((0.5, 0.9)) * np.roll(identity, 1, axis=0)
        Q = np.diag(identity[choose((0, min(2, shape.n - 1)))])
        problem = problem._replace(A=A, Q=Q, initial_states=identity[:1])
    weight = unit_factor(choose, shape, 5)
    states = problem.initial_states * unit_factor(choose, shape, 3)
    problem = problem._replace(Q=problem.Q * weight, R=problem.R * weight, initial_states=states)
    return problem._asdict() | {"K": K}


def _unseen_states(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """Fewer directions than states, some of them given twice."""
    shape = shape._replace(n=max(shape.n, 2))
    states = control.initial_states(choose, shape.n, shape.n - 1)
    if choose((False, False, False, True)):
        states = np.vstack([states, states[:1] * choose((1, -2)) + states[-1:] * choose((0, 0.5))])
    inputs = _controller(choose, shape, scope) | {"initial_states": states * unit_factor(choose, shape, 6)}
    return inputs | {"K": matrix(choose, *inputs["K"].shape)} if choose((False, True)) else inputs


def _descending(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    steps = choose((1, 2, 0, 3, 1, 2, 5, 1, 2, 3, 12, 40))
    horizons = (1, 2, 3) if steps > 5 else [H for H in control.HORIZONS if not 30 < H < math.inf]
    inputs = _controller(choose, shape, scope, horizons) | {"steps": steps}
    start = _controller_at(FLOAT64, inputs)
    sizes = size_of([start.K]), size_of([start.gradient])
    return inputs | {"step": safe_step(choose, *sizes, partial(_descends, start, steps))}


def _descends(at: ControllerEvaluation, steps: int, step: float) -> bool:
    for _ in range(steps):
        previous, at = at, type(at)(at.model, at.K - step * at.gradient)
        slope = size_of([previous.gradient])
        if not at.cost <= previous.cost * (1 + 1e-12) - 0.3 * step * slope * slope:
            return False
    return True


def _with_safe_step(inputs: Inputs) -> Inputs | None:
    """Nor may the run be so long that verifying it takes seconds."""
    start, horizon = _controller_at(FLOAT64, inputs), inputs["horizon"]
    if inputs["steps"] * (horizon if horizon < math.inf else 30) > _MOST_TERMS or not start.finite:
        return None
    return inputs | {"step": shortened(inputs["step"], partial(_descends, start, inputs["steps"]))}


def _with_clear_span(inputs: Inputs) -> Inputs | None:
    """No fair tolerance could find the initial states of another rank than their exact one."""
    states = inputs["initial_states"]
    rank = MODULAR.rank(MODULAR.matrix(states))
    return inputs if rank and rank == np.linalg.matrix_rank(states, rtol=1e-10) else None


def _own_controller(problem: Problem) -> Inputs | None:
    """A problem without a controller gets a stabilising one."""
    inputs = regulators.own_regulator(problem, discrete=True)
    if inputs and not problem.policy:
        inputs["K"] = control.stabilising_controller(seeded("own"), problem.system)
    return inputs


def _own_unseen_states(problem: Problem) -> Inputs | None:
    inputs = _own_controller(problem)
    return inputs if inputs and np.linalg.matrix_rank(inputs["initial_states"]) < len(inputs["A"]) else None


def _with_shorter_step(inputs: Inputs) -> Inputs:
    return inputs | {"step": inputs["step"] / len(inputs["initial_states"])} if "step" in inputs else inputs


def _one_term_less(formula: Formula) -> Formula:
    def rewritten(arithmetic: Arithmetic, inputs: Inputs) -> Sequence[Matrix]:
        if inputs["horizon"] == 0:
            return [M * 0 for M in formula(arithmetic, inputs)]
        return formula(arithmetic, inputs | {"horizon": inputs["horizon"] - 1})

    return rewritten


def _free_last_control(formula: Formula) -> Formula:
    """The cost is linear in Q and R: the states' part keeps all its terms, and the controls' loses one."""

    def rewritten(arithmetic: Arithmetic, inputs: Inputs) -> Sequence[Matrix]:
        if inputs["horizon"] == math.inf:
            return formula(arithmetic, inputs)
        states = formula(arithmetic, inputs | {"R": 0 * inputs["R"]})
        controls = _one_term_less(formula)(arithmetic, inputs | {"Q": 0 * inputs["Q"]})
        return [states[0] + controls[0]]

    return rewritten


_OTHER_COSTS = (
    regulators.SUMMED._replace(prepare=_with_shorter_step),
    Convention("no_final_control_cost", "the last term has no control cost", _free_last_control),
    Convention(
        "H_terms",
        "the cost has H terms, not H + 1",
        _one_term_less,
        lambda x: x | {"horizon": x["horizon"] + 1},
    ),
    regulators.HALF_COST,
)


def _scalings(*powers: int, step: Sequence[int] = ()) -> tuple[Scaling, ...]:
    steps = [{"step": power} for power in step] or [{}] * len(regulators.UNITS)
    return tuple(
        Scaling(units | also, (power,), 32 if len(units) == 1 else 64)
        for units, also, power in zip(regulators.UNITS, steps, powers, strict=True)
    )


def _declared(
    name: str,
    results: tuple[Quantity, ...],
    compute: Callable[[ControllerEvaluation, Inputs], Sequence[Matrix]],
    *settings: Quantity,
    **fields: Any,
) -> Function:
    return Function(
        name,
        (_PROBLEM, _K, *settings),
        results,
        formula=lambda arithmetic, x: compute(_controller_at(arithmetic, x), x),
        textbook=lambda arithmetic, x: compute(_controller_at(arithmetic, x, recursion=True), x),
        discrete=True,
        given_loop=regulators.closed_loop,
        slips=(*regulators.STATE_SLIPS, *fields.pop("slips", ())),
        **fields,
    )


COST_FUNCTION = _declared(
    "lqr_cost",
    COST,
    lambda at, _: as_result(at.arithmetic, at.cost),
    meaning="The mean over the initial states of Σ (xᵀ Q x + uᵀ R u), for h = 0 to `horizon` and u = K x",
    scalings=_scalings(1, 2, 0, 0),
    conventions=(conventions.NEGATIVE_FEEDBACK, *_OTHER_COSTS),
    supply=Supply(_controller, 12),
    properties=(
        Property(
            "unstable",
            "An unstable closed loop has no finite cost over an infinite horizon.",
            judges.infinite,
            1 / 4,
            Supply(partial(regulators.unstable, discrete=True), 5),
        ),
        Property(
            "marginal",
            "A closed loop with a unit root has no finite cost over an infinite horizon.",
            judges.refuses("the closed loop is not stable"),
            examples=[example(A=2, B=1, Q=1, R=1, initial_states=1, K=-1) | {"horizon": math.inf}],
        ),
    ),
    from_problem=_own_controller,
)
GRADIENT_FUNCTION = _declared(
    "lqr_gradient",
    (Quantity("∇K", _K.axes),),
    _gradient,
    meaning="The gradient of `lqr_cost` with respect to K",
    conventions=(conventions.NEGATIVE_FEEDBACK_GAIN, *_OTHER_COSTS),
    slips=((regulators.NATURAL_INSTEAD, on_inputs(lambda _: {"natural": True})),),
    supply=Supply(_controller, 12),
    from_problem=_own_controller,
    moved_off_optimum="K",
    scalings=_scalings(1, 2, -1, 1),
)
FUNCTIONS = (
    *(
        cross_terms.with_cross_terms(each, cross_terms.N, build=partial(regulators.regulated, discrete=True))
        for each in (COST_FUNCTION, GRADIENT_FUNCTION)
    ),
    _declared(
        "extrapolation_error",
        COST,
        lambda at, _: as_result(at.arithmetic, at.extrapolation_error),
        meaning="The mean of ‖(A + B K) x‖² over an orthonormal basis of what the initial states do not span",
        conventions=(conventions.NEGATIVE_FEEDBACK,),
        supply=Supply(_unseen_states, 12),
        scalings=(
            Scaling(regulators.UNITS[1], (0,)),
            Scaling(regulators.UNITS[2], (0,)),
            Scaling({"A": 1, "B": 1}, (2,), 32),
        ),
        in_domain=_with_clear_span,
        from_problem=_own_unseen_states,
    ),
    _declared(
        "lqr_pg",
        (Quantity("K", _K.axes),),
        _gradient,
        Quantity("step"),
        Quantity("steps", constraints=("whole",)),
        iteration=_descent,
        meaning="K after `steps` steps of K ← K − `step` · `lqr_gradient`",
        conventions=(conventions.NEGATIVE_FEEDBACK_GAIN, *_OTHER_COSTS),
        slips=conventions.STEP_SLIPS,
        supply=Supply(_descending, 8),
        scalings=_scalings(0, 0, 1, -1, step=(-1, -2, 2, -2)),
        in_domain=_with_safe_step,
    ),
)
