"""An example of testing automatic differentiation: only the costs are written, and JAX derives the gradients.

JAX compiles once for each set of shapes, and `check` tries hundreds. So the matrices are padded with zeros,
which change no cost, to a few sizes.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Array = Any

LQCERT = {"max_order": 6}
_WIDTH = 10
_LONGEST_HORIZON = 300


def _differentiated(cost: Callable[..., Array]) -> Callable[..., Any]:
    """The value, and the gradient with respect to the first argument."""
    return jax.jit(jax.value_and_grad(cost))


def _padded(M: Array, axes: tuple[int, ...] = (0, 1)) -> Array:
    return np.pad(M, [(0, -size % _WIDTH * (axis in axes)) for axis, size in enumerate(M.shape)])


def _lyapunov(A: Array, W: Array) -> Array:
    identity = jnp.eye(len(A))
    return jnp.linalg.solve(jnp.kron(A, identity) + jnp.kron(identity, A), -W.ravel()).reshape(W.shape)


def _covariance(K: Any, plant: Any) -> Array:
    (A_K, B_K, _), (A, C, W1, W2, _) = K, plant
    A_cl = jnp.block([[A, jnp.zeros((len(A), len(A_K)))], [B_K @ C, A_K]])
    return _lyapunov(A_cl, jax.scipy.linalg.block_diag(W1, B_K @ W2 @ B_K.T))


@_differentiated
def _oe_loss(K: Any, plant: Any) -> Array:
    E = jnp.hstack([plant[4], -K[2]])
    return jnp.trace(E @ _covariance(K, plant) @ E.T)


@_differentiated
def _regularizer(K: Any, plant: Any) -> Array:
    n, Sigma = len(plant[0]), _covariance(K, plant)
    return jnp.trace(jnp.linalg.inv(Sigma[:n, n:] @ jnp.linalg.solve(Sigma[n:, n:], Sigma[n:, :n])))


def _at_filter(cost: Any, part: int, plant: Any, filter: Any) -> Any:
    """The value (part 0) or the gradient (part 1)."""
    if np.linalg.eigvals(filter.A_K).real.max() >= 0:
        return math.inf
    K = filter.A_K, _padded(filter.B_K, (1,)), _padded(filter.C_K, (0,))
    system = plant.A, _padded(plant.C, (0,)), plant.W1, _padded(plant.W2), _padded(plant.G, (0,))
    with jax.enable_x64(True):
        value, gradient = jax.device_get(cost(K, system))
    return (value, [M[: len(like), : like.shape[1]] for M, like in zip(gradient, filter, strict=True)])[part]


oe_loss, oe_gradient = partial(_at_filter, _oe_loss, 0), partial(_at_filter, _oe_loss, 1)
regularizer_gradient = partial(_at_filter, _regularizer, 1)


def regularizer(plant: Any, filter: Any) -> float:
    value = _at_filter(_regularizer, 0, plant, filter)
    return value if value > 0 else math.inf  # Rounding can leave Z indefinite.


@_differentiated
def _finite_cost(K: Array, A: Array, B: Array, Q: Array, R: Array, X: Array, horizon: Array) -> Array:
    def advance(X: Array, h: Array) -> tuple[Array, Array]:
        U = K @ X
        return jnp.where(h < horizon, A @ X + B @ U, 0), jnp.sum(X * (Q @ X)) + jnp.sum(U * (R @ U))

    return jax.lax.scan(advance, X, jnp.arange(_LONGEST_HORIZON + 1))[1].sum()


@_differentiated
def _infinite_cost(K: Array, A: Array, B: Array, Q: Array, R: Array, X: Array) -> Array:
    F = A + B @ K
    Sigma = jnp.linalg.solve(jnp.eye(F.size) - jnp.kron(F, F), (X @ X.T).ravel())
    return (Q + K.T @ R @ K).ravel() @ Sigma


def _at_controller(part: int, problem: Any, K: Array) -> Any:
    A, B, Q, R, horizon, states = problem
    if _LONGEST_HORIZON < horizon < math.inf:
        raise NotImplementedError
    if horizon == math.inf and np.abs(np.linalg.eigvals(A + B @ K)).max() >= 1:
        return math.inf
    matrices = map(_padded, (K, A, B, Q, R, states.T))
    with jax.enable_x64(True):
        value, gradient = jax.device_get(
            _infinite_cost(*matrices) if horizon == math.inf else _finite_cost(*matrices, horizon)
        )
    return (value, gradient[: len(K), : len(A)])[part] / len(states)


lqr_cost, lqr_gradient = partial(_at_controller, 0), partial(_at_controller, 1)


def lqr_pg(problem: Any, K: Array, step: float, steps: int) -> Array:
    for _ in range(steps):
        K = K - step * lqr_gradient(problem, K)
    return K
