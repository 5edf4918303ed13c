import numpy as np
import pytest

jax = pytest.importorskip("jax")
pytest.importorskip("optax")

from lqcert.reference import LQRProblem  # noqa: E402
from lqcert.reference.control import ControllerEvaluation, LQRModel, policy_gradient  # noqa: E402
from lqcert.studies.nonlinear import Optimizer, Task  # noqa: E402
from lqcert.studies.nonlinear.training import (  # noqa: E402
    initial_network,
    objective_and_gradient,
    simulate,
    train,
)

rng = np.random.default_rng(0)
A, B, STATES = rng.normal(size=(3, 3)) / 2, rng.normal(size=(3, 2)), rng.normal(size=(2, 3))
Q, R, HORIZON = np.diag([1.0, 2, 3]), np.diag([0.5, 0.25]), 6


@pytest.fixture(scope="module")
def linear():
    return Task(
        name="linear",
        step=lambda x, u: A @ x + B @ u,
        cost=lambda x, u, _: x @ Q @ x + u @ R @ u,
        controls=2,
        horizon=HORIZON,
        target=np.zeros(3),
        wrong_target=np.ones(3),
        # With each state comes its opposite, so the bias has no gradient and the network stays linear.
        seen=np.vstack([STATES, -STATES]),
        unseen=np.eye(3),
        hidden=(),
    )


@pytest.mark.parametrize("steps", [1, 7, 300])
def test_training_a_linear_network_is_lqr_policy_gradient(linear, steps):
    model = LQRModel(LQRProblem(A, B, Q, R, HORIZON, STATES))
    K = policy_gradient(model, step=1e-3, steps=steps).K
    # The network's objective is the mean of the H + 1 terms that LQR sums.
    optimizer = Optimizer("descent", 1e-3 * (HORIZON + 1))
    start = initial_network(linear.layer_sizes, 0)
    trained = train(linear.system(), start, linear.goals("policy"), optimizer, steps)
    ((weights, bias),) = trained.network
    np.testing.assert_allclose(
        np.column_stack([weights.T, bias]), np.c_[K, [0, 0]], atol=1e-5 * np.abs(K).max()
    )
    np.testing.assert_allclose(
        trained.objectives[-1] * (HORIZON + 1), ControllerEvaluation(model, K).cost, 1e-5
    )


def test_a_run_that_diverges_keeps_its_best_iterate(linear):
    start = initial_network(linear.layer_sizes, 0)
    trained = train(linear.system(), start, linear.goals("policy"), Optimizer("descent", 1e3), 20)
    assert not trained.network[0][0].any()
    assert trained.objectives[-1] == trained.objectives[0] < np.inf


def test_the_gradient_of_a_deep_network_is_that_of_plain_autodiff(linear):
    network = [*initial_network([3, 7, 5, 2], 0)[:-1], (rng.normal(size=(5, 2)) / 5, rng.normal(size=2))]
    system, goals = linear.system(), linear.goals("baseline")
    ours = jax.jit(objective_and_gradient, static_argnums=0)(system, network, goals)
    plain = jax.jit(jax.value_and_grad(lambda network: simulate(system, network, goals)[0]))(network)
    for found, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(plain), strict=True):
        assert np.any(expected)
        np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())
