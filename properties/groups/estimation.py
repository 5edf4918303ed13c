"""Output estimation: the loss of a filter, its regulariser, their gradients, and IR-PG."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from lqcert.certify import certify
from lqcert.properties import judges
from lqcert.properties.answers import PASS_MARK, Case, shaped, size_of
from lqcert.properties.cases import Supply, example, matrices_of, safe_step, seeded, shortened, unit_factor
from lqcert.properties.conventions import STEP_SLIPS, Formula, ignored, missing
from lqcert.properties.definitions import COST, TIME_BITS, Comparison, Scaling, as_result
from lqcert.properties.functions import PURE, Function, Property
from lqcert.properties.implementations import Implementation, MalformedError, RefusalError, Scope
from lqcert.properties.judges import INCONCLUSIVE, PASSED, Judgement
from lqcert.properties.signatures import Group, Inputs, Quantity, Values
from lqcert.properties.strategies import estimation
from lqcert.properties.strategies.choices import TENTHS, Choose, matrix, proved
from lqcert.properties.strategies.dynamics import Shape, off_symmetry
from lqcert.properties.textbook import ClosedLoop
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Matrix
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, PlantMatrices, PlantModel, Realization, similar
from lqcert.reference.problems import Filter, Plant, Problem
from lqcert.reference.search.irpg import METHODS, irpg, irpg_step

_PLANT = Group(
    "plant",
    (
        Quantity("A", ("state", "state"), ("stable",)),
        Quantity("C", ("measurement", "state")),
        Quantity("W1", ("state", "state"), ("definite",)),
        Quantity("W2", ("measurement", "measurement"), ("definite",)),
        Quantity("G", ("output", "state")),
    ),
)
_FILTER = Group(
    "filter",
    (
        Quantity("A_K", ("filter_state", "filter_state"), ("stable",)),
        Quantity("B_K", ("filter_state", "measurement")),
        Quantity("C_K", ("output", "filter_state")),
    ),
)
_NEW_FILTER = tuple(Quantity(name, axes) for name, axes, _ in _FILTER.members)
_GRADIENT = tuple(Quantity(f"∇{name}", axes) for name, axes, _ in _FILTER.members)
# Beyond this order Σ12 is as a rule singular to float64, and verifying it would only cost time.
_LARGEST_REGULARISED = 16
# A start is easy if the published algorithm comes this close in this many steps. The run gets far more.
_EASY_GAP, _EASY_STEPS, _STEPS_ALLOWED = 1e-10, 120, 2000
_DEFAULT_ACCURACY = {"float64": 1e-6, "float32": 1e-3}
_RESOLVED = 0.1
_CLEAR_INVERSE, _VARIED_ROUNDOFF = 1e-2, 1e-12


def _plant_of(inputs: Inputs) -> PlantMatrices:
    return PlantMatrices(*(inputs[member.name] for member in _PLANT.members))


def _filter_of(inputs: Inputs) -> Realization:
    return Realization(*(inputs[member.name] for member in _FILTER.members))


def _filter_at(
    arithmetic: Arithmetic, inputs: Inputs, route: type[FilterEvaluation] = FilterEvaluation
) -> FilterEvaluation:
    return route(PlantModel(_plant_of(inputs), arithmetic), _filter_of(inputs))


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


_UP_TO_ROTATION = Comparison("orthogonal_invariants", orthogonal_invariants, "an orthogonal change of basis")
_UNCHANGED = ("it returns the filter that it was given", lambda _: lambda _, inputs: _filter_of(inputs))


def _plant(choose: Choose, shape: Shape, scope: Scope, *, regular: bool) -> PlantMatrices:
    """Σ12 loses digits quickly as states outnumber sensors, so the regulariser gets more of these."""
    bits, sensors = (shape.bits // 2, shape.n - 1) if regular else (shape.bits * 2 // 3, 1)
    plant = estimation.stable_plant(choose, shape._replace(bits=bits), sensors)
    noise = unit_factor(choose, shape, 8) if not regular else 1.0
    plant = plant._replace(A=off_symmetry(choose, plant.A), W1=plant.W1 * noise, W2=plant.W2 * noise)
    return plant._replace(G=np.eye(shape.n)) if scope.only_identity_G else plant


def _joined(plant: PlantMatrices, K: Realization) -> Inputs:
    return plant._asdict() | K._asdict()


def _any_filter(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    plant = _plant(choose, shape, scope, regular=False)
    likely = ("stable",) * 4 + ("family", "family", "near_optimal", "other_order") * 2
    kind = choose((*likely, "uninformative", "stationary"))
    if kind == "family":
        return _joined(plant, estimation.stable_filter(choose, plant, family=shape.family))
    if kind == "near_optimal" and scope.dtype != "float64":
        return _joined(plant, estimation.near_optimal_filter(choose, plant, digits=1))
    return _joined(plant, estimation.FILTERS[kind](choose, plant))


def _informative_filter(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    def build(choose: Choose) -> tuple[PlantMatrices, Realization]:
        plant = _plant(choose, shape, scope, regular=True)
        if choose((False, True)) or shape.n > 4:
            K = estimation.near_optimal_filter(choose, plant, digits=choose((1, 2)))
            return plant, estimation.in_another_basis(choose, K) if choose((False, True)) else K
        return plant, estimation.stable_filter(choose, plant)

    def difficulty(inputs: Inputs) -> float:
        at = _filter_at(FLOAT64, inputs)
        return abs(at.regularizer) * size_of([at.Sigma])

    # Float32 has no digits to spare for a poorly conditioned Z, so it gets the best of several.
    tries = 1 if scope.dtype == "float64" else 8
    pairs = [proved(choose, build, lambda pair: estimation.is_informative(*pair)) for _ in range(tries)]
    with np.errstate(all="ignore"):
        return min((_joined(*pair) for pair in pairs), key=difficulty)


def _in_any_units(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """An informative filter, at a level of noise that may put all of Σ under any fixed floor."""
    inputs, noise = _informative_filter(choose, shape, scope), unit_factor(choose, shape, 8)
    return inputs | {key: inputs[key] * noise for key in ("W1", "W2")}


def _at_any_stage(choose: Choose, inputs: Inputs) -> Inputs:
    """The filter as it is, or with Σ22 near I, as it would be in the middle of a run."""
    if choose((False, False, False, False, True)):
        n = len(inputs["A_K"])
        basis = np.eye(n) + choose((1e-2, 1e-4, 1e-6, 1e-9)) * matrix(choose, n, n, TENTHS[1:]) / n
        with np.errstate(all="ignore"), suppress(NoSolutionError):
            moved = similar(FLOAT64, _filter_at(FLOAT64, inputs).reconditioned(), basis)
            if math.isfinite(size_of(moved)):
                return inputs | moved._asdict()
    return inputs


def _to_recondition(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    inputs = _in_any_units(choose, shape, scope)
    return inputs if shape.family == "badly_scaled" else _at_any_stage(choose, inputs)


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
    if "W12" in inputs and inputs["W12"].any():
        return None
    if isinstance(problem.policy, Filter):
        return inputs
    return inputs | estimation.near_optimal_filter(seeded("own"), _plant_of(inputs), digits=2)._asdict()


def _own_informative_filter(problem: Problem) -> Inputs | None:
    inputs = _own_filter(problem)
    if inputs and len(inputs["A_K"]) == len(inputs["A"]) <= _LARGEST_REGULARISED:
        return _if_informative(inputs)
    return None


def _if_informative(inputs: Inputs) -> Inputs | None:
    return inputs if estimation.is_informative(_plant_of(inputs), _filter_of(inputs)) else None


def _one_step(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    inputs = _at_any_stage(choose, _informative_filter(choose, shape, scope))
    inputs["lam"] = choose((1.0, 0.1, 0.0001, 0.01, 0.0))
    with np.errstate(all="ignore"):
        if not _has_clear_inverse(inputs, scope.roundoff):
            inputs["lam"] = 0.0
        line = _line_of_descent(inputs)
    return inputs | {"step": safe_step(choose, *line) if line else 0.0}


def _has_clear_inverse(inputs: Inputs, roundoff: float) -> bool:
    """Where Z is singular to rounding its gradient is noise, and a tiny step would hide that it is."""
    given = _filter_at(FLOAT64, inputs)
    return bool(abs(given.regularizer) * size_of([given.model.Sigma11]) * roundoff < _CLEAR_INVERSE)


def _line_of_descent(inputs: Inputs) -> tuple[float, float, Callable[[float], bool]] | None:
    """The sizes of the reconditioned filter and of its gradient, and a test of a step."""
    K, lam = _filter_at(FLOAT64, inputs).reconditioned(), inputs["lam"]
    at = _filter_at(FLOAT64, inputs | K._asdict())
    if not math.isfinite(start := at.objective(lam)):
        return None
    gradient = at.gradient(lam)

    def descends(step: float) -> bool:
        moved = {key: M - step * slope for key, M, slope in zip(K._fields, K, gradient, strict=True)}
        reached = _filter_at(FLOAT64, inputs | moved).objective(lam)
        return reached <= start - 0.1 * step * size_of(gradient) ** 2

    return size_of(K), size_of(gradient), descends


def _with_safe_step(inputs: Inputs) -> Inputs | None:
    # Code may form the regulariser's gradient even where λ is 0.
    clear = _if_informative(inputs) and _has_clear_inverse(inputs, _VARIED_ROUNDOFF)
    line = _line_of_descent(inputs) if clear else None
    return inputs | {"step": shortened(inputs["step"], line[2])} if line else None


def _few_steps(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """λ is large, so that a run which descends on the loss alone soon raises L_λ."""
    inputs = _informative_filter(choose, shape, scope)
    return inputs | {"lam": choose((1.0, 0.1, 10.0)), "max_steps": choose((1, 0, 2, 3, 1))}


def _easy_run(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """A start from which IR-PG converges quickly, in a basis in which plain descent does not."""

    def build(choose: Choose) -> Inputs:
        plant = estimation.stable_plant(choose, shape.benign, shape.n)._replace(G=np.eye(shape.n))
        K = estimation.near_optimal_filter(choose, plant, digits=1)
        basis = estimation.similarity(choose, shape.n) * choose((64, 1 / 64)) ** (shape.bits / 12)
        settings = {"lam": choose((0.0001, 0.001, 0.01)), "max_steps": _STEPS_ALLOWED}
        return plant._asdict() | similar(FLOAT64, K, basis)._asdict() | settings

    return proved(choose, build, lambda inputs: _is_resolved(inputs, scope.roundoff) and _is_easy(inputs))


def _is_resolved(inputs: Inputs, roundoff: float) -> bool:
    """A line search stalls where rounding in λ R_info hides what is left of the gap."""
    model = PlantModel(_plant_of(inputs))
    regularizer = FLOAT64.trace(FLOAT64.inv(FLOAT64.matrix(model.Z)))
    noise = inputs["lam"] * regularizer**2 * size_of([model.Sigma11]) * roundoff
    return bool(noise < _RESOLVED * roundoff**0.5 * model.optimal_loss)


def _is_easy(inputs: Inputs) -> bool:
    model, start = PlantModel(_plant_of(inputs)), _filter_of(inputs)
    method = replace(METHODS["authors"], lam=inputs["lam"]).with_search(max_steps=_EASY_STEPS)
    with np.errstate(all="ignore"), suppress(NoSolutionError):
        if estimation.is_informative(model.plant, start):
            ends = start, irpg(model, start, method).filter
            gaps = [FilterEvaluation(model, K).gap / model.optimal_loss for K in ends]
            return gaps[0] > 1e-4 and gaps[1] < _EASY_GAP
    return False


def _final_filter(implementation: Implementation, case: Case) -> Values:
    returned = implementation.call("irpg", case.inputs)
    imaginary = implementation.declaration.scope.roundoff**0.5 * size_of([M.real for M in returned])
    if not all(np.isfinite(M).all() for M in returned):
        raise MalformedError("the final filter is not finite")
    return shaped(returned, case, imaginary)


def _descends(implementation: Implementation, case: Case) -> Judgement:
    """Both values of L_λ are verified. With no steps allowed, L_λ must not fall either."""
    answer = case.answer(implementation.declaration.scope.roundoff)
    if answer is None:
        return INCONCLUSIVE
    final = _final_filter(implementation, case)
    reached = case.with_inputs(Realization(*final)._asdict()).verified
    start, steps = answer.values[0].item(), case.inputs["max_steps"]
    expected = f"a stable, informative filter with L_λ {'≤' if steps else '='} {start!r}"
    if reached is None:
        return Judgement("failed", "the final filter is not stable, or not informative", expected, final)
    change = reached[0].item() - start
    if (change if steps else abs(change)) <= PASS_MARK * answer.target.noise[0]:
        return PASSED
    reason = f"in {steps} steps L_λ went from {start:.12g} to {start + change:.12g}"
    return Judgement("failed", reason, expected, final)


def _converges(implementation: Implementation, case: Case) -> Judgement:
    final, declared = _final_filter(implementation, case), implementation.declaration
    accuracy = declared.accuracy.get("irpg", _DEFAULT_ACCURACY[declared.scope.dtype])
    certificate = certify(Plant(*_plant_of(case.inputs)[:5]), Filter(*final), digits=6, tolerance=accuracy)
    if certificate.data["outcome"] != "refuted":
        start = _filter_at(FLOAT64, case.inputs)
        if certificate and float(certificate.values["gap"]["upper"]) > start.gap / 2:
            return Judgement("inconclusive", "The declared accuracy is met without halving the gap")
        return PASSED if certificate else INCONCLUSIVE
    gap, optimum = (float(certificate.values[name]["lower"]) for name in ("gap", "optimal_loss"))
    reason = f"the final filter is proved not optimal: its gap is {gap / optimum:.2g} of the optimal loss"
    expected = f"a filter that is optimal to the declared accuracy of {accuracy:g}"
    return Judgement("failed", reason, expected, final)


def _repeats(implementation: Implementation, case: Case) -> Judgement:
    """A few steps leave no time to part ways, so two runs must agree to half the digits."""
    try:
        first = _final_filter(implementation, case)
    except (RefusalError, MalformedError):
        return Judgement("skipped", "it fails on them already")
    again = _final_filter(implementation, case)
    change = size_of([M - N for M, N in zip(first, again, strict=True)])
    if change <= implementation.declaration.scope.roundoff**0.5 * size_of(first):
        return PASSED
    return Judgement("failed", "a second call gave another filter", first, again)


def _step(at: FilterEvaluation, x: Inputs) -> Realization:
    if isinstance(at, ClosedLoop):
        return at.after_step(x["lam"], x["step"])
    return irpg_step(at.model, at.K, x["lam"], x["step"])


# The units of the noises, of the sensors, of the outputs and of time.
_UNITS = (
    {"W1": 2, "W2": 2},
    {"C": 1, "W2": 2, "B_K": -1},
    {"G": 1, "C_K": 1},
    {"A": 1, "W1": 1, "W2": -1, "A_K": 1, "B_K": 1},
)


def _scalings(*powers: tuple[int, ...]) -> tuple[Scaling, ...]:
    return tuple(map(Scaling, _UNITS, powers, (64, 64, 32, TIME_BITS)))


def _unstable(what: str) -> Property:
    statement = f"An unstable filter has no finite {what}."
    return Property("unstable", statement, judges.infinite, 1 / 4, Supply(_unstable_filter, 5))


def _declared(
    name: str,
    results: tuple[Quantity, ...],
    compute: Callable[[FilterEvaluation, Inputs], Sequence[Matrix]],
    *settings: Quantity,
    **fields: Any,
) -> Function:
    def by(route: type[FilterEvaluation]) -> Formula:
        return lambda arithmetic, inputs: compute(_filter_at(arithmetic, inputs, route), inputs)

    return Function(
        name,
        (_PLANT, _FILTER, *settings),
        results,
        formula=by(FilterEvaluation),
        textbook=by(ClosedLoop),
        slips=(*fields.pop("slips", ()), ignored("G")),
        **fields,
    )


_I2 = np.eye(2)
_SCALAR_PLANT = example(A=-1, C=1, W1=1, W2=1, G=1)

FUNCTIONS = (
    _declared(
        "oe_loss",
        COST,
        lambda at, _: as_result(at.arithmetic, at.loss),
        scalings=_scalings((2,), (0,), (2,), (0,)),
        meaning="The steady mean of ‖G x − C_K x̂‖², which is infinite for an unstable filter",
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
        lambda at, _: at.gradient(),
        meaning="The gradient of `oe_loss`, as (∇A_K, ∇B_K, ∇C_K)",
        supply=Supply(_any_filter, 12),
        from_problem=_own_filter,
        moved_off_optimum="C_K",
        scalings=_scalings((2, 2, 2), (0, 1, 0), (2, 2, 1), (-1, -1, 0)),
    ),
    _declared(
        "regularizer",
        (Quantity("value", constraints=("definite",)),),
        lambda at, _: as_result(at.arithmetic, at.regularizer),
        meaning="tr(Z⁻¹), with Z = Σ12 Σ22⁻¹ Σ12ᵀ",
        supply=Supply(_in_any_units, 8),
        scalings=_scalings((-2,), (0,), (0,), (0,)),
        in_domain=_if_informative,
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
        lambda at, _: at.regularizer_gradient(),
        meaning="The gradient of `regularizer`, as (∇A_K, ∇B_K, ∇C_K)",
        supply=Supply(_few_states, 6),
        scalings=_scalings((-2, -2, -2), (0, 1, 0), (0, 0, 0), (-1, -1, 0)),
        in_domain=_if_informative,
        from_problem=_own_informative_filter,
    ),
    _declared(
        "recondition",
        _NEW_FILTER,
        lambda at, _: at.reconditioned(),
        meaning="An equivalent filter (A_K, B_K, C_K) with Σ22 = I",
        comparison=_UP_TO_ROTATION,
        slips=(_UNCHANGED,),
        supply=Supply(_to_recondition, 8),
        scalings=_scalings((0, -1, 1), (0, -1, 0), (0, 0, 1), (1, 1, 0)),
        in_domain=_if_informative,
        from_problem=_own_informative_filter,
    ),
    _declared(
        "irpg_step",
        _NEW_FILTER,
        _step,
        Quantity("lam"),
        Quantity("step"),
        meaning="The filter after reconditioning and one gradient step on `oe_loss` + `lam` · `regularizer`",
        comparison=_UP_TO_ROTATION,
        slips=(_UNCHANGED, missing("lam"), *STEP_SLIPS),
        supply=Supply(_one_step, 6),
        in_domain=_with_safe_step,
    ),
    _declared(
        "irpg",
        _NEW_FILTER,
        # Two correct runs soon part ways, so this is the L_λ of the start, which a run must not exceed.
        lambda at, x: as_result(at.arithmetic, at.objective(x["lam"])),
        Quantity("lam"),
        Quantity("max_steps", constraints=("whole",)),
        meaning="The filter at the end of a run",
        has_one_answer=False,
        supply=Supply(_few_steps, 3),
        properties=(
            Property(
                "descends",
                "A run stays stable and informative, and L_λ does not rise.",
                _descends,
                1 / 4,
                main=True,
            ),
            Property(
                "converges",
                "From an easy start, the final filter is certified optimal.",
                _converges,
                1 / 48,
                Supply(_easy_run, 2),
                main=True,
            ),
            Property("deterministic", "The same call gives the same filter.", _repeats, 1 / 24),
            replace(PURE, share=1 / 24),
        ),
    ),
)
