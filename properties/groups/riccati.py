"""Riccati equations and their gains. A regulator's equation is a filter's, for the transposed system."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import linalg

from lqcert.properties import cross_terms, judges, textbook
from lqcert.properties.answers import Case
from lqcert.properties.cases import Supply, example, matrices_of
from lqcert.properties.conventions import NEGATIVE_FEEDBACK_GAIN, Convention, Slip, dual, instead, on_inputs
from lqcert.properties.definitions import TIME_BITS, Scaling
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Implementation, Scope
from lqcert.properties.judges import Judgement
from lqcert.properties.signatures import Inputs, Quantity, Values
from lqcert.properties.strategies import estimation
from lqcert.properties.strategies.choices import Choose
from lqcert.properties.strategies.dynamics import Shape
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Floats, Matrix
from lqcert.reference.estimation import PlantModel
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
    cross = {"N": plant["W12"]} if "W12" in plant else {}
    return {"A": plant["A"].T, "B": plant["C"].T, "Q": plant["W1"], "R": plant["W2"], **cross}


def _model(arithmetic: Arithmetic, inputs: Inputs, discrete: bool) -> PlantModel:
    A, C, W1, W2 = (inputs[each.name] for each in (_REGULATION if "B" in inputs else _FILTERING))
    A, C = (A.T, C.T) if "B" in inputs else (A, C)
    W12 = inputs.get("N", inputs.get("W12"))
    return PlantModel(SimpleNamespace(A=A, C=C, W1=W1, W2=W2, G=C, W12=W12, discrete=discrete), arithmetic)


def _stabilising_solution(model: PlantModel) -> Matrix:
    """Float64 serves only to try out slips, whose ill-posed equations would keep a proving solver busy."""
    if model.arithmetic is FLOAT64:
        solve = linalg.solve_discrete_are if model.discrete else linalg.solve_continuous_are
        weights = ((W + W.mT) * 0.5 for W in (model.W1, model.W2))
        return FLOAT64.matrix(solve(model.A.mT, model.C.mT, *weights, s=model.W12))
    return model.P


def _residual(arithmetic: Arithmetic, inputs: Inputs, P: Sequence[Matrix], *, discrete: bool) -> list[Matrix]:
    return [_model(arithmetic, inputs, discrete).riccati.residual((P[0] + P[0].mT) * 0.5)]


def _equation(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool, regulator: bool) -> Inputs:
    build = choose((estimation.stable_plant, estimation.detectable_plant))
    plant = build(choose, shape._replace(discrete=discrete, bits=shape.bits * 2 // 3))
    if choose((False, False, False, True)):
        plant = estimation.with_singular_noise(choose, plant)
    if shape.family == "badly_scaled":
        # The last sensor is read in a far larger unit.
        scales = np.ones((len(plant.C), 1))
        scales[-1] = 2.0 ** -(choose((0, 2, 4, 4)) * shape.bits // 3)
        plant = plant._replace(C=plant.C * scales, W2=plant.W2 * scales * scales.T)
    elif shape.family == "benign" and build is estimation.stable_plant and choose((False, True)):
        # The plant is barely disturbed, so that P is near the thresholds that code cleans up with.
        plant = plant._replace(W1=plant.W1 * 2.0 ** -(3 * shape.bits + choose((0, 1, 2, 3))))
    return _as_regulator(plant._asdict()) if regulator else plant._asdict()


def _from_problem(problem: Problem, *, discrete: bool, regulator: bool) -> Inputs | None:
    inputs, system = matrices_of(problem), problem.system
    fits = isinstance(system, Plant) or (regulator and isinstance(system, LQRProblem))
    if not (fits and system.discrete == discrete):
        return None
    inputs = _as_regulator(inputs) if regulator and isinstance(system, Plant) else inputs
    return inputs if is_positive_definite(inputs["R" if regulator else "W2"]) else None


def _in_domain(inputs: Inputs, *, discrete: bool) -> Inputs | None:
    """A mode that is not stable must have noise, or a cost: iterations that start from zero need that."""
    A, weight = (inputs["A"].T, inputs["Q"]) if "B" in inputs else (inputs["A"], inputs["W1"])
    return inputs if estimation.is_controllable(A, weight) or estimation.is_stable(A, discrete) else None


def _scalings(names: Sequence[str], *, gain: bool, discrete: bool) -> Iterator[Scaling]:
    """The units of the weights, of the sensors or inputs, of the states, and of time."""
    A, C, W1, W2 = names
    yield Scaling({W1: 1, W2: 1}, (0 if gain else 1,))
    yield Scaling({C: 1, W2: 2}, (-1 if gain else 0,))
    yield Scaling({C: -1, W1: 2}, (1 if gain else 2,))
    if not discrete:
        yield Scaling({A: 1, W1: 1, W2: -1}, (1 if gain else 0,), TIME_BITS)


def _asymmetric(implementation: Implementation, case: Case) -> Judgement:
    """The answer is that of the symmetric weight; the weight that is sent is one rounding off."""
    scope, key = implementation.declaration.scope, "W1" if "W1" in case.inputs else "Q"
    case.answer(scope.roundoff)
    skewed = copy(case)
    skewed.inputs = case.inputs | {key: case.inputs[key] + np.triu(case.inputs[key], 1) * 2 * scope.roundoff}
    return judges.value(implementation, skewed)


def _advisories(discrete: bool, regulator: bool) -> Iterator[Property]:
    """Ill-posed and extreme inputs, of kinds on which well-known libraries have gone wrong."""

    def advisory(name: str, statement: str, judge: judges.Judge, *systems: tuple[Any, ...]) -> Property:
        plants = [example(A=A, C=C, W1=W1, W2=W2) for A, C, W1, W2 in systems]
        examples = [*map(_as_regulator, plants)] if regulator else plants
        return Property(name, statement, judge, examples=examples)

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
        judges.half_the_digits,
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


_DUAL_FORM = Convention(
    "dual_form",
    "the first two arguments are transposed: the regulator's and the filter's equations are exchanged",
    on_inputs(dual),
    dual,
    transposes="arguments",
)


def _declared(name: str, result: Quantity, meaning: str, *other_names: str) -> Function:
    discrete, regulator = name.startswith("discrete"), result is _K or name == "discrete_riccati"

    def formula(
        solve: Callable[[PlantModel], Matrix], arithmetic: Arithmetic, inputs: Inputs
    ) -> list[Matrix]:
        model = _model(arithmetic, inputs, discrete)
        P, equation = solve(model), model.riccati
        if result is _P:
            return [P]
        L = equation.update_gain(P) if name == "discrete_filter_gain" else equation.gain(P)
        return [-L.mT if regulator else L]

    def resulting_loop(inputs: Inputs, values: Values) -> Floats:
        A, M = inputs["A"], values[0]
        if result is _P:
            return FLOAT64.matrix(_model(FLOAT64, inputs, discrete).riccati.closed_loop(M))
        if regulator:
            return A + inputs["B"] @ M
        return A - (A @ M if name == "discrete_filter_gain" else M) @ inputs["C"]

    parameters = _REGULATION if regulator else _FILTERING
    function = Function(
        name,
        parameters,
        (result,),
        other_names,
        meaning=meaning,
        formula=partial(formula, _stabilising_solution),
        textbook=partial(formula, textbook.pencil_solution),
        discrete=discrete,
        residual=partial(_residual, discrete=discrete) if result is _P else None,
        scalings=tuple(
            _scalings([each.name for each in parameters], gain=result is not _P, discrete=discrete)
        ),
        resulting_loop=resulting_loop,
        in_domain=partial(_in_domain, discrete=discrete),
        other_root="a root of the Riccati equation that is not the stabilising one",
        conventions={_P: (_DUAL_FORM,), _K: (NEGATIVE_FEEDBACK_GAIN,), _L: ()}[result],
        supply=Supply(partial(_equation, discrete=discrete, regulator=regulator), 20 if result is _P else 12),
        properties=tuple(_advisories(discrete, regulator)),
        from_problem=partial(_from_problem, discrete=discrete, regulator=regulator),
    )
    return cross_terms.with_cross_terms(
        function, cross_terms.N if regulator else cross_terms.W12, absorbed=True
    )


_DARE = "Aᵀ P A − P − Aᵀ P B (R + Bᵀ P B)⁻¹ Bᵀ P A + Q = 0"
_UPDATE, _DLQE = "P Cᵀ (W2 + C P Cᵀ)⁻¹", ("dlqe", "discrete_kalman_gain")
_ALL = (
    _declared("riccati", _P, "The stabilising P with A P + P Aᵀ − P Cᵀ W2⁻¹ C P + W1 = 0", "care"),
    _declared("discrete_riccati", _P, f"The stabilising P with {_DARE}", "dare"),
    _declared("kalman_gain", _L, "L = P Cᵀ W2⁻¹, in continuous time", "lqe"),
    _declared("discrete_predictor_gain", _L, f"L = A {_UPDATE}, whose error follows A − L C", *_DLQE),
    _declared("discrete_filter_gain", _L, f"L = {_UPDATE}, the gain of the measurement update", *_DLQE),
    _declared("lqr_gain", _K, "The optimal K of u = K x, in continuous time", "lqr"),
    _declared("discrete_lqr_gain", _K, "The optimal K of u = K x, in discrete time", "dlqr"),
)
# Each may be written in place of another with the same result.
_INSTEAD: dict[Function, Slip] = {f: instead(f.name, f.formula) for f in _ALL[::-1]}
FUNCTIONS = tuple(
    replace(f, slips=(*f.slips, *(_INSTEAD[g] for g in _INSTEAD if g is not f and g.results == f.results)))
    for f in _ALL
)
