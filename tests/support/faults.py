"""Seeded faults. Each is a wrong version of one function of the SciPy adapter.

To add one, write it with `@fault("the function that it replaces")`. `cause` is a phrase that the named
cause must contain, where one should be found. The tests and benchmarks/seeded_faults.py take it from there.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from lqcert.conformance.adapters import scipy as right


class Fault(NamedTuple):
    function: str
    code: Callable
    cause: str | None
    stateful: bool

    def implementation(self):
        return {self.function: partial(self.code, memory={}) if self.stateful else self.code}


FAULTS = {}


def fault(function, cause=None, *, stateful=False):
    """A stateful fault gets a new dict for each run, as the keyword `memory`."""

    def register(code):
        assert code.__name__ not in FAULTS
        FAULTS[code.__name__] = Fault(function, code, cause, stateful)
        return code

    return register


# Matrix equations


@fault("lyapunov", "adjoint")
def adjoint_equation(A, W):
    return right.lyapunov(A.T, W)


@fault("lyapunov", "opposite sign")
def scipy_sign(A, W):
    return linalg.solve_continuous_lyapunov(A, W)


@fault("lyapunov", "float32")
def single_precision_inside(A, W):
    return right.lyapunov(A.astype("f4"), W.astype("f4")).astype(float)


@fault("lyapunov")
def eigenvectors_of_repeated_eigenvalues(A, W):
    values, V = np.linalg.eig(A)
    inverse = np.linalg.inv(V)
    return (V @ (-(inverse @ W @ inverse.conj().T) / (values[:, None] + values.conj())) @ V.conj().T).real


@fault("lyapunov")
def complex_schur_without_conjugate(A, W):
    T, U = linalg.rsf2csf(*linalg.schur(A))
    return (U @ linalg.solve_sylvester(T, T.conj().T, -U.T @ W @ U) @ U.conj().T).real


@fault("lyapunov")
def jitter_for_safety(A, W):
    return right.lyapunov(A - 1e-12 * np.eye(len(A)), W)


@fault("lyapunov")
def small_entries_flushed(A, W):
    X = right.lyapunov(A, W)
    return np.where(np.abs(X) < 1e-12, 0, X)


@fault("lyapunov")
def overwrites_its_argument(A, W):
    W *= -1
    return linalg.solve_continuous_lyapunov(A, W)


@fault("lyapunov", stateful=True)
def cache_keyed_on_A_alone(A, W, memory):
    if memory.get("A") != A.tobytes():
        memory.update(A=A.tobytes(), X=right.lyapunov(A, W))
    return memory["X"]


@fault("lyapunov")
def assumes_row_order(A, W):
    return right.lyapunov(A.ravel(order="K").reshape(A.shape), W)


@fault("discrete_lyapunov")
def series_cut_at_5000_terms(A, W):
    power = np.linalg.matrix_power(A, 5000)
    X = right.discrete_lyapunov(A, W)
    return X - power @ X @ power.T


@fault("discrete_lyapunov")
def large_order_branch_transposes(A, W):
    return right.discrete_lyapunov(A if len(A) < 10 else A.T, W)


@fault("riccati", "not the stabilising one")
def unstable_root(A, C, W1, W2):
    n = len(A)
    U = linalg.schur(np.block([[A.T, -C.T @ np.linalg.solve(W2, C)], [-W1, -A]]), sort="rhp")[1]
    return U[n:, :n] @ np.linalg.inv(U[:n, :n])


@fault("riccati", "only the diagonal of W2")
def diagonal_sensor_noise(A, C, W1, W2):
    return right.riccati(A, C, W1, np.diag(np.diag(W2)))


@fault("riccati")
def newton_from_zero_needs_a_stable_plant(A, C, W1, W2):
    P, S = np.zeros_like(A), C.T @ np.linalg.solve(W2, C)
    for _ in range(40):
        P = right.lyapunov(A - P @ S, W1 + P @ S @ P)
    return P


@fault("discrete_riccati")
def iteration_stops_at_1e_9(A, B, Q, R):
    P = Q
    for _ in range(2000):
        previous, P = P, A.T @ P @ (A - B @ np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)) + Q
        P = (P + P.T) / 2
        if np.abs(P - previous).max() < 1e-9 * np.abs(P).max():
            break
    return P


# Gains


@fault("kalman_gain")
def elementwise_inverse(A, C, W1, W2):
    return right.riccati(A, C, W1, W2) @ C.T / np.diag(W2)


@fault("kalman_gain", "transposed")
def gain_of_the_dual_problem(A, C, W1, W2):
    return right.kalman_gain(A, C, W1, W2).T


@fault("discrete_filter_gain", "discrete_predictor_gain")
def predictor_for_filter_gain(A, C, W1, W2):
    return right.discrete_predictor_gain(A, C, W1, W2)


@fault("discrete_predictor_gain", "W2 is squared")
def deviation_for_variance(A, C, W1, W2):
    return right.discrete_predictor_gain(A, C, W1, W2 @ W2)


@fault("lqr_gain", "u = −K x")
def negative_feedback_gain(A, B, Q, R):
    return -right.lqr_gain(A, B, Q, R)


@fault("discrete_lqr_gain")
def continuous_formula_for_the_gain(A, B, Q, R):
    return -np.linalg.solve(R, B.T @ right.discrete_riccati(A, B, Q, R) @ A)


# Output estimation


@fault("oe_loss", "1 + 1e-12")
def loss_biased_by_1e_12(plant, filter):
    return right.oe_loss(plant, filter) * (1 + 1e-12)


@fault("oe_loss")
def no_stability_test(plant, filter):
    E = np.hstack([plant.G, -filter.C_K])
    return np.trace(E @ right._closed_loop(plant, filter)[1] @ E.T)


@fault("oe_loss")
def stability_by_determinant_and_trace(plant, filter):
    stable = np.trace(filter.A_K) < 0 < np.linalg.det(-filter.A_K)
    return no_stability_test(plant, filter) if stable else math.inf


@fault("oe_loss")
def stability_margin_of_a_tenth(plant, filter):
    return right.oe_loss(plant, filter) if np.linalg.eigvals(filter.A_K).real.max() < -0.1 else math.inf


@fault("oe_loss")
def mean_over_outputs(plant, filter):
    return right.oe_loss(plant, filter) / len(plant.G)


@fault("oe_gradient", "factor of 2")
def gradient_without_its_2(plant, filter):
    return [M / 2 for M in right.oe_gradient(plant, filter)]


@fault("oe_gradient", "∇A_K is transposed")
def one_block_transposed(plant, filter):
    A, B, C = right.oe_gradient(plant, filter)
    return A.T, B, C


@fault("oe_gradient", "∇C_K is missing")
def one_block_missing(plant, filter):
    A, B, C = right.oe_gradient(plant, filter)
    return A, B, 0 * C


@fault("oe_gradient", "only ∇B_K is wrong")
def sensor_noise_term_missing(plant, filter):
    n, (A, B, C) = len(plant.A), right.oe_gradient(plant, filter)
    E = np.hstack([plant.G, -filter.C_K])
    Y = right.lyapunov(right._closed_loop(plant, filter)[0].T, E.T @ E)
    return A, B - 2 * Y[n:, n:] @ filter.B_K @ plant.W2, C


@fault("oe_gradient")
def buffer_of_four_states(plant, filter):
    A, B, C = right.oe_gradient(plant, filter)
    C[:, 4:] = 0
    return A, B, C


@fault("oe_gradient")
def gradient_clipped_at_1000(plant, filter):
    return [np.clip(M, -1e3, 1e3) for M in right.oe_gradient(plant, filter)]


@fault("regularizer")
def inverse_of_the_trace(plant, filter):
    n, Sigma = len(plant.A), right._closed_loop(plant, filter)[1]
    Z = Sigma[:n, n:] @ np.linalg.solve(Sigma[n:, n:], Sigma[n:, :n])
    return 1 / np.trace(Z) if right._is_hurwitz(filter.A_K) else math.inf


@fault("regularizer")
def ridge_in_the_inverse(plant, filter):
    n, Sigma = len(plant.A), right._closed_loop(plant, filter)[1]
    Z = Sigma[:n, n:] @ np.linalg.solve(Sigma[n:, n:], Sigma[n:, :n])
    return np.trace(np.linalg.inv(Z + 1e-12 * np.eye(n))) if right._is_hurwitz(filter.A_K) else math.inf


@fault("regularizer")
def negative_where_Z_is_singular_to_rounding(plant, filter):
    n, Sigma = len(plant.A), right._closed_loop(plant, filter)[1]
    Z = Sigma[:n, n:] @ np.linalg.solve(Sigma[n:, n:], Sigma[n:, :n])
    return np.trace(np.linalg.inv(Z)) if right._is_hurwitz(filter.A_K) else math.inf


@fault("regularizer_gradient")
def regularizer_gradient_biased_by_1e_12(plant, filter):
    return [M * (1 + 1e-12) for M in right.regularizer_gradient(plant, filter)]


@fault("recondition", "filter that it was given")
def recondition_does_nothing(plant, filter):
    return filter


@fault("recondition")
def whitens_with_the_upper_factor(plant, filter):
    n, (A_K, B_K, C_K) = len(plant.A), filter
    root = linalg.cholesky(right._closed_loop(plant, filter)[1][n:, n:])
    return np.linalg.solve(root, A_K @ root), np.linalg.solve(root, B_K), C_K @ root


@fault("irpg_step", "lam is missing")
def step_ignores_the_regularizer(plant, filter, lam, step):
    return right.irpg_step(plant, filter, 0, step)


@fault("irpg_step")
def reconditions_after_the_step(plant, filter, lam, step):
    return right.recondition(plant, right.irpg_step(plant, filter, lam, step))


@fault("irpg")
def run_gives_up_after_five_steps(plant, filter, lam, max_steps):
    return right.irpg(plant, filter, lam, min(max_steps, 5))


@fault("irpg")
def run_ignores_lam(plant, filter, lam, max_steps):
    return right.irpg(plant, filter, 0, min(max_steps, 200))


# LQR


@fault("lqr_cost", "sum over the initial states")
def sum_for_mean(problem, K):
    return right.lqr_cost(problem, K) * len(problem.initial_states)


@fault("lqr_cost", "H terms")
def one_term_too_few(problem, K):
    return right.lqr_cost(problem._replace(horizon=problem.horizon - 1), K) if problem.horizon else 0.0


@fault("lqr_cost", "last term has no control cost")
def free_last_control(problem, K):
    if problem.horizon == math.inf:
        return right.lqr_cost(problem, K)
    last = K @ np.linalg.matrix_power(problem.A + problem.B @ K, problem.horizon) @ problem.initial_states.T
    return right.lqr_cost(problem, K) - np.sum(last * (problem.R @ last)) / len(problem.initial_states)


@fault("lqr_cost", "u = −K x")
def negative_feedback_cost(problem, K):
    return right.lqr_cost(problem, -K)


@fault("lqr_cost")
def long_horizon_taken_as_infinite(problem, K):
    return right.lqr_cost(problem._replace(horizon=math.inf) if problem.horizon > 100 else problem, K)


@fault("lqr_gradient", "only the first initial state")
def first_state_only(problem, K):
    return right.lqr_gradient(problem._replace(initial_states=problem.initial_states[:1]), K)


@fault("lqr_gradient", "R is missing")
def gradient_ignores_R(problem, K):
    return right.lqr_gradient(problem._replace(R=0 * problem.R), K)


@fault("lqr_gradient")
def backpropagation_cut_at_64_steps(problem, K):
    return right.lqr_gradient(problem._replace(horizon=64) if 64 < problem.horizon < math.inf else problem, K)


@fault("extrapolation_error")
def states_taken_as_independent(problem, K):
    unseen = np.linalg.svd(problem.initial_states)[2][len(problem.initial_states) :].T
    return np.sum(((problem.A + problem.B @ K) @ unseen) ** 2) / unseen.shape[1]


@fault("lqr_pg", "steps is one too many")
def one_step_too_many(problem, K, step, steps):
    return right.lqr_pg(problem, K, step, steps + 1)


@fault("lqr_pg")
def updates_K_in_place(problem, K, step, steps):
    for _ in range(steps):
        K -= step * right.lqr_gradient(problem, K)
    return K
