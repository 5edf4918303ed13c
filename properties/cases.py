"""The inputs that each function is tried on."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from lqcert.properties.answers import size_of
from lqcert.properties.formulas import controller_at, filter_at, plant_of
from lqcert.properties.functions import Inputs, Scope
from lqcert.properties.strategies import control, estimation, regimes
from lqcert.properties.strategies.choices import Choose, definite_matrix, matrix, proved, semidefinite_matrix
from lqcert.properties.strategies.dynamics import FAMILIES, Shape, stable_matrix
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.estimation import PlantMatrices, Realization

Build: TypeAlias = Callable[[Choose, Shape, Scope], Inputs]

# The two lengths share no factor, so 144 cases pair each family with each order.
_FAMILIES = ("benign", *FAMILIES[1:3], "benign", *FAMILIES[3:5], "benign", *FAMILIES[5:])
_ORDERS = (2, 3, 1, 1, 4, 2, 5, 3, 2, 6, 1, 3, 4, 2, 8, 5)
_LARGE_ORDERS = (12, 9, 20, 10, 17, 11, 33, 16)
_LARGE_EVERY = 24
_LONG_HORIZONS = (130, 260, 260, 1030, 1030)
_MOST_SHORTENINGS = 80
_CLEAR_INVERSE = 1e-2


def shape_at(index: int, scope: Scope, largest: int) -> Shape:
    """Cases take families and orders in turn, so that each profile meets them all whatever the seed."""
    large, place = divmod(index, _LARGE_EVERY)
    n = _LARGE_ORDERS[large % len(_LARGE_ORDERS)] if place == 18 else _ORDERS[index % len(_ORDERS)]
    family = _FAMILIES[index % len(_FAMILIES)]
    return Shape(family, min(n, largest, scope.max_order or n), bits=12 if scope.dtype == "float64" else 4)


def seeded(*key: object) -> Choose:
    return random.Random(repr(key)).choice


def _unit(choose: Choose, shape: Shape, strength: int) -> float:
    """A change of units, which only the badly scaled family has."""
    return 2.0 ** (choose((0, 1, -1)) * strength * shape.bits // 2) if shape.family == "badly_scaled" else 1.0


def lyapunov(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    """W may be indefinite, as it is in the adjoint equation of the regulariser."""
    n, A = shape.n, regimes.off_symmetry(choose, stable_matrix(choose, shape._replace(discrete=discrete)))
    weight = choose((definite_matrix, definite_matrix, semidefinite_matrix, None))
    if weight:
        W = weight(choose, n)
    else:
        upper = np.triu(matrix(choose, n, n))
        W = upper + np.triu(upper, 1).T
    return {"A": A if discrete else A * _unit(choose, shape, 5), "W": W * _unit(choose, shape, 8)}


def riccati(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    """The filter's equation, and beside it the regulator's for the transposed system."""
    build = choose((estimation.stable_plant, estimation.detectable_plant))
    plant = build(choose, shape._replace(discrete=discrete, bits=shape.bits * 2 // 3))
    if choose((False, False, False, True)):
        plant = estimation.with_singular_noise(choose, plant)
    if shape.family == "badly_scaled":
        plant = regimes.with_sensor_units(choose, shape, plant)
    elif shape.family == "benign" and build is estimation.stable_plant and choose((False, True)):
        plant = regimes.with_faint_noise(choose, shape, plant)
    return plant._asdict()


def regulator(choose: Choose, shape: Shape, scope: Scope, *, discrete: bool) -> Inputs:
    return transposed(riccati(choose, shape, scope, discrete=discrete))


def transposed(plant: Inputs) -> Inputs:
    return {"A": plant["A"].T, "B": plant["C"].T, "Q": plant["W1"], "R": plant["W2"]}


def _plant(choose: Choose, shape: Shape, scope: Scope, *, regular: bool) -> PlantMatrices:
    """Σ12 loses digits quickly as states outnumber sensors, so the regulariser gets more of these."""
    if regular:
        plant = estimation.stable_plant(choose, shape._replace(bits=shape.bits // 2), shape.n - 1)
    else:
        plant = estimation.stable_plant(choose, shape._replace(bits=shape.bits * 2 // 3))
    noise = _unit(choose, shape, 8) if not regular else 1.0
    plant = plant._replace(A=regimes.off_symmetry(choose, plant.A), W1=plant.W1 * noise, W2=plant.W2 * noise)
    return plant._replace(G=np.eye(shape.n)) if scope.only_identity_G else plant


def _joined(plant: PlantMatrices, K: Realization) -> Inputs:
    return plant._asdict() | K._asdict()


def any_filter(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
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


def in_any_units(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """An informative filter, at a level of noise that may put all of Σ under any fixed floor."""
    inputs, noise = informative_filter(choose, shape, scope), _unit(choose, shape, 8)
    return inputs | {key: inputs[key] * noise for key in ("W1", "W2")}


def _at_any_stage(choose: Choose, inputs: Inputs) -> Inputs:
    """The filter as it is, or as it would be in the middle of a run."""
    if choose((False, False, False, False, True)):
        K = Realization(*(inputs[key] for key in Realization._fields))
        return inputs | regimes.nearly_reconditioned(choose, plant_of(inputs), K)._asdict()
    return inputs


def recondition(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    inputs = in_any_units(choose, shape, scope)
    return inputs if shape.family == "badly_scaled" else _at_any_stage(choose, inputs)


def regularizer_gradient(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """This loses the most digits of all, so in float32 only benign cases have more than two states."""
    small = scope.dtype != "float64" and shape.family != "benign"
    return in_any_units(choose, shape._replace(n=min(shape.n, 2)) if small else shape, scope)


def unstable_filter(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    plant = _plant(choose, shape.benign, scope, regular=True)
    return _joined(plant, estimation.unstable_filter(choose, plant, shape.bits))


def _safe_step(choose: Choose, size: float, slope: float, descends: Callable[[float], bool]) -> float:
    """A step of one significant digit that moves the policy well, and that no safeguard would shorten."""
    step = min(choose((0.1, 0.3, 0.02)) * (size + 0.1) / (slope or 1), 1)
    for _ in range(_MOST_SHORTENINGS):
        with np.errstate(all="ignore"):
            if descends(step := float(f"{step:.0e}")):
                break
        step /= 3
    return step


def irpg_step(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    inputs = _at_any_stage(choose, informative_filter(choose, shape, scope))
    inputs["lam"] = choose((1.0, 0.1, 0.0001, 0.01, 0.0))
    with np.errstate(all="ignore"):
        given = filter_at(FLOAT64, inputs)
        # Where Z is singular to rounding its gradient is noise, and a tiny step would hide that it is.
        if not abs(given.regularizer) * size_of([given.model.Sigma11]) * scope.roundoff < _CLEAR_INVERSE:
            inputs["lam"] = 0.0
        K, lam = given.reconditioned(), inputs["lam"]
        at = filter_at(FLOAT64, inputs | K._asdict())
        if not math.isfinite(start := at.objective(lam)):
            return inputs | {"step": 0.0}
        gradient = at.gradient(lam)

    def descends(step: float) -> bool:
        moved = {key: M - step * slope for key, M, slope in zip(K._fields, K, gradient, strict=True)}
        return (
            filter_at(FLOAT64, inputs | moved).objective(lam) <= start - 0.1 * step * size_of(gradient) ** 2
        )

    return inputs | {"step": _safe_step(choose, size_of(K), size_of(gradient), descends)}


def controller(choose: Choose, shape: Shape, scope: Scope, horizons: Any = None) -> Inputs:
    if horizons is None:
        # The end of a long horizon counts only where a mode is slow.
        horizons = control.HORIZONS + _LONG_HORIZONS * (shape.family in ("stiff", "lightly_damped"))
    horizons = [horizon for horizon in horizons if horizon < math.inf or not scope.only_finite_horizon]
    problem, K = control.controlled_problem(choose, shape._replace(bits=shape.bits * 2 // 3), horizons)
    if problem.horizon <= control.SHORT_HORIZON and choose((False, False, True)):
        K = matrix(choose, *K.shape)
    if shape.family == "benign" and choose((False, False, False, True)):
        problem, K = regimes.delay_ring(choose, problem), np.zeros_like(K)
    weight = _unit(choose, shape, 5)
    states = problem.initial_states * _unit(choose, shape, 3)
    return problem._replace(Q=problem.Q * weight, R=problem.R * weight, initial_states=states)._asdict() | {
        "K": K
    }


def unseen_states(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """Fewer directions than states, some of them given twice."""
    shape = shape._replace(n=max(shape.n, 2))
    states = control.initial_states(choose, shape.n, shape.n - 1)
    if choose((False, False, False, True)):
        states = np.vstack([states, states[:1] * choose((1, -2)) + states[-1:] * choose((0, 0.5))])
    inputs = controller(choose, shape, scope) | {"initial_states": states * _unit(choose, shape, 6)}
    return inputs | {"K": matrix(choose, *inputs["K"].shape)} if choose((False, True)) else inputs


def unstable_controller(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    """Every state is started and every state has a cost, so the sum diverges."""
    problem, K = control.controlled_problem(choose, shape.benign, (math.inf,))
    A = estimation.unstable_matrix(choose, shape.benign._replace(discrete=True)) - problem.B @ K
    Q = definite_matrix(choose, shape.n)
    return problem._replace(A=np.round(A, 13), Q=Q, initial_states=np.eye(shape.n))._asdict() | {"K": K}


def lqr_pg(choose: Choose, shape: Shape, scope: Scope) -> Inputs:
    steps = choose((1, 2, 0, 3, 1, 2, 5, 1, 2, 3, 12, 40))
    horizons = (1, 2, 3) if steps > 5 else [H for H in control.HORIZONS if not 30 < H < math.inf]
    inputs = controller(choose, shape, scope, horizons)
    start = controller_at(FLOAT64, inputs)

    def descends(step: float) -> bool:
        at = start
        for _ in range(steps):
            previous, at = at, type(at)(at.model, at.K - step * at.gradient)
            if not at.cost <= previous.cost * (1 + 1e-12) - 0.3 * step * size_of([previous.gradient]) ** 2:
                return False
        return True

    step = _safe_step(choose, size_of([start.K]), size_of([start.gradient]), descends)
    return inputs | {"step": step, "steps": steps}


# Each function's cases, and their largest order.
CASES: dict[str, tuple[Build, int]] = {
    "lyapunov": (partial(lyapunov, discrete=False), 33),
    "discrete_lyapunov": (partial(lyapunov, discrete=True), 33),
    "riccati": (partial(riccati, discrete=False), 20),
    "discrete_riccati": (partial(regulator, discrete=True), 20),
    "kalman_gain": (partial(riccati, discrete=False), 12),
    "discrete_predictor_gain": (partial(riccati, discrete=True), 12),
    "discrete_filter_gain": (partial(riccati, discrete=True), 12),
    "lqr_gain": (partial(regulator, discrete=False), 12),
    "discrete_lqr_gain": (partial(regulator, discrete=True), 12),
    "oe_loss": (any_filter, 12),
    "oe_gradient": (any_filter, 12),
    "regularizer": (in_any_units, 8),
    "regularizer_gradient": (regularizer_gradient, 6),
    "recondition": (recondition, 8),
    "irpg_step": (irpg_step, 6),
    "lqr_cost": (controller, 12),
    "lqr_gradient": (controller, 12),
    "extrapolation_error": (unseen_states, 12),
    "lqr_pg": (lqr_pg, 8),
}
