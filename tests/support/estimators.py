"""Correct estimators of the LQR gradient, as `sampled_lqr_gradient`. None shares code with lqcert."""

import numpy as np


def costs(problem, gains, starts):
    """One rollout for each gain, from its own initial state."""
    total, x = 0, starts[..., None]
    for _ in range(problem.horizon + 1):
        u = gains @ x
        total, x = total + x.mT @ problem.Q @ x + u.mT @ problem.R @ u, problem.A @ x + problem.B @ u
    return total[..., 0, 0]


def zeroth_order(*, sphere, points):
    def estimate(problem, K, radius, samples, seed):
        rng = np.random.default_rng(seed)
        U, starts = rng.standard_normal((samples, *K.shape)), rng.choice(problem.initial_states, samples)
        U = U / np.linalg.norm(U, axis=(1, 2), keepdims=True) if sphere else U
        change = costs(problem, K + radius * U, starts)
        change = change if points == 1 else (change - costs(problem, K - radius * U, starts)) / 2
        return (K.size if sphere else 1) * np.tensordot(change, U, 1) / radius / samples

    return estimate


def reinforce(problem, K, radius, samples, seed):
    """With Gaussian noise on the controls, the cost to go, and no baseline."""
    rng = np.random.default_rng(seed)
    x, scores, total = rng.choice(problem.initial_states, samples)[..., None], 0, 0
    for _ in range(problem.horizon + 1):
        noise = rng.standard_normal((samples, len(K), 1))
        u, scores = K @ x + radius * noise, scores + noise @ x.mT / radius
        total, x = (
            total + scores * (x.mT @ problem.Q @ x + u.mT @ problem.R @ u),
            problem.A @ x + problem.B @ u,
        )
    return total.mean(axis=0)


def weighted(draw):
    """The exact gradient times a positive weight of mean 1, so that all of its scatter is skewed."""
    from lqcert.conformance.adapters.scipy import lqr_gradient

    def estimate(problem, K, radius, samples, seed):
        return lqr_gradient(problem, K) * draw(np.random.default_rng(seed), samples).mean()

    return estimate


ESTIMATORS = {
    "One point on a sphere": zeroth_order(sphere=True, points=1),
    "Two points on a sphere": zeroth_order(sphere=True, points=2),
    "One Gaussian point": zeroth_order(sphere=False, points=1),
    "Two Gaussian points": zeroth_order(sphere=False, points=2),
    "REINFORCE": reinforce,
}
HEAVY_TAILS = {
    "Log-normal weights, σ = 2": weighted(lambda rng, count: rng.lognormal(-2, 2, count)),
    "Pareto weights, index 1.5": weighted(lambda rng, count: rng.pareto(1.5, count) / 2),
    "Pareto weights, index 1.2": weighted(lambda rng, count: rng.pareto(1.2, count) / 5),
}
