"""The closed loop from a disturbance at the plant's inputs to the controller's outputs, as polynomials."""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from flint import fmpq_poly

from lqcert.reference.arithmetic import Matrix
from lqcert.reference.arithmetic.ball import rational
from lqcert.reference.arithmetic.functions import characteristic
from lqcert.reference.loop import Loop
from lqcert.reference.margins.roots import bilinear


class Channel(NamedTuple):
    """The loop broken at one input, with the others closed. Its loop gain is L = −q / d, in lowest terms.

    With a factor k at that input, the characteristic polynomial is d − k q. A discrete loop, whose `dt` is
    not 0, has been through `bilinear`. So the boundary of stability is s = i w, for w from 0 to ∞.
    """

    d: fmpq_poly
    q: fmpq_poly
    dt: Fraction

    @property
    def p(self) -> fmpq_poly:
        return self.d - self.q


class Transfer:
    """T = control (s I − F)⁻¹ B = Q / p for an exact loop, where p is the characteristic polynomial of F."""

    def __init__(self, loop: Loop, dt: Fraction) -> None:
        self.loop, self.dt = loop, dt
        self.inputs = loop.sizes[1]
        self.p: fmpq_poly = characteristic(loop.F)

    @cached_property
    def _markov_parameters(self) -> list[Matrix]:
        F, control = self.loop.F, self.loop.control
        reached, parameters = self.loop.B[:, : self.inputs], []
        for _ in range(self.p.degree()):
            parameters.append(control @ reached)
            reached = F @ reached
        return parameters

    def numerator(self, i: int, j: int) -> fmpq_poly:
        """Qᵢⱼ, the polynomial part of p Σₖ (control Fᵏ B)ᵢⱼ / sᵏ⁺¹. The rest of that series cancels."""
        series = fmpq_poly([rational(parameter[i, j]) for parameter in reversed(self._markov_parameters)])
        return (self.p * series).right_shift(self.p.degree())

    def in_half_plane(self, f: fmpq_poly, degree: int) -> fmpq_poly:
        return bilinear(f, degree) if self.dt else f

    @cached_property
    def channels(self) -> list[Channel]:
        channels = []
        for i in range(self.inputs):
            q = self.numerator(i, i)
            common = self.p.gcd(q)
            p, q = self.p // common, q // common
            d, q = (self.in_half_plane(f, p.degree()) for f in (p + q, q))
            channels.append(Channel(d, q, self.dt))
        return channels
