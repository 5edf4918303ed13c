"""Lyapunov equations."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lqcert.properties import judges
from lqcert.properties.answers import Case
from lqcert.properties.cases import Supply, example, matrices_of, unit_factor
from lqcert.properties.conventions import Convention, dual, instead, on_inputs
from lqcert.properties.definitions import TIME_BITS, Scaling
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Implementation, Scope
from lqcert.properties.judges import Judgement
from lqcert.properties.signatures import Inputs, Quantity
from lqcert.properties.strategies.choices import Choose, definite_matrix, matrix, semidefinite_matrix
from lqcert.properties.strategies.dynamics import Shape, off_symmetry, stable_matrix
from lqcert.properties.strategies.estimation import is_stable
from lqcert.reference.arithmetic import Arithmetic, Matrix
from lqcert.reference.problems import Plant, Problem


def _solution(arithmetic: Arithmetic, inputs: Inputs, *, discrete: bool) -> list[Matrix]:
    dynamics = arithmetic.dynamics(arithmetic.matrix(inputs["A"]), discrete)
    return [dynamics.lyapunov(arithmetic.matrix(inputs["W"]))]


def _residual(arithmetic: Arithmetic, inputs: Inputs, X: Sequence[Matrix], *, discrete: bool) -> list[Matrix]:
    dynamics = arithmetic.dynamics(arithmetic.matrix(inputs["A"]), discrete)
    return [dynamics.residual(dynamics, X[0], arithmetic.matrix(inputs["W"]))]


def _equation(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    """W may be indefinite, as it is in the adjoint equation of the regulariser."""
    n, A = shape.n, off_symmetry(choose, stable_matrix(choose, shape._replace(discrete=discrete)))
    weight = choose((definite_matrix, definite_matrix, semidefinite_matrix, None))
    if weight:
        W = weight(choose, n)
    else:
        upper = np.triu(matrix(choose, n, n))
        W = upper + np.triu(upper, 1).T
    return {"A": A if discrete else A * unit_factor(choose, shape, 5), "W": W * unit_factor(choose, shape, 8)}


def _from_problem(problem: Problem, *, discrete: bool) -> Inputs | None:
    inputs, plant = matrices_of(problem), problem.system
    fits = isinstance(plant, Plant) and plant.discrete == discrete and is_stable(inputs["A"], discrete)
    return inputs | {"W": inputs["W1"]} if fits else None


def _near_overflow(implementation: Implementation, case: Case) -> Judgement:
    """The example is scaled to the top of the implementation's own range."""
    top = float(np.finfo(implementation.declaration.scope.dtype).max) ** 0.96
    return judges.value(implementation, case.with_inputs({"W": case.inputs["W"] * top}))


_I2, _ROTATION = np.eye(2), [[0, 2], [-0.5, 0]]
_NO_SOLUTION = judges.refuses("the equation has no solution")
_ADJOINT = Convention("adjoint", "A is transposed: the adjoint equation is solved", on_inputs(dual), dual)
_UNSTABLE_MATRIX = Property(
    "unstable_matrix",
    "The unique solution is found where A is not stable.",
    judges.value,
    examples=[example(A=[[2, 1], [0, -0.25]], W=_I2), example(A=[[1.5, 2], [-1, 1.5]], W=[[2, 1], [1, 3]])],
)


def _declared(name: str, meaning: str, *properties: Property, discrete: bool) -> Function:
    other = "lyapunov" if discrete else "discrete_lyapunov"
    return Function(
        name,
        (Quantity("A", ("state", "state"), ("stable",)), Quantity("W", ("state", "state"), ("symmetric",))),
        (Quantity("X", ("state", "state"), ("symmetric",)),),
        meaning=meaning,
        formula=partial(_solution, discrete=discrete),
        discrete=discrete,
        residual=partial(_residual, discrete=discrete),
        scalings=(Scaling({"W": 1}, (1,)), *([] if discrete else [Scaling({"A": 1}, (-1,), TIME_BITS)])),
        conventions=(_ADJOINT,),
        slips=(instead(other, partial(_solution, discrete=not discrete)),),
        supply=Supply(partial(_equation, discrete=discrete), 33),
        properties=properties,
        from_problem=partial(_from_problem, discrete=discrete),
        other_names=("dlyap" if discrete else "lyap",),
    )


FUNCTIONS = (
    _declared(
        "lyapunov",
        "X with A X + X Aᵀ + W = 0",
        Property(
            "no_solution",
            "An undamped system, whose equation has no solution, is refused.",
            _NO_SOLUTION,
            examples=[example(A=A, W=_I2) for A in (_ROTATION, [[0, 1], [0, -1]], [[1, 2], [-1, -1]])],
        ),
        Property(
            "not_unique",
            "An equation with many solutions is refused.",
            judges.refuses("the equation has many solutions"),
            examples=[
                example(A=[[-1, 1], [0, 0]], W=[[1, 0], [0, 0]]),
                example(A=[[3, 0], [0, 0]], W=0 * _I2),
            ],
        ),
        Property(
            "near_overflow",
            "A solution near the top of the floating-point range is right.",
            _near_overflow,
            examples=[example(A=[[-0.002, 0.001], [0, -0.004]], W=_I2)],
        ),
        _UNSTABLE_MATRIX,
        discrete=False,
    ),
    _declared(
        "discrete_lyapunov",
        "X with A X Aᵀ − X + W = 0",
        _UNSTABLE_MATRIX,
        Property(
            "unit_root",
            "A unit root, which leaves the equation without a solution, is refused.",
            _NO_SOLUTION,
            examples=[
                example(A=1, W=2),
                example(A=[[1.5, -0.5], [1, 0]], W=_I2),
                example(A=_ROTATION, W=_I2),
            ],
        ),
        discrete=True,
    ),
)
