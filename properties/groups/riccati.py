"""Riccati equations and their gains. A regulator's equation is a filter's, for the transposed system."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from lqcert.properties import judges, textbook
from lqcert.properties.answers import Case, shaped, size_of
from lqcert.properties.cases import Supply, example, matrices_of
from lqcert.properties.conventions import NEGATIVE_FEEDBACK_GAIN, Convention, Formula, Slip, on_inputs
from lqcert.properties.definitions import Scaling
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Implementation, Scope
from lqcert.properties.judges import Judgement
from lqcert.properties.signatures import Inputs, Quantity
from lqcert.properties.strategies import estimation, regimes
from lqcert.properties.strategies.choices import Choose
from lqcert.properties.strategies.dynamics import Shape
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.estimation import PlantMatrices, PlantModel
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.problems import LQRProblem, Plant, Problem

_FILTERING = (
    Quantity("A", ("state", "state")),
    Quantity("C", ("measurement", "state")),
    Quantity("W1", ("state", "state"), ("semidefinite",)),
    Quantity("W2", ("measurement", "measurement"), ("definite",)),
)
_REGULATION = (
    Quantity("A", ("state", "state")),
    Quantity("B", ("state", "input")),
    Quantity("Q", ("state", "state"), ("semidefinite",)),
    Quantity("R", ("input", "input"), ("definite",)),
)
_P = Quantity("P", ("state", "state"), ("semidefinite",))
_L, _K = Quantity("L", ("state", "measurement")), Quantity("K", ("input", "state"))


def _as_regulator(plant: Inputs) -> Inputs:
    return {"A": plant["A"].T, "B": plant["C"].T, "Q": plant["W1"], "R": plant["W2"]}


def _model(arithmetic: Arithmetic, inputs: Inputs, discrete: bool) -> PlantModel:
    if "B" in inputs:
        matrices = inputs["A"].T, inputs["B"].T, inputs["Q"], inputs["R"]
    else:
        matrices = inputs["A"], inputs["C"], inputs["W1"], inputs["W2"]
    return PlantModel(PlantMatrices(*matrices, G=matrices[1], discrete=discrete), arithmetic)


def _stabilising_solution(model: PlantModel) -> Matrix:
    """Float64 serves only to try out slips, whose ill-posed equations would keep a proving solver busy."""
    if model.arithmetic is FLOAT64:
        solve = linalg.solve_discrete_are if model.discrete else linalg.solve_continuous_are
        P: Matrix = solve(model.A.mT, model.C.mT, *((W + W.mT) * 0.5 for W in (model.W1, model.W2)))
        return P
    return model.P


def _formula(
    result: Callable[[RiccatiEquation, Matrix], Matrix], discrete: bool, solve: Callable[[PlantModel], Matrix]
) -> Formula:
    def formula(arithmetic: Arithmetic, inputs: Inputs) -> list[Matrix]:
        model = _model(arithmetic, inputs, discrete)
        return [result(model.riccati, solve(model))]

    return formula


def _residual(arithmetic: Arithmetic, inputs: Inputs, P: Sequence[Matrix], *, discrete: bool) -> list[Matrix]:
    return [_model(arithmetic, inputs, discrete).riccati.residual((P[0] + P[0].mT) * 0.5)]


def _equation(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool, regulator: bool) -> Inputs:
    build = choose((estimation.stable_plant, estimation.detectable_plant))
    plant = build(choose, shape._replace(discrete=discrete, bits=shape.bits * 2 // 3))
    if choose((False, False, False, True)):
        plant = estimation.with_singular_noise(choose, plant)
    if shape.family == "badly_scaled":
        plant = regimes.with_sensor_units(choose, shape, plant)
    elif shape.family == "benign" and build is estimation.stable_plant and choose((False, True)):
        plant = regimes.with_faint_noise(choose, shape, plant)
    return _as_regulator(plant._asdict()) if regulator else plant._asdict()


def _from_problem(problem: Problem, *, discrete: bool, regulator: bool) -> Inputs | None:
    inputs, system = matrices_of(problem), problem.system
    if isinstance(system, Plant) and system.discrete == discrete:
        return _as_regulator(inputs) if regulator else inputs
    fits = isinstance(system, LQRProblem) and discrete and regulator and is_positive_definite(inputs["R"])
    return inputs if fits else None


def _asymmetric(implementation: Implementation, case: Case) -> Judgement:
    """The answer is that of the symmetric weight; the weight that is sent is one rounding off."""
    scope, key = implementation.declaration.scope, "W1" if "W1" in case.inputs else "Q"
    case.answer(scope.roundoff)
    skewed = copy(case)
    skewed.inputs = case.inputs | {key: case.inputs[key] + np.triu(case.inputs[key], 1) * 2 * scope.roundoff}
    return judges.value(implementation, skewed)


def _half_the_digits(implementation: Implementation, case: Case) -> Judgement:
    """For a benign problem in units that swamp the noise model, as it does not assume balancing."""
    expected = case.verified
    assert expected
    tolerance = implementation.declaration.scope.roundoff**0.5 * size_of(expected)
    obtained = shaped(implementation.call(case.function.name, case.inputs), case, tolerance)
    if size_of([obtained[0] - expected[0]]) <= tolerance:
        return judges.PASSED
    return Judgement("failed", "over half of the digits are wrong", expected, obtained)


def _advisories(discrete: bool, regulator: bool) -> Iterator[Property]:
    """Ill-posed and extreme inputs, of kinds on which well-known libraries have gone wrong."""

    def advisory(name: str, statement: str, judge: judges.Judge, *systems: tuple[Any, ...]) -> Property:
        plants = [example(A=A, C=C, W1=W1, W2=W2) for A, C, W1, W2 in systems]
        return Property(
            name, statement, judge, examples=[*map(_as_regulator, plants)] if regulator else plants
        )

    I2, second = np.eye(2), np.diag([0, 1])
    weight = [[40.3, 17.1, -9.7], [17.1, 30.9, 12.3], [-9.7, 12.3, 25.1]]
    unsolvable: list[tuple[Any, ...]] = [
        ([[0, 0], [1, -1]], I2, second, I2),
        ([[0, 1], [0, 0]], [[1, 0]], I2 - second, 1),
        ([[1, 0], [0, -1]], [[0, 1]], I2, 1),
    ]
    if discrete:
        unsolvable = [([[1, 0], [1, 0.5]], I2, second, I2), ([[2, 0], [0, 0.5]], [[0, 1]], I2, 1)]
    yield advisory(
        "no_stabilising_solution",
        "A marginal mode without noise or cost, or a hidden unstable one, is refused.",
        judges.refuses("the equation has no stabilising solution"),
        *unsolvable,
    )
    yield advisory(
        "rounding_asymmetry",
        "A weight that is symmetric but for rounding is accepted.",
        _asymmetric,
        ([[-0.5, 1, 0], [0, -0.5, 1], [0, 0, -0.25]], [[1, 0, 1], [0, 1, 0]], weight, I2),
    )
    yield advisory(
        "small_units",
        "Weights that are all tiny, as variances in SI units may be, are solved.",
        _half_the_digits,
        *(([[-0.5, 1], [0, -0.25]], [[1, 0.5]], size * I2, size) for size in (1e-10, 1e-14)),
    )
    if discrete:
        yield advisory(
            "weak_coupling",
            "One tiny entry, which misleads balancing, costs no digits.",
            judges.value,
            ([[-1.25, -4e-10], [0, -0.5]], [[-1.1, 0], [1.2, 0]], I2, np.diag([0.5, 1])),
        )
        yield advisory(
            "nilpotent",
            "A pure delay, whose A has no inverse, is solved.",
            judges.value,
            *((np.eye(n, k=-1), np.eye(n)[-1:], np.diag(range(1, n + 1)), 1) for n in (2, 3)),
        )
        yield advisory(
            "singular_weight",
            "A large weight of rank one is solved.",
            judges.value,
            ([[0.75, -0.5], [1, 1]], [[1, 0.25]], np.outer([64, -1], [64, -1]), 1),
        )


def _dual(inputs: Inputs) -> Inputs:
    return inputs | {key: inputs[key].T for key in ("A", "B", "C") if key in inputs}


_DUAL_FORM = Convention(
    "dual_form",
    "the first two arguments are transposed: the regulator's and the filter's equations are exchanged",
    on_inputs(_dual),
    _dual,
    transposes="arguments",
)


def _declared(
    name: str,
    parameters: tuple[Quantity, ...],
    result: Quantity,
    compute: Callable[[RiccatiEquation, Matrix], Matrix],
    meaning: str,
    other_names: tuple[str, ...],
) -> Function:
    discrete, regulator, is_gain = name.startswith("discrete"), parameters is _REGULATION, result is not _P
    weights = {parameter.name: 1 for parameter in parameters if parameter.symmetric}
    return Function(
        name,
        parameters,
        (result,),
        meaning=meaning,
        formula=_formula(compute, discrete, _stabilising_solution),
        textbook=_formula(compute, discrete, textbook.pencil_solution),
        discrete=discrete,
        residual=None if is_gain else partial(_residual, discrete=discrete),
        other_root="a root of the Riccati equation that is not the stabilising one",
        scalings=(Scaling(weights, (0 if is_gain else 1,)),),
        conventions={_P: (_DUAL_FORM,), _K: (NEGATIVE_FEEDBACK_GAIN,), _L: ()}[result],
        supply=Supply(partial(_equation, discrete=discrete, regulator=regulator), 12 if is_gain else 20),
        properties=tuple(_advisories(discrete, regulator)),
        from_problem=partial(_from_problem, discrete=discrete, regulator=regulator),
        other_names=other_names,
    )


def _confusable(*functions: Function) -> list[Function]:
    """Each may be written in place of another."""

    def instead(other: Function) -> Slip:
        return f"it computes {other.name} instead", lambda _: other.formula

    return [
        replace(function, slips=tuple(instead(other) for other in functions[::-1] if other is not function))
        for function in functions
    ]


def _solution(equation: RiccatiEquation, P: Matrix) -> Matrix:
    return P


def _regulator_gain(equation: RiccatiEquation, P: Matrix) -> Matrix:
    return -equation.gain(P).mT


FUNCTIONS = (
    *_confusable(
        _declared(
            "riccati",
            _FILTERING,
            _P,
            _solution,
            "The stabilising P with A P + P Aᵀ − P Cᵀ W2⁻¹ C P + W1 = 0",
            ("care",),
        ),
        _declared(
            "discrete_riccati",
            _REGULATION,
            _P,
            _solution,
            "The stabilising P with Aᵀ P A − P − Aᵀ P B (R + Bᵀ P B)⁻¹ Bᵀ P A + Q = 0",
            ("dare",),
        ),
    ),
    *_confusable(
        _declared(
            "kalman_gain", _FILTERING, _L, RiccatiEquation.gain, "L = P Cᵀ W2⁻¹, in continuous time", ("lqe",)
        ),
        _declared(
            "discrete_predictor_gain",
            _FILTERING,
            _L,
            RiccatiEquation.gain,
            "L = A P Cᵀ (W2 + C P Cᵀ)⁻¹, whose error follows A − L C",
            ("dlqe", "discrete_kalman_gain"),
        ),
        _declared(
            "discrete_filter_gain",
            _FILTERING,
            _L,
            RiccatiEquation.update_gain,
            "L = P Cᵀ (W2 + C P Cᵀ)⁻¹, the gain of the measurement update",
            ("dlqe", "discrete_kalman_gain"),
        ),
    ),
    *_confusable(
        _declared(
            "lqr_gain",
            _REGULATION,
            _K,
            _regulator_gain,
            "The optimal K of u = K x, in continuous time",
            ("lqr",),
        ),
        _declared(
            "discrete_lqr_gain",
            _REGULATION,
            _K,
            _regulator_gain,
            "The optimal K of u = K x, in discrete time",
            ("dlqr",),
        ),
    ),
)
