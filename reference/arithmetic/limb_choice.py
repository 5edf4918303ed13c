"""Which matrices of balls are made of limbs, and which are left to FLINT."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LEAST_ENTRIES = 24 * 24
MOST_SPREAD = 250
_MOST_BITS = 640
_least_entries: ContextVar[float] = ContextVar("least_entries", default=LEAST_ENTRIES)


@contextmanager
def limbs_from(entries: float) -> Iterator[None]:
    """Within this, matrices with at least so many entries are made of limbs: 1 for all, infinity for none."""
    token = _least_entries.set(entries)
    try:
        yield
    finally:
        _least_entries.reset(token)


def suits_limbs(rows: int, columns: int, bits: int) -> bool:
    """FLINT is the faster on small matrices, and has no limit on the precision."""
    return rows * columns >= _least_entries.get() and bits <= _MOST_BITS


def suits_spread(bits: int) -> bool:
    """All entries share their limbs, so units that lie this many bits apart cost as many more."""
    return bits <= MOST_SPREAD or _least_entries.get() <= 1
