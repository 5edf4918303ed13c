"""Plants with gains of both forms and with dynamic filters, from nearly optimal to unstable."""

import math

import numpy as np
from instances import (
    exact_covariance,
    exact_rank,
    exact_solve,
    exactly_definite,
    exactly_stable,
    fractions,
    kronecker_lyapunov,
    observer,
    perturbed,
    pick,
    random_filter,
    random_plant,
)

from audits.answers import (
    SLACK,
    error_covariance,
    filter_gradient,
    identity,
    inverse,
    krylov_rank,
    newton_riccati,
    shortened,
    squared,
)
from audits.comparing import compare, near, optimal_verdict, root_of, worst_ratio
from lqcert.reference import Filter, Gain, NoSolutionError, Plant, PrecisionError


def output_errors(plant, policy):
    """The covariance of the error in the outputs, or None if the policy is not stable."""
    A, C, W1, W2, G = map(fractions, plant.matrices().values())
    if isinstance(policy, Filter):
        return exact_covariance(plant, policy)[1] if exactly_stable(policy.A_K, plant.discrete) else None
    L = fractions(policy.L)
    if policy.form == "filter":
        kept = identity(plant.n) - L @ C
        A, C, W1 = kept @ A, C * 0, kept @ W1 @ kept.T
    if exactly_stable(A - L @ C, plant.discrete):
        return G @ error_covariance(L, A, C, W1, W2, plant.discrete) @ G.T
    return None


def rounded(policy, entry):
    matrices = [np.frompyfunc(entry, 1, 1)(M) for M in policy.matrices().values()]
    return Filter(*matrices) if isinstance(policy, Filter) else Gain(*matrices, policy.form)


def filter_answers(plant, K):
    n, controllable = plant.n, krylov_rank(K.A_K, K.B_K) == K.order
    verdicts = {
        "controllable": controllable,
        "minimal": controllable and krylov_rank(K.A_K.T, K.C_K.T) == K.order,
    }
    if not exactly_stable(K.A_K, plant.discrete):
        return verdicts, {}
    Sigma, _ = exact_covariance(plant, K)
    values = {"gradient_norm": root_of(squared(*filter_gradient(plant, K, Sigma)))}
    verdicts["informative"] = K.order == n == exact_rank(Sigma[:n, n:])
    if verdicts["informative"]:
        back = inverse(Sigma[:n, n:])
        values["regularizer"] = ((back.T @ Sigma[n:, n:] @ back).trace(),)
    return verdicts, values


def audit_estimator(rng, family, discrete):
    n = int(pick(rng, (1, 2, 2, 2, 3)))
    plant = random_plant(rng, n, rng.integers(1, 3), rng.integers(1, 3), family, discrete)
    A, C, W1, W2, G = map(fractions, plant.matrices().values())
    stable, values = exactly_stable(A, discrete), {}
    verdicts = {
        "plant_stable": stable,
        "observable": krylov_rank(A.T, C.T) == n,
        "noise_definite": exactly_definite(W1),
        "noise_semidefinite": exactly_definite(W1 + SLACK * identity(n)),
    }
    try:
        P, best = newton_riccati(plant.A, plant.C, plant.W1, plant.W2, discrete)
    except (NoSolutionError, PrecisionError):
        return compare(rng, plant.entries(), verdicts, values)
    verdicts |= {"optimum": True, "weak_pl": True}
    margin = np.abs(P).max() * SLACK
    if stable:
        # Z* = Σ11 − P* is either singular, or far from it beside the error in P*.
        explained = kronecker_lyapunov(A, W1, discrete) - P
        verdicts["kalman_controllable"] = exactly_definite(explained - margin * identity(n))

    if discrete and rng.random() < 0.25:
        best = exact_solve(W2 + C @ P @ C.T, C @ P).T
        policy, P = Gain(perturbed(rng, best), "filter"), P - best @ C @ P
    elif not stable or rng.random() < 0.4:
        policy = Gain(perturbed(rng, best))
    else:
        unrelated = random_filter(rng, plant, rng.integers(1, 3), family)
        policy = pick(rng, (observer(plant, perturbed(rng, best)), unrelated))
        more, values = filter_answers(plant, policy)
        verdicts |= more

    least, slack, decimals = np.diag(G @ P @ G.T), margin * squared(G), int(rng.integers(12))
    values["optimal_loss"] = (least.sum(), slack)
    tolerance = None
    for suffix, judged in {
        "": policy,
        "_float32": rounded(policy, lambda x: float(np.float32(x))),
        "_rounded": rounded(policy, lambda x: round(fractions(x), decimals)),
    }.items():
        errors = output_errors(plant, judged)
        ratio = math.inf if errors is None else worst_ratio(np.diag(errors), least, slack)
        loss = math.inf if errors is None else errors.trace()
        if judged is policy:
            tolerance = near(rng, ratio or 0)
            verdicts["filter_stable"], values["loss"] = errors is not None, (loss,)
        verdicts |= optimal_verdict(ratio, tolerance, f"optimal{suffix}")
        values[f"gap{suffix}"] = (loss - least.sum(), slack)
    entries = plant.entries() | policy.entries()
    return compare(rng, entries, verdicts, values, tolerance=tolerance, decimals=decimals)


def audit_quiet_state(rng, family, discrete):
    """No noise reaches the last state, so its loss is held to 2⁻⁵² of the least that sensors could notice."""
    n = int(rng.integers(1, 3))
    noisy = random_plant(rng, n, rng.integers(1, 3), 1, family, discrete)
    if not (exactly_stable(noisy.A, discrete) and exactly_definite(noisy.W1)):
        return []
    P, best = newton_riccati(noisy.A, noisy.C, noisy.W1, noisy.W2, discrete)
    A = np.pad(noisy.A, (0, 1))
    A[:, n] = [*rng.normal(size=n), -0.5]
    C = np.column_stack([noisy.C, rng.normal(size=noisy.m)])
    plant = Plant(A, C, np.pad(noisy.W1, (0, 1)), noisy.W2, dt=noisy.dt)
    leak = rng.normal(size=noisy.m) * 10.0 ** rng.uniform(-20, -4)
    policy = Gain(np.vstack([best.astype(float), leak]))
    if (errors := output_errors(plant, policy)) is None:
        return []
    A, C, W2 = map(fractions, (A, C, plant.W2))
    closed = A - np.vstack([shortened(best), fractions(leak * 0)]) @ C
    noticed = kronecker_lyapunov(closed.T, C.T @ inverse(W2) @ C, discrete)[n, n]
    ratio = worst_ratio(np.diag(errors)[:n], np.diag(P), np.abs(P).max() * SLACK)
    ratio = None if ratio is None else max(ratio, errors[n, n] * noticed * 2**52)
    tolerance = near(rng, ratio or 0)
    entries, values = plant.entries() | policy.entries(), {"loss": (errors.trace(),)}
    return compare(rng, entries, optimal_verdict(ratio, tolerance), values, tolerance=tolerance)


AUDITS = (audit_estimator, audit_estimator, audit_quiet_state)
