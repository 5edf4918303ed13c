"""A quadcopter in X layout, to hover at a height of 1 m.

The state is position, roll-pitch-yaw angles, velocity in the world's frame, and angular velocity in the
body's. The body's x axis points forward, y left and z up. The rotors are front right, back right, back left
and front left; the drag of the first and third turns the body clockwise, seen from above.
"""

from functools import partial
from math import sqrt

import jax.numpy as jnp
import numpy as np

from lqcert.studies.nonlinear.experiment import experiment
from lqcert.studies.nonlinear.task import Task
from lqcert.studies.nonlinear.training import Array

GRAVITY = 9.81
MASS = 0.027
ARM = 0.0397
INERTIA = (1.4e-5, 1.4e-5, 2.17e-5)
THRUST = 3.16e-10  # of one rotor, per rpm²
DRAG = 7.94e-12  # its torque, per rpm²
TOP_SPEED = sqrt(2.25 * MASS * GRAVITY / (4 * THRUST))
TIME_STEP = 0.02
COST_WEIGHTS = np.repeat([1, 0.01], [3, 9])

# From squared rotor speeds to thrust and the three torques.
_LEVER = THRUST * ARM / sqrt(2)
MIXER = np.array([[1, 1, 1, 1], [-1, -1, 1, 1], [-1, 1, 1, -1], [-1, 1, -1, 1]]) * np.array(
    [[THRUST], [_LEVER], [_LEVER], [DRAG]]
)


def derivative(state: Array, speeds: Array) -> Array:
    """m v′ = R (0, 0, thrust) − (0, 0, m g) with R = R_z(yaw) R_y(pitch) R_x(roll);  J ω′ = τ − ω × J ω"""
    sin_roll, sin_pitch, sin_yaw = jnp.sin(state[3:6])
    cos_roll, cos_pitch, cos_yaw = jnp.cos(state[3:6])
    velocity, spin = state[6:9], state[9:]
    p, q, r = spin
    forces = jnp.asarray(MIXER) @ speeds**2
    yaw_rate = (q * sin_roll + r * cos_roll) / cos_pitch
    turning = jnp.stack([p + yaw_rate * sin_pitch, q * cos_roll - r * sin_roll, yaw_rate])
    body_up = jnp.stack(
        [
            cos_yaw * sin_pitch * cos_roll + sin_yaw * sin_roll,
            sin_yaw * sin_pitch * cos_roll - cos_yaw * sin_roll,
            cos_pitch * cos_roll,
        ]
    )
    acceleration = body_up * forces[0] / MASS - jnp.array([0, 0, GRAVITY])
    inertia = jnp.array(INERTIA)
    return jnp.concatenate(
        [velocity, turning, acceleration, (forces[1:] - jnp.cross(spin, inertia * spin)) / inertia]
    )


def step(state: Array, control: Array) -> Array:
    return state + TIME_STEP * derivative(state, TOP_SPEED * (1 + jnp.tanh(control)) / 2)


def cost(state: Array, control: Array, target: Array) -> Array:
    return jnp.sum(COST_WEIGHTS * (state - target) ** 2)


def _at_rest(x: float, y: float, z: float) -> list[float]:
    return [x, y, z] + [0] * 9


def _cross(height: float) -> list[list[float]]:
    return [_at_rest(x, y, height) for x, y in ((0, 0), (0.25, 0), (-0.25, 0), (0, 0.25), (0, -0.25))]


QUADCOPTER = Task(
    name="quadcopter",
    step=step,
    cost=cost,
    controls=4,
    horizon=50,
    target=_at_rest(0, 0, 1),
    wrong_target=_at_rest(0, 0, 0),
    seen=[*_cross(0.75), _at_rest(0, 0, 1), _at_rest(0, 0, 1.25)],
    unseen=_cross(0.5),
    steps=2000,
    full_steps=15_000,
    full_seeds=5,
    coordinates=("x", "y", "height z", "roll", "pitch", "yaw", "x′", "y′", "z′", "p", "q", "r"),
    plotted=(2, 0),
)
study = partial(experiment, QUADCOPTER)
