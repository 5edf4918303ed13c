"""The long soundness run. It exits with 1 on a violation.

It audits random instances, as tests/support/audits/ describes, until the time is up. Then it fuzzes
everything that reads input.
"""

import itertools
import sys
import time
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click
from joblib import Parallel, delayed, effective_n_jobs

from lqcert.reference.arithmetic.limb_choice import limbs_from

SUPPORT = str(Path(__file__).parents[1] / "tests" / "support")
sys.path.append(SUPPORT)


def arithmetic(limbs: bool) -> AbstractContextManager[None]:
    return limbs_from(1) if limbs else nullcontext()


def audit_share(
    first: int, stride: int, seed: int, seconds: float, limbs: bool
) -> tuple[int, Counter[Any], int]:
    """One process's instances, its statements and its violations. It prints those as it finds them."""
    sys.path.append(SUPPORT)
    from audits import AUDITS, audit

    start, instances, counts, violations = time.process_time(), 0, Counter[Any](), 0
    # Whole rounds, so that each audit has its share however many processes there are.
    for number in itertools.count(first, stride):
        with arithmetic(limbs):
            compared, found = audit(range(number * len(AUDITS), (number + 1) * len(AUDITS)), seed)
        instances, counts, violations = instances + len(AUDITS), counts + compared, violations + len(found)
        for index, name, error in found:
            print(f"violation in {name}, with --seed {seed} --replay {index}: {error}", flush=True)
        if time.process_time() - start >= seconds:
            break
    return instances, counts, violations


def fuzz(files: int, seed: int) -> None:
    import fuzz_certificates
    import fuzz_check
    import fuzz_files

    print("problem files:", dict(fuzz_files.fuzz(files, seed)), flush=True)
    print("certificates:", dict(fuzz_certificates.fuzz(files // 20, seed, also="all")), flush=True)
    print("protocol, vectors, known failures:", dict(fuzz_check.fuzz(files // 5, seed)), flush=True)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--minutes", default=10.0, help="CPU time for the audits, over all processes.")
@click.option("--files", default=100_000, help="Problem files to damage; other input is in proportion.")
@click.option("--seed", default=0)
@click.option("--jobs", default=-1, help="Processes; -1 is one for each core.")
@click.option("--limbs", is_flag=True, help="Audit with limbs for every matrix, however small.")
@click.option("--replay", type=int, help="Run just this instance, and show its traceback.")
def main(minutes: float, files: int, seed: int, jobs: int, limbs: bool, replay: int | None) -> None:
    if replay is not None:
        from audits import AUDITS, run_one

        with arithmetic(limbs):
            print(run_one(AUDITS[replay % len(AUDITS)], replay, seed))
        return
    jobs = effective_n_jobs(jobs)
    shares = Parallel(jobs)(
        delayed(audit_share)(i, jobs, seed, 60 * minutes / jobs, limbs) for i in range(jobs)
    )
    instances, counts, violations = zip(*shares, strict=True)
    statements = sum(counts, Counter[Any]())
    print(f"{sum(instances):,} instances, {statements.total():,} statements, {sum(violations)} violations")
    for place, heading in enumerate(("audit", "route", "name")):
        totals = Counter(statement[place] for statement in statements.elements())
        print(f"statements by {heading}:", dict(sorted(totals.items())), flush=True)
    if files:
        fuzz(files, seed)
    sys.exit(1 if any(violations) else 0)


if __name__ == "__main__":
    main()
