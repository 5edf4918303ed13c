"""The bounds in a certificate, as exact numbers that print rounded outward."""

from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from lqcert.certify.values import Bound, Value
from lqcert.formats.certificate import Enclosure


class Interval(NamedTuple):
    lower: Bound
    upper: Bound

    def __str__(self) -> str:
        # An enclosure has three digits beyond those asked for.
        lower, upper = Value(self.lower).enclosure(0)["lower"], Value(self.upper).enclosure(0)["upper"]
        return f"[{_short(lower)}, {_short(upper)}]"


def _short(bound: str) -> str:
    return f"{Decimal(bound):e}" if "0.00" in bound else bound


def enclosed(enclosure: Enclosure) -> Interval:
    ends = enclosure["lower"], enclosure["upper"]
    return Interval(*(float(end) if "inf" in end else Fraction(end) for end in ends))
