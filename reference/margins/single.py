"""The disk, gain, phase and delay margins at one input of a stable loop."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from flint import arb

from lqcert.reference.arithmetic import Ball
from lqcert.reference.arithmetic.ball import at_precision
from lqcert.reference.arithmetic.functions import evaluated
from lqcert.reference.errors import PrecisionError
from lqcert.reference.margins.roots import (
    Quantity,
    exact_ratio,
    greatest,
    least,
    on_axis,
    positive_roots,
    squared_modulus,
    without_roots_of,
)
from lqcert.reference.margins.transfer import Channel

# By Niven's theorem, no other rational cosine has a rational number of degrees.
_DEGREES = {Fraction(1, 2): 60, Fraction(0): 90, Fraction(-1, 2): 120, Fraction(-1): 180}


class GainCrossing(NamedTuple):
    """At s = i w, this positive factor puts a pole on the boundary."""

    w: Quantity
    factor: Ball | Fraction


class PhaseCrossing(NamedTuple):
    """At s = i w, |L| = 1. A `lag` between 0 and 2π, or a shift of `degrees` one way, puts a pole there."""

    w: Quantity
    degrees: Ball | Fraction
    lag: Ball


class InputMargins:
    """Stability is lost only where a pole crosses the boundary, so where the factor is k = d / q = −1 / L."""

    def __init__(self, channel: Channel, bits: int) -> None:
        self.channel, self.bits = channel, bits
        self._real, self._imaginary = on_axis(channel.d, channel.q)
        self._size = squared_modulus(channel.q)
        self._pi = Ball(at_precision(bits, arb.pi), bits)

    def _ends(self) -> Iterator[tuple[Quantity, Fraction]]:
        """w and k at w = 0 and w = ∞, where k is real if it is finite."""
        d, q, _ = self.channel
        for w, power in ((Fraction(0), 0), (math.inf, self.channel.p.degree())):
            if q[power] != 0:
                yield w, exact_ratio(d[power], q[power])

    @cached_property
    def gain_crossings(self) -> list[GainCrossing]:
        crossings = [GainCrossing(w, k) for w, k in self._ends()]
        if self._imaginary != 0:
            # Where the real part vanishes too, k is 0 or ∞. So the others can be told from 0.
            for root in positive_roots(without_roots_of(self._imaginary, self._real), self.bits):
                crossings.append(GainCrossing(root.x.sqrt(), root.ratio(self._real, self._size)))
        return [crossing for crossing in crossings if _exceeds(crossing.factor, 0)]

    @cached_property
    def phase_crossings(self) -> list[PhaseCrossing]:
        crossings = [PhaseCrossing(w, Fraction(180), self._pi) for w, k in self._ends() if k == -1]
        for root in positive_roots(squared_modulus(self.channel.d) - self._size, self.bits):
            w, cosine = root.x.sqrt(), root.ratio(self._real, self._size)
            sine = w * root.ratio(self._imaginary, self._size)
            turn = evaluated(arb.atan2, sine, -self._ball(cosine))
            degrees: Ball | Fraction = 180 - abs(turn) * 180 / self._pi
            if isinstance(cosine, Fraction) and cosine in _DEGREES:
                degrees = Fraction(_DEGREES[cosine])
            crossings.append(PhaseCrossing(w, degrees, self._pi + turn))
        return crossings

    @cached_property
    def disk_margin(self) -> Quantity:
        """1 / ‖T + ½‖∞, where T + ½ = (d + q) / 2p. The peak is at an end, or where the slope vanishes."""
        top, bottom = squared_modulus(self.channel.d + self.channel.q), 4 * squared_modulus(self.channel.p)
        critical = positive_roots(top.derivative() * bottom - top * bottom.derivative(), self.bits)
        ends = [exact_ratio(top[power], bottom[power]) for power in (0, bottom.degree())]
        peak = greatest([*ends, *(root.ratio(top, bottom) for root in critical)])
        if isinstance(peak, Fraction):
            root = Fraction(math.isqrt(peak.numerator), math.isqrt(peak.denominator))
            if root * root == peak:
                return 1 / root
        if not self._ball(peak).is_above(0):
            raise PrecisionError("the peak of the sensitivity cannot be enclosed")
        return 1 / self._ball(peak).sqrt()

    @property
    def gain_margin_lower(self) -> Quantity:
        return greatest([Fraction(0), *(k for _, k in self.gain_crossings if not _exceeds(k, 1))])

    @property
    def gain_margin_upper(self) -> Quantity:
        return least(k for _, k in self.gain_crossings if _exceeds(k, 1))

    @property
    def phase_margin(self) -> Quantity:
        return least(crossing.degrees for crossing in self.phase_crossings)

    @property
    def delay_margin(self) -> Quantity:
        dt = self.channel.dt
        delays: list[Quantity] = [
            lag / self.frequency(w) for w, _, lag in self.phase_crossings if isinstance(w, Ball)
        ]
        # With |L| ≥ 1 at the Nyquist frequency, one sample of delay changes the encirclements by itself.
        return least(delays + [dt for w, k in self._ends() if w == math.inf and abs(k) <= 1])

    def frequency(self, w: Quantity) -> Ball:
        """That of s = i w, in radians per unit of time."""
        ball, dt = self._ball(w), self.channel.dt
        return 2 * evaluated(arb.atan, ball) / dt if dt else ball

    def _ball(self, quantity: Quantity) -> Ball:
        return Ball.of(quantity, self.bits)


def _exceeds(factor: Ball | Fraction, level: int) -> bool:
    """Either answer is proved."""
    if isinstance(factor, Fraction):
        return factor > level
    if not (factor - level).is_nonzero():
        raise PrecisionError(f"a critical gain cannot be told from {level}")
    return factor.is_above(level)
