"""Output estimation: the loss of a filter, its regulariser, their gradients, and reconditioning."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lqcert.properties import judges
from lqcert.properties.answers import size_of
from lqcert.properties.cases import Supply, example, matrices_of, seeded, unit_factor
from lqcert.properties.conventions import Formula, ignored
from lqcert.properties.definitions import COST, Comparison, Scaling, as_result
from lqcert.properties.functions import Function, Property
from lqcert.properties.implementations import Scope
from lqcert.properties.signatures import Group, Inputs, Quantity
from lqcert.properties.strategies import estimation, regimes
from lqcert.properties.strategies.choices import Choose, proved
from lqcert.properties.strategies.dynamics import Shape
from lqcert.properties.textbook import ClosedLoop
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix
from lqcert.reference.estimation import FilterEvaluation, PlantMatrices, PlantModel, Realization
from lqcert.reference.problems import Filter, Plant, Problem

PLANT = Group(
    "plant",
    (
        Quantity("A", ("state", "state"), ("stable",)),
        Quantity("C", ("measurement", "state")),
        Quantity("W1", ("state", "state"), ("definite",)),
        Quantity("W2", ("measurement", "measurement"), ("definite",)),
        Quantity("G", ("output", "state")),
    ),
)
FILTER = Group(
    "filter",
    (
        Quantity("A_K", ("filter_state", "filter_state"), ("stable",)),
        Quantity("B_K", ("filter_state", "measurement")),
        Quantity("C_K", ("output", "filter_state")),
    ),
)
NEW_FILTER = tuple(Quantity(name, axes) for name, axes, _ in FILTER.members)
_GRADIENT = tuple(Quantity(f"∇{name}", axes) for name, axes, _ in FILTER.members)
# Beyond this order Σ12 is as a rule singular to float64, and verifying it would only cost time.
_LARGEST_REGULARISED = 16


def plant_of(inputs: Inputs) -> PlantMatrices:
    return PlantMatrices(*(inputs[member.name] for member in PLANT.members))


def filter_of(inputs: Inputs) -> Realization:
    return Realization(*(inputs[member.name] for member in FILTER.members))


def filter_at(
    arithmetic: Arithmetic, inputs: Inputs, route: type[FilterEvaluation] = FilterEvaluation
) -> FilterEvaluation:
    return route(PlantModel(plant_of(inputs), arithmetic), filter_of(inputs))


def orthogonal_invariants(arithmetic: Arithmetic, inputs: Inputs, K: Sequence[Matrix]) -> list[Matrix]:
    """‖A_K‖, Mᵀ M, C_K M and C_K C_Kᵀ, where M = [B_K, Â B_K, …, Âⁿ B_K] and Â = A_K / ‖A_K‖.

    Two controllable filters share these exactly when an orthogonal change of basis maps one to the other.
    """
    A_K, B_K, C_K = K
    size = arithmetic.norm(A_K)
    unit, columns = arithmetic.scale(1 / size, A_K), [B_K]
    for _ in range(A_K.shape[0]):
        columns.append(unit @ columns[-1])
    M = arithmetic.block([columns])
    return [*as_result(arithmetic, size), M.mT @ M, C_K @ M, C_K @ C_K.mT]


UP_TO_ROTATION = Comparison("orthogonal_invariants", orthogonal_invariants, "an orthogonal change of basis")
UNCHANGED = ("it returns the filter that it was given", lambda _: lambda _, inputs: filter_of(inputs))


def _plant(choose: Choose, shape: Shape, scope: Scope, *, regular: bool) -> PlantMatrices:
    """Σ12 loses digits quickly as states outnumber sensors, so the regulariser gets more of these."""
    if regular:
        plant = estimation.stable_plant(choose, shape._replace(bits=shape.bits // 2), shape.n - 1)
    else:
        plant = estimation.stable_plant(choose, shape._replace(bits=shape.bits * 2 // 3))
    noise = unit_factor(choose, shape, 8) if not regular else 1.0
    plant = plant._replace(A=regimes.off_symmetry(choose, plant.A), W1=plant.W1 * noise, W2=plant.W2 * noise)
    return plant._replace(G=np.eye(shape.n)) if scope.only_identity_G else plant


def _joined(plant: PlantMatrices, K: Realization) -> Inputs:
    return plant._asdict() | K._asdict()


def _any_filter(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    plant = _plant(choose, shape, scope, regular=False)
    kind = choose(
        ("stable",) * 4
        + ("family", "family", "near_optimal", "other_order") * 2
        + ("uninformative", "stationary")
    )
    if kind == "family":
        return _joined(plant, estimation.stable_filter(choose, plant, family=shape.family))
    if kind == "near_optimal" and scope.dtype != "float64":
        return _joined(plant, estimation.near_optimal_filter(choose, plant, digits=1))
    return _joined(plant, estimation.FILTERS[kind](choose, plant))


def informative_filter(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    def build(choose: Choose) -> tuple[PlantMatrices, Realization]:
        plant = _plant(choose, shape, scope, regular=True)
        if choose((False, True)) or shape.n > 4:
            K = estimation.near_optimal_filter(choose, plant, digits=choose((1, 2)))
            return plant, estimation.in_another_basis(choose, K) if choose((False, True)) else K
        return plant, estimation.stable_filter(choose, plant)

    def difficulty(inputs: Inputs) -> float:
        at = filter_at(FLOAT64, inputs)
        return abs(at.regularizer) * size_of([at.Sigma])

    # Float32 has no digits to spare for a poorly conditioned Z, so it gets the best of several.
    pairs = [
        proved(choose, build, lambda pair: estimation.is_informative(*pair))
        for _ in range(1 if scope.dtype == "float64" else 8)
    ]
    with np.errstate(all="ignore"):
        return min((_joined(*pair) for pair in pairs), key=difficulty)


def _in_any_units(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """An informative filter, at a level of noise that may put all of Σ under any fixed floor."""
    inputs, noise = informative_filter(choose, shape, scope), unit_factor(choose, shape, 8)
    return inputs | {key: inputs[key] * noise for key in ("W1", "W2")}


def at_any_stage(choose: Choose, inputs: Inputs) -> Inputs:
    """The filter as it is, or as it would be in the middle of a run."""
    if choose((False, False, False, False, True)):
        return inputs | regimes.nearly_reconditioned(choose, plant_of(inputs), filter_of(inputs))._asdict()
    return inputs


def _to_recondition(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    inputs = _in_any_units(choose, shape, scope)
    return inputs if shape.family == "badly_scaled" else at_any_stage(choose, inputs)


def _few_states(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """This loses the most digits of all, so in float32 only benign cases have more than two states."""
    small = scope.dtype != "float64" and shape.family != "benign"
    return _in_any_units(choose, shape._replace(n=min(shape.n, 2)) if small else shape, scope)


def _unstable_filter(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    plant = _plant(choose, shape.benign, scope, regular=True)
    return _joined(plant, estimation.unstable_filter(choose, plant, shape.bits))


def _own_filter(problem: Problem) -> Inputs | None:
    """A plant without a filter gets one near its optimum."""
    inputs, plant = matrices_of(problem), problem.system
    if not isinstance(plant, Plant) or plant.discrete or not estimation.is_stable(inputs["A"], False):
        return None
    if isinstance(problem.policy, Filter):
        return inputs
    return inputs | estimation.near_optimal_filter(seeded("own"), plant_of(inputs), digits=2)._asdict()


def _own_informative_filter(problem: Problem) -> Inputs | None:
    inputs = _own_filter(problem)
    if inputs and len(inputs["A_K"]) == len(inputs["A"]) <= _LARGEST_REGULARISED:
        return inputs if estimation.is_informative(plant_of(inputs), filter_of(inputs)) else None
    return None


def _unstable(what: str) -> Property:
    statement = f"An unstable filter has no finite {what}."
    return Property("unstable", statement, judges.infinite, 1 / 4, Supply(_unstable_filter, 5))


def _declared(
    name: str,
    results: tuple[Quantity, ...],
    compute: Callable[[FilterEvaluation], Sequence[Matrix]],
    **fields: Any,
) -> Function:
    def by(route: type[FilterEvaluation]) -> Formula:
        return lambda arithmetic, inputs: compute(filter_at(arithmetic, inputs, route))

    return Function(
        name,
        (PLANT, FILTER),
        results,
        formula=by(FilterEvaluation),
        textbook=by(ClosedLoop),
        slips=(*fields.pop("slips", ()), ignored("G")),
        **fields,
    )


_NOISE, _I2 = {"W1": 1, "W2": 1}, np.eye(2)
_SCALAR_PLANT = example(A=-1, C=1, W1=1, W2=1, G=1)

FUNCTIONS = (
    _declared(
        "oe_loss",
        COST,
        lambda at: as_result(at.arithmetic, at.loss),
        meaning="The steady mean of ‖G x − C_K x̂‖², which is infinite for an unstable filter",
        scalings=(Scaling(_NOISE, (1,)),),
        supply=Supply(_any_filter, 12),
        properties=(
            _unstable("loss"),
            Property(
                "marginal",
                "A filter with a pole on the imaginary axis has no finite loss.",
                judges.refuses("the filter is not stable"),
                examples=[
                    _SCALAR_PLANT | example(A_K=0, B_K=1, C_K=1),
                    _SCALAR_PLANT | example(A_K=[[0, 2], [-0.5, 0]], B_K=[[1], [1]], C_K=[[1, 0]]),
                ],
            ),
        ),
        from_problem=_own_filter,
    ),
    _declared(
        "oe_gradient",
        _GRADIENT,
        lambda at: at.gradient(),
        meaning="The gradient of `oe_loss`, as (∇A_K, ∇B_K, ∇C_K)",
        scalings=(Scaling(_NOISE, (1, 1, 1)),),
        supply=Supply(_any_filter, 12),
        from_problem=_own_filter,
        moved_off_optimum="C_K",
    ),
    _declared(
        "regularizer",
        COST,
        lambda at: as_result(at.arithmetic, at.regularizer),
        meaning="tr(Z⁻¹), with Z = Σ12 Σ22⁻¹ Σ12ᵀ",
        scalings=(Scaling(_NOISE, (-1,)),),
        supply=Supply(_in_any_units, 8),
        properties=(
            _unstable("regulariser"),
            Property(
                "uninformative",
                "An uninformative filter has an infinite, or enormous, regulariser.",
                judges.refuses("the filter is not informative", above=1e-3),
                examples=[
                    _SCALAR_PLANT | example(A_K=-1, B_K=0, C_K=1),
                    example(A=-_I2, C=_I2, W1=_I2, W2=_I2, G=_I2)
                    | example(A_K=[[-1, 0], [0, -2]], B_K=[[1, 0], [1, 0]], C_K=_I2),
                ],
            ),
        ),
        from_problem=_own_informative_filter,
    ),
    _declared(
        "regularizer_gradient",
        _GRADIENT,
        lambda at: at.regularizer_gradient(),
        meaning="The gradient of `regularizer`, as (∇A_K, ∇B_K, ∇C_K)",
        scalings=(Scaling(_NOISE, (-1, -1, -1)),),
        supply=Supply(_few_states, 6),
        from_problem=_own_informative_filter,
    ),
    _declared(
        "recondition",
        NEW_FILTER,
        lambda at: at.reconditioned(),
        meaning="An equivalent filter (A_K, B_K, C_K) with Σ22 = I",
        comparison=UP_TO_ROTATION,
        scalings=(Scaling({"W1": 2, "W2": 2}, (0, -1, 1)),),
        slips=(UNCHANGED,),
        supply=Supply(_to_recondition, 8),
        from_problem=_own_informative_filter,
    ),
)
