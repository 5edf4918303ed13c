"""The rule of `optimal`: each output, or initial state, is held to its own least loss and to nothing else."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from lqcert.certify.findings import Finding, proved, refuted, undecided
from lqcert.certify.values import about
from lqcert.reference.arithmetic import Ball
from lqcert.reference.errors import PrecisionError

ROUNDING = Fraction(1, 2**52)


class Allowance(NamedTuple):
    """What is known exactly about one output g x, or initial state g.

    `scale` is (Σⱼ |gⱼ| sⱼ)², for a size sⱼ of each state in its own units, or None without such sizes.
    `least_is_zero` and `loss_is_zero` are true only if proved, and must not depend on the precision.
    """

    scale: Ball | None
    least_is_zero: bool = False
    loss_is_zero: bool = False


def at_most(value: Ball, limit: Ball, what: str) -> bool:
    """True or False only where it is proved."""
    if value.is_at_most(limit):
        return True
    if value.is_above(limit):
        return False
    raise PrecisionError(f"{what} cannot be told from its limit")


def compare(
    losses: Sequence[Ball],
    least: Sequence[Ball],
    allowance: Callable[[int], Allowance],
    tolerance: Fraction,
    *,
    part: str = "output",
    quantity: str = "loss",
    **evidence: Any,
) -> Finding:
    """Proved if each gap is at most T × its least loss or, where that is exactly zero, T × 2⁻⁵² × its scale.

    Rounding never excuses the gap of a least loss that is not zero, since a small difference of large states
    could hide there. Where rounding could explain such a gap, the finding is undecided. `allowance(i)` is
    called only for a gap that is not proved to be within the tolerance.
    """
    excused, unclear, blurred = 0, [], None
    for i, (loss, best) in enumerate(zip(losses, least, strict=True)):
        gap, allowed = loss - best, abs(best) * tolerance
        if gap.is_at_most(allowed):
            continue
        try:
            scale, least_is_zero, loss_is_zero = allowance(i)
            if least_is_zero and loss_is_zero:
                continue
            if least_is_zero:
                gap, allowed = loss, loss * 0
            rounding = allowed * 0 if scale is None else scale * (ROUNDING * tolerance)
            if least_is_zero and scale is not None and at_most(gap, rounding, "a gap"):
                excused += 1
            elif not at_most(gap, allowed, "a gap"):
                miss = (
                    f"{part.capitalize()} {i + 1} has a {quantity} of about {about(loss)}, "
                    f"about {about(gap)} above the least"
                )
                if scale is not None and not at_most(gap, rounding, "a gap"):
                    limit = about(allowed.max(rounding))
                    return refuted(f"{miss}; the tolerance allows about {limit}.", **evidence)
                unclear.append(miss)
        except PrecisionError as error:
            blurred = error  # a later one may still refute
    if blurred:
        raise blurred
    if unclear:
        return undecided(
            f"{unclear[0]}. That least is too near zero to tell a fault from rounding in the design.",
            f"Leave this {part} out if it does not matter, or make it a state with a {quantity} of its own.",
            **evidence,
        )
    reason = f"Each {part}'s {quantity} is within a relative {about(tolerance)} of its least"
    if excused:
        reason += f", except {excused} whose least is exactly zero and whose {quantity} is at rounding level"
    return proved(f"{reason}.", **evidence)
