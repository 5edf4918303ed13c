"""How time and memory grow with the order: `python benchmarks/scaling.py [ORDER...]`.

Each measurement has a process of its own, so that its peak memory is its own.
"""

import math
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

os.environ.update(OPENBLAS_NUM_THREADS="1")
WORKS = ("Lyapunov, 50 digits", "Riccati, 30 digits", "`certify`, a plant alone")


def measure(work: str, n: int) -> tuple[float, float]:
    """CPU seconds, and the peak megabytes of the whole process."""
    from speed_equations import random_system

    from lqcert.certify import certify
    from lqcert.reference import Balls, lyapunov, riccati

    A, C, W1, W2 = random_system(n)
    start = time.process_time()
    if work == WORKS[0]:
        lyapunov(A, W1, Balls.for_digits(50))
    elif work == WORKS[1]:
        riccati(A, C, W1, W2, Balls.for_digits(30))
    else:
        assert certify(A=A, C=C, W1=W1, W2=W2)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(orders: list[int]) -> None:
    print(f"| Work | {' | '.join(f'n = {n:,}' for n in orders)} | Time grows as |")
    print("|---" * (len(orders) + 2) + "|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for work in WORKS:
            results = [pool.submit(measure, work, n).result() for n in orders]
            span = math.log(orders[-1] / orders[-2])
            power = f"n^{math.log(results[-1][0] / results[-2][0]) / span:.1f}"
            cells = [f"{seconds:.3g} s, {megabytes:,.0f} MB" for seconds, megabytes in results]
            print(f"| {work} | {' | '.join(cells)} | {power} |", flush=True)


if __name__ == "__main__":
    main([int(n) for n in sys.argv[1:]] or [250, 500, 1000])
