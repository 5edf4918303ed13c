"""The sign of a rational function on a box of open intervals: proved everywhere, or refuted somewhere."""

import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest
from random import Random
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import fmpz_poly
from scipy.sparse.csgraph import connected_components

from lqcert.certify.findings import Finding, proved, refuted, undecided
from lqcert.reference.arithmetic import Matrix
from lqcert.reference.arithmetic.ball import Ball, at_precision
from lqcert.reference.arithmetic.base import cayley
from lqcert.reference.arithmetic.rational_functions import RationalFunction
from lqcert.reference.arithmetic.symbolic import Symbolic
from lqcert.reference.errors import PrecisionError
from lqcert.reference.precision import with_rising_precision

_SAMPLES = 60
_POLYA_DEGREE = 8


class Interval(NamedTuple):
    """Open, and unbounded at an end that is None."""

    lower: Fraction | None
    upper: Fraction | None

    def image(self, t: Any) -> Any:
        """Maps t > 0 onto the interval. The whole line is the image of itself."""
        if self.upper is None:
            return t if self.lower is None else t + self.lower
        return -t + self.upper if self.lower is None else (t * self.upper + self.lower) / (t + 1)

    def holds_a_root(self, irreducible: fmpz_poly) -> bool:
        lower = -math.inf if self.lower is None else self.lower
        upper = math.inf if self.upper is None else self.upper
        if irreducible.degree() == 1:
            return lower < Fraction(-int(irreducible[0]), int(irreducible[1])) < upper

        # The roots are irrational, so some precision parts them from the ends. FLINT isolates them, and
        # gives the real ones an imaginary part of exactly zero.
        def is_inside(bits: int) -> bool:
            roots = at_precision(bits, irreducible.complex_roots)
            real = [Ball(root.real, bits).bounds for root, _ in roots if root.imag.is_zero()]
            inside = any(lower < least and most < upper for least, most in real)
            if inside or all(most < lower or upper < least for least, most in real):
                return inside
            raise PrecisionError("a root cannot be told from an end of the interval")

        return with_rising_precision(is_inside, (64 << doublings for doublings in itertools.count()))

    def described(self, name: str) -> str:
        if self.upper is None:
            return f"real {name}" if self.lower is None else f"{name} > {self.lower}"
        return f"{name} < {self.upper}" if self.lower is None else f"{self.lower} < {name} < {self.upper}"


_LINE = Interval(None, None)


class Domain:
    """Each test returns a finding about all the values of the parameters."""

    def __init__(self, intervals: dict[sympy.Symbol, Interval]) -> None:
        self.intervals = intervals
        self.field = Symbolic(intervals)
        self.described = ", ".join(interval.described(str(x)) for x, interval in intervals.items())

    def _everywhere(self) -> Finding:
        return proved(f"It holds for all {self.described}.")

    @cached_property
    def _samples(self) -> list[dict[sympy.Symbol, Fraction]]:
        random = Random(0)

        def draw(interval: Interval, spread: int) -> Fraction:
            t = Fraction(random.randint(1, 1 + spread), random.randint(1, 1 + spread)) ** (1 + spread // 20)
            return interval.image(t * random.randint(-1, 1) if interval == _LINE else t)

        return [{x: draw(box, spread) for x, box in self.intervals.items()} for spread in range(_SAMPLES)]

    def _values(self, f: RationalFunction) -> Iterator[tuple[Finding, Fraction]]:
        """The value at each sample that is no pole, with the refutation that it would make."""
        for point in self._samples:
            if (value := self.field.value_at(f, point)) is not None:
                yield refuted(f"It fails at {', '.join(f'{x} = {v}' for x, v in point.items())}."), value

    def _vanishes(self, factor: RationalFunction) -> bool | None:
        """Whether an irreducible polynomial has a zero in the domain, or None if that is not found out."""
        symbols = self.field.symbols_of(factor)
        if len(symbols) == 1:
            terms = {int(sum(powers)): coefficient for powers, coefficient in factor.numerator.terms()}
            polynomial = fmpz_poly([terms.get(k, 0) for k in range(max(terms) + 1)])
            return self.intervals[symbols[0]].holds_a_root(polynomial)
        values = [value for _, value in self._values(factor)]
        if min(values) <= 0 <= max(values):
            return True
        return False if self._keeps_its_sign(factor, symbols) else None

    def _keeps_its_sign(self, factor: RationalFunction, symbols: list[sympy.Symbol]) -> bool:
        """Pólya's test: on t > 0, (Σ t)ᵏ or (1 + Σ t)ᵏ times it has coefficients of one sign.

        A parameter that takes both signs may appear only in even powers, and not in every term.
        """
        field, number = self.field, self.field.number
        real = [i for i, x in enumerate(field.symbols) if self.intervals[x] == _LINE]
        moved = field.substitute(factor, {x: self.intervals[x].image(number(x)) for x in symbols})
        exponents = [[powers[i] for i in real] for powers in moved.numerator.monoms()]
        if any(k % 2 for powers in exponents for k in powers) or all(map(any, exponents)):
            return False
        total = sum((number(x) for x in symbols if self.intervals[x] != _LINE), number(0))
        return any(
            len({coefficient > 0 for coefficient in (moved * multiplier**k).numerator.coeffs()}) == 1
            for k in range(_POLYA_DEGREE)
            for multiplier in (total + 1, total)
        )

    def _without_zeros(self, factors: Iterable[RationalFunction], place: str = "where") -> Finding:
        finding = self._everywhere()
        for factor in factors:
            vanishes = self._vanishes(factor)
            if vanishes:
                return refuted(f"It fails {place} {self.field.brief(factor)} = 0.")
            if vanishes is None:
                finding = undecided(
                    f"It depends on the sign of {self.field.brief(factor)}, which was not found out.",
                    "Narrow the parameters' ranges, or fix some of them.",
                )
        return finding

    def finite(self, f: RationalFunction) -> Finding:
        return self._without_zeros(factor for factor, _ in self.field.factors(f.denominator))

    def nonzero(self, f: RationalFunction) -> Finding:
        """This test and those below are for functions that are finite on the domain."""
        if not f:
            return refuted("It fails for every value of the parameters.")
        return self._without_zeros(factor for factor, _ in self.field.factors(f.numerator))

    def zero(self, entries: Iterable[RationalFunction]) -> Finding:
        """A rational function that vanishes on an open set is the zero function."""
        for f in filter(None, entries):
            somewhere = refuted("It fails for almost every value of the parameters.")
            return next((failure for failure, value in self._values(f) if value), somewhere)
        return self._everywhere()

    def positive(self, f: RationalFunction, *, strictly: bool = True) -> Finding:
        """The domain is connected, so a function without zeros has the sign of any of its values."""
        if not f:
            return self.nonzero(f) if strictly else self._everywhere()
        values = list(self._values(f))
        for failure, value in values:
            if value < 0 or (strictly and value == 0):
                return failure
        if not any(value for _, value in values):
            return undecided("It vanishes at every point that was tried.", "Change the parameters' ranges.")
        if strictly:
            return self.nonzero(f)
        odd = [factor for factor, count in self.field.factors(f.numerator) if count % 2]
        finding = self._without_zeros(odd, "on one side of")
        if finding.verdict == "refuted" and any(len(self.field.symbols_of(factor)) > 1 for factor in odd):
            # In several variables a polynomial may touch zero without changing its sign.
            return undecided("A quantity that may not be negative reaches zero.", "Narrow the ranges.")
        return finding

    def all_of(self, findings: Iterable[Finding]) -> Finding:
        """The first that is not proved. Later tests may rely on earlier ones."""
        return next((finding for finding in findings if finding.verdict != "proved"), self._everywhere())

    def definite(self, M: Matrix, *, strictly: bool = True) -> Finding:
        """The roots of det(s I + M) are real, so the signs of its coefficients tell theirs."""
        coefficients = self.field.characteristic_polynomial(-M)
        return self.all_of(self.positive(c, strictly=strictly) for c in reversed(coefficients))

    def stable(self, A: Matrix, discrete: bool) -> Finding:
        """A is block triangular in the strongly connected parts of its pattern, which hold its spectrum."""
        count, parts = connected_components(
            np.array(self.field.matrix(A).tolist(), dtype=bool), connection="strong"
        )
        blocks = (np.flatnonzero(parts == part).tolist() for part in range(count))
        return self.all_of(self._routh_stable(A[block, block], discrete) for block in blocks)

    def _routh_stable(self, A: Matrix, discrete: bool) -> Finding:
        """Routh's test. In discrete time z = (1 + s) / (1 − s) maps the half-plane onto the disc."""
        field = self.field
        if discrete:
            shifted = A + field.eye(A.shape[0])
            if (finding := self.nonzero(field.characteristic_polynomial(shifted)[0])).verdict != "proved":
                return finding
            A = cayley(field, A)[0]
        return self.all_of(map(self.positive, _routh_pivots(field.characteristic_polynomial(A)[::-1])))


def _routh_pivots(coefficients: list[RationalFunction]) -> Iterator[RationalFunction]:
    upper, lower = coefficients[::2], coefficients[1::2]
    while lower:
        yield lower[0]
        ratio = upper[0] / lower[0]
        upper, lower = lower, [a - ratio * b for a, b in zip_longest(upper[1:], lower[1:], fillvalue=0)]
