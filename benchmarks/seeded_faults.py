"""Run the default profile on each seeded fault, for several seeds, beside a plain `allclose` test.

    python benchmarks/seeded_faults.py [SEEDS [FAULT ...]]

The plain test is the one that people write: 100 inputs with normal random entries, of orders 2 to 4, and
`numpy.allclose` against the correct function. It uses all the arguments, with full weights and R ≠ 0.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from lqcert.conformance.suite import Suite
from lqcert.conformance.targets import as_implementation
from lqcert.properties.implementations import MalformedError, RefusalError
from lqcert.properties.registry import FUNCTIONS
from lqcert.properties.signatures import Inputs

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import blind_faults  # noqa: F401
from faults import FAULTS

PLAIN_INPUTS = 100


def random_inputs(function: str, generator: np.random.Generator) -> Inputs:
    n, m, normal = int(generator.integers(2, 5)), 2, generator.standard_normal

    def stable() -> Any:
        M = normal((n, n))
        if function.startswith(("discrete", "lqr", "extra")):
            return 0.7 * M / np.abs(np.linalg.eigvals(M)).max()
        return M - (np.linalg.eigvals(M).real.max() + 1) * np.eye(n)

    def definite(size: int) -> Any:
        M = normal((size, size))
        return M @ M.T + np.eye(size)

    inputs = {
        **{key: stable() for key in ("A", "A_K")},
        **{key: definite(n) for key in ("W", "W1", "Q")},
        **{key: definite(m) for key in ("W2", "R")},
        **{key: normal((n, m)) for key in ("B", "B_K")},
        **{key: normal((m, n)) for key in ("C", "G", "C_K")},
        "K": 0.1 * normal((m, n)),
        "initial_states": normal((n - 1, n)),
        "horizon": 10,
        "lam": 0.01,
        "step": 1e-4,
        "steps": 5,
        "max_steps": 20,
    }
    return {key: inputs[key] for key in FUNCTIONS[function].arguments}


def plain_test_catches(fault: Any) -> bool:
    generator = np.random.default_rng(0)
    right, wrong = as_implementation("scipy"), as_implementation(fault.implementation())
    for _ in range(PLAIN_INPUTS):
        inputs = random_inputs(fault.function, generator)
        try:
            expected = right.call(fault.function, inputs)
        except RefusalError:
            continue
        try:
            obtained = wrong.call(fault.function, inputs)
        except (RefusalError, MalformedError):
            return True
        pairs = zip(obtained, expected, strict=True)
        if not all(M.shape == N.shape and np.allclose(M, N, equal_nan=True) for M, N in pairs):
            return True
    return False


def failing_cases(fault: Any, seed: int) -> tuple[str, int]:
    """The first binding check that fails, and on how many cases."""
    suite = Suite(fault.implementation(), seed=seed, only=fault.function, shrink=False)
    for check in suite.checks:
        if not check.advisory and (entry := suite.run(check))["status"] == "failed" and not entry["advisory"]:
            return check.name, len(suite.runs[check.name].failures)
    return "MISSED", 0


def main(seeds: int, names: list[str]) -> int:
    warnings.simplefilter("ignore")
    results: dict[str, list[tuple[str, int]]] = {name: [] for name in names}
    for seed in range(seeds):
        for name in names:
            results[name].append(failing_cases(FAULTS[name], seed))
        print(f"seed {seed} missed: {[name for name in names if not results[name][-1][1]]}", flush=True)
    plain = {name for name in names if plain_test_catches(FAULTS[name])}
    print("| Fault | Caught by | Fewest failing cases | allclose |\n|---|---|--:|---|")
    for name, found in results.items():
        checks = ", ".join(Counter(check for check, _ in found))
        print(
            f"| {name} | {checks} | {min(n for _, n in found)} | {'caught' if name in plain else 'missed'} |"
        )
    caught = sum(all(count for _, count in found) for found in results.values())
    print(f"{caught} of {len(names)} caught on each of {seeds} seeds; allclose catches {len(plain)}.")
    return int(caught < len(names))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10, sys.argv[2:] or list(FAULTS)))
