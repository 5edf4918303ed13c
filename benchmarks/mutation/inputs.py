"""Inputs made without lqcert: plain ones for `allclose`, and varied ones to tell whether an edit matters."""

import math
from collections import namedtuple

import numpy as np

Plant = namedtuple("Plant", "A C W1 W2 G")
Filter = namedtuple("Filter", "A_K B_K C_K")
Problem = namedtuple("Problem", "A B Q R horizon initial_states")
Model = namedtuple("Model", "A B C W1 W2 x0 P0")


class Draws:
    """Plain draws are dense and of orders 2 to 4. Varied ones also have structure, zeros and scales."""

    def __init__(self, seed, varied):
        self.rng, self.varied = np.random.default_rng(seed), varied
        self.n, self.m, self.k = (self.pick(sizes, sizes[2:5]) for sizes in [[1, 1, 2, 3, 4, 2, 5, 9]] * 3)
        self.m, self.k = min(self.m, 3), min(self.k, 3)

    def pick(self, varied, plain):
        choices = varied if self.varied else plain
        return choices[self.rng.integers(len(choices))]

    def sometimes(self, chance):
        return self.varied and self.rng.random() < chance

    def scale(self, decades=6):
        return 10 ** self.rng.uniform(-decades, decades) if self.sometimes(0.25) else 1.0

    def matrix(self, rows, columns):
        M = self.rng.standard_normal((rows, columns)) * self.scale(3)
        return M * (self.rng.random(M.shape) < self.pick([0, 0.5, 1, 1, 1, 1, 1, 1], [1]))

    def definite(self, n):
        M = self.rng.standard_normal((n, n))
        W = M @ M.T + np.eye(n) / 2
        return (np.diag(W.diagonal()) if self.sometimes(0.3) else W) * self.scale()

    def semidefinite(self, n):
        M = self.matrix(n, self.pick([1, n, n], [n]))
        return M @ M.T

    def square(self, n):
        A = self.rng.standard_normal((n, n))
        return self.pick([A, A, A, A, A + A.T, np.triu(A), np.tril(A), np.diag(A.diagonal())], [A])

    def hurwitz(self, n):
        A, margin = self.square(n), self.pick([1e-3, 0.1, 0.5, 0.5, 3], [0.5])
        return (A - (np.linalg.eigvals(A).real.max() + margin) * np.eye(n)) * self.scale(3)

    def schur(self, n):
        A = self.square(n)
        return (
            A * self.pick([0, 0.01, 0.1, 0.3, 0.6, 0.9, 0.9, 0.999], [0.8]) / max(abs(np.linalg.eigvals(A)))
        )

    def free(self, n):
        A = self.square(n) / math.sqrt(n)
        return self.pick([A, A, A, A, A, A * (A > 0), 0 * A, np.eye(n)], [A])

    def actuated(self, stable):
        """A pair (A, B) that can be stabilised, with the weights."""
        n, m = self.n, self.m
        A, B = stable(n), self.matrix(n, m)
        if self.sometimes(0.4):
            A, B = self.square(n) * 1.2, self.rng.standard_normal((n, m))
        return A, B, self.semidefinite(n), self.definite(m)

    def sensed(self, stable):
        A, B, Q, R = self.actuated(stable)
        return A.T, B.T, Q, R

    def recursive(self):
        n, m, k, T = self.n, self.m, self.k, self.pick([1, 2, 3, 8], [8])
        makers = [
            lambda: self.free(n),
            lambda: self.matrix(n, k),
            lambda: self.matrix(m, n),
            lambda: self.definite(n),
            lambda: self.definite(m),
        ]
        matrices = [
            np.array([make() for _ in range(T)]) if self.sometimes(0.2) else make() for make in makers
        ]
        y = self.rng.standard_normal((T, m))
        y[self.rng.random(y.shape) < self.pick([0, 0, 0.4], [0])] = np.nan
        return Model(*matrices, self.matrix(n, 1), self.semidefinite(n)), y, self.matrix(T, k)

    def filtered(self, may_be_unstable, any_order=True):
        n, m, k = self.n, self.m, self.k
        plant = Plant(
            self.hurwitz(n), self.matrix(m, n), self.definite(n), self.definite(m), self.matrix(k, n)
        )
        q = self.pick([n, n, 1, n + 1], [n]) if any_order else n
        A_K = self.square(q) if may_be_unstable and self.sometimes(0.2) else self.hurwitz(q)
        return plant, Filter(A_K, self.matrix(q, m), self.matrix(k, q))

    def controlled(self, horizons=(0, 1, 2, 7, math.inf, math.inf, 37, 64), unseen=0):
        n, m, horizon = self.n + unseen, self.m, self.pick(horizons, horizons[3:5])
        F = self.free(n) * 1.5 if self.sometimes(0.25) else self.schur(n)
        B, K = self.matrix(n, m), self.matrix(m, n)
        states = self.rng.standard_normal((self.rng.integers(1, self.n + 1), n)) * self.scale()
        if self.sometimes(0.2):
            states = np.vstack([states, states[:1] * self.pick([0, 2], [])])
        return Problem(F - B @ K, B, self.semidefinite(n), self.semidefinite(m), horizon, states), K


def _symmetric(d):
    M = d.matrix(d.n, d.n)
    return M + M.T


def _step(d):
    return d.pick([1e-4, 0.01, 0.1, 1.0, 5.0], [0.1, 1.0])


ARGUMENTS = {
    "lyapunov": lambda d: (d.hurwitz(d.n), _symmetric(d)),
    "discrete_lyapunov": lambda d: (d.schur(d.n), _symmetric(d)),
    **dict.fromkeys(["riccati", "kalman_gain"], lambda d: d.sensed(d.hurwitz)),
    "lqr_gain": lambda d: d.actuated(d.hurwitz),
    **dict.fromkeys(["discrete_riccati", "discrete_lqr_gain"], lambda d: d.actuated(d.schur)),
    "discrete_filter_gain": lambda d: d.sensed(d.schur),
    "kalman_predict": lambda d: (
        *(d.free(d.n), d.matrix(d.n, d.k), d.semidefinite(d.n)),
        *(d.matrix(d.n, 1), d.semidefinite(d.n), d.matrix(d.k, 1)),
    ),
    "kalman_update": lambda d: (
        *(d.matrix(d.m, d.n), d.definite(d.m)),
        *(d.matrix(d.n, 1), d.semidefinite(d.n), d.matrix(d.m, 1)),
    ),
    **dict.fromkeys(["kalman_filter", "log_likelihood", "kalman_smoother"], Draws.recursive),
    "discretize": lambda d: (d.free(d.n), d.matrix(d.n, d.k), _step(d)),
    "discretize_noise": lambda d: (d.free(d.n), d.semidefinite(d.n), _step(d)),
    "oe_loss": lambda d: d.filtered(True),
    "regularizer": lambda d: d.filtered(True, any_order=False),
    "oe_gradient": lambda d: d.filtered(False),
    **dict.fromkeys(["lqr_cost", "lqr_gradient"], Draws.controlled),
    "extrapolation_error": lambda d: d.controlled(unseen=1),
    "lqr_pg": lambda d: (*d.controlled((0, 1, 2, 3, 3)), 1e-4, d.pick([0, 1, 3], [3])),
}


def arguments(function, count, varied):
    return [ARGUMENTS[function](Draws([seed, varied], varied)) for seed in range(count)]
