"""Certifies random boxes of plants until the time is up, and samples each for a contradiction."""

import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

import click

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))


@click.command()
@click.option("--minutes", default=10.0, show_default=True)
@click.option("--seed", default=1000, show_default=True, help="That of the first box.")
def main(minutes: float, seed: int) -> None:
    from boxes import audit

    verdicts: Counter[str] = Counter()
    end = time.monotonic() + 60 * minutes
    for box in count(seed):
        try:
            verdicts[audit(box, samples=1000)] += 1
        except AssertionError:
            verdicts["VIOLATED"] += 1
            click.echo(f"Box {box} contradicts its certificate.")
        if time.monotonic() > end:
            break
    click.echo(", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()))
    sys.exit("VIOLATED" in verdicts)


if __name__ == "__main__":
    main()
