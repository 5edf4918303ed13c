"""Hypothesis strategies. Their values are valid by construction or by proof, and shrink to simple numbers."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import numpy as np
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from lqcert.properties.strategies import control, estimation
from lqcert.properties.strategies.choices import Choose, matrix
from lqcert.properties.strategies.dynamics import FAMILIES, Shape, stable_matrix
from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.estimation import PlantMatrices
from lqcert.reference.problems import Controller, Filter, LQRProblem, Plant

T = TypeVar("T")
# Beyond this, drawing each entry is more than Hypothesis allows one example.
_LARGEST_ORDER = 12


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
    """Hurwitz matrices, or Schur matrices if `discrete`."""
    return _systems(stable_matrix, families, range(min_order, max_order + 1), discrete)


def plants(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    discrete: bool = False,
) -> st.SearchStrategy[Plant]:
    """Stable, observable plants with definite noise and a controllable Kalman filter."""
    return _systems(estimation.regular_plant, families, range(min_order, max_order + 1), discrete).map(_plant)


def detectable_plants(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    discrete: bool = False,
) -> st.SearchStrategy[Plant]:
    """Unstable plants with a Kalman filter: integrators, growing modes, and hidden stable modes."""
    return _systems(estimation.detectable_plant, families, range(min_order, max_order + 1), discrete).map(
        _plant
    )


def filters(plant: Plant, *, kinds: str | Sequence[str] = "stable") -> st.SearchStrategy[Filter]:
    """Filters for a plant such as `plants` gives.

    The kinds are stable, informative, near_optimal, uninformative, stationary (but not optimal), unstable
    and other_order.
    """
    kinds = _among(kinds, estimation.FILTERS, "kinds")
    if "informative" in kinds and not estimation.has_controllable_kalman_filter(plant):
        raise InvalidArgument(
            "this plant has no informative filter, as its Kalman filter is not controllable"
        )
    return built(lambda choose: Filter(*estimation.FILTERS[choose(kinds)](choose, plant)))


def similarity_transforms(order: int) -> st.SearchStrategy[Floats]:
    """Invertible matrices whose inverses are exact in float64."""
    return built(lambda choose: estimation.similarity(choose, order))


def lqr_problems(
    *,
    families: str | Sequence[str] = FAMILIES,
    min_order: int = 1,
    max_order: int = 5,
    horizons: Sequence[float] = control.HORIZONS,
) -> st.SearchStrategy[LQRProblem]:
    """Stabilisable problems, many with an unstable A, with Q ⪰ 0, R ⪰ 0 and 1 to n + 2 initial states."""

    def build(choose: Choose, shape: Shape) -> LQRProblem:
        return LQRProblem(*control.controlled_problem(choose, shape, horizons)[0][:6], dt=1)

    return _systems(build, families, range(min_order, max_order + 1), discrete=True)


def controllers(problem: LQRProblem, *, stabilising: bool = True) -> st.SearchStrategy[Controller]:
    """Controllers u = K x that stabilise the problem, or else any at all."""

    def any_gain(choose: Choose, problem: Any) -> Floats:
        return matrix(choose, *np.shape(problem.B)[::-1])

    build = control.stabilising_controller if stabilising else any_gain
    return built(lambda choose: Controller(build(choose, problem)))
