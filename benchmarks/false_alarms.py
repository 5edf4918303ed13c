"""Count false alarms: run the binding checks on correct implementations, seed after seed, for some minutes.

    python benchmarks/false_alarms.py [--minutes M] [--seed FIRST] [--only NAMES] [--targets NAMES]

A case is one input of one function that was judged by its value or by its invariants. Inputs that several
implementations meet count once among the distinct cases. The other checks run too.
An alarm is a failing case of a binding check. Failures that SciPy shares, and known ones, are counted apart.
"""

import argparse
import hashlib
import os
import pickle
import sys
import time
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path

from lqcert.conformance.assertions import described
from lqcert.conformance.suite import Suite, selected
from lqcert.conformance.targets import as_implementation

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import correct_implementations

TARGETS = "scipy,slycot,kronecker,reference,jax,float32"


def main(minutes: float, seed: int, only: str, targets: str) -> int:
    os.environ["LQCERT_CACHE"] = "off"
    made = {
        name: getattr(correct_implementations, name, lambda name=name: name)() for name in targets.split(",")
    }
    implementations = {name: as_implementation(target) for name, target in made.items()}
    binding = defaultdict(list)
    for check in selected(only):
        binding[check.function.name] += [] if check.advisory else [check.name]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    distinct, end = set(), time.monotonic() + 60 * minutes
    for each, function in ((each, function) for each in count(seed) for function in binding):
        for label, implementation in implementations.items():
            suite = Suite(implementation, seed=each, only=binding[function], shrink=False)
            for check in suite.checks if function in implementation.functions else ():
                entry = suite.run(check)
                trials = suite.runs[check.name].trials if check.name in suite.runs else []
                for case, outcome in trials:
                    if outcome.status == "failed":
                        known = entry["status"] == "known_failure"
                        counts[label]["shared" if outcome.shared else "known" if known else "alarms"] += 1
                    if outcome.status != "skipped" and (check.property.main or check.searches):
                        counts[label].update(cases=1, swamped=outcome.status == "inconclusive")
                        distinct.add(hashlib.sha256(pickle.dumps((function, case.inputs))).digest())
                if entry["status"] in ("failed", "inconclusive") and not entry["advisory"]:
                    counts[label]["alarms"] += entry["status"] == "inconclusive"
                    print(f"{label}, seed {each}: {described(check.name, entry, test=False)}\n")
        print(f"after {function} of seed {each}: {len(distinct):,} distinct cases", flush=True)
        if time.monotonic() > end:
            break
    print(
        "| Implementation | Cases | Swamped | Shared with SciPy | Known | Alarms |\n|---|--:|--:|--:|--:|--:|"
    )
    for label, tally in counts.items():
        cells = " | ".join(f"{tally[key]:,}" for key in ("cases", "swamped", "shared", "known", "alarms"))
        print(f"| {label} | {cells} |")
    return int(any(tally["alarms"] for tally in counts.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=400)
    parser.add_argument("--only", default="*")
    parser.add_argument("--targets", default=TARGETS)
    sys.exit(main(**vars(parser.parse_args())))
