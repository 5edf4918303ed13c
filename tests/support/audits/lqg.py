"""LQG loops, with the controller as two gains or in state-space form."""

import math

import numpy as np
from instances import covariance, exactly_stable, fractions, kronecker_lyapunov, perturbed, stable_matrix

from audits.answers import SLACK, newton_riccati
from audits.comparing import compare, near, optimal_verdict, worst_ratio


def audit_lqg(rng, family, discrete):
    n, m, p = map(int, rng.integers(1, 3, 3))
    entries = {"A": stable_matrix(rng, n, family, discrete), "B": rng.normal(size=(n, m))}
    entries |= {"C": rng.normal(size=(p, n)), "Q": covariance(rng, n), "R": covariance(rng, m)}
    entries |= {"W1": covariance(rng, n), "W2": covariance(rng, p)}
    A, B, C, Q, R, W1, W2 = map(fractions, entries.values())
    X, best = newton_riccati(entries["A"].T, entries["B"].T, entries["Q"], entries["R"], discrete)
    P, kalman = newton_riccati(entries["A"], entries["C"], entries["W1"], entries["W2"], discrete)
    least = np.trace(X @ W1 + best @ (R + B.T @ X @ B * discrete) @ best.T @ P)
    gains = {"K": perturbed(rng, -best.T), "L_predictor": perturbed(rng, kalman)}
    K, L = map(fractions, gains.values())
    as_gains, A_K = rng.random() < 0.5, A + B @ K - L @ C
    A_K = A_K if as_gains else fractions(A_K.astype(float))
    entries |= (
        gains if as_gains else {"A_K": A_K.astype(float), "B_K": gains["L_predictor"], "C_K": gains["K"]}
    )

    F, zero = np.block([[A, B @ K], [L @ C, A_K]]), 0 * A
    stable, cost, ratio = exactly_stable(F, discrete), math.inf, math.inf
    if stable:
        Sigma = kronecker_lyapunov(F, np.block([[W1, zero], [zero, L @ W2 @ L.T]]), discrete)
        cost = np.trace(Q @ Sigma[:n, :n] + K.T @ R @ K @ Sigma[n:, n:])
        ratio = cost / least - 1
    if stable and as_gains:
        P_K = kronecker_lyapunov((A + B @ K).T, Q + K.T @ R @ K, discrete)
        P_L = kronecker_lyapunov(A - L @ C, W1 + L @ W2 @ L.T, discrete)
        ratio = max(ratio, *(worst_ratio(M.diagonal(), N.diagonal(), 0) for M, N in ((P_K, X), (P_L, P))))
    tolerance, slack = near(rng, ratio), least * SLACK * 10**20
    verdicts = {"optimum": True, "closed_loop_stable": stable}
    # In state-space form more is asked than a small total gap, so that gap can only refute.
    verdicts |= optimal_verdict(ratio, tolerance) if as_gains or ratio > tolerance else {}
    values = {"loss": (cost,), "optimal_loss": (least, slack), "gap": (cost - least, slack)}
    return compare(rng, entries | {"dt": int(discrete)}, verdicts, values, tolerance=tolerance)


AUDITS = (audit_lqg,)
