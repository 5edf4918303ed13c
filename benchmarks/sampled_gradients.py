"""Count the false alarms of the check of sampled gradients, and how often it catches a factor of one half.

    python benchmarks/sampled_gradients.py [CASES [SEED]]

Each estimator gets this many cases, and a tenth as many with its result halved, which is the least that a
missing dimension factor does.
"""

import statistics
import sys
from collections import Counter
from pathlib import Path

from lqcert.conformance.targets import as_implementation
from lqcert.properties.implementations import Scope
from lqcert.properties.judges import Judgement, judged
from lqcert.properties.registry import FUNCTIONS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
from estimators import ESTIMATORS, HEAVY_TAILS

FUNCTION = FUNCTIONS["sampled_lqr_gradient"]


def outcomes(name: str, factor: float, cases: int, seed: int) -> list[Judgement]:
    estimate = (ESTIMATORS | HEAVY_TAILS)[name]
    code = as_implementation({FUNCTION.name: lambda *arguments: factor * estimate(*arguments)})
    judge = FUNCTION.main_check.property.judge
    return [judged(judge, code, FUNCTION.supply.case(FUNCTION, seed, i, Scope())) for i in range(cases)]


def main(cases: int = 200, seed: int = 400) -> None:
    print("| Estimator | Cases | False alarms | Inconclusive | Median bias seen | Halved, caught |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in ESTIMATORS | HEAVY_TAILS:
        right, halved = outcomes(name, 1, cases, seed), outcomes(name, 0.5, cases // 10, seed)
        counts, caught = (
            Counter(each.status for each in right),
            sum(each.status == "failed" for each in halved),
        )
        seen = statistics.median(getattr(each, "visible", 1) for each in right)
        figures = f"{counts['failed']} | {counts['inconclusive']} | {seen:.0%} | {caught} of {len(halved)}"
        print(f"| {name} | {cases:,} | {figures} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
