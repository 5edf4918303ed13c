"""Times every feature beside its peer: `python benchmarks/run.py [TOPIC...]` prints a Markdown table."""

import os
import sys
from importlib import import_module
from pathlib import Path

# Set before NumPy loads, so that lqcert, its peers and their child processes all get one thread.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


def main(topics: list[str]) -> int:
    missed = 0
    print("| Work | lqcert | Peer | Its time | Speed-up | Target |\n|---|---|---|---|---|---|")
    for topic in topics or sorted(path.stem[6:] for path in Path(__file__).parent.glob("speed_*.py")):
        for row in import_module(f"speed_{topic}").rows():
            ratio = row.theirs / row.ours
            missed += ratio < row.target
            target = f"{row.target:.3g}×" + (", missed" if ratio < row.target else "")
            cells = (
                row.work,
                duration(row.ours),
                row.peer,
                duration(row.theirs),
                f"{float(f'{ratio:.3g}'):g}×",
                target,
            )
            print(f"| {' | '.join(cells)} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
