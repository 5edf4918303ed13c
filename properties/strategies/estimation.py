"""Plants and their filters."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from lqcert.properties.strategies.choices import (
    Choose,
    definite_matrix,
    matrix,
    nonzero_matrix,
    proved,
    semidefinite_matrix,
    unimodular,
    units,
)
from lqcert.properties.strategies.dynamics import (
    Shape,
    destabilised,
    integrators,
    stable_matrix,
    with_last_state,
)
from lqcert.reference.arithmetic import FLOAT64, MODULAR, Balls, Floats, Matrix
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.estimation import FilterEvaluation, PlantMatrices, PlantModel, Realization, similar
from lqcert.reference.linalg.definite import definite_floor
from lqcert.reference.linalg.ranks import krylov_rows

_PROOF_BITS = 192


def is_stable(A: Matrix, discrete: bool) -> bool:
    balls = Balls(64)
    return balls.dynamics(balls.matrix(A), discrete).stable


def is_controllable(A: Matrix, B: Matrix) -> bool:
    """True is a proof, as a rank modulo a prime is never too high."""
    return krylov_rows(MODULAR, MODULAR.matrix(A), MODULAR.matrix(B)).shape[0] == A.shape[0]


def is_informative(plant: Any, K: Realization) -> bool:
    """For a stable filter. True is a proof."""
    try:
        return MODULAR.rank(FilterEvaluation(PlantModel(plant, MODULAR), K).Sigma12) == len(plant.A)
    except NoSolutionError:
        return False


def has_controllable_kalman_filter(plant: Any) -> bool:
    """Assumption 2.4, as Z* ≻ 0. True is a proof."""
    balls = Balls(_PROOF_BITS)
    try:
        return definite_floor(balls, PlantModel(plant, balls).Z) is not None
    except PrecisionError:
        return False


def stable_plant(choose: Choose, shape: Shape, least_sensors: int = 1) -> PlantMatrices:
    """Stable and observable, with definite noise."""
    return _observable(choose, shape, least_sensors, stable_matrix)


def regular_plant(choose: Choose, shape: Shape) -> PlantMatrices:
    """A plant that meets Assumptions 2.1 to 2.4."""

    def build(choose: Choose) -> PlantMatrices:
        plant = stable_plant(choose, shape)
        # A stiff discrete plant has a pole at 0, with which Z* is never definite.
        singular = shape.discrete and shape.family == "stiff"
        return plant._replace(A=(plant.A + np.eye(shape.n)) / 2) if singular else plant

    return proved(choose, build, has_controllable_kalman_filter)


def detectable_plant(choose: Choose, shape: Shape) -> PlantMatrices:
    """Not stable, yet with a Kalman filter. Some are not observable."""
    kind = choose(("integrators", "growing", "growing", "hidden"))
    if kind == "hidden" and shape.n > 1:
        seen = detectable_plant(choose, shape._replace(n=shape.n - 1))
        A = with_last_state(choose, shape, 1).T
        A[:-1, :-1] = seen.A
        C = np.pad(seen.C, ((0, 0), (0, 1)))
        return seen._replace(A=A, C=C, W1=definite_matrix(choose, shape.n), G=np.eye(shape.n))

    def growing(choose: Choose, shape: Shape) -> Floats:
        return destabilised(choose, stable_matrix(choose, shape), shape.discrete)

    dynamics = integrators if kind == "integrators" else growing
    return _observable(choose, shape, math.ceil(shape.n / 3), dynamics)


def with_singular_noise(choose: Choose, plant: PlantMatrices) -> PlantMatrices:
    """The plant with a singular W1 that still reaches every mode, if the one drawn does."""
    W1 = semidefinite_matrix(choose, len(plant.A))
    return plant._replace(W1=W1) if is_controllable(plant.A, W1) else plant


def _observable(
    choose: Choose, shape: Shape, least_sensors: int, dynamics: Callable[[Choose, Shape], Floats]
) -> PlantMatrices:
    n, rescaled = shape.n, shape.family == "badly_scaled"
    # A repeated eigenvalue needs a sensor for each of its blocks.
    m = max(least_sensors, math.ceil(n / (2 if shape.family == "non_normal" else 4))) + choose((0, 1, 0, 2))

    def build(choose: Choose) -> tuple[Floats, Floats]:
        A, C = dynamics(choose, shape.benign if rescaled else shape), nonzero_matrix(choose, m, n)
        if shape.family == "nearly_unobservable":
            C[:, -1] *= 2.0 ** -(shape.bits // 2)
        return A, C

    A, C = proved(choose, build, lambda pair: is_controllable(pair[0].T, pair[1].T))
    W1, W2, p = definite_matrix(choose, n), definite_matrix(choose, m), choose((0, 1, 2, 3, n, n + 1))
    G = nonzero_matrix(choose, p, n) if p else np.eye(n)
    if rescaled:
        D = units(choose, n, shape.bits // 2)
        A, C, W1, G = A * D[:, None] / D, C / D, W1 * D[:, None] * D, G / D
    return PlantMatrices(A, C, W1, W2, G, shape.discrete)


def similarity(choose: Choose, n: int) -> Floats:
    """An invertible matrix that in general is neither orthogonal nor triangular."""
    return unimodular(choose, n)[0] * [choose((1.0, 2.0, 0.5, -1.0, 4.0)) for _ in range(n)]


def stable_filter(
    choose: Choose, plant: Any, order: int | None = None, family: str = "benign"
) -> Realization:
    order = order or len(plant.A)
    return Realization(
        stable_matrix(choose, Shape(family, order, plant.discrete, bits=8)),
        nonzero_matrix(choose, order, len(plant.C)),
        nonzero_matrix(choose, len(plant.G), order),
    )


def informative_filter(choose: Choose, plant: Any) -> Realization:
    """For a plant whose Kalman filter is controllable, as no other has one."""
    return proved(choose, lambda choose: stable_filter(choose, plant), lambda K: is_informative(plant, K))


def near_optimal_filter(choose: Choose, plant: Any, digits: int | None = None) -> Realization:
    """The Kalman filter, stable still, with each matrix disturbed from about the `digits`-th digit."""
    optimum, size = PlantModel(plant).kalman_filter, 10.0 ** -(digits or choose((3, 2, 4, 6)))
    changes = [matrix(choose, M.shape[0], M.shape[1]) * np.abs(M).max() for M in map(FLOAT64.matrix, optimum)]
    while True:
        K = Realization(*(M + size * change for M, change in zip(optimum, changes, strict=True)))
        if is_stable(K.A_K, plant.discrete):
            return K
        size /= 8


def in_another_basis(choose: Choose, K: Realization) -> Realization:
    return similar(FLOAT64, K, similarity(choose, K.A_K.shape[0]))


def uninformative_filter(choose: Choose, plant: Any) -> Realization:
    """Stable, with a state that no measurement reaches."""
    K = stable_filter(choose, plant)
    B_K = np.array(K.B_K)
    B_K[-1] = 0
    return K._replace(B_K=B_K, A_K=with_last_state(choose, Shape("benign", len(plant.A), plant.discrete), 1))


def stationary_filter(choose: Choose, plant: Any) -> Realization:
    """With B_K = 0 and C_K = 0 the gradient is exactly zero, though nothing is estimated."""
    A_K, B_K, C_K = stable_filter(choose, plant)
    return Realization(A_K, np.zeros_like(B_K), np.zeros_like(C_K))


def unstable_filter(choose: Choose, plant: Any, bits: int = 12) -> Realization:
    """One whose growing modes are all excited and all seen, so that its loss is infinite in every sense."""

    def build(choose: Choose) -> Realization:
        K = stable_filter(choose, plant)
        return K._replace(A_K=unstable_matrix(choose, Shape("benign", len(plant.A), plant.discrete, bits)))

    return proved(
        choose, build, lambda K: is_controllable(K.A_K, K.B_K) and is_controllable(K.A_K.mT, K.C_K.mT)
    )


def unstable_matrix(choose: Choose, shape: Shape) -> Floats:
    """Plainly unstable, or only just, by one real mode or by one oscillation."""
    n, size = shape.n, choose((0, 1, 2))
    if not size:
        return destabilised(choose, stable_matrix(choose, shape), shape.discrete)
    size, rate = min(size, n), 2.0 ** -choose((1, 4, shape.bits, 2 * shape.bits))
    A = np.zeros((n, n))
    A[:size, :size] = (choose((1, -1)) * (1 + rate) if shape.discrete else rate) * np.eye(size)
    if size == 2:
        A[:2, :2] = [[0, 1 + rate], [-1 - rate, 0]] if shape.discrete else [[rate, 1], [-1, rate]]
    if n > size:
        A[size:, size:] = stable_matrix(choose, shape._replace(n=n - size))
    S, inverse = unimodular(choose, n)
    return S @ A @ inverse


def other_order_filter(choose: Choose, plant: Any) -> Realization:
    n = len(plant.A)
    return stable_filter(choose, plant, choose([order for order in range(1, n + 3) if order != n]))


FILTERS: dict[str, Callable[[Choose, Any], Realization]] = {
    "stable": stable_filter,
    "informative": informative_filter,
    "near_optimal": near_optimal_filter,
    "uninformative": uninformative_filter,
    "stationary": stationary_filter,
    "unstable": unstable_filter,
    "other_order": other_order_filter,
}
