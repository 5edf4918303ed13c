"""The loop that raises the working precision until a result is good enough."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from lqcert.reference.errors import EffortError, PrecisionError

T = TypeVar("T")


def with_rising_precision(
    compute: Callable[[int], T], precisions: Iterable[int], enough: Callable[[T], bool] = lambda result: True
) -> T:
    """The first `compute(bits)` that is `enough`, or else the last that gave a result at all.

    A `PrecisionError` moves on to the next precision, and an `EffortError` ends the search, as more bits
    would not help. The last of them is raised if there is no result. Any other error passes through.
    """
    results: list[T] = []
    failure = PrecisionError()
    for bits in precisions:
        try:
            results = [compute(bits)]
        except EffortError as error:
            failure = error
            break
        except PrecisionError as error:
            failure = PrecisionError(f"{error}, even at {bits} bits")
        else:
            if enough(results[0]):
                break
    if not results:
        raise failure
    return results[0]
