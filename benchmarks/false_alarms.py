"""Count false alarms: run the binding checks on five correct implementations, seed after seed.

    python benchmarks/false_alarms.py [SEEDS [FIRST_SEED]]

A case is one input of one function given to one implementation, in its `value` check (for IR-PG, in
`descends` and `converges`). The other checks reuse those inputs or test refusals; they run too, and a
failure of any counts. The implementations share their verified answers.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

from lqcert.conformance.assertions import described
from lqcert.conformance.suite import Suite
from lqcert.properties.registry import all_checks

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import correct_implementations


def main(seeds: int = 5, first: int = 400) -> int:
    targets = {
        "SciPy": "scipy",
        "Slycot": correct_implementations.slycot(),
        "Kronecker": correct_implementations.kronecker(),
        "JAX autodiff": "jax",
        "float32": correct_implementations.float32(),
    }
    binding = [name for name, check in all_checks().items() if not check.advisory]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    worst: dict[str, tuple[float, str]] = defaultdict(lambda: (0, ""))
    for seed in range(first, first + seeds):
        for label, target in targets.items():
            suite = Suite(target, seed=seed, only=binding, shrink=False)
            for check in suite.checks:
                entry = suite.run(check)
                if check.property.main:
                    counts[label].update(cases=entry["cases"], conclusive=entry["conclusive"])
                worst[label] = max(worst[label], (entry.get("worst_ratio", 0), check.name))
                if entry["status"] in ("failed", "inconclusive"):
                    counts[label]["alarms"] += len(suite.runs[check.name].failures) or 1
                    print(f"{label}, seed {seed}: {described(check.name, entry, test=False)}\n", flush=True)
        print(f"after seed {seed}: {sum(count['cases'] for count in counts.values()):,} cases", flush=True)
    print("| Implementation | Cases | Inconclusive | Alarms | Worst ratio |\n|---|--:|--:|--:|---|")
    for label, count in counts.items():
        share = 1 - count["conclusive"] / count["cases"]
        ratio, name = worst[label]
        print(f"| {label} | {count['cases']:,} | {share:.1%} | {count['alarms']} | {ratio:.3g} (`{name}`) |")
    return int(any(count["alarms"] for count in counts.values()))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
