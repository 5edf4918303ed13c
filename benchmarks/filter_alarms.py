"""Count false alarms on five correct forms of the Kalman filter, seed after seed, for some minutes.

    python benchmarks/filter_alarms.py [--minutes M] [--seed FIRST] [--only NAMES]

Seeds alternate between float64 and float32. A case is one distinct input that was judged by its value. Every
form meets every case, and an alarm is a failure of a binding check on one.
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

from lqcert.conformance.runner import CheckRun
from lqcert.conformance.search import cases_of
from lqcert.conformance.suite import selected
from lqcert.conformance.targets import as_implementation
from lqcert.properties.registry import PROFILES

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "support"))
import filters

FUNCTIONS = "kalman_predict,kalman_update,kalman_filter,kalman_smoother,log_likelihood"


def main(minutes: float, seed: int, only: str) -> int:
    os.environ["LQCERT_CACHE"] = "off"
    checks = [each for each in selected(only) if each.is_value or each.searches or each.property.harder]
    distinct: dict[str, set[bytes]] = defaultdict(set)
    worst: dict[str, float] = defaultdict(float)
    alarms: Counter[str] = Counter()
    end = time.monotonic() + 60 * minutes
    for each, check in ((each, check) for each in count(seed) for check in checks):
        dtype, name = ("float64", "float32")[each % 2], check.function.name
        for form in filters.FORMS:
            run = CheckRun(check, as_implementation(filters.correct(form, dtype)))
            for case, outcome in run.try_all(cases_of(run, PROFILES["ci"], each)).trials:
                if outcome.status == "failed" and not outcome.shared:
                    alarms[form] += 1
                    print(
                        f"{form}, {dtype}, seed {each}, {check.name}, {case.traits}: {outcome.reason}",
                        flush=True,
                    )
                elif outcome.status == "passed":
                    worst[form] = max(worst[form], outcome.ratio or 0)
                    distinct[name].add(hashlib.sha256(pickle.dumps((dtype, case.inputs))).digest())
        if time.monotonic() > end:
            break
    print(f"Distinct cases, up to seed {each}:", {name: len(cases) for name, cases in distinct.items()})
    print("| Form | Worst error ratio that passed | Alarms |\n|---|--:|--:|")
    for form in filters.FORMS:
        print(f"| {form} | {worst[form]:.3g} | {alarms[form]} |")
    return int(any(alarms.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--only", default=FUNCTIONS)
    sys.exit(main(**vars(parser.parse_args())))
