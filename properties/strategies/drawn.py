"""Hypothesis strategies. Their values are valid by construction or by proof, and shrink to simple numbers."""

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from lqcert.properties.strategies import control, estimation, recursive
from lqcert.properties.strategies.choices import Choose, matrix
from lqcert.properties.strategies.dynamics import FAMILIES, Shape, stable_matrix
from lqcert.reference.arithmetic import Floats
from lqcert.reference.estimation import PlantMatrices
from lqcert.reference.problems import Controller, Filter, LQRProblem, Plant
from lqcert.reference.recursive.arguments import StateSpaceModel

T = TypeVar("T")
# Beyond this, drawing each entry is more than Hypothesis allows one example.
_LARGEST_ORDER, _MOST_STEPS = 12, 100


def built(build: Callable[[Choose], T]) -> st.SearchStrategy[T]:
    """The strategy in which Hypothesis takes a builder's decisions."""

    @st.composite
    def values(draw: st.DrawFn) -> T:
        return build(lambda options: options[draw(st.integers(0, len(options) - 1))])

    return values()


def chosen_shape(choose: Choose, shape: Shape, families: Sequence[str], orders: range) -> Shape:
    """Hypothesis shrinks to the fewest decisions, so a hard family gets idle ones, to rank after benign."""
    n, family = choose(orders), choose(families)
    for _ in range(n * n + 4 if family != "benign" else 0):
        choose((0, 1))
    return shape._replace(n=n, family=family)


def _among(names: str | Sequence[str], known: Collection[str], what: str) -> tuple[str, ...]:
    names = (names,) if isinstance(names, str) else tuple(names)
    if not names or not set(names) <= set(known):
        raise InvalidArgument(f"{what} must be among {', '.join(known)}; got {names}")
    return names


def _systems(
    build: Callable[[Choose, Shape], T], families: str | Sequence[str], orders: range, discrete: bool
) -> st.SearchStrategy[T]:
    families = _among(families, FAMILIES, "families")
    if not orders or orders[0] < 1 or orders[-1] > _LARGEST_ORDER:
        raise InvalidArgument(f"the orders must have 1 ≤ min_order ≤ max_order ≤ {_LARGEST_ORDER}")
    return built(lambda choose: build(choose, chosen_shape(choose, Shape("", 0, discrete), families, orders)))


def _plant(matrices: PlantMatrices) -> Plant:
    return Plant(*matrices[:5], dt=int(matrices.discrete))


def stable_matrices(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    discrete: bool = False,
) -> st.SearchStrategy[Floats]:
    """Hurwitz matrices, or Schur matrices if `discrete`.

    They are of the given `families`, and have from `min_order` to `max_order` states.

    >>> from hypothesis import find
    >>> from lqcert.properties import stable_matrices
    >>> find(stable_matrices(), lambda A: True)
    array([[-1.]])
    """
    return _systems(stable_matrix, families, range(min_order, max_order + 1), discrete)


def plants(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    discrete: bool = False,
) -> st.SearchStrategy[Plant]:
    """Stable, observable plants with definite noise and a controllable Kalman filter.

    They are of the given `families`, have `min_order` to `max_order` states, and may be `discrete`.

    >>> from hypothesis import find
    >>> from lqcert.properties import plants
    >>> find(plants(families="benign"), lambda plant: True).n
    1
    """
    return _systems(estimation.regular_plant, families, range(min_order, max_order + 1), discrete).map(_plant)


def detectable_plants(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    discrete: bool = False,
) -> st.SearchStrategy[Plant]:
    """Unstable plants with a Kalman filter: integrators, growing modes, and hidden stable modes.

    They are of the given `families`, have `min_order` to `max_order` states, and may be `discrete`.

    >>> from hypothesis import find
    >>> from lqcert.properties import detectable_plants
    >>> find(detectable_plants(), lambda plant: True).n
    1
    """
    orders = range(min_order, max_order + 1)
    return _systems(estimation.detectable_plant, families, orders, discrete).map(_plant)


def filters(plant: Plant, *, kinds: str | Sequence[str] = "stable") -> st.SearchStrategy[Filter]:
    """Filters for a `plant` such as `plants` gives.

    The `kinds` are stable, informative, near_optimal, uninformative, stationary (but not optimal), unstable
    and other_order.

    >>> from hypothesis import find
    >>> from lqcert.properties import filters
    >>> from lqcert.reference import Plant
    >>> find(filters(Plant(-1, 1, 3, 1), kinds="other_order"), lambda K: True).order
    2
    """
    kinds = _among(kinds, estimation.FILTERS, "kinds")
    if "informative" in kinds and not estimation.has_controllable_kalman_filter(plant):
        raise InvalidArgument(
            "this plant has no informative filter, as its Kalman filter is not controllable"
        )
    return built(lambda choose: Filter(*estimation.FILTERS[choose(kinds)](choose, plant)))


def similarity_transforms(order: int) -> st.SearchStrategy[Floats]:
    """Invertible matrices with `order` rows, whose inverses are exact in float64.

    >>> from hypothesis import find
    >>> from lqcert.properties import similarity_transforms
    >>> find(similarity_transforms(2), lambda S: True).shape
    (2, 2)
    """
    return built(lambda choose: estimation.similarity(choose, order))


def lqr_problems(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    horizons: Sequence[float] = control.HORIZONS,
) -> st.SearchStrategy[LQRProblem]:
    """Stabilisable problems, many with an unstable A, with Q ⪰ 0, R ⪰ 0 and 1 to n + 2 initial states.

    They are of the given `families`, and have `min_order` to `max_order` states and one of the `horizons`.

    >>> from hypothesis import find
    >>> from lqcert.properties import lqr_problems
    >>> find(lqr_problems(horizons=[5]), lambda problem: True).horizon
    5
    """

    def build(choose: Choose, shape: Shape) -> LQRProblem:
        return LQRProblem(*control.controlled_problem(choose, shape, horizons)[0][:6], dt=1)

    return _systems(build, families, range(min_order, max_order + 1), discrete=True)


def controllers(problem: LQRProblem, *, stabilising: bool = True) -> st.SearchStrategy[Controller]:
    """Controllers u = K x for the `problem`. They stabilise it, unless `stabilising` is false.

    >>> from hypothesis import find
    >>> from lqcert.properties import controllers
    >>> from lqcert.reference import LQRProblem
    >>> find(controllers(LQRProblem(2, 1, 1, 1, dt=1)), lambda controller: True).K.shape
    (1, 1)
    """
    if stabilising:
        return built(lambda choose: Controller(control.stabilising_controller(choose, problem)))
    return built(lambda choose: Controller(matrix(choose, *np.shape(problem.B)[::-1])))


def filter_runs(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    max_steps: int = 10,
    features: str | Sequence[str] = (),
    singular: bool = False,
) -> st.SearchStrategy[tuple[StateSpaceModel, Floats, Floats]]:
    """Arguments (model, y, u) for a recursive filter: trackers, and stable, marginal and unstable plants.

    They are of the given `families`, and have `min_order` to `max_order` states and up to `max_steps`
    measurements, to which a long gap may add. Each may use any of the `features`, and may have a `singular`
    W1 or P0.

    >>> from hypothesis import find
    >>> from lqcert.properties import filter_runs
    >>> model, y, u = find(filter_runs(features="missing"), lambda run: True)
    >>> model.A.shape, y.tolist()
    ((1, 1), [[0.0]])
    """
    features = _among(features, recursive.FEATURES, "features") if features else ()
    if not 1 <= max_steps <= _MOST_STEPS:
        raise InvalidArgument(f"max_steps must be from 1 to {_MOST_STEPS}")

    def build(choose: Choose, shape: Shape) -> tuple[StateSpaceModel, Floats, Floats]:
        used, keys = (
            [name for name in names if choose((False, True))] for names in (features, ("W1", "P0") * singular)
        )
        run = recursive.filter_run(choose, shape, used, range(1, max_steps + 1), keys)
        return StateSpaceModel(*(run[key] for key in StateSpaceModel._fields)), run["y"], run["u"]

    return _systems(build, families, range(min_order, max_order + 1), discrete=True)
