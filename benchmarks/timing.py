"""Timing of lqcert beside a peer, in the same run."""

import time
from collections.abc import Callable
from dataclasses import dataclass

BUDGET_SECONDS = 0.5
LEAST_RUNS = 3


@dataclass(frozen=True)
class Row:
    """One comparison. `target` is the least speed-up wanted: 0.5 allows twice the peer's time."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float


def seconds(work: Callable[[], object]) -> float:
    """The best of several runs. Work that takes longer than ten budgets is run once."""
    times: list[float] = []
    while sum(times) < (10 if len(times) < LEAST_RUNS else 1) * BUDGET_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
