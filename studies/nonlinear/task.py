"""A control task: the system, its cost, and the states that training does and does not see."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from numbers import Integral
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike, NDArray

from lqcert.formats.errors import InputError
from lqcert.studies.nonlinear.training import Array, Goals, Optimizer, System

# Trained on the seen states; on the unseen states; on the seen states, and away from the target elsewhere.
Role = Literal["policy", "fit", "baseline"]
ROLES: tuple[Role, ...] = ("policy", "fit", "baseline")
MISLEADING_WEIGHT = 0.1
ADAM = Optimizer("adam", 3e-4)


def squared_distance(state: Array, control: Array, target: Array) -> Array:
    return jnp.sum((state - target) ** 2)


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """Steer x⁺ = step(x, u) to `target`, at least mean cost(x, u, target) over the times 0, …, horizon.

    `step` and `cost` take single vectors and are written with `jax.numpy`. `seen` and `unseen` hold one
    initial state in each row. The baseline is taught to steer the unseen states to `wrong_target`, which is
    one state, or one for each. `steps` and `seeds` are the default size; `full_steps` and `full_seeds`, where
    given, the full size. `plotted` are the coordinates to draw against time, and `coordinates` their names.

    `name` titles the results, and `controls` is the length of u. `hidden` are the widths of the network's
    layers. `optimizer` trains it, and `baseline_optimizer` trains the baseline.

    >>> from lqcert.studies import Task
    >>> states = {"target": [0], "wrong_target": [4], "seen": [[1]], "unseen": [[2]]}
    >>> Task(name="integrator", step=lambda x, u: x + u, controls=1, horizon=5, **states).layer_sizes
    [1, 50, 50, 50, 1]
    """

    name: str
    step: Callable[[Array, Array], Array]
    controls: int
    horizon: int
    target: ArrayLike
    wrong_target: ArrayLike
    seen: ArrayLike
    unseen: ArrayLike
    cost: Callable[[Array, Array, Array], Array] = squared_distance
    hidden: Sequence[int] = (50, 50, 50)
    optimizer: Optimizer = ADAM
    baseline_optimizer: Optimizer = ADAM
    steps: int = 3000
    seeds: int = 3
    full_steps: int | None = None
    full_seeds: int | None = None
    coordinates: Sequence[str] | None = None
    plotted: Sequence[int] = (0,)

    def __post_init__(self) -> None:
        self._check_counts()
        self._check_states()
        self._check_functions()

    def system(self) -> System:
        """The dynamics and cost as they are now, even if a global that they read has changed."""

        def values_and_derivatives(state: Array, control: Array, target: Array) -> Array:
            following, backward = jax.vjp(self.step, state, control)
            return following, backward(target), jax.value_and_grad(self.cost, (0, 1))(state, control, target)

        program = jax.jit(values_and_derivatives).lower(*self._point()).as_text()
        return System(self.step, self.cost, self.horizon, hashlib.sha256(program.encode()).hexdigest())

    @property
    def optimizers(self) -> dict[Role, Optimizer]:
        return {"policy": self.optimizer, "fit": self.optimizer, "baseline": self.baseline_optimizer}

    @property
    def dimension(self) -> int:
        return np.size(self.target)

    @property
    def layer_sizes(self) -> list[int]:
        return [self.dimension, *self.hidden, self.controls]

    def goals(self, role: Role) -> Goals:
        """What the controller with this role is trained to do."""
        groups = {
            "policy": [(self.seen, self.target, 1.0)],
            "fit": [(self.unseen, self.target, 1.0)],
            "baseline": [(self.seen, self.target, 1.0), (self.unseen, self.wrong_target, MISLEADING_WEIGHT)],
        }[role]
        parts = [_even_goals(*group) for group in groups]
        return Goals(*map(jnp.concatenate, zip(*parts, strict=True)))

    def fingerprint(self, system: System) -> str:
        """All that decides a training run, but for its seed and length."""
        goals = [[part.tolist() for part in self.goals(role)] for role in ROLES]
        versions = version("jaxlib"), version("optax")
        return repr((system.program, system.horizon, goals, self.layer_sizes, self.optimizers, versions))

    def _point(self) -> tuple[Array, Array, Array]:
        return jnp.zeros(self.dimension), jnp.zeros(self.controls), jnp.zeros(self.dimension)

    def _refuse(self, key: str, message: str) -> InputError:
        return InputError(message, key=key, source=self.name)

    def _check_counts(self) -> None:
        keys = ("controls", "horizon", "steps", "seeds", "full_steps", "full_seeds")
        counts = [(key, getattr(self, key)) for key in keys] + [("hidden", width) for width in self.hidden]
        for key, count in counts:
            absent = count is None and key.startswith("full_")
            if not absent and not (isinstance(count, Integral) and int(count) > 0):
                raise self._refuse(key, f"must be a positive integer, not {count!r}")

    def _numbers(self, key: str) -> NDArray[np.float64]:
        try:
            numbers = np.asarray(getattr(self, key), float)
        except (TypeError, ValueError):
            raise self._refuse(key, "must be real numbers, in rows of equal length") from None
        if not numbers.size or not np.isfinite(numbers).all():
            raise self._refuse(key, "must be finite, and not empty")
        return numbers

    def _check_states(self) -> None:
        if self._numbers("target").ndim != 1:
            raise self._refuse("target", "must be one state, as a flat list of numbers")
        size = self.dimension
        for key in ("seen", "unseen"):
            if self._numbers(key).shape[1:] != (size,):
                raise self._refuse(key, f"must hold one state of {size} numbers in each row")
        if self._numbers("wrong_target").shape not in ((size,), np.shape(self.unseen)):
            raise self._refuse("wrong_target", "must be one state, or one for each unseen state")
        if self.coordinates is not None and len(self.coordinates) != size:
            raise self._refuse("coordinates", f"must be {size} names")
        if not all(index in range(size) for index in self.plotted):
            raise self._refuse("plotted", f"must be indices from 0 to {size - 1}")

    def _check_functions(self) -> None:
        point = self._point()
        for key, arguments, wanted in (("step", point[:2], (self.dimension,)), ("cost", point, ())):
            try:
                result = jax.eval_shape(getattr(self, key), *arguments)
            except (jax.errors.JAXTypeError, jax.errors.JAXIndexError) as error:
                advice = "JAX cannot trace it: use jax.numpy, and jnp.where in place of `if`"
                raise self._refuse(key, advice) from error
            if (found := getattr(result, "shape", type(result).__name__)) != wanted:
                raise self._refuse(key, f"must return an array of shape {wanted}, not {found}")


def _even_goals(initial: ArrayLike, targets: ArrayLike, weight: float) -> Goals:
    states = np.asarray(initial, float)
    weights = np.full(len(states), weight / len(states))
    return Goals(states, np.broadcast_to(np.asarray(targets, float), states.shape), weights)
