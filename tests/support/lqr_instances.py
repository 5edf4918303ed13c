"""LQR problems for tests, and their costs by plain simulation in fractions."""

from fractions import Fraction

import numpy as np

from lqcert.reference import LQRProblem

fractions = np.frompyfunc(Fraction, 1, 1)


def sevenths(rng, *shape, spread=5):
    """Small fractions that no float holds."""
    return fractions(rng.integers(-spread, spread + 1, shape).astype(object)) / 7


def rational_problem(seed, n=3, m=2, k=2, horizon=4, free=False):
    """A problem with Q ≻ 0, and R ≻ 0 unless control is free; and a controller for it."""
    rng = np.random.default_rng(seed)
    Z, Y = sevenths(rng, n, n), sevenths(rng, m, m)
    R = 0 if free else Y @ Y.T + np.eye(m, dtype=int)
    B = sevenths(rng, n, m, spread=2) + np.eye(n, m, dtype=int)
    A, states = sevenths(rng, n, n, spread=3), sevenths(rng, k, n, spread=2) + np.eye(k, n, dtype=int)
    return LQRProblem(A, B, Z @ Z.T + np.eye(n, dtype=int), R, horizon, states, 1), sevenths(
        rng, m, n, spread=1
    )


def simulated_cost(problem, K):
    A, B, Q, R, states = map(fractions, problem.matrices().values())
    total = 0
    for x in states:
        for _ in range(problem.horizon + 1):
            u = K @ x
            total += x @ Q @ x + u @ R @ u
            x = A @ x + B @ u
    return total / len(states)


def open_loop_cost(problem):
    """The least cost over all sequences of controls, as one least-squares problem in float64."""
    A, B, Q, R, states = (M.astype(float) for M in problem.matrices().values())
    (n, m), H = B.shape, problem.horizon
    free, forced = [np.eye(n)], [np.zeros((n, m * H))]
    for h in range(H):
        free.append(A @ free[-1])
        forced.append(A @ forced[-1])
        forced[-1][:, m * h : m * (h + 1)] = B
    weight, drift, effect = np.kron(np.eye(H + 1), Q), np.vstack(free) @ states.T, np.vstack(forced)
    hessian, slope = effect.T @ weight @ effect + np.kron(np.eye(H), R), effect.T @ weight @ drift
    saved = np.vdot(slope, np.linalg.lstsq(hessian, slope, rcond=1e-12)[0])
    return (np.vdot(drift, weight @ drift) - saved) / len(states)
