"""Cross terms in either time domain: regulators, and their transposes as gains and as dynamic filters."""

import math
from fractions import Fraction

import numpy as np
from instances import (
    covariance,
    exact_solve,
    exactly_definite,
    exactly_stable,
    fractions,
    kronecker_lyapunov,
    perturbed,
    pick,
    stable_matrix,
)

from audits.answers import squared
from audits.comparing import compare, near, optimal_verdict, root_of, worst_ratio


def regulator_with_known_solution(rng, family, discrete):
    """Choose X, K* and a stable closed loop, and work back to A, N and Q exactly. None if that fails."""
    n, m = int(rng.integers(1, 4)), int(rng.integers(1, 3))
    F = fractions(stable_matrix(rng, n, family, discrete))
    if not exactly_stable(F, discrete):
        return None
    B, K, R = map(fractions, (rng.normal(size=(n, m)), rng.normal(size=(m, n)), covariance(rng, m)))
    residual = fractions(covariance(rng, n))
    for _ in range(60):
        X = fractions(kronecker_lyapunov(F.T, residual, discrete))
        slope = B.T @ X @ F if discrete else B.T @ X
        # The joint weight is semidefinite once R outweighs the slope.
        if exactly_definite(residual - slope.T @ exact_solve(R, slope)):
            N = -(R @ K + slope).T
            Q = residual - N @ K - K.T @ N.T - K.T @ R @ K
            return {"A": F - B @ K, "B": B, "Q": Q, "R": R, "N": N}, X, K
        R = R * 16
    return None


def cost_to_go(A, B, Q, R, N, K, discrete):
    """P_K, or None if K does not stabilise."""
    if exactly_stable(F := A + B @ K, discrete):
        return kronecker_lyapunov(F.T, Q + N @ K + K.T @ N.T + K.T @ R @ K, discrete)
    return None


def solution_verdict(P, X, tolerance):
    errors = fractions(P) - X
    return bool((errors * errors <= np.outer(X.diagonal(), X.diagonal()) * tolerance**2).all())


def audit_regulator(rng, family, discrete):
    if (known := regulator_with_known_solution(rng, family, discrete)) is None:
        return []
    (matrices, X, best), n = known, len(known[1])
    A, B, _, R, N = matrices.values()
    if spread := rng.random() < 0.5:
        starts = Sigma0 = fractions(covariance(rng, n))
    else:
        starts = fractions(np.triu(rng.integers(1, 4, (rng.integers(1, n + 1), n))))
        Sigma0 = starts.T @ starts / len(starts)
    K, sign, given = fractions(perturbed(rng, best)), int(pick(rng, (1, -1))), perturbed(rng, X)
    entries = matrices | {"Sigma0" if spread else "initial_states": starts, "dt": int(discrete), "P": given}
    entries |= {"K": sign * K, "feedback": "u=Kx" if sign > 0 else "u=-Kx"}
    least, verdicts, values, tolerance = (X * Sigma0).sum(), {"optimum": True}, {}, None
    for suffix, gain in {
        "": K,
        "_fixed_point": np.frompyfunc(lambda k: Fraction(round(k * 2**12), 2**12), 1, 1)(K),
    }.items():
        P, cost, ratio = cost_to_go(*matrices.values(), gain, discrete), math.inf, math.inf
        if P is not None:
            cost = (P * Sigma0).sum()
            ratio = worst_ratio(*(np.diag(starts @ M @ starts.T) for M in (P, X)), 0)
            ratio = max(ratio, cost / least - 1) if spread else ratio
        if gain is K:
            tolerance, values["loss"], verdicts["closed_loop_stable"] = (
                near(rng, ratio),
                (cost,),
                P is not None,
            )
            if P is not None:
                E = R @ K + N.T + (B.T @ P @ (A + B @ K) if discrete else B.T @ P)
                gradient = 2 * E @ kronecker_lyapunov(A + B @ K, Sigma0, discrete)
                values["gradient_norm"], verdicts["gradient_dominance"] = root_of(squared(gradient)), True
        verdicts |= optimal_verdict(ratio, tolerance, f"optimal{suffix}")
        values[f"gap{suffix}"] = (cost - least,)
    verdicts["solution"], values["optimal_loss"] = solution_verdict(given, X, tolerance), (least,)
    # In other units the gain may overflow, but then that claim is not compared.
    return compare(rng, entries, verdicts, values, tolerance=tolerance, fixed_point="Q20.12")


def audit_correlated_noise(rng, family, discrete):
    """An observer, written as a dynamic filter where the plant is stable, has the loss of its gain."""
    if (known := regulator_with_known_solution(rng, family, discrete)) is None:
        return []
    matrices, X, best = known
    (A, B, Q, R, N), K = matrices.values(), fractions(perturbed(rng, best))
    G, given = fractions(rng.normal(size=(2, len(X)))), perturbed(rng, X)
    entries = {"A": A.T, "C": B.T, "W1": Q, "W2": R, "W12": N, "G": G, "P": given, "dt": int(discrete)}
    if exactly_stable(A, discrete) and rng.random() < 0.7:
        entries |= {"A_K": (A + B @ K).T, "B_K": -K.T, "C_K": G}
    else:
        entries["L_predictor"] = -K.T
    P, least, loss, ratio = cost_to_go(A, B, Q, R, N, K, discrete), np.diag(G @ X @ G.T), math.inf, math.inf
    if P is not None:
        loss, ratio = (G @ P @ G.T).trace(), worst_ratio(np.diag(G @ P @ G.T), least, 0)
    tolerance = near(rng, ratio)
    verdicts = dict.fromkeys(("optimum", "noise_semidefinite", "noise_definite"), True)
    verdicts |= {"filter_stable": P is not None, "solution": solution_verdict(given, X, tolerance)}
    values = {"loss": (loss,), "optimal_loss": (least.sum(),), "gap": (loss - least.sum(),)}
    return compare(rng, entries, verdicts | optimal_verdict(ratio, tolerance), values, tolerance=tolerance)


AUDITS = (audit_regulator, audit_correlated_noise)
