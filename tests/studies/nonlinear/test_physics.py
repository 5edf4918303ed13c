import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

jax = pytest.importorskip("jax")
pytest.importorskip("optax")

from lqcert.studies.nonlinear import pendulum, quadcopter  # noqa: E402
from lqcert.studies.nonlinear.quadcopter import ARM, DRAG, GRAVITY, INERTIA, MASS, THRUST  # noqa: E402

HOVER_SPEED = np.sqrt(MASS * GRAVITY / (4 * THRUST))
TUMBLING = np.array([0.1, -0.2, 1, 0.3, -0.2, 0.5, 1, -1, 2, 0.9, -0.4, 1.5])


@pytest.fixture(autouse=True, scope="module")
def float64():
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    jax.clear_caches()  # of constants already rounded to float32
    yield
    jax.config.update("jax_enable_x64", before)
    jax.clear_caches()


def flow(derivative, state, control, duration):
    compiled = jax.jit(derivative)
    return solve_ivp(lambda _, x: compiled(x, control), (0, duration), state, rtol=1e-10, atol=1e-12).y.T


def attitude(state):
    return Rotation.from_euler("ZYX", state[5:2:-1]).as_matrix()


def test_the_pendulum_gains_the_work_of_its_torque():
    path = flow(pendulum.derivative, [2.0, 0.5], np.array([0.7]), 3)
    angle, speed = path.T
    assert np.ptp(angle) > 1
    assert np.ptp(speed**2 / 2 - 10 * np.cos(angle) - 0.7 * angle) < 1e-7


@pytest.mark.parametrize(("angle", "stiffness"), [(0, -10), (np.pi, 10)])
def test_the_pendulum_linearises_about_its_rest_points(angle, stiffness):
    rest = np.array([angle, 0.0]), np.zeros(1)
    A, B = jax.jit(jax.jacobian(pendulum.step, (0, 1)))(*rest)
    np.testing.assert_allclose(pendulum.step(*rest), rest[0], atol=1e-15)
    np.testing.assert_allclose(A, [[1, 0.05], [0.05 * stiffness, 1]])
    np.testing.assert_allclose(B, [[0], [0.05]])


def test_the_quadcopter_hovers_falls_and_climbs_at_its_limit():
    target = np.array(quadcopter.QUADCOPTER.target, float)
    # Hovering takes 1/√2.25 = 2/3 of the top speed.
    for control, lift in ((np.arctanh(1 / 3), 1), (-50.0, 0), (50.0, 2.25)):
        expected = target + 0.02 * (lift - 1) * GRAVITY * np.eye(12)[8]
        np.testing.assert_allclose(
            jax.jit(quadcopter.step)(target, np.full(4, control)), expected, atol=1e-12
        )


def test_a_tumbling_quadcopter_keeps_its_energy_and_angular_momentum():
    path = flow(quadcopter.derivative, TUMBLING, np.zeros(4), 2)
    flight = MASS * (GRAVITY * path[:, 2] + np.sum(path[:, 6:9] ** 2, axis=1) / 2)
    rotation = path[:, 9:] ** 2 @ INERTIA / 2
    # In the world's frame this is constant only if the angles follow the body's rates correctly.
    momentum = np.array([attitude(state) @ (INERTIA * state[9:]) for state in path])
    assert np.ptp(path[:, 9]) > 0.1
    for conserved in (flight, rotation, momentum):
        np.testing.assert_allclose(conserved - conserved[0], 0, atol=1e-8 * np.abs(conserved).max())


def test_thrust_acts_along_the_body_axis():
    change = jax.jit(quadcopter.derivative)(TUMBLING, np.full(4, HOVER_SPEED))
    np.testing.assert_allclose(change[6:9], GRAVITY * (attitude(TUMBLING)[:, 2] - [0, 0, 1]))


def test_the_quadcopter_linearises_about_hover():
    A, B = jax.jit(jax.jacobian(quadcopter.derivative, (0, 1)))(np.zeros(12), np.full(4, HOVER_SPEED))
    expected_A = np.eye(12, k=6)
    expected_A[6, 4], expected_A[7, 3] = GRAVITY, -GRAVITY
    np.testing.assert_allclose(A, expected_A, atol=1e-12)
    places = ARM / np.sqrt(2) * np.array([[1, -1, 0], [-1, -1, 0], [-1, 1, 0], [1, 1, 0]])
    torques = np.cross(places, [0, 0, THRUST]) + np.outer([-1, 1, -1, 1], [0, 0, DRAG])
    expected_B = np.vstack([np.zeros((8, 4)), np.full(4, THRUST / MASS), (torques / INERTIA).T])
    np.testing.assert_allclose(B, 2 * HOVER_SPEED * expected_B, atol=1e-15)
