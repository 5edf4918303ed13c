"""How often `solve`, from a random start, finds a filter that `certify` proves optimal.

python benchmarks/solve_random_plants.py [PLANTS PER ROW]
"""

import statistics
import sys
import time
from typing import Any

import numpy as np

from lqcert.certify import certify
from lqcert.reference import Plant
from lqcert.reference.search import solve

SEED = 2027
# The options of `solve`, and the relative gap that `certify` must prove.
VARIANTS: dict[str, tuple[dict[str, Any], str]] = {
    "default": ({}, "1e-8"),
    "--digits 40": ({"digits": 40}, "1e-40"),
    "--samples 10000": ({"samples": 10_000}, "0.05"),
    "--method authors --max-steps 2000": ({"method": "authors", "max_steps": 2000}, "1e-8"),
}
ROWS = [
    ((1, 2, 3), (1, 2), "default"),
    *(((n,), (m,), "default") for n in (4, 6, 8) for m in (1, 2)),
    ((1, 2, 3), (1, 2), "--method authors --max-steps 2000"),
    ((2,), (1, 2), "--digits 40"),
    ((2,), (1, 2), "--samples 10000"),
]


def random_plant(generator: np.random.Generator, n: int, m: int) -> Plant:
    """A has N(0, 1/n) entries shifted to abscissa −1/2, C is standard normal, and W1 = I + M Mᵀ / n."""
    A, M = generator.standard_normal((2, n, n))
    A /= np.sqrt(n)
    A -= (np.linalg.eigvals(A).real.max() + 0.5) * np.eye(n)
    return Plant(A, generator.standard_normal((m, n)), np.eye(n) + M @ M.T / n, np.eye(m))


def row(orders: tuple[int, ...], measurements: tuple[int, ...], variant: str, plants: int) -> list[object]:
    generator = np.random.default_rng([SEED, *orders, *measurements])
    options, tolerance = VARIANTS[variant]
    optimal = admitted = 0
    steps, times = [], []
    for seed in range(plants):
        plant = random_plant(generator, generator.choice(orders), generator.choice(measurements))
        began = time.process_time()
        solution = solve(plant, seed=seed, **options)
        times.append(time.process_time() - began)
        steps.append(int(solution.data["facts"]["steps"]))
        proved = certify(plant, solution.policy, tolerance=tolerance).verdict("optimal") == "proved"
        optimal += proved
        admitted += not proved and not solution
    sizes = [", ".join(map(str, choices)) for choices in (orders, measurements)]
    effort = f"{statistics.median(steps):.0f}", f"{statistics.median(times):.3f}", f"{max(times):.2f}"
    return [variant, tolerance, *sizes, optimal, admitted, plants - optimal - admitted, *effort]


def main(plants: int = 100) -> None:
    print(
        "| Options | Gap | n | m | Proved | Stopped short | Neither | Median steps | Median s | Longest s |"
    )
    print("|---" * 10 + "|")
    for setting in ROWS:
        print("|", " | ".join(map(str, row(*setting, plants))), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
