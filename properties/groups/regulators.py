"""A state feedback over an infinite horizon: its cost in continuous time, and the directions of descent."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from lqcert.properties import conventions, cross_terms, judges
from lqcert.properties.cases import Supply, matrices_of, unit_factor
from lqcert.properties.conventions import Convention, Formula, Slip, misread, on_inputs
from lqcert.properties.definitions import COST, TIME_BITS, Scaling, as_result
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Scope
from lqcert.properties.signatures import Group, Inputs, Quantity
from lqcert.properties.strategies import control, estimation
from lqcert.properties.strategies.choices import Choose, definite_matrix, nonzero_matrix
from lqcert.properties.strategies.dynamics import Shape, stable_matrix
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Floats, Matrix
from lqcert.reference.arithmetic.dual import Duals
from lqcert.reference.feedback import FeedbackEvaluation, FeedbackMatrices, FeedbackProblem
from lqcert.reference.problems import LQRProblem, Problem

# A result, from the evaluation at K and the inputs.
Compute: TypeAlias = Callable[[FeedbackEvaluation, Inputs], Matrix]

A, B = Quantity("A", ("state", "state")), Quantity("B", ("state", "input"))
Q, R = Quantity("Q", A.axes, ("semidefinite",)), Quantity("R", ("input", "input"), ("definite",))
STATES, K = Quantity("initial_states", ("start", "state")), Quantity("K", ("input", "state"))
_REGULATOR = Group("regulator", (A, B, Q, R, STATES))
# The units of the cost, of the initial states, of the inputs and of the states.
UNITS = (
    {"Q": 1, "R": 1},
    {"initial_states": 1},
    {"B": -1, "R": -2, "K": 1},
    {"B": 1, "Q": -2, "initial_states": 1, "K": -1},
)


def evaluation(arithmetic: Arithmetic, inputs: Inputs, discrete: bool) -> FeedbackEvaluation:
    data = FeedbackMatrices._make(
        [*(inputs[each.name] for each in _REGULATOR.members), discrete, inputs.get("N")]
    )
    problem = FeedbackProblem(data, arithmetic)
    problem.Sigma0 = problem.Sigma0 * (1 / arithmetic.number(len(data.starts)))
    return FeedbackEvaluation(problem, inputs["K"])


def closed_loop(inputs: Inputs) -> Floats:
    return inputs["A"] + inputs["B"] @ inputs["K"]


def _natural(at: FeedbackEvaluation, _: Inputs) -> Matrix:
    return at.E * 2


def _natural_by_inverse(at: FeedbackEvaluation, _: Inputs) -> Matrix:
    return at.gradient @ at.arithmetic.inv(at.Sigma)


def _gauss_newton(at: FeedbackEvaluation, inputs: Inputs, natural: Compute = _natural) -> Matrix:
    return at.arithmetic.solve(at.curvature, natural(at, inputs))


def _moving(at: FeedbackEvaluation, inputs: Inputs) -> Any:
    """The evaluation in dual numbers, with K moving along V."""
    duals = Duals(at.arithmetic)
    return evaluation(duals, inputs | {"K": duals.moving(at.K, inputs["V"])}, at.problem.discrete)


def _hessian(at: FeedbackEvaluation, inputs: Inputs) -> Matrix:
    return _moving(at, inputs).gradient.rate


def _weighted_hessian(at: FeedbackEvaluation, inputs: Inputs, *, of_P: int, of_Sigma: int) -> Matrix:
    """With these weights on its terms through the rates of P and of Σ."""
    moving, direct = _moving(at, inputs), at.curvature @ inputs["V"]
    return ((direct + (moving.E.rate - direct) * of_P) @ at.Sigma + at.E @ moving.Sigma.rate * of_Sigma) * 2


def _computed(words: str, compute: Compute) -> Slip:
    """The formula reads its replacement from the inputs, so that declared conventions still apply."""
    return words, on_inputs(lambda _: {"compute": compute})


def _untransposed(at: FeedbackEvaluation, inputs: Inputs, compute: Compute) -> Matrix:
    at.P = at.dynamics.lyapunov(at.Q_K)
    return compute(at, inputs)


_PLAIN_INSTEAD = _computed("it returns the gradient itself, not multiplied by Σ⁻¹", lambda at, _: at.gradient)
NATURAL_INSTEAD = "it returns the natural gradient, which lacks the factor Σ"
_GAUSS_NEWTON_SLIPS = (
    _computed("it returns the natural gradient, not divided by the curvature Λ", _natural),
    _computed("Σ⁻¹ is left out", partial(_gauss_newton, natural=lambda at, _: at.gradient)),
    _computed("Λ lacks the term Bᵀ P B", lambda at, _: at.arithmetic.solve(at.problem.R, at.E * 2)),
)
_HESSIAN_SLIPS = tuple(
    _computed(words, partial(_weighted_hessian, of_P=of_P, of_Sigma=of_Sigma))
    for words, of_P, of_Sigma in (
        ("the term 2 E Σ′, through the change of Σ, is missing", 1, 0),
        ("the term with P′, through the change of P, is missing", 0, 1),
        ("the terms with P′ and Σ′ are both missing, which leaves the Gauss–Newton approximation", 0, 0),
        ("the term with P′ is doubled in place of 2 E Σ′, which holds only in the quadratic form", 2, 0),
    )
)
STATE_SLIPS = (
    misread("initial_states", "only the first initial state is used", lambda M: M[:1]),
    misread("initial_states", "only the last initial state is used", lambda M: M[-1:]),
    misread("initial_states", "the initial states are taken as the identity", lambda M: np.eye(M.shape[1])),
)


def _summed(formula: Formula) -> Formula:
    return lambda arithmetic, x: [M * len(x["initial_states"]) for M in formula(arithmetic, x)]


SUMMED = Convention("sum_over_states", "the cost is the sum over the initial states, not their mean", _summed)
HALF_COST = Convention("half_cost", "the cost carries a factor ½", conventions.HALVED.rewrite)


def regulated(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    shape = shape._replace(discrete=discrete, bits=shape.bits * 2 // 3)
    problem, gain = control.controlled_problem(choose, shape, (math.inf,))
    weight = unit_factor(choose, shape, 7)
    return problem._asdict() | {
        "A": np.round(stable_matrix(choose, shape) - problem.B @ gain, 13),
        "Q": problem.Q * weight,
        "R": definite_matrix(choose, len(gain)) * weight,
        "initial_states": problem.initial_states * unit_factor(choose, shape, 4),
        "K": gain,
        "V": nonzero_matrix(choose, *gain.shape),
    }


def _spanning(inputs: Inputs) -> Inputs:
    """With unit vectors among the initial states if they are needed to make Σ definite."""
    states = inputs["initial_states"]
    units = (np.abs(states).max() or 1) * np.eye(states.shape[1])
    spans = np.linalg.matrix_rank(states) == len(units)
    return inputs if spans else inputs | {"initial_states": np.vstack([states, units])}


def unstable(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    """Every state is started and every state has a cost, so the cost diverges."""
    problem, gain = control.controlled_problem(choose, shape.benign, (math.inf,))
    F = estimation.unstable_matrix(choose, shape.benign._replace(discrete=discrete))
    changes = {"A": np.round(F - problem.B @ gain, 13), "Q": definite_matrix(choose, shape.n), "K": gain}
    changes |= {} if discrete else {"R": definite_matrix(choose, len(gain))}
    return problem._asdict() | changes | {"initial_states": np.eye(shape.n)}


def own_regulator(problem: Problem, *, discrete: bool) -> Inputs | None:
    """A problem without a controller gets the optimal one for unit weights."""
    if not isinstance(system := problem.system, LQRProblem) or system.discrete != discrete:
        return None
    inputs = matrices_of(problem) | {"horizon": system.horizon}
    if system.Sigma0 is not None:
        variances, axes = np.linalg.eigh(FLOAT64.matrix(system.Sigma0))
        inputs["initial_states"] = (axes * np.sqrt(system.n * variances.clip(0))).T
    if not problem.policy:
        states, controls = np.eye(system.n), np.eye(system.m)
        plain = FeedbackProblem(
            FeedbackMatrices(inputs["A"], inputs["B"], states, controls, states, discrete)
        )
        inputs["K"] = plain.optimal_gain
    return inputs


def _scalings(powers: tuple[int, ...], discrete: bool, along: bool) -> Iterator[Scaling]:
    """`powers` are those of the result, for each of the `UNITS` and then for time. V has the units of K."""
    for units, power in zip(UNITS, powers, strict=False):
        also = {"V": units["K"]} if along and "K" in units else {}
        yield Scaling(units | also, (power,), 32 if len(units) == 1 else 64)
    if not discrete:
        yield Scaling({"A": 1, "B": 1}, powers[-1:], TIME_BITS)


def _declared(
    name: str,
    discrete: bool,
    compute: Compute,
    powers: tuple[int, ...],
    *,
    result: Quantity = K,
    textbook: Compute | None = None,
    prepare: Callable[[Inputs], Inputs] = dict,
    along: tuple[Quantity, ...] = (),
    slips: tuple[Slip, ...] = (),
    **fields: Any,
) -> Function:
    def formula(route: Compute, arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        return [inputs.get("compute", route)(evaluation(arithmetic, inputs, discrete), inputs)]

    def build(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
        return prepare(regulated(choose, shape, scope, discrete=discrete))

    def from_problem(problem: Problem) -> Inputs | None:
        inputs = own_regulator(problem, discrete=discrete)
        if not inputs or inputs["horizon"] < math.inf:
            return None
        return prepare(inputs | {"V": np.ones_like(inputs["K"])})

    transposed = partial(_untransposed, compute=compute)
    function = Function(
        f"{'continuous_' * (not discrete)}lqr_{name}",
        (_REGULATOR, K, *along),
        (result,),
        formula=partial(formula, compute),
        textbook=partial(formula, textbook or compute),
        discrete=discrete,
        slips=(*slips, _computed("P solves the Lyapunov equation of F, not of Fᵀ", transposed), *STATE_SLIPS),
        supply=Supply(build, 12),
        scalings=tuple(_scalings(powers, discrete, bool(along))),
        in_domain=prepare,
        given_loop=closed_loop,
        from_problem=from_problem,
        moved_off_optimum="K",
        **fields,
    )
    return cross_terms.with_cross_terms(function, cross_terms.N)


def _directions(discrete: bool) -> tuple[Function, ...]:
    cost = "`lqr_cost` over an infinite horizon" if discrete else "`continuous_lqr_cost`"
    return (
        _declared(
            "natural_gradient",
            discrete,
            _natural,
            (1, 0, -1, -1, 0),
            result=Quantity("direction", K.axes),
            meaning=f"∇J Σ⁻¹, where J is {cost}",
            textbook=_natural_by_inverse,
            prepare=_spanning,
            conventions=(conventions.NEGATIVE_FEEDBACK_GAIN, HALF_COST),
            slips=(_PLAIN_INSTEAD, _computed("it returns the Gauss–Newton direction", _gauss_newton)),
        ),
        _declared(
            "gauss_newton",
            discrete,
            _gauss_newton,
            (0, 0, 1, -1, 0),
            result=Quantity("direction", K.axes),
            meaning=f"{'(R + Bᵀ P B)⁻¹' if discrete else 'R⁻¹'} ∇J Σ⁻¹, where J is {cost}",
            textbook=partial(_gauss_newton, natural=_natural_by_inverse),
            prepare=_spanning,
            conventions=(conventions.NEGATIVE_FEEDBACK_GAIN, HALF_COST),
            slips=_GAUSS_NEWTON_SLIPS,
        ),
        _declared(
            "hessian_product",
            discrete,
            _hessian,
            (1, 2, -1, 1, -1),
            result=Quantity("product", K.axes),
            meaning=f"The derivative of ∇J along V, where J is {cost}",
            along=(Quantity("V", K.axes),),
            conventions=(conventions.NEGATIVE_FEEDBACK, SUMMED, HALF_COST),
            slips=_HESSIAN_SLIPS,
        ),
    )


FUNCTIONS = (
    _declared(
        "cost",
        False,
        lambda at, _: as_result(at.arithmetic, at.cost)[0],
        (1, 2, 0, 0, -1),
        result=COST[0],
        meaning="The mean over the initial states of ∫ (xᵀ Q x + uᵀ R u) dt, for ẋ = A x + B u and u = K x",
        conventions=(conventions.NEGATIVE_FEEDBACK, SUMMED, HALF_COST),
        properties=(
            Property(
                "unstable",
                "An unstable closed loop has no finite cost.",
                judges.infinite,
                1 / 4,
                Supply(partial(unstable, discrete=False), 5),
            ),
        ),
    ),
    _declared(
        "gradient",
        False,
        lambda at, _: at.gradient,
        (1, 2, -1, 1, -1),
        result=Quantity("∇K", K.axes),
        meaning="The gradient of `continuous_lqr_cost` with respect to K",
        conventions=(conventions.NEGATIVE_FEEDBACK_GAIN, SUMMED, HALF_COST),
        slips=(_computed(NATURAL_INSTEAD, _natural),),
    ),
    *_directions(discrete=True),
    *_directions(discrete=False),
)
