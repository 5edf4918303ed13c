"""How often default `solve`, from a random start, finds a filter that `certify` proves optimal.

python benchmarks/solve_random_plants.py [PLANTS PER ROW]
"""

import statistics
import sys
import time

import numpy as np

from lqcert.certify import certify
from lqcert.reference import Plant
from lqcert.reference.search import solve

SEED = 2027
ROWS = [((1, 2, 3), (1, 2)), *(((n,), (m,)) for n in (4, 6, 8) for m in (1, 2))]


def random_plant(generator: np.random.Generator, n: int, m: int) -> Plant:
    """A has N(0, 1/n) entries shifted to abscissa −1/2, C is standard normal, and W1 = I + M Mᵀ / n."""
    A, M = generator.standard_normal((2, n, n))
    A /= np.sqrt(n)
    A -= (np.linalg.eigvals(A).real.max() + 0.5) * np.eye(n)
    return Plant(A, generator.standard_normal((m, n)), np.eye(n) + M @ M.T / n, np.eye(m))


def row(orders: tuple[int, ...], measurements: tuple[int, ...], plants: int) -> list[object]:
    generator = np.random.default_rng([SEED, *orders, *measurements])
    optimal = admitted = 0
    steps, times = [], []
    for seed in range(plants):
        plant = random_plant(generator, generator.choice(orders), generator.choice(measurements))
        began = time.process_time()
        solution = solve(plant, seed=seed)
        times.append(time.process_time() - began)
        steps.append(int(solution.data["facts"]["steps"]))
        proved = certify(plant, solution.policy).verdict("optimal") == "proved"
        optimal += proved
        admitted += not proved and not solution
    sizes = [", ".join(map(str, choices)) for choices in (orders, measurements)]
    effort = f"{statistics.median(steps):.0f}", f"{statistics.median(times):.3f}", f"{max(times):.2f}"
    return [*sizes, optimal, admitted, plants - optimal - admitted, *effort]


def main(plants: int = 100) -> None:
    print(
        "| n | m | Proved optimal | Said it stopped short | Neither | Median steps | Median s | Longest s |"
    )
    print("|---" * 8 + "|")
    for orders, measurements in ROWS:
        print("|", " | ".join(map(str, row(orders, measurements, plants))), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
