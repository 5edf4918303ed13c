"""The cost of a state feedback in discrete time, its gradient, and policy gradient on it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from lqcert.properties import conventions, judges, textbook
from lqcert.properties.answers import size_of
from lqcert.properties.cases import Supply, example, matrices_of, safe_step, seeded, shortened, unit_factor
from lqcert.properties.conventions import Convention, Formula, misread
from lqcert.properties.definitions import COST, Scaling, as_result
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Scope
from lqcert.properties.signatures import Group, Inputs, Quantity
from lqcert.properties.strategies import control, estimation
from lqcert.properties.strategies.choices import Choose, definite_matrix, matrix
from lqcert.properties.strategies.dynamics import Shape
from lqcert.reference.arithmetic import FLOAT64, MODULAR, Arithmetic, Matrix
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel
from lqcert.reference.problems import LQRProblem, Problem

_PROBLEM = Group(
    "problem",
    (
        Quantity("A", ("state", "state")),
        Quantity("B", ("state", "input")),
        Quantity("Q", ("state", "state"), ("semidefinite",)),
        Quantity("R", ("input", "input"), ("semidefinite",)),
        Quantity("horizon", constraints=("whole", "may_be_infinite")),
        Quantity("initial_states", ("start", "state")),
    ),
)
_K = Quantity("K", ("input", "state"))
_LONG_HORIZONS = (130, 260, 260, 1030, 1030)
# Past this horizon the noise model doubles the number of terms too, as a long recursion takes too long.
_LONGEST_RECURSION = 2000
_MOST_TERMS = 600


def _controller_at(arithmetic: Arithmetic, inputs: Inputs, recursion: bool = False) -> ControllerEvaluation:
    problem = LQRMatrices(*(inputs[member.name] for member in _PROBLEM.members))
    sweep = textbook.Recursion if recursion and problem.horizon <= _LONGEST_RECURSION else None
    return ControllerEvaluation(LQRModel(problem, arithmetic), inputs["K"], sweep)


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
    horizons = [horizon for horizon in horizons if scope.admits({"horizon": horizon}, 1)] or [math.inf]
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


def _unstable_controller(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """Every state is started and every state has a cost, so the sum diverges."""
    problem, K = control.controlled_problem(choose, shape.benign, (math.inf,))
    A = estimation.unstable_matrix(choose, shape.benign._replace(discrete=True)) - problem.B @ K
    Q = definite_matrix(choose, shape.n)
    return problem._replace(A=np.round(A, 13), Q=Q, initial_states=np.eye(shape.n))._asdict() | {"K": K}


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
    if not isinstance(system := problem.system, LQRProblem):
        return None
    inputs = matrices_of(problem) | {"horizon": system.horizon}
    return inputs if problem.policy else inputs | {"K": control.stabilising_controller(seeded("own"), system)}


def _own_unseen_states(problem: Problem) -> Inputs | None:
    inputs = _own_controller(problem)
    return inputs if inputs and np.linalg.matrix_rank(inputs["initial_states"]) < len(inputs["A"]) else None


def _summed(formula: Formula) -> Formula:
    return lambda arithmetic, x: [M * len(x["initial_states"]) for M in formula(arithmetic, x)]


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
    Convention(
        "sum_over_states",
        "the cost is the sum over the initial states, not their mean",
        _summed,
        _with_shorter_step,
    ),
    Convention("no_final_control_cost", "the last term has no control cost", _free_last_control),
    Convention(
        "H_terms",
        "the cost has H terms, not H + 1",
        _one_term_less,
        lambda x: x | {"horizon": x["horizon"] + 1},
    ),
    Convention("half_cost", "the cost carries a factor ½", conventions.HALVED.rewrite),
)
_STATE_SLIPS = (
    misread("initial_states", "only the first initial state is used", lambda M: M[:1]),
    misread("initial_states", "only the last initial state is used", lambda M: M[-1:]),
    misread("initial_states", "the initial states are taken as the identity", lambda M: np.eye(M.shape[1])),
)


# The units of the cost, of the initial states, of the inputs and of the states.
_UNITS = (
    {"Q": 1, "R": 1},
    {"initial_states": 1},
    {"B": -1, "R": -2, "K": 1},
    {"B": 1, "Q": -2, "initial_states": 1, "K": -1},
)


def _scalings(*powers: int, step: Sequence[int] = ()) -> tuple[Scaling, ...]:
    steps = [{"step": power} for power in step] or [{}] * len(_UNITS)
    return tuple(
        Scaling(units | also, (power,), 32 if len(units) == 1 else 64)
        for units, also, power in zip(_UNITS, steps, powers, strict=True)
    )


def _declared(
    name: str,
    results: tuple[Quantity, ...],
    compute: Callable[[Arithmetic, ControllerEvaluation], Sequence[Matrix]],
    *settings: Quantity,
    **fields: Any,
) -> Function:
    return Function(
        name,
        (_PROBLEM, _K, *settings),
        results,
        formula=lambda arithmetic, x: compute(arithmetic, _controller_at(arithmetic, x)),
        textbook=lambda arithmetic, x: compute(arithmetic, _controller_at(arithmetic, x, recursion=True)),
        discrete=True,
        given_loop=lambda x: x["A"] + x["B"] @ x["K"],
        slips=(*_STATE_SLIPS, *fields.pop("slips", ())),
        **fields,
    )


FUNCTIONS = (
    _declared(
        "lqr_cost",
        COST,
        lambda arithmetic, at: as_result(arithmetic, at.cost),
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
                Supply(_unstable_controller, 5),
            ),
            Property(
                "marginal",
                "A closed loop with a unit root has no finite cost over an infinite horizon.",
                judges.refuses("the closed loop is not stable"),
                examples=[example(A=2, B=1, Q=1, R=1, initial_states=1, K=-1) | {"horizon": math.inf}],
            ),
        ),
        from_problem=_own_controller,
    ),
    _declared(
        "lqr_gradient",
        (Quantity("∇K", _K.axes),),
        lambda _, at: [at.gradient],
        meaning="The gradient of `lqr_cost` with respect to K",
        conventions=(conventions.NEGATIVE_FEEDBACK_GAIN, *_OTHER_COSTS),
        supply=Supply(_controller, 12),
        from_problem=_own_controller,
        moved_off_optimum="K",
        scalings=_scalings(1, 2, -1, 1),
    ),
    _declared(
        "extrapolation_error",
        COST,
        lambda arithmetic, at: as_result(arithmetic, at.extrapolation_error),
        meaning="The mean of ‖(A + B K) x‖² over an orthonormal basis of what the initial states do not span",
        conventions=(conventions.NEGATIVE_FEEDBACK,),
        supply=Supply(_unseen_states, 12),
        scalings=(Scaling(_UNITS[1], (0,)), Scaling(_UNITS[2], (0,)), Scaling({"A": 1, "B": 1}, (2,), 32)),
        in_domain=_with_clear_span,
        from_problem=_own_unseen_states,
    ),
    _declared(
        "lqr_pg",
        (Quantity("K", _K.axes),),
        lambda _, at: [at.gradient],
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
