"""One training step of the pendulum and of the quadcopter, beside eager PyTorch in the same float32."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from timing import Row, seconds

OUR_STEPS = 500
PEER_STEPS = 10


def _pendulum_peer() -> tuple[Callable[..., Any], Any]:
    import torch

    from lqcert.studies.nonlinear.pendulum import GRAVITY, TIME_STEP

    def step(states: Any, torques: Any) -> Any:
        angle, speed = states.unbind(1)
        return states.add(torch.stack([speed, torques[:, 0] - GRAVITY * angle.sin()], 1), alpha=TIME_STEP)

    return step, torch.ones(2)


def _quadcopter_peer() -> tuple[Callable[..., Any], Any]:
    import torch

    from lqcert.studies.nonlinear import quadcopter as model

    mixer = torch.tensor(model.MIXER.T * model.TOP_SPEED**2 / 4, dtype=torch.float32)
    inertia, gravity = torch.tensor(model.INERTIA), torch.tensor([0, 0, model.GRAVITY])

    def step(states: Any, controls: Any) -> Any:
        _, angles, velocity, spin = states.split(3, 1)
        (sr, sp, sy), (cr, cp, cy), (p, q, r) = angles.sin().unbind(1), angles.cos().unbind(1), spin.unbind(1)
        thrust, torques = ((1 + controls.tanh()).square() @ mixer).split([1, 3], 1)
        yaw_rate, tilt = (q * sr + r * cr) / cp, sp * cr
        turning = torch.stack([p + yaw_rate * sp, q * cr - r * sr, yaw_rate], 1)
        up = torch.stack([cy * tilt + sy * sr, sy * tilt - cy * sr, cp * cr], 1)
        spinning = (torques - torch.linalg.cross(spin, inertia * spin)) / inertia
        change = torch.cat([velocity, turning, up * (thrust / model.MASS) - gravity, spinning], 1)
        return states.add(change, alpha=model.TIME_STEP)

    return step, torch.tensor(model.COST_WEIGHTS, dtype=torch.float32)


def _torch_objective(task: Any, network: Any, step: Callable[..., Any], cost_weights: Any) -> float:
    """The least objective over PEER_STEPS iterates, with all initial states in one batch."""
    import torch

    layers = [[torch.tensor(np.array(part), requires_grad=True) for part in layer] for layer in network]
    method = {"descent": torch.optim.SGD, "adam": torch.optim.Adam}[task.optimizer.method]
    optimizer = method([part for layer in layers for part in layer], lr=task.optimizer.rate)
    start, target = (torch.tensor(states, dtype=torch.float32) for states in (task.seen, task.target))
    least = np.inf
    for _ in range(PEER_STEPS):
        path = [start]
        for _ in range(task.horizon):
            signal = path[-1]
            for weights, bias in layers[:-1]:
                signal = torch.addmm(bias, signal, weights).relu()
            path.append(step(path[-1], torch.addmm(layers[-1][1], signal, layers[-1][0])))
        objective = ((torch.stack(path) - target).square() @ cost_weights).mean()
        optimizer.zero_grad()
        objective.backward()
        optimizer.step()
        least = min(least, objective.item())
    return least


def _row(task: Any, step: Callable[..., Any], cost_weights: Any) -> Row:
    from lqcert.studies.nonlinear.training import initial_network, train

    network, system, goals = initial_network(task.layer_sizes, 0), task.system(), task.goals("policy")

    def ours(passes: int) -> float:
        return train(system, network, goals, task.optimizer, passes - 1).objectives[-1]

    def theirs() -> float:
        return _torch_objective(task, network, step, cost_weights)

    # Both do the same work. This call also compiles ours, which takes about a second, once.
    np.testing.assert_allclose(ours(PEER_STEPS), theirs(), rtol=1e-3)
    return Row(
        f"{task.name.capitalize()} training step",
        "eager PyTorch",
        seconds(lambda: ours(OUR_STEPS)) / OUR_STEPS,
        seconds(theirs) / PEER_STEPS,
        target=10,
    )


def rows() -> Iterator[Row]:
    if not all(map(find_spec, ("jax", "optax", "torch"))):
        return
    from lqcert.studies.nonlinear.pendulum import PENDULUM
    from lqcert.studies.nonlinear.quadcopter import QUADCOPTER

    yield _row(PENDULUM, *_pendulum_peer())
    yield _row(QUADCOPTER, *_quadcopter_peer())
