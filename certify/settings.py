"""What the user may ask of a certificate, and the effort that it may take."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from lqcert.formats import certificate
from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_DIGITS
from lqcert.formats.numbers import number_to_json
from lqcert.formats.options import typed_number, whole_number
from lqcert.formats.records import DEFAULT_DIGITS
from lqcert.reference.arithmetic import EXACT, Matrix
from lqcert.reference.arithmetic.arb_matrices import bits_for
from lqcert.reference.errors import EffortError

DEFAULT_TOLERANCE = "1e-8"
MAX_EFFORT = 1_000_000

# Each limit is multiplied by the effort. They count work and not time, so a verdict is the same anywhere.
_MOST_BITS = 4096
_BALL_WORK = 2**38  # bits² × order³
_REQUIRED_SHARE = 64
_RATIONAL_WORK = 16_000  # bits of the data × order²
_ALWAYS_RATIONAL_ORDER = 4
_ELIMINATION_ORDER = 40
SPECTRUM_ORDER = 150
MODULAR_ORDER = 300


@dataclass(frozen=True)
class Settings:
    digits: int
    tolerance: Fraction
    lam: Fraction
    effort: int
    decimals: int | None
    fixed_point: str | None

    @classmethod
    def checked(
        cls,
        digits: object = DEFAULT_DIGITS,
        tolerance: object = DEFAULT_TOLERANCE,
        lam: object = 0,
        effort: object = 1,
        decimals: object = None,
        fixed_point: object = None,
    ) -> "Settings":
        settings = cls(
            whole_number(digits, "digits", 1, MAX_DIGITS),
            typed_number(tolerance, "tolerance"),
            typed_number(lam, "lam"),
            whole_number(effort, "effort", 1, MAX_EFFORT),
            None if decimals is None else whole_number(decimals, "decimals", 0, MAX_DIGITS),
            None if fixed_point is None else _fixed_point_format(fixed_point),
        )
        if not 0 < settings.tolerance < 1:
            raise InputError("must lie between 0 and 1, such as 1e-8", key="tolerance")
        if settings.lam < 0:
            raise InputError("must not be negative", key="lam")
        return settings

    def to_json(self) -> certificate.Settings:
        record = certificate.Settings(
            digits=self.digits, tolerance=_text(self.tolerance), lam=_text(self.lam), effort=self.effort
        )
        if self.decimals is not None:
            record["decimals"] = self.decimals
        if self.fixed_point is not None:
            record["fixed_point"] = self.fixed_point
        return record

    def precisions(self, order: int, *, required: bool) -> list[int]:
        """The working precisions to try, in bits. The first has room for a gap far below its loss."""
        ladder = [bits_for(2 * self.digits) + 48]
        budget = _BALL_WORK * self.effort * (_REQUIRED_SHARE if required else 1)
        most = max(_MOST_BITS, 4 * ladder[0]) * self.effort ** (1 / 2) * (4 if required else 1)
        while (bits := 2 * ladder[-1]) <= most and bits**2 * order**3 <= budget:
            ladder.append(bits)
        return ladder if len(ladder) > 1 or not required else [ladder[0], bits]

    @property
    def elimination_order(self) -> int:
        """The largest order at which a rank is found by rational elimination."""
        return _ELIMINATION_ORDER * self.effort

    def limit_order(self, order: int, limit: int, what: str) -> None:
        if order > limit * self.effort:
            raise EffortError(f"{what} at order {order} is past the effort limit")

    def limit_rationals(self, *matrices: Matrix) -> None:
        """Refuse matrix equations in exact arithmetic whose answers would have too many digits."""
        order = max(max(M.shape) for M in matrices)
        if order <= _ALWAYS_RATIONAL_ORDER:
            return
        # Whole numbers are the cheapest data, so past this order there is no need to look.
        heights = (EXACT.common_height(EXACT.matrix(M)) + 2 for M in matrices)
        bits = max(heights) if order**2 <= _RATIONAL_WORK * self.effort else 1
        if bits * order**2 > _RATIONAL_WORK * self.effort:
            raise EffortError(f"exact arithmetic on this data at order {order} is past the effort limit")


def _fixed_point_format(given: object) -> str:
    """As Qm.n, where Q15 is short for Q1.15."""
    if not (match := re.fullmatch(r"[Qq](?:([1-9][0-9]?)\.)?([0-9]{1,2})", str(given).strip())):
        raise InputError(
            "is no format such as Q4.12, which has 4 bits for the sign and the integer part, and 12 for the "
            "fraction",
            key="fixed_point",
        )
    return f"Q{match[1] or 1}.{int(match[2])}"


def _text(number: Fraction) -> str:
    written = number_to_json(number)
    if isinstance(written, str):
        return written
    return f"{Decimal(written):g}"
