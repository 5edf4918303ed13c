"""What margins cost. The work is counted before it is done, in units of one to three nanoseconds."""

from lqcert.certify.work import Work
from lqcert.reference.arithmetic import EXACT, Matrix
from lqcert.reference.errors import EffortError

DEFAULT_ORDER = 32  # of the plant or the controller; past it, not even the work is counted
_DEFAULT_WORK = 10**9
_MOST_WORK = 3 * 10**10
_LEAST_BITS = 64


def cost(passes: int, *matrices: Matrix) -> int:
    """Of so many searches for the roots of a polynomial that comes from these exact matrices."""
    order, bits = matrices[0].shape[0], max(_LEAST_BITS, *map(EXACT.common_height, matrices))
    return passes * (order + 8) ** 3 * bits * (1 + order // 64)


def is_slight(amount: int, effort: int = 1) -> bool:
    return amount <= _DEFAULT_WORK * effort


def limit(work: Work[object, object], amount: int, what: str) -> None:
    if amount > _MOST_WORK * work.settings.effort:
        raise EffortError(f"{what} needs an effort of {-(-amount // _MOST_WORK):,} at this size")
