"""Ten seeded faults, written after the checks and without sight of them or of the other faults."""

import math

import numpy as np
from faults import fault
from scipy import linalg

from lqcert.conformance.adapters import scipy as right


@fault("lyapunov")
def symmetric_shortcut_by_allclose(A, W):
    """`allclose` also calls a nearly symmetric A symmetric, and any A with tiny entries."""
    if not np.allclose(A, A.T):
        return right.lyapunov(A, W)
    rates, V = np.linalg.eigh(A)
    return V @ (-(V.T @ W @ V) / np.add.outer(rates, rates)) @ V.T


@fault("kalman_gain")
def precise_sensor_cut_by_pinv(A, C, W1, W2):
    """Drops the best sensor where the sensors' units differ."""
    return right.riccati(A, C, W1, W2) @ C.T @ np.linalg.pinv(W2, rcond=1e-8)


@fault("discrete_riccati")
def tiny_entries_chopped(A, B, Q, R):
    """Cleans up "rounding noise" by an absolute threshold."""
    P = right.discrete_riccati(A, B, Q, R)
    return np.where(np.abs(P) < 1e-12, 0.0, P)


@fault("discrete_lqr_gain")
def singular_dynamics_nudged(A, B, Q, R):
    """The symplectic matrix needs A⁻¹, so a plant with a delay is moved a little."""
    if np.linalg.matrix_rank(A) < len(A):
        A = A + 1e-6 * np.eye(len(A))
    return right.discrete_lqr_gain(A, B, Q, R)


@fault("oe_loss", stateful=True)
def plant_covariance_cached_by_dynamics(plant, filter, memory):
    """Σ11 is kept while A stays the same, so a sweep over W1 gets the first one's."""
    if not right._is_hurwitz(filter[0]):
        return math.inf
    n, Sigma = len(plant.A), right._closed_loop(plant, filter)[1]
    if not np.array_equal(memory.get("A"), plant.A):
        memory.update(A=plant.A.copy(), Sigma11=Sigma[:n, :n].copy())
    Sigma[:n, :n] = memory["Sigma11"]
    E = np.hstack([plant.G, -filter[2]])
    return np.trace(E @ Sigma @ E.T)


@fault("lqr_cost")
def rollout_ends_at_a_free_step(problem, K):
    """Takes a step without cost for convergence, though the state may only be passing where Q is blind."""
    if problem.horizon == math.inf:
        return right.lqr_cost(problem, K)
    F, Q_K, start = right._lqr(problem, K)
    total = 0.0
    for h, Sigma in enumerate(right._covariances(F, start, problem.horizon)):
        stage = np.trace(Q_K @ Sigma)
        if h and abs(stage) <= 1e-20 * total:
            break
        total += stage
    return total


@fault("lqr_pg")
def gradient_norm_clipped_at_1e4(problem, K, step, steps):
    for _ in range(steps):
        gradient = right.lqr_gradient(problem, K)
        K = K - step * gradient / max(1.0, np.linalg.norm(gradient) / 1e4)
    return K


@fault("recondition")
def covariance_eigenvalues_floored(plant, filter):
    """Guards the square root by a floor, so weakly excited states are not whitened."""
    n, (A_K, B_K, C_K) = len(plant.A), filter
    variances, V = linalg.eigh(right._closed_loop(plant, filter)[1][n:, n:])
    root = V * np.sqrt(np.maximum(variances, 1e-10))
    return np.linalg.solve(root, A_K @ root), np.linalg.solve(root, B_K), C_K @ root


@fault("irpg_step")
def reconditions_only_after_drift(plant, filter, lam, step):
    """Saves the change of basis while Σ22 is near I, as it is on every step but the first of a run."""
    n = len(plant.A)
    if np.linalg.norm(right._closed_loop(plant, filter)[1][n:, n:] - np.eye(n)) > 1e-2:
        filter = right.recondition(plant, filter)
    return right._moved(filter, right._gradient(plant, filter, lam), -step)


@fault("irpg")
def stops_when_the_plain_loss_rises(plant, filter, lam, max_steps):
    """Early stopping watches L_OE, which a good step on L_λ may raise."""
    for _ in range(max_steps):
        following = right.irpg(plant, filter, lam, 1)
        if right.oe_loss(plant, following) >= right.oe_loss(plant, filter):
            break
        filter = following
    return filter
