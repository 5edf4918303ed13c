"""Independent calls, through whichever joblib back end is active."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from lqcert.formats.errors import InputError

T = TypeVar("T")


def completed(work: Callable[..., T], calls: Iterable[tuple[Any, ...]], jobs: int | None) -> Iterable[T]:
    """The results of `work(*call)`, in any order, and as soon as the back end hands them over."""
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    if jobs == 0:
        raise InputError("is 0; give a number of processes, or -1 for one on each core", key="jobs")
    streams = get_active_backend()[0].supports_return_generator
    parallel = Parallel(jobs, return_as="generator_unordered" if streams else "list", batch_size=1)
    return parallel(delayed(work)(*call) for call in calls)
