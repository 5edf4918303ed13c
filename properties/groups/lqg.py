"""The LQG cost of a dynamic controller without feedthrough, and its gradient, in both time domains."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from lqcert.properties import cross_terms, judges
from lqcert.properties.cases import Supply, example, unit_factor
from lqcert.properties.conventions import Convention, Formula, misread, on_inputs
from lqcert.properties.definitions import COST, TIME_BITS, Scaling, as_result
from lqcert.properties.functions import Function, Property
from lqcert.properties.groups import regulators
from lqcert.properties.implementations import Scope
from lqcert.properties.signatures import Group, Inputs, Quantity
from lqcert.properties.strategies import estimation
from lqcert.properties.strategies.choices import Choose, definite_matrix, matrix, nonzero_matrix, proved
from lqcert.properties.strategies.dynamics import Shape, growth, stable_matrix
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Floats, Matrix
from lqcert.reference.estimation import PlantMatrices, PlantModel, Realization
from lqcert.reference.loop import Compensator, OutputFeedback
from lqcert.reference.lqg import LQGEvaluation, LQGMatrices, LQGModel, LQGProblem
from lqcert.reference.problems import Problem

_SYSTEM = Group(
    "system",
    (
        regulators.A,
        regulators.B,
        Quantity("C", ("measurement", "state")),
        regulators.Q,
        regulators.R,
        Quantity("W1", ("state", "state"), ("semidefinite",)),
        Quantity("W2", ("measurement", "measurement"), ("definite",)),
    ),
)
_CONTROLLER = Group(
    "controller",
    (
        Quantity("A_K", ("filter_state", "filter_state")),
        Quantity("B_K", ("filter_state", "measurement")),
        Quantity("C_K", ("input", "filter_state")),
    ),
)


def _evaluation(arithmetic: Arithmetic, inputs: Inputs, discrete: bool) -> LQGEvaluation:
    A, B, C, Q, R, W1, W2 = (inputs[each.name] for each in _SYSTEM.members)
    N, W12 = inputs.get("N", 0 * B), inputs.get("W12", 0 * C.T)
    model = LQGModel(LQGMatrices(A, B, C, Q, R, W1, W2, N, W12, discrete), arithmetic)
    return LQGEvaluation(
        model, Compensator(inputs["A_K"], inputs["B_K"], inputs["C_K"], np.zeros((len(R), len(C))))
    )


def _closed_loop(inputs: Inputs) -> Floats:
    return FLOAT64.matrix(_evaluation(FLOAT64, inputs, False).loop.F)


def _observer_based(choose: Choose, shape: Shape, inputs: Inputs) -> Realization:
    """The regulator's K on a Kalman filter for unit noises, in another basis."""
    A, B, C, K = (inputs[name] for name in "ABCK")
    L = PlantModel(PlantMatrices(A, C, np.eye(len(A)), np.eye(len(C)), C, shape.discrete)).kalman_gain
    return estimation.in_another_basis(choose, Realization(A + B @ K - L @ C, L, K))


def _loop(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    """A stable plant with a weak controller of any order, or any plant with a disturbed observer."""
    inputs = regulators.regulated(choose, shape, scope, discrete=discrete)
    shape = shape._replace(discrete=discrete, bits=shape.bits // 2)
    n, m, p = shape.n, len(inputs["K"]), math.ceil(shape.n / 2) + choose((0, 1))
    noise = unit_factor(choose, shape, 7)
    inputs |= {"W1": definite_matrix(choose, n) * noise, "W2": definite_matrix(choose, p) * noise}
    inputs["C"] = C = nonzero_matrix(choose, p, n)
    if choose((False, True)) and inputs["K"].any() and estimation.is_controllable(inputs["A"].T, C.T):
        start = _observer_based(choose, shape, inputs)
        change = [matrix(choose, M.shape[0], M.shape[1]) / 8 for M in start]
    else:
        inputs["A"], q = stable_matrix(choose, shape), choose((n, 1, n, n + 1))
        A_K = stable_matrix(choose, shape.benign._replace(n=q))
        start = Realization(A_K, nonzero_matrix(choose, q, p), np.zeros((m, q)))
        change = [0 * A_K, np.zeros((q, p)), nonzero_matrix(choose, m, q)]

    def moved(size: float) -> Inputs:
        return inputs | Realization(*(M + size * D for M, D in zip(start, change, strict=True)))._asdict()

    # At least half of the start's margin of stability is kept.
    limit, size = (growth(_closed_loop(moved(0)), discrete) + discrete) / 2, 1.0
    while size and growth(_closed_loop(moved(size)), discrete) > limit:
        size = size / 2 if size > 2.0**-30 else 0
    return moved(size)


def _unstable(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    """The noises excite every mode of the loop, and the cost sees every one, so it diverges."""
    shape = shape.benign._replace(discrete=discrete)

    def build(choose: Choose) -> Inputs:
        inputs = _loop(choose, shape, scope, discrete=discrete) | {"Q": definite_matrix(choose, shape.n)}
        name = choose(("A", "A_K"))
        return inputs | {name: estimation.unstable_matrix(choose, shape._replace(n=len(inputs[name])))}

    def diverges(x: Inputs) -> bool:
        pairs = (x["A_K"], x["B_K"]), (x["A_K"].T, x["C_K"].T)
        grows = growth(_closed_loop(x), discrete) > discrete + 2.0**-6
        return grows and all(estimation.is_controllable(*pair) for pair in pairs)

    return proved(choose, build, diverges)


def _from_problem(problem: Problem, *, discrete: bool) -> Inputs | None:
    """A problem without a controller gets the optimal one."""
    system, policy = problem.system, problem.policy
    if not isinstance(system, LQGProblem) or system.discrete != discrete:
        return None
    if not isinstance(policy, OutputFeedback):
        controller = LQGModel(system).optimal_controller()
    elif policy.has_feedthrough:
        return None
    else:
        controller = policy.compensator(FLOAT64, *map(FLOAT64.matrix, (system.A, system.B, system.C)))
    inputs = example(**system.matrices(), **controller._asdict())
    if not (system.N.any() or system.W12.any()):
        del inputs["N"], inputs["W12"]
    return inputs


def _negated_output(inputs: Inputs) -> Inputs:
    return inputs | {"C_K": -inputs["C_K"]}


def _with_negated_output(formula: Formula) -> Formula:
    def rewritten(arithmetic: Arithmetic, inputs: Inputs) -> Sequence[Matrix]:
        results = on_inputs(_negated_output)(formula)(arithmetic, inputs)
        return [*results[:2], *(-by_C_K for by_C_K in results[2:])]

    return rewritten


_CONVENTIONS = (
    Convention(
        "negative_feedback", "the control is u = −C_K ξ, not u = C_K ξ", _with_negated_output, _negated_output
    ),
    regulators.HALF_COST,
)
_SLIPS = (
    misread("W2", "the measurement noise is left out: B_K W2 B_Kᵀ does not drive the loop", lambda M: 0 * M),
    misread("R", "the cost of the control is left out: C_Kᵀ R C_K is not in the weight", lambda M: 0 * M),
)


# The units of the cost, the noises, the sensors, the inputs and, last, of time.
# The results are the cost and the three blocks of its gradient.
_SCALINGS = (
    Scaling({"Q": 1, "R": 1}, (1, 1, 1, 1)),
    Scaling({"W1": 1, "W2": 1}, (1, 1, 1, 1)),
    Scaling({"C": 1, "W2": 2, "B_K": -1}, (0, 0, 1, 0)),
    Scaling({"B": -1, "R": -2, "C_K": 1}, (0, 0, 0, -1)),
    Scaling({"A": 1, "B": 1, "A_K": 1, "B_K": 1, "W1": 1, "W2": -1}, (0, -1, -1, 0), TIME_BITS),
)


def _declared(discrete: bool) -> tuple[Function, Function]:
    time = "discrete" if discrete else "continuous"

    def cost(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        return as_result(arithmetic, _evaluation(arithmetic, inputs, discrete).cost)

    shared = partial(
        Function,
        parameters=(_SYSTEM, _CONTROLLER),
        discrete=discrete,
        conventions=_CONVENTIONS,
        slips=_SLIPS,
        supply=Supply(partial(_loop, discrete=discrete), 6),
        from_problem=partial(_from_problem, discrete=discrete),
    )
    scalings = _SCALINGS[:-1] if discrete else _SCALINGS
    unstable = Supply(partial(_unstable, discrete=discrete), 4)
    return (
        shared(
            f"{time}_lqg_cost",
            results=COST,
            other_names=("lqg_cost",),
            meaning=f"The steady mean of xᵀ Q x + uᵀ R u under the controller, in {time} time",
            formula=cost,
            scalings=tuple(each._replace(results=each.results[:1]) for each in scalings),
            properties=(
                Property(
                    "unstable", "An unstable loop has no finite cost.", judges.infinite, 1 / 8, unstable
                ),
            ),
        ),
        shared(
            f"{time}_lqg_gradient",
            results=tuple(Quantity(f"∇{each.name}", each.axes) for each in _CONTROLLER.members),
            other_names=("lqg_gradient",),
            meaning=f"The gradient of `{time}_lqg_cost`, as (∇A_K, ∇B_K, ∇C_K)",
            formula=lambda arithmetic, inputs: _evaluation(arithmetic, inputs, discrete).gradient[:3],
            scalings=tuple(each._replace(results=each.results[1:]) for each in scalings),
            moved_off_optimum="C_K",
        ),
    )


FUNCTIONS = tuple(
    cross_terms.with_cross_terms(function, cross_terms.N, cross_terms.W12)
    for discrete in (False, True)
    for function in _declared(discrete)
)
