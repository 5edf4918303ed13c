"""The margins of random loops beside python-control's. It exits with 1 if one of lqcert's is wrong.

Each difference is settled in exact arithmetic, as tests/support/margins.py describes.
"""

import math
import sys
import time
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import click
import control
import numpy as np

from lqcert.certify import certify

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from margins import (
    NAMES,
    NEAR,
    Input,
    closed_loop,
    decays_at,
    margins_of,
    peak_is_below,
    random_loop,
    rational,
)

AGREEMENT = 1e-6
FREQUENCIES = 1000


def peer(broken: Any) -> dict[str, float]:
    """python-control gives every crossing. The nearest on each side, and the delay, follow from those."""
    F, b, c, dt = (*(M.astype(float) for M in (broken.F, broken.b, broken.c)), broken.dt)
    L = control.ss(F - b @ c, b, -c, 0, dt)
    gains, phases, _, _, crossovers, _ = control.stability_margins(L, returnall=True)
    omega = np.geomspace(1e-3, math.pi / dt if dt else 1e3, FREQUENCIES)
    return {
        "disk_margin": float(control.disk_margins(L, omega)[0]),
        "gain_margin_lower": max((k for k in gains if k < 1), default=0),
        "gain_margin_upper": min((k for k in gains if k > 1), default=math.inf),
        "phase_margin": min(np.abs(phases), default=math.inf),
        "delay_margin": min(np.radians(phases % 360) / crossovers, default=math.inf),
    }


@click.command(help=__doc__)
@click.option("--loops", default=1000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(loops: int, seed: int) -> None:
    warnings.simplefilter("ignore")
    counts, seconds = Counter[tuple[str, str]](), {"lqcert": 0.0, "python-control": 0.0}

    def record(number: int, name: str, outcome: str, right: bool) -> None:
        counts[name, outcome if right else "WRONG"] += 1
        if not right:
            print(f"loop {number}: lqcert's {name} is not confirmed", flush=True)

    for number in range(loops):
        problem = random_loop(np.random.default_rng([seed, number]))
        (F, B, K), dt = closed_loop(problem), problem["dt"]
        certificate = certify(problem)
        seconds["lqcert"] += certificate.seconds["margins"]
        for i in range(B.shape[1]):
            broken, start = Input(problem, i), time.perf_counter()
            theirs = peer(broken)
            seconds["python-control"] += time.perf_counter() - start
            for name in NAMES:
                ours, rival = margins_of(certificate, name)[i], theirs[name]
                if math.isclose(ours, rival, rel_tol=AGREEMENT, abs_tol=1e-12):
                    record(number, name, "agree", True)
                else:
                    outcome = "close" if math.isclose(ours, rival, rel_tol=0.01) else "far"
                    record(number, name, outcome, broken.confirms(name, ours, rival))
        rate = certificate.bounds("decay_rate")[0]
        right = decays_at(F, dt, rate * (1 - NEAR)) and not decays_at(F, dt, rate * (1 + NEAR))
        record(number, "decay_rate", "tested", right)
        if witness := certificate.claims["joint_margin"].get("witness"):
            D, margin = rational(np.sqrt(witness["weights"])), certificate.bounds("joint_disk_margin")[0]
            below = [peak_is_below(F, B / D, D.T * K, dt, level / margin) for level in (1 + NEAR, 1 - NEAR)]
            record(number, "joint_disk_margin", "tested", below == [True, False])

    headings = {"agree": "agree to 1e-6", "close": "differ by < 1%", "far": "differ by more"}
    headings |= {"tested": "tested alone", "WRONG": "lqcert wrong"}
    print(f"{loops} loops".ljust(20), *(heading.rjust(15) for heading in headings.values()))
    for name in dict.fromkeys(name for name, _ in counts):
        print(name.ljust(20), *(f"{counts[name, outcome]:15}" for outcome in headings))
    print("Seconds for the margins of each input:", ", ".join(f"{k} {v:.1f}" for k, v in seconds.items()))
    sys.exit(any(outcome == "WRONG" for _, outcome in counts))


if __name__ == "__main__":
    main()
