"""The long soundness run: `python benchmarks/soundness.py [INSTANCES] [SEED]`. Exits with 1 on a violation.

It audits random instances as tests/support/audits.py describes, then fuzzes everything that reads input.
"""

import os
import sys
from collections import Counter
from pathlib import Path

from joblib import Parallel, delayed

SUPPORT = str(Path(__file__).parents[1] / "tests" / "support")
CHUNK = 1000


def audit_chunk(start: int, stop: int, seed: int) -> tuple[Counter[str], list[tuple[int, str, str]]]:
    sys.path.append(SUPPORT)
    from audits import audit

    return audit(range(start, stop), seed)


def main(instances: int = 100_000, seed: int = 0) -> int:
    counts, violations = Counter[str](), []
    chunks = (delayed(audit_chunk)(i, min(i + CHUNK, instances), seed) for i in range(0, instances, CHUNK))
    for count, found in Parallel(int(os.environ.get("JOBS", "-1")), return_as="generator")(chunks):
        counts += count
        violations += found
        for violation in found:
            print("violation at instance", *violation, flush=True)
    print(
        f"{counts.pop('instances'):,} instances, {counts.total():,} statements, {len(violations)} violations"
    )
    print("statements by audit:", dict(counts), flush=True)

    sys.path.append(SUPPORT)
    import fuzz_certificates
    import fuzz_check
    import fuzz_files

    print("problem files:", dict(fuzz_files.fuzz(instances, seed)), flush=True)
    print("certificates:", dict(fuzz_certificates.fuzz(instances // 20, seed, also="all")), flush=True)
    print("protocol, vectors, known failures:", dict(fuzz_check.fuzz(instances // 5, seed)), flush=True)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
