"""A pendulum to be held upright. The state is (θ, θ′), with θ = 0 hanging down."""

from functools import partial
from math import pi

import jax.numpy as jnp

from lqcert.studies.nonlinear.experiment import experiment
from lqcert.studies.nonlinear.task import Task
from lqcert.studies.nonlinear.training import Array, Optimizer

GRAVITY = 10.0
TIME_STEP = 0.05
UNSEEN_ANGLES = (0, pi / 4, pi / 2, 3 * pi / 2, 7 * pi / 4)


def derivative(state: Array, torque: Array) -> Array:
    """θ″ = u − g sin θ"""
    return jnp.stack([state[1], torque[0] - GRAVITY * jnp.sin(state[0])])


def step(state: Array, torque: Array) -> Array:
    return state + TIME_STEP * derivative(state, torque)


PENDULUM = Task(
    name="pendulum",
    step=step,
    controls=1,
    horizon=100,
    target=(pi, 0),
    wrong_target=[(2 * pi if angle > pi else 0, 0) for angle in UNSEEN_ANGLES],
    seen=[(pi - 0.5, 0), (pi + 0.5, 0)],
    unseen=[(angle, 0) for angle in UNSEEN_ANGLES],
    optimizer=Optimizer("descent", 5e-4),
    steps=20_000,  # the baseline takes nearly this long to converge
    full_steps=75_000,
    full_seeds=5,
    coordinates=("angle θ", "angular velocity"),
)
study = partial(experiment, PENDULUM)
