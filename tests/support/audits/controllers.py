"""Regulators over finite and infinite horizons, and extrapolation where the optimum is not unique."""

import math
from fractions import Fraction

import numpy as np
from instances import (
    covariance,
    exact_solve,
    exactly_stable,
    fractions,
    kronecker_lyapunov,
    perturbed,
    pick,
    stable_matrix,
)

from audits.answers import SLACK, identity, inverse, newton_riccati, squared
from audits.comparing import DEFAULT_TOLERANCE, compare, ends, near, optimal_verdict, worst_ratio


def random_regulator(rng, family, n, m, seen):
    return {
        "A": stable_matrix(rng, n, family, True) * pick(rng, (1, 1.5)),
        "B": rng.normal(size=(n, m)),
        "Q": covariance(rng, n),
        "R": covariance(rng, m),
        "initial_states": np.triu(rng.integers(1, 4, (seen, n))),
    }


def riccati_recursion(A, B, Q, R, horizon):
    """The least cost-to-go of any controller, static or not, and the gain of its first step."""
    P = Q
    for _ in range(horizon):
        K = -exact_solve(R + B.T @ P @ B, B.T @ P @ A)
        P = Q + A.T @ P @ (A + B @ K)
    return P, K


def simulated_costs(F, weight, S, horizon):
    states = [S @ np.linalg.matrix_power(F.T, h) for h in range(horizon + 1)]
    return sum((x * (x @ weight)).sum(axis=1) for x in states)


def unseen_projector(S):
    return identity(S.shape[1]) - S.T @ exact_solve(S @ S.T, S)


def audit_controller(rng, family, finite):
    """With R = 0 and an invertible B a static gain attains the finite horizon's bound. Else it need not."""
    n, deadbeat = int(rng.integers(1, 4)), finite and rng.random() < 0.6
    entries = random_regulator(rng, family, n, n if deadbeat else rng.integers(1, 3), rng.integers(1, n + 1))
    entries["R"] *= not deadbeat
    A, B, Q, R, S = map(fractions, entries.values())
    horizon = int(rng.integers(1, 7)) if finite else "inf"
    if finite:
        (P, best), slack = riccati_recursion(A, B, Q, R, horizon), 0
    else:
        P, gain = newton_riccati(entries["A"].T, entries["B"].T, entries["Q"], entries["R"], True)
        best, slack = -gain.T, np.abs(P).max() * SLACK * 100
    entries |= {"K": perturbed(rng, best), "horizon": horizon, "dt": 1}
    K = fractions(entries["K"])
    F, weight, least = A + B @ K, Q + K.T @ R @ K, np.diag(S @ P @ S.T)
    stable, cost, ratio = exactly_stable(F, True), math.inf, math.inf
    if finite or stable:
        costs = (
            simulated_costs(F, weight, S, horizon)
            if finite
            else np.diag(S @ kronecker_lyapunov(F.T, weight, True) @ S.T)
        )
        cost, ratio = costs.sum() / len(S), worst_ratio(costs, least, slack)
    tolerance, bound = near(rng, ratio or 0), least.sum() / len(S)
    verdicts = {"closed_loop_stable": stable, "optimum": True} | optimal_verdict(ratio, tolerance)
    values = {"loss": (cost,), "optimal_loss": (bound, slack), "gap": (cost - bound, slack)}
    if finite and not deadbeat:
        values["optimal_loss"] = lambda bounds: ends(bounds)[0] <= bound <= ends(bounds)[1]
        values["gap"] = lambda bounds: ends(bounds)[0] <= cost - bound <= ends(bounds)[1]
    if len(S) < n:
        values["extrapolation_error"] = (squared(F @ unseen_projector(S)) / (n - len(S)),)
    return compare(rng, entries, verdicts, values, tolerance=tolerance)


def audit_extrapolation(rng, family, learns):
    """By Lagrange's condition, K_no-ext − ν Bᵀ (I + ν B Bᵀ)⁻¹ A Π_U has the least error at its own norm."""
    n = int(rng.integers(2, 4))
    entries = random_regulator(rng, family, n, n + rng.integers(2), rng.integers(1, n))
    entries["R"] *= 0
    A, B, _, _, S = map(fractions, entries.values())
    unseen, nu = unseen_projector(S), Fraction(4) ** int(rng.integers(-6, 6)) * learns
    K = -B.T @ inverse(B @ B.T) @ A @ (identity(n) - unseen)
    K = K - nu * B.T @ exact_solve(identity(n) + nu * B @ B.T, A @ unseen)
    error, baseline = (squared(F @ unseen) / (n - len(S)) for F in (A + B @ K, A))
    verdicts = {
        "optimal": True,
        "stationary": True,
        "optimality_condition": True,
        "norm_bound": True,
        "extrapolates": error <= (1 - DEFAULT_TOLERANCE) * baseline,
    }
    values = {
        "extrapolation_error": (error,),
        "baseline_error": (baseline,),
        "norm_bound.least_possible_error": lambda bounds: ends(bounds)[0] <= error,
        "norm_bound.attained_error": lambda bounds: ends(bounds)[1] >= error,
    }
    return compare(rng, entries | {"K": K, "horizon": int(rng.integers(1, 5)), "dt": 1}, verdicts, values)


AUDITS = (audit_controller, audit_controller, audit_extrapolation)
