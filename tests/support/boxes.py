"""Random boxes of plants near their limit of stability, and an audit of their certificates by sampling."""

from fractions import Fraction
from itertools import product

import numpy as np
from lqg_instances import random_lqg, scipy_gains, state_space
from scipy.linalg import solve_continuous_lyapunov, solve_discrete_lyapunov

from lqcert.certify import certify, verify

# Each is zero at p = q = 0, and is written once for lqcert and once for NumPy.
TERMS = {
    "p": lambda p, q: p,
    "q": lambda p, q: q,
    "p*q": lambda p, q: p * q,
    "p^2": lambda p, q: p * p,
    "q/(3 + p)": lambda p, q: q / (3 + p),
}
KINDS = ("regulator", "lqg", "observer")


def random_box(seed):
    """A problem file, and a function from (p, q) to the closed loop, its noise and its weight."""
    rng = np.random.default_rng(seed)
    kind, dt, n = KINDS[seed % 3], seed // 3 % 2, int(rng.integers(1, 4))
    lqg = random_lqg(seed, dt, n=n, m=1, p=1, cross=False)
    if kind == "observer":
        radius = np.abs(np.linalg.eigvals(lqg["A"])).max()
        lqg["A"] = lqg["A"] / (1.3 * radius) if dt else lqg["A"] - (radius + 0.1) * np.eye(n)
    K, L = scipy_gains(lqg)
    changes = [(term, rng.integers(n), rng.integers(n), round(rng.normal(), 2) or 1) for term in TERMS]
    spread, A = round(10 ** rng.uniform(-1.5, 0), 3), lqg["A"].astype(object)
    for term, i, j, factor in changes:
        A[i, j] = f"{A[i, j] if isinstance(A[i, j], str) else repr(float(A[i, j]))} + {factor}*{term}"
    keys = {"regulator": "B Q R", "lqg": "B C Q R W1 W2", "observer": "C W1 W2"}[kind].split()
    entries = {key: lqg[key] for key in keys} | {"A": A.tolist(), "dt": dt}
    entries |= {"uncertain": {"p": [-spread, spread], "q": [-spread, spread]}}
    entries |= {"regulator": {"K": K}, "lqg": {"K": K, "L": L}, "observer": {"L": L}}[kind]

    def closed_loop(p, q):
        A, B, C, zero, one = lqg["A"].copy(), lqg["B"], lqg["C"], np.zeros((n, n)), np.eye(n)
        for term, i, j, factor in changes:
            A[i, j] += factor * TERMS[term](p, q)
        if kind == "regulator":
            return A + B @ K, one / n, lqg["Q"] + K.T @ lqg["R"] @ K
        used = K * (kind == "lqg")
        F = np.block([[A, B @ used], [L @ C, state_space(lqg, used, L)["A_K"]]])
        noise = np.block([[lqg["W1"], zero], [zero, L @ lqg["W2"] @ L.T]])
        cost = np.block([[lqg["Q"], zero], [zero, K.T @ lqg["R"] @ K]])
        return F, noise, cost if kind == "lqg" else np.block([[one, -one], [-one, one]])

    return entries, closed_loop


def audit(seed, samples=100):
    """The verdict on one random box, after asserting that no sampled plant contradicts the certificate."""
    entries, closed_loop = random_box(seed)
    certificate, dt, spread = (
        certify(entries, require="robustly_stable"),
        entries["dt"],
        entries["uncertain"]["p"][1],
    )
    points = np.vstack(
        [[*product((-1, 0, 1), repeat=2)], np.random.default_rng(0).uniform(-1, 1, (samples, 2))]
    )

    def excess(point):
        poles = np.linalg.eigvals(closed_loop(*point)[0])
        return np.abs(poles).max() - 1 if dt else poles.real.max()

    def loss(point):
        F, noise, weight = closed_loop(*point)
        return np.vdot(
            weight, solve_discrete_lyapunov(F, noise) if dt else solve_continuous_lyapunov(F, -noise)
        )

    claim = certificate.claims["robustly_stable"]
    if claim["verdict"] == "refuted":
        point = [float(claim["unstable_at"][name]) for name in "pq"]
        assert excess(point) > -1e-9 and max(map(abs, point)) <= spread
    if claim["verdict"] == "proved":
        assert max(map(excess, points * spread)) < 0
    if claim["verdict"] == "proved" and "worst_loss" in certificate.values:
        lower, upper = certificate.bounds("worst_loss")
        worst = [float(Fraction(x)) for x in certificate.claims["worst_case"]["witness"]["at"].values()]
        assert max(map(loss, points * spread)) <= upper and lower <= loss(worst) * (1 + 1e-6)
    if "stable_scaling" in certificate.values:
        assert max(map(excess, points * spread * max(0, certificate.bounds("stable_scaling")[0]))) < 0
    assert verify(certificate)
    return claim["verdict"]
