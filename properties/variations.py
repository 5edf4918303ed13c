"""Cases that are made from others by changing their structure, guided by a function's declaration alone.

A variation is a few steps from a parent. Each step depends only on its own salt, so that steps can be added,
drawn again or left out: that is how the search climbs, and how a failure is reduced.
"""

import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np

from lqcert.properties.answers import Case, size_of
from lqcert.properties.cache import remembered
from lqcert.properties.cases import seeded, shape_at
from lqcert.properties.functions import Function
from lqcert.properties.implementations import Scope
from lqcert.properties.moves import ONE_OF_EACH, Moves, Step
from lqcert.properties.signatures import Inputs
from lqcert.properties.strategies.choices import Choose

_ORDERS = (7, 9, 13, 17, 25, 33, 41, 65)
_TRIES = 4


class Recipe(NamedTuple):
    """`parent` numbers a case of the function's supply. An `order` has it built with that many states."""

    seed: int
    parent: int
    steps: tuple[Step, ...]
    order: int = 0


@dataclass(eq=False)
class Varied(Case):
    recipe: Recipe = Recipe(0, 0, ())  # noqa: RUF009

    # A variation that needs more is degenerate, and not worth its time.
    precisions = (96, 400)


_moves = cache(Moves)


def _made(function: Function, scope: Scope, recipe: Recipe) -> tuple[Inputs, list[str]] | None:
    parent = function.supply.case(function, recipe.seed, recipe.parent, scope)
    inputs, words = parent.inputs, []
    if recipe.order:
        shape = shape_at(0, scope, recipe.order)._replace(n=recipe.order)
        inputs = function.supply.built(function, seeded(*recipe[:2]), shape, scope, ()).inputs
        words.append(f"there are {recipe.order} states")
    for step in recipe.steps:
        if result := _moves(function, scope).applied(step, inputs):
            inputs = result[0]
            words.append(result[1])
    fitted = function.in_domain(inputs) if scope.admits(inputs, function.sizes(inputs)) else None
    if fitted is None or (recipe.steps and not words):
        return None
    values = Varied(function, fitted, "").verified
    # Correct code may square what it computes.
    return (fitted, words) if values and size_of(values) < float(np.finfo(scope.dtype).max) ** 0.4 else None


@lru_cache(maxsize=16384)
def varied(
    function: Function, scope: Scope, recipe: Recipe, conventions: tuple[str, ...] = ()
) -> Varied | None:
    """None if the recipe leaves the function's domain."""

    def made() -> tuple[Inputs, list[str]] | None:
        with np.errstate(all="ignore"), suppress(ArithmeticError, np.linalg.LinAlgError):
            return _made(function, scope, recipe)
        return None

    if not (found := remembered(("varied", function.name, repr(scope), recipe), made)):
        return None
    family = shape_at(0 if recipe.order else recipe.parent, scope, 1).family
    return Varied(function, found[0], family, traits=tuple(found[1]), recipe=recipe).under(conventions)


def random_step(function: Function, scope: Scope, choose: Choose) -> Step:
    return Step(choose(list(_moves(function, scope).moves)), choose(range(2**30)))


def planned(
    function: Function, scope: Scope, seed: int, conventions: tuple[str, ...]
) -> Iterator[Varied | None]:
    """An endless list that goes through all moves, a few at a time. None is a case that came to nothing."""
    generator, moves = random.Random(repr((seed, function.name))), _moves(function, scope).moves
    choose, largest = generator.choice, function.supply.largest
    most = min(3 * largest, scope.max_order or 3 * largest)
    orders = [order for order in _ORDERS[::-1] if order <= most] or [most]
    waiting: list[str] = []
    for index in count():
        if index % 8 == 7:
            # Many states with a single sensor or input are the hardest kind of case; large ones are costly.
            large, place = divmod(index, 32)
            order = orders[large * 2 % len(orders)] if place == 23 else min(choose((6, 7, 8, 8, 9)), most)
            steps = (Step(ONE_OF_EACH, 0),) if place in (7, 15) else ()
            yield varied(function, scope, Recipe(seed, index, steps, scope.n_states or order), conventions)
            continue
        chosen: dict[str, str] = {}
        while len(chosen) < min(choose((1, 2, 2, 3)) + len(function.arrays) // 4, len(function.arrays)):
            waiting = waiting or generator.sample(list(moves), len(moves))
            # Two moves of one argument would hide each other.
            if (move := next((m for m in waiting if m.split()[0] not in chosen), None)) is None:
                break
            chosen[move.split()[0]] = waiting.pop(waiting.index(move))
        shapes = {parent: shape_at(parent, scope, largest) for parent in range(max(index, 48))}
        small = [parent for parent, shape in shapes.items() if scope.n_states or min(2, most) <= shape.n <= 6]
        benign = [parent for parent in small if shapes[parent].family == "benign"]
        recipes = [
            Recipe(
                seed,
                choose(choose((small, benign, benign, benign))),
                tuple(Step(move, choose(range(2**30))) for move in chosen.values()),
            )
            for _ in range(_TRIES)
        ]
        yield next(filter(None, (varied(function, scope, each, conventions) for each in recipes)), None)
