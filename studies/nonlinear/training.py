"""Policy gradient for a ReLU network, by differentiating through the simulated system."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lqcert.formats.errors import InputError

Array = Any
Network = list[tuple[Array, Array]]  # each layer's weights (inputs × outputs) and bias
CHECKPOINTS = 100


@dataclass(frozen=True)
class System:
    """x⁺ = step(x, u), charged cost(x, u, target) at the times 0, …, horizon.

    Two systems are equal, and share compiled code, if their functions compile to the same `program`.
    """

    step: Callable[[Array, Array], Array] = field(compare=False)
    cost: Callable[[Array, Array, Array], Array] = field(compare=False)
    horizon: int
    program: str


@dataclass(frozen=True)
class Optimizer:
    """Plain gradient descent or Adam, at a fixed learning `rate`. `method` is "descent" or "adam".

    >>> from lqcert.studies import Optimizer
    >>> print(Optimizer("adam", 3e-3))
    Adam at 0.003
    """

    method: Literal["descent", "adam"]
    rate: float

    def __post_init__(self) -> None:
        if self.method not in ("descent", "adam") or not 0 < self.rate < np.inf:
            raise InputError('must be "descent" or "adam", with a positive rate', key="optimizer")

    def transformation(self) -> Any:
        return {"descent": optax.sgd, "adam": optax.adam}[self.method](self.rate)

    def __str__(self) -> str:
        return f"{'Adam' if self.method == 'adam' else 'gradient descent'} at {self.rate:g}"


class Goals(NamedTuple):
    """The objective Σᵢ weightsᵢ × (mean cost over time of steering statesᵢ to targetsᵢ)."""

    states: Array
    targets: Array
    weights: Array


class Trained(NamedTuple):
    network: Network  # the iterate of least objective
    steps: list[int]
    objectives: list[float]  # the least objective up to each of `steps`


def initial_network(sizes: Sequence[int], seed: int | Sequence[int]) -> Network:
    """Weights and biases uniform within ±1/√inputs, which is PyTorch's default, but zero in the last layer.

    So training starts from no control, as it does from K = 0 in LQR. Random controls make a quadcopter
    tumble, with gradients up to 1e12, and most seeds then fail to learn even the seen states.
    """
    rng = np.random.default_rng(seed)

    def draw(inputs: int, *shape: int) -> Array:
        return jnp.asarray(rng.uniform(-1, 1, shape) / np.sqrt(inputs))

    hidden = [
        (draw(inputs, inputs, outputs), draw(inputs, outputs)) for inputs, outputs in pairwise(sizes[:-1])
    ]
    return [*hidden, (jnp.zeros((sizes[-2], sizes[-1])), jnp.zeros(sizes[-1]))]


def _rollout(
    system: System, network: Network, goals: Goals, nudges: list[Array]
) -> tuple[Array, list[Array]]:
    """Each state's mean cost, and every layer's input at every time. `nudges` add to the layers' outputs."""

    def advance(states: Array, nudges_now: list[Array]) -> tuple[Array, tuple[list[Array], Array]]:
        inputs: list[Array] = []
        outputs = states
        for (weights, bias), nudge in zip(network, nudges_now, strict=True):
            inputs.append(jax.nn.relu(outputs) if inputs else states)
            outputs = inputs[-1] @ weights + bias + nudge
        return jax.vmap(system.step)(states, outputs), (inputs, outputs)

    _, (inputs, controls) = jax.lax.scan(advance, goals.states, nudges)
    costs = jax.vmap(jax.vmap(system.cost), (0, 0, None))(inputs[0], controls, goals.targets)
    return costs.mean(axis=0), inputs


def _no_nudges(system: System, network: Network, goals: Goals) -> list[Array]:
    return [jnp.zeros((system.horizon + 1, len(goals.states), len(bias))) for _, bias in network]


@partial(jax.jit, static_argnames="system")
def simulate(system: System, network: Network, goals: Goals) -> tuple[Array, Array]:
    """The objective, and the trajectories as states × times × coordinates."""
    costs, inputs = _rollout(system, network, goals, _no_nudges(system, network, goals))
    return costs @ goals.weights, inputs[0].swapaxes(0, 1)


def objective_and_gradient(system: System, network: Network, goals: Goals) -> tuple[Array, Network]:
    """∇W = Σₜ inputₜᵀ δₜ, where δₜ is the derivative by the layer's output at time t.

    Differentiating by the weights would add a small product to each matrix at each time. This takes one
    large product for each layer, after the loop, and is twice as fast.
    """

    def objective(nudges: list[Array]) -> tuple[Array, list[Array]]:
        costs, inputs = _rollout(system, network, goals, nudges)
        return costs @ goals.weights, inputs

    (value, inputs), deltas = jax.value_and_grad(objective, has_aux=True)(_no_nudges(system, network, goals))
    return value, [
        (jnp.einsum("tsi,tso->io", layer_input, delta), delta.sum(axis=(0, 1)))
        for layer_input, delta in zip(inputs, deltas, strict=True)
    ]


class _Progress(NamedTuple):
    network: Network
    memory: Any
    best: Network
    least: Array


@partial(jax.jit, static_argnames=("system", "optimizer"))
def _descend(system: System, optimizer: Optimizer, goals: Goals, start: _Progress, passes: int) -> _Progress:
    def one_pass(_: Array, now: _Progress) -> _Progress:
        value, gradient = objective_and_gradient(system, now.network, goals)
        better = value < now.least  # false for NaN, so a run that diverges keeps its best iterate
        best = jax.tree.map(partial(jnp.where, better), now.network, now.best)
        updates, memory = optimizer.transformation().update(gradient, now.memory)
        least = jnp.where(better, value, now.least)
        return _Progress(optax.apply_updates(now.network, updates), memory, best, least)

    return jax.lax.fori_loop(0, passes, one_pass, start)


def train(system: System, network: Network, goals: Goals, optimizer: Optimizer, steps: int) -> Trained:
    """Take `steps` steps from `network`, and keep the iterate of least objective."""
    memory = optimizer.transformation().init(network)
    now = _Progress(network, memory, network, jnp.asarray(np.array(np.inf)))
    marks = sorted({round(mark) for mark in np.linspace(0, steps, CHECKPOINTS + 1)})
    objectives = []
    # A pass judges an iterate and then leaves it, so the iterate after k steps takes k + 1 passes.
    for done, mark in pairwise([-1, *marks]):
        now = _descend(system, optimizer, goals, now, mark - done)
        objectives.append(float(now.least))
    return Trained(now.best, marks, objectives)
