"""Refuses work that would not fit in memory, since FLINT aborts the process when memory runs out."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic.limb_choice import suits_limbs
from lqcert.reference.arithmetic.limbs import LIMB_BITS

_ALWAYS_FITS = 100 * 2**20
_LIBRARIES = 400 * 2**20  # the address space of Python, NumPy, SciPy and FLINT


@cache
def memory_limit() -> float:
    """The least of the machine's, the process's and the container's, as far as the system tells them."""
    limits = [math.inf]
    with suppress(AttributeError, ImportError, OSError, ValueError):
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(order: int, bits: int, matrices: int) -> None:
    """Raise `InputError` unless so many square matrices of balls fit."""
    each = 4 * bits / LIMB_BITS + 32 if suits_limbs(order, order, bits) else bits / 8 + 112
    needed = matrices * order**2 * each
    if needed > _ALWAYS_FITS and (needed := needed + _LIBRARIES) > memory_limit():
        raise InputError(
            f"a proof at order {order:,} with {bits:,} bits needs about {needed / 2**30:.1f} GB of memory, "
            f"and there are {memory_limit() / 2**30:.1f}; ask for fewer digits, or reduce the model"
        )
