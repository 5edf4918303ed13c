"""The claims of the output-estimation theory, most of which are made only on request."""

from fractions import Fraction

import numpy as np
from instances import (
    exact_covariance,
    exact_rank,
    exactly_definite,
    exactly_stable,
    fractions,
    holds,
    kronecker_lyapunov,
    observer,
    perturbed,
    pick,
    random_filter,
    random_plant,
)

from audits.answers import (
    SLACK,
    filter_gradient,
    identity,
    inverse,
    largest_eigenvalue,
    least_eigenvalue,
    newton_riccati,
    shortened,
    squared,
)
from audits.comparing import DEFAULT_TOLERANCE, compare, ends, root_of
from lqcert.reference import Filter

# An inverse or a difference of what is good to SLACK keeps at least this much, in the families here.
LOOSE = Fraction(1, 10**45)


def roughly(value):
    return value, abs(value) * LOOSE


def informative_covariance(plant, K):
    """Σ, and the loss; or None unless the filter is stable and informative."""
    if not exactly_stable(K.A_K):
        return None
    Sigma, errors = exact_covariance(plant, K)
    return (Sigma, errors.trace()) if exact_rank(Sigma[: plant.n, plant.n :]) == plant.n else None


def explained(Sigma):
    n = len(Sigma) // 2
    return Sigma[:n, n:] @ inverse(Sigma[n:, n:]) @ Sigma[n:, :n]


def path_to_optimum(plant, K, Sigma, P):
    """t ↦ Ψ((1 − t) z + t z*), with the blocks of Σ⁻¹ taken from the whole inverse."""
    A, C, W1, W2, G, A_K, B_K, C_K = map(fractions, (*plant.matrices().values(), *K.matrices().values()))
    n, information = plant.n, inverse(Sigma)
    M1, U, M2, V = information[:n, :n], information[:n, n:], Sigma[:n, :n], Sigma[:n, n:]
    start = (U @ (A_K @ V.T + B_K @ C @ M2) + M1 @ A @ M2, U @ B_K, C_K @ V.T, M1)
    end = (-A.T - inverse(P) @ W1, -C.T @ inverse(W2), G @ (M2 - P), inverse(P))
    start, end, (M2, right) = ([shortened(M, 900) for M in z] for z in (start, end, (M2, inverse(V).T)))

    def at(t):
        L1, L2, L3, M1 = ((1 - t) * here + t * there for here, there in zip(start, end, strict=True))
        left = inverse((identity(n) - M1 @ M2) @ right)
        return left @ (L1 - M1 @ A @ M2 - L2 @ C @ M2) @ right, left @ L2, L3 @ right

    return at


def bound_answers(plant, K, Sigma, loss):
    """Proposition 4.3 and the bound (4.1), as corrected and as printed."""
    A, C, W1, A_K, B_K, C_K = map(fractions, (plant.A, plant.C, plant.W1, *K.matrices().values()))
    A_cl, order = np.block([[A, A * 0], [B_K @ C, A_K]]), len(Sigma)
    constant = max(largest_eigenvalue(kronecker_lyapunov(F, identity(order))) for F in (A_cl, A_cl.T))
    size, least = largest_eigenvalue(Sigma), least_eigenvalue(Sigma)
    bound = order * size / least_eigenvalue(W1) * (1 + size**2 / least / least_eigenvalue(explained(Sigma)))
    verdicts = {"proposition_4_3": constant <= bound}
    values = {"proposition_4_3.lyapunov_constant": roughly(constant), "proposition_4_3.bound": roughly(bound)}
    for name, square in (("bound_4_1", loss / least), ("bound_4_1_as_printed", loss * least)):
        if abs(squared(C_K) - square) > square * LOOSE:
            verdicts[name] = squared(C_K) < square
        values |= {f"{name}.bound": root_of(square, LOOSE), f"{name}.norm": root_of(squared(C_K))}
    return verdicts, values


def audit_theory(rng, family, regularised):
    n, lam = int(pick(rng, (1, 2, 2))), Fraction(int(regularised), 4 ** int(rng.integers(8)))
    plant = random_plant(rng, n, rng.integers(1, 3), rng.integers(1, 3), family)
    if not (exactly_stable(plant.A) and exactly_definite(plant.W1)):
        return []
    (P, L), G = newton_riccati(plant.A, plant.C, plant.W1, plant.W2, False), fractions(plant.G)
    P = shortened(P, 700)
    Z = kronecker_lyapunov(plant.A, plant.W1) - P
    if not exactly_definite(Z - np.abs(P).max() * SLACK * identity(n)):
        return compare(rng, plant.entries(), {"lemma_3_2_as_printed": False}, {})
    least = (G @ P @ G.T).trace() + lam * inverse(Z).trace()

    def gap_of(K):
        Sigma, loss = informative_covariance(plant, K)
        return loss + lam * inverse(explained(Sigma)).trace() - least

    verdicts = dict.fromkeys(("convex_program", "lemma_3_1", "lemma_3_2", "lemma_3_3"), True)
    values = {
        "convex_program.riccati": roughly(least),
        "convex_program.lower_bound": lambda bounds: ends(bounds)[0] <= least * (1 + LOOSE),
        "convex_program.upper_bound": lambda bounds: ends(bounds)[1] >= least * (1 - LOOSE),
        "lemma_3_2.least_eigenvalue": roughly(least_eigenvalue(Z)),
        "lemma_3_3.sigma": roughly(least_eigenvalue(P)),
    }
    K = pick(rng, (observer(plant, perturbed(rng, L, 8)), random_filter(rng, plant)))
    if (found := informative_covariance(plant, K)) is None or (gap := gap_of(K)) <= least * LOOSE * 10**10:
        return compare(rng, plant.entries(), verdicts, values, lam=lam)
    Sigma, loss = found
    surplus = inverse(explained(Sigma)).trace() - inverse(Z).trace()
    path, step = path_to_optimum(plant, K, Sigma, P), Fraction(1, 2**400)
    speed = squared(*(shortened(b - a) / step for a, b in zip(path(0), path(step), strict=True)))
    eighth = int(rng.integers(1, 9))
    later = gap_of(Filter(*map(shortened, path(Fraction(eighth, 8)))))

    def corner_is_informative(bounds):
        radius = ends(bounds)[0]
        moved = (
            fractions(M) + radius * fractions(rng.choice([-1, 1], M.shape)) for M in K.matrices().values()
        )
        return informative_covariance(plant, Filter(*moved)) is not None

    verdicts |= {
        "lemma_3_2": exactly_definite(Z - explained(Sigma) + np.abs(Z).max() * LOOSE * identity(n)),
        "corollary_3_1": surplus >= -inverse(Z).trace() * LOOSE,
        "path": later <= gap * max(1 - Fraction(eighth, 8), DEFAULT_TOLERANCE),
        "weak_pl": True,
        "weak_pl_dcl": True,
    }
    values |= {
        "lemma_3_1.radius": corner_is_informative,
        "corollary_3_1.regularizer_gap": (surplus, inverse(Z).trace() * LOOSE),
        "path.objective_gap": lambda b: holds({end: b[end][eighth] for end in b}, later, least * LOOSE),
        "weak_pl.objective_gap": (gap, least * LOOSE),
        "alpha": root_of(1 / speed, LOOSE),
    }
    if not lam:
        slope = squared(*filter_gradient(plant, K, Sigma))
        verdicts["weak_pl"] = slope * speed >= gap * gap
        values["weak_pl_dcl.alpha_dcl"] = lambda bounds: (max(ends(bounds)[0], 0) * gap) ** 2 <= slope
    more_verdicts, more_values = bound_answers(plant, K, Sigma, loss)
    entries = plant.entries() | K.entries()
    return compare(rng, entries, verdicts | more_verdicts, values | more_values, lam=lam)


def audit_stationary_filter(rng, family, optimal):
    """Separate modes with P* = L* = diag(k). The Kalman filter and the zero filter are stationary."""
    n = int(rng.integers(1, 3))
    a, k, G = (np.diag(rng.choice(8, n, replace=False) + 1.0) for _ in range(3))
    S = fractions(np.triu(rng.integers(1, 4, (n, n))))
    blind = optimal and rng.random() < 0.3  # with G = 0 any filter with C_K = 0 is optimal
    entries = {"A": -a, "C": np.eye(n), "W1": k @ (2 * a + k), "W2": np.eye(n), "G": G * (not blind)}
    entries |= {
        "A_K": S @ fractions(-a - k * (1 + blind)) @ inverse(S),
        "B_K": S @ fractions(k * optimal),
        "C_K": fractions(entries["G"] * optimal) @ inverse(S),
    }
    verdicts = {"stationary": True, "optimal": optimal, "saddle": not optimal, "theorem_1": optimal}
    verdicts |= dict.fromkeys(("theorem_1_as_printed", "lemma_3_2_as_printed"), optimal and not blind)
    if blind:
        del verdicts["lemma_3_2_as_printed"]
    return compare(rng, entries, verdicts, {"gradient_norm": (0,)})


AUDITS = (audit_theory, audit_stationary_filter)
