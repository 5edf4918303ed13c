"""The rule of `optimal`: each output, or initial state, is held to its own least loss and to nothing else."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from lqcert.certify.findings import Finding, proved, refuted, undecided
from lqcert.certify.values import about
from lqcert.reference.arithmetic import Ball
from lqcert.reference.errors import PrecisionError
from lqcert.reference.feedback.gaps import ROUNDING, Allowance


def at_most(value: Ball, limit: Ball | Fraction, what: str) -> bool:
    """True or False only where it is proved."""
    if value.is_at_most(limit):
        return True
    if value.is_above(limit):
        return False
    raise PrecisionError(f"{what} cannot be told from its limit")


def excess(loss: Ball, least: Ball) -> str:
    """Such as "175% above the least"."""
    if least.is_nonzero():
        return f"{about((loss - least) / abs(least) * 100)}% above the least"
    return f"about {about(loss - least)} above the least"


def _badness(loss: Ball, least: Ball) -> float:
    """Decides which one a refutation names. It has three digits, so that a tie stays one at any precision."""
    return float(f"{float((loss - least) / abs(least)):.3g}") if least.is_nonzero() else math.inf


def compare(
    losses: Sequence[Ball],
    least: Sequence[Ball],
    allowance: Callable[[int], Allowance],
    tolerance: Fraction,
    part: str,
    quantity: str,
    **evidence: Any,
) -> Finding:
    """Proved if each gap is at most T × its least loss or, where that is exactly zero, T × 2⁻⁵² × its scale.

    Where rounding could explain the gap of a least loss that is not zero, the finding is undecided.
    `allowance(i)` is called only for a gap that is not proved to be within the tolerance.
    """
    excused, unclear, blurred = 0, [], None
    pairs = enumerate(zip(losses, least, strict=True))
    beyond = {
        i: (loss, best) for i, (loss, best) in pairs if not (loss - best).is_at_most(abs(best) * tolerance)
    }
    for i, (loss, best) in sorted(beyond.items(), key=lambda item: -_badness(*item[1])):
        try:
            known = allowance(i)
            if known.least_is_zero and known.loss_is_zero:
                continue
            gap, size = known.measure(loss, best)
            if at_most(gap, size * tolerance, "a gap"):
                excused += known.least_is_zero and known.scale is not None
                continue
            miss = (
                f"{part.capitalize()} {i + 1} has a {quantity} of about {about(loss)}, {excess(loss, best)}"
            )
            if known.scale is not None:
                rounding = known.scale * (ROUNDING * tolerance)
                if not at_most(gap, rounding, "a gap"):
                    limit = rounding.max(size * tolerance)
                    allowed = f"{about(limit / size * 100)}%" if best.is_nonzero() else about(limit)
                    return refuted(f"{miss}; the tolerance allows about {allowed}.", **evidence)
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
