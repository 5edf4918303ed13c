"""How often `solve`, from a random start, finds a policy that `certify` proves optimal.

python benchmarks/solve_random_plants.py [PROBLEMS PER ROW]
"""

import statistics
import sys
import time
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from lqcert.certify import certify
from lqcert.reference import LQGProblem, LQRProblem, Plant
from lqcert.reference.search import solve

SEED = 2027
# The options of `solve`, and the relative gap that `certify` must prove.
VARIANTS: dict[str, tuple[dict[str, Any], str]] = {
    "default": ({}, "1e-8"),
    "--method natural": ({"method": "natural"}, "1e-8"),
    "--digits 40": ({"digits": 40}, "1e-40"),
    "--samples 10000": ({"samples": 10_000}, "0.05"),
    "--method authors --max-steps 2000": ({"method": "authors", "max_steps": 2000}, "1e-8"),
}


def random_plant(generator: np.random.Generator, n: int, m: int) -> Plant:
    """A has N(0, 1/n) entries shifted to abscissa −1/2, C is standard normal, and W1 = I + M Mᵀ / n."""
    A, M = generator.standard_normal((2, n, n))
    A /= np.sqrt(n)
    A -= (np.linalg.eigvals(A).real.max() + 0.5) * np.eye(n)
    return Plant(A, generator.standard_normal((m, n)), np.eye(n) + M @ M.T / n, np.eye(m))


def stiff_plant(generator: np.random.Generator, n: int, m: int) -> Plant:
    """Oscillators with frequencies over four decades and damping ratios from 0.001, in units over six."""
    frequencies, dampings = 10 ** generator.uniform([-2, -3], [2, 0], (n // 2, 2)).T
    A = block_diag(*([[0, w], [-w, -2 * z * w]] for w, z in zip(frequencies, dampings, strict=True)))
    units = 10 ** generator.uniform(-3, 3, n)
    C = generator.standard_normal((m, n))
    return Plant(A * units[:, None] / units, C / units, np.diag(units**2), np.eye(m))


def random_regulator(generator: np.random.Generator, n: int, m: int) -> LQRProblem:
    """In continuous time, with N(0, 1/n) entries in A, which is then seldom stable, and a cross term."""
    A, B = generator.standard_normal((n, n)) / np.sqrt(n), generator.standard_normal((n, m))
    M = generator.standard_normal((n + m, n + m))
    W = np.eye(n + m) + M @ M.T / n
    return LQRProblem(A, B, W[:n, :n], W[n:, n:], N=W[:n, n:], dt=0)


def random_lqg(generator: np.random.Generator, n: int, m: int) -> LQGProblem:
    """The same regulator with a plant's sensors and noises, in either time domain."""
    lqr, plant = random_regulator(generator, n, m), random_plant(generator, n, m)
    dt = int(generator.integers(2))
    return LQGProblem(lqr.A, lqr.B, plant.C, lqr.Q, lqr.R, plant.W1, plant.W2, N=lqr.N, dt=dt)


FAMILIES = {
    "plant": random_plant,
    "stiff plant": stiff_plant,
    "regulator": random_regulator,
    "LQG": random_lqg,
}
ROWS = [
    ("plant", (1, 2, 3), (1, 2), "default"),
    ("plant", (4, 6, 8), (1, 2), "default"),
    ("plant", (16,), (1, 2), "default"),
    ("stiff plant", (4, 6, 8), (1, 2), "default"),
    ("plant", (1, 2, 3), (1, 2), "--method authors --max-steps 2000"),
    ("plant", (2,), (1, 2), "--digits 40"),
    ("plant", (2,), (1, 2), "--samples 10000"),
    ("regulator", (2, 8, 16), (1, 2), "default"),
    ("regulator", (2, 4), (1, 2), "--method natural"),
    ("LQG", (2, 4, 8), (1, 2), "default"),
]


def row(
    family: str, orders: tuple[int, ...], measurements: tuple[int, ...], variant: str, plants: int
) -> list[object]:
    generator = np.random.default_rng([SEED, *orders, *measurements])
    options, tolerance = VARIANTS[variant]
    optimal = admitted = 0
    steps, times = [], []
    for seed in range(plants):
        plant = FAMILIES[family](generator, generator.choice(orders), generator.choice(measurements))
        began = time.process_time()
        solution = solve(plant, seed=seed, **options)
        times.append(time.process_time() - began)
        steps.append(int(solution.data["facts"]["steps"]))
        proved = certify(plant, solution.policy, tolerance=tolerance).verdict("optimal") == "proved"
        optimal += proved
        admitted += not proved and not solution
    sizes = [", ".join(map(str, choices)) for choices in (orders, measurements)]
    effort = f"{statistics.median(steps):.0f}", f"{statistics.median(times):.3f}", f"{max(times):.2f}"
    return [family, variant, *sizes, optimal, admitted, plants - optimal - admitted, *effort]


def main(plants: int = 100) -> None:
    print("| Problem | Options | n | m | Proved | Stopped short | Neither | Steps | Median s | Longest s |")
    print("|---" * 10 + "|")
    for setting in ROWS:
        print("|", " | ".join(map(str, row(*setting, plants))), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
