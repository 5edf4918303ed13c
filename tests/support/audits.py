"""Random instances, each proved at a random precision and compared with answers found independently.

An audit returns how many statements it compared, and raises AssertionError on a false one. The answers are
exact, but for irrational Riccati solutions, which Newton's method gives to over 100 digits.
"""

import math
from collections import Counter
from contextlib import suppress
from fractions import Fraction

import numpy as np
from instances import (
    FAMILIES,
    covariance,
    encloses,
    equation_with_known_solution,
    exact_covariance,
    exact_rank,
    exact_solve,
    exactly_definite,
    exactly_stable,
    fractions,
    holds,
    kronecker_lyapunov,
    observer,
    random_filter,
    random_plant,
    stable_matrix,
)

from lqcert.certify import certify, verify
from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import Settings
from lqcert.certify.subjects import subject_of
from lqcert.certify.work import Case, Work
from lqcert.reference import (
    Balls,
    Controller,
    Gain,
    LQRProblem,
    NoSolutionError,
    PrecisionError,
    Problem,
)
from lqcert.reference.equations import kalman_covariance
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.equations.riccati_proof import enclose_solution

PRECISIONS = (2, 4, 8, 12, 16, 24, 32, 53, 64, 100, 200)
SLACK = Fraction(1, 10**100)  # relative, for what depends on a Riccati solution
FLOOR = Fraction(1, 2**52)


def pick(rng, options):
    return options[rng.integers(len(options))]


def audit_lyapunov(rng, family, discrete):
    n, balls = rng.integers(1, 5), Balls(pick(rng, PRECISIONS))
    A = stable_matrix(rng, n, family, discrete) + pick(rng, (0, 0, 0, 1)) * rng.integers(-1, 2, (n, n))
    W, dynamics = covariance(rng, n), balls.dynamics(balls.matrix(A), discrete)
    assert dynamics.stable == exactly_stable(A, discrete)
    with suppress(PrecisionError):
        assert encloses(dynamics.lyapunov(balls.matrix(W)), kronecker_lyapunov(A, W, discrete))
        return 2
    return 1


def audit_riccati(rng, family, discrete):
    data, P = equation_with_known_solution(rng, rng.integers(1, 4), rng.integers(1, 3), family, discrete)
    with suppress(PrecisionError):
        enclosure = enclose_solution(
            RiccatiEquation(None, *data, discrete).within(Balls(pick(rng, PRECISIONS)))
        )
        # Rounding may have left the chosen closed loop unstable; P is then another root.
        if exactly_stable(data[0] - gain_of(P, *data, discrete) @ data[1], discrete):
            assert encloses(enclosure, P)
            return 1
    return 0


def gain_of(P, A, C, W1, W2, discrete):
    return A @ exact_solve(W2 + C @ P @ C.T, C @ P).T if discrete else exact_solve(W2, C @ P).T


def error_covariance(L, A, C, W1, W2, discrete):
    return kronecker_lyapunov(A - L @ C, W1 + L @ W2 @ L.T, discrete)


def newton_riccati(A, C, W1, W2, discrete):
    """From any stabilising gain Kleinman's iteration converges to P*, so its start needs no trust."""
    data = (*map(fractions, (A, C, W1, W2)), discrete)
    balls = Balls(400)
    P = np.array(balls.midpoints(kalman_covariance(A, C, W1, W2, balls, discrete=discrete)).tolist())
    L = np.frompyfunc(lambda x: Fraction(round(x * 2**500), 2**500), 1, 1)(gain_of(P, *data))
    assert exactly_stable(data[0] - L @ data[1], discrete)
    better = error_covariance(L, *data)
    assert np.abs(better - P).max() <= np.abs(P).max() * SLACK / 10**10
    return better, gain_of(better, *data)


def squared(*blocks):
    return sum((M * M).sum() for M in blocks)


def krylov_rank(A, B):
    return exact_rank(
        np.hstack([np.linalg.matrix_power(fractions(A), k) @ fractions(B) for k in range(len(A))])
    )


def near(rng, ratio):
    """The default tolerance, or one within a hair of deciding the verdict."""
    tolerance = ratio * (1 + pick(rng, (-1, 1)) * Fraction(1, 10 ** int(rng.integers(1, 25))))
    return (
        Fraction(float(tolerance)) if 1e-60 < tolerance < 0.99 and rng.random() < 0.5 else Fraction(1, 10**8)
    )


def compare(rng, problem, tolerance, verdicts, values):
    """`values` maps a name to (value, slack), or to a test of its bounds."""
    if rng.random() < 0.03:
        certificate = certify(problem, tolerance=tolerance)
        assert verify(certificate)
        found = {name: claim["verdict"] for name, claim in certificate.claims.items()}
        bounds = certificate.values
    else:
        case, found, bounds = Case(problem, Settings.checked(tolerance=tolerance)), {}, {}
        subject, work = subject_of(case), Work(case, pick(rng, PRECISIONS))
        for rule in (rule for rule in subject.claims if rule.name in verdicts):
            with suppress(PrecisionError, NotApplicable):
                found[rule.name] = rule.prove(work).verdict
        for rule in (rule for rule in subject.values if rule.name in values):
            with suppress(PrecisionError, NotApplicable):
                bounds[rule.name] = rule.enclose(work).enclosure(80)
    decided = [name for name in verdicts if found.get(name, "undecided") != "undecided"]
    for name in decided:
        assert (found[name] == "proved") == verdicts[name], name
    enclosed = [name for name in values if name in bounds]
    for name in enclosed:
        assert values[name](bounds[name]) if callable(values[name]) else holds(bounds[name], *values[name]), (
            name
        )
    return len(decided) + len(enclosed)


def root_of(square):
    def test(bounds):
        lower, upper = (math.inf if "inf" in b else Fraction(b) for b in (bounds["lower"], bounds["upper"]))
        return (lower <= 0 or lower * lower <= square) and upper >= 0 and square <= upper * upper

    return test


def filter_gradient(plant, K, Sigma):
    A, C, W2, G, A_K, B_K, C_K = map(fractions, (plant.A, plant.C, plant.W2, plant.G, *K.matrices().values()))
    n, E = plant.n, np.hstack([G, -C_K])
    A_cl = np.block([[A, np.zeros((n, K.order), dtype=int)], [B_K @ C, A_K]])
    Y = kronecker_lyapunov(A_cl.T, E.T @ E, plant.discrete)
    YS = Y @ A_cl @ Sigma if plant.discrete else Y @ Sigma
    return 2 * YS[n:, n:], 2 * (YS[n:, :n] @ C.T + Y[n:, n:] @ B_K @ W2), -2 * E @ Sigma[:, n:]


def audit_estimator(rng, family, discrete):
    n = int(pick(rng, (1, 2, 2, 2, 3)))
    plant = random_plant(rng, n, rng.integers(1, 3), rng.integers(1, 3), family, discrete)
    A, C, W1, W2, G = map(fractions, plant.matrices().values())
    stable = exactly_stable(A, discrete)
    verdicts = {
        "plant_stable": stable,
        "observable": krylov_rank(A.T, C.T) == n,
        "noise_definite": exactly_definite(W1),
    }
    try:
        P, best = newton_riccati(plant.A, plant.C, plant.W1, plant.W2, discrete)
    except (NoSolutionError, PrecisionError):
        return compare(rng, Problem(plant), "1e-8", verdicts, {})
    Sigma11 = kronecker_lyapunov(A, W1, discrete) if stable else None
    if stable:
        # Z* = Σ11 − P* is either singular, or far from it beside the error in P*.
        explained = Sigma11 - P
        margin = np.abs(P).max() * SLACK * np.eye(n, dtype=int)
        verdicts["kalman_controllable"] = exactly_definite(explained - margin)
    L = best.astype(float) * (1 + rng.normal(size=best.shape) * 10.0 ** rng.uniform(-17, 0))
    least, values = np.diag(G @ P @ G.T), {}
    if not stable or rng.random() < 0.4:
        policy, L = Gain(L), fractions(L)
        verdicts["filter_stable"] = exactly_stable(A - L @ C, discrete)
        errors = G @ error_covariance(L, A, C, W1, W2, discrete) @ G.T if verdicts["filter_stable"] else None
    else:
        policy = (
            observer(plant, L)
            if rng.random() < 0.5
            else random_filter(rng, plant, rng.integers(1, 3), family)
        )
        verdicts["filter_stable"] = exactly_stable(policy.A_K, discrete)
        verdicts["controllable"] = krylov_rank(policy.A_K, policy.B_K) == policy.order
        Sigma, errors = exact_covariance(plant, policy) if verdicts["filter_stable"] else (None, None)
        if errors is not None:
            V = Sigma[:n, n:]
            values["gradient_norm"] = root_of(squared(*filter_gradient(plant, policy, Sigma)))
            verdicts["informative"] = policy.order == n == exact_rank(V)
            if verdicts["informative"]:
                inverse = exact_solve(V, fractions(np.eye(n)))
                values["regularizer"] = ((inverse.T @ Sigma[n:, n:] @ inverse).trace(),)
    slack = np.abs(P).max() * squared(G) * SLACK
    values["optimal_loss"] = (least.sum(), slack)
    if errors is None:
        return compare(
            rng, Problem(plant, policy), "1e-8", verdicts | {"optimal": False}, values | {"loss": (math.inf,)}
        )
    floor = FLOOR * (min((G @ Sigma11 @ G.T).trace(), 2**26 * least.sum()) if stable else least.sum())
    gaps, scales = np.diag(errors) - least, [max(loss, floor) for loss in least]
    tolerance = near(rng, max(gap / scale if scale else 0 for gap, scale in zip(gaps, scales, strict=True)))
    margins = [tolerance * scale - gap for gap, scale in zip(gaps, scales, strict=True)]
    if abs(min(margins)) > slack:
        verdicts["optimal"] = min(margins) > 0
    values |= {"loss": (errors.trace(),), "gap": (gaps.sum(), slack)}
    return compare(
        rng, Problem(plant, policy), tolerance, verdicts | {"optimum": True, "weak_pl": True}, values
    )


def audit_controller(rng, family, deadbeat):
    """With R = 0 and an invertible B the least cost is the first step's. Else the horizon is infinite."""
    n = int(rng.integers(1, 4))
    m = n if deadbeat else int(rng.integers(1, 3))
    A, B, Q = (
        stable_matrix(rng, n, family, True) * pick(rng, (1, 1.5)),
        rng.normal(size=(n, m)),
        covariance(rng, n),
    )
    R, horizon = (np.zeros((m, m)), int(rng.integers(1, 7))) if deadbeat else (covariance(rng, m), math.inf)
    S = np.triu(rng.integers(1, 4, (rng.integers(1, n + 1), n)))
    problem = LQRProblem(A, B, Q, R, horizon, S)
    A, B, Q, R, S = map(fractions, problem.matrices().values())
    Sigma = S.T @ S / len(S)
    if deadbeat:
        P, best, slack = Q, -exact_solve(B, A), 0
    else:
        P, gain = newton_riccati(problem.A.T, problem.B.T, problem.Q, problem.R, True)
        best, slack = -gain.T, np.abs(P).max() * SLACK * 100
    K = best.astype(float) * (1 + rng.normal(size=best.shape) * 10.0 ** rng.uniform(-17, 0))
    F, weight = A + B @ fractions(K), Q + fractions(K).T @ R @ fractions(K)
    stable, least = exactly_stable(F, True), (P * Sigma).sum()
    if deadbeat:
        states = [np.linalg.matrix_power(F, h) @ S.T for h in range(horizon + 1)]
        cost = sum((x * (Q @ x)).sum() for x in states) / len(S)
    else:
        cost = (weight * kronecker_lyapunov(F, Sigma, True)).sum() if stable else math.inf
    tolerance = near(rng, (cost - least) / least) if cost < math.inf else Fraction(1, 10**8)
    verdicts, values = {"closed_loop_stable": stable}, {"loss": (cost,), "optimal_loss": (least, slack)}
    # Above the tolerance the floor may still allow the gap, where the zero controller costs far more.
    if cost == math.inf or cost - least <= tolerance * least or family in ("benign", "integer"):
        verdicts["optimal"] = cost < math.inf and cost - least <= tolerance * least
    if len(S) < n:
        unseen = np.eye(n, dtype=int) - S.T @ exact_solve(S @ S.T, S)
        values["extrapolation_error"] = (squared(F @ unseen) / (n - len(S)),)
    return compare(rng, Problem(problem, Controller(K)), tolerance, verdicts, values)


AUDITS = (audit_lyapunov, audit_lyapunov, audit_riccati, audit_estimator, audit_controller)


def audit(indices, seed):
    """Counts of instances and of compared statements, and the violations with their instance numbers."""
    counts, violations = Counter(), []
    for index in indices:
        rng, check = np.random.default_rng([seed, index]), AUDITS[index % len(AUDITS)]
        counts["instances"] += 1
        try:
            counts[check.__name__] += check(rng, pick(rng, FAMILIES), bool(rng.integers(2)))
        except Exception as error:
            violations.append((index, check.__name__, repr(error)))
    return counts, violations
