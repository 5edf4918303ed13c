"""Random instances, each judged by lqcert and compared with answers found independently.

Every module here that has `AUDITS` takes part, so a new subject is one more file. An audit takes a generator,
a family of matrices and a coin toss. It returns the statements that it compared, as (route, name), and raises
AssertionError on a false one. Listing an audit twice doubles its share of the instances.
"""

import importlib
import pkgutil
from collections import Counter

import numpy as np
from instances import FAMILIES, pick

AUDITS = tuple(
    check
    for module in pkgutil.iter_modules(__path__)
    for check in getattr(importlib.import_module(f"{__name__}.{module.name}"), "AUDITS", ())
)


def run_one(check, index, seed):
    rng = np.random.default_rng([seed, index])
    return check(rng, pick(rng, FAMILIES), bool(rng.integers(2)))


def audit(indices, seed, audits=AUDITS):
    """Counts of statements by (audit, route, name), and the violations with their instance numbers."""
    counts, violations = Counter(), []
    for index in indices:
        check = audits[index % len(audits)]
        try:
            counts.update((check.__name__, *statement) for statement in run_one(check, index, seed))
        except Exception as error:
            violations.append((index, check.__name__, repr(error)))
    return counts, violations
