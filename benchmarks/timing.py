"""Timing of lqcert beside a peer, in the same run."""

import os
import resource
from collections.abc import Callable
from dataclasses import dataclass

BUDGET_SECONDS = 0.5
LEAST_RUNS = 3
# The orders of the large problems, as in ORDERS=100,500,1000.
ORDERS = [int(order) for order in os.environ.get("ORDERS", "100,250").split(",")]


@dataclass(frozen=True)
class Row:
    """One comparison. `target` is the least speed-up wanted: 0.5 allows twice the peer's time."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float


def cpu_clock() -> float:
    """Of all threads and finished children, so that other load on the machine counts for little."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def seconds(work: Callable[[], object]) -> float:
    """The least CPU time of several runs. Work that takes longer than ten budgets is run once."""
    times: list[float] = []
    while sum(times) < (10 if len(times) < LEAST_RUNS else 1) * BUDGET_SECONDS:
        start = cpu_clock()
        work()
        times.append(cpu_clock() - start)
    return min(times)
