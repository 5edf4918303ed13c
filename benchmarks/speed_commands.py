"""Whole commands, start-up included."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from timing import Row, seconds

from lqcert import examples


def process_seconds(*arguments: str) -> float:
    return seconds(partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True))


def rows() -> Iterator[Row]:
    peer, theirs = "`import scipy.linalg`", process_seconds("-c", "import scipy.linalg")
    motor = [str(examples.path(name)) for name in ("dc_motor", "dc_motor_filter")]
    yield Row("`lqcert --help`", peer, process_seconds("-m", "lqcert", "--help"), theirs, 1)
    yield Row(
        "`lqcert certify`, the DC motor's filter",
        peer,
        process_seconds("-m", "lqcert", "certify", *motor),
        theirs,
        1 / 3,
    )
