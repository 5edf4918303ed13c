"""What every search of `solve` shares: its options, its attempts in rising precision, and their measure."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

from lqcert.formats.exhibits import Exhibit
from lqcert.formats.numbers import exact_number
from lqcert.formats.runs import RunFile
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Multiprecision
from lqcert.reference.descent.engine import DENSE_RECORDS, Interrupted, Progress, descend
from lqcert.reference.descent.history import Descent, Stop
from lqcert.reference.descent.landscape import Landscape, Rows
from lqcert.reference.descent.steps import Search
from lqcert.reference.feedback import FeedbackProblem
from lqcert.reference.feedback.gaps import Allowance, CostScales, approx_relative_gaps
from lqcert.reference.problems import Policy

T = TypeVar("T")
# A policy's loss, its worst relative gap, and what that is about.
Measured = tuple[Any, Any, str]

_GUARD_DIGITS = 24
_EXTRA_BITS = (0, 128, 384, 896)
_DENSELY_RECORDED_NUMBERS = 10**6


@dataclass(frozen=True)
class Options:
    method: str
    seed: int
    tolerance: Fraction
    digits: int | None
    lam: Fraction | None
    step: float | None
    max_steps: int | None
    samples: int | None
    record: bool
    progress: Progress | None
    notice: Callable[[str], None] | None

    def search_changes(self) -> dict[str, Any]:
        changes = {"step": self.step, "max_steps": self.max_steps}
        return {name: value for name, value in changes.items() if value is not None}

    @property
    def finishes(self) -> bool:
        """Whether the search may raise its precision by itself, as nothing was asked that forbids it."""
        untouched = self.lam is None and not (self.samples or self.search_changes())
        return untouched and self.method in ("default", "gauss-newton")

    @property
    def _wanted_digits(self) -> int:
        numerator, denominator = self.tolerance.as_integer_ratio()
        return max(self.digits or 16, round(math.log10(denominator) - math.log10(numerator)))

    @cached_property
    def precise(self) -> Multiprecision:
        """The arithmetic that a result is measured in."""
        return Multiprecision.for_digits(self._wanted_digits + _GUARD_DIGITS)

    @property
    def first_arithmetic(self) -> Arithmetic:
        return self.precise if self.digits and not self.finishes else FLOAT64

    def adjusted(self, search: Search) -> Search:
        """The rule for the `first_arithmetic`, with the user's changes."""
        if self.digits and not self.finishes:
            small = self.precise.context.mpf(10) ** -(self.digits + 6)
            gradient = search.gradient_tolerance and self.precise.sqrt(small)
            search = replace(search, decrement_tolerance=small, gradient_tolerance=gradient)
        return replace(search, **self.search_changes())

    def finishing(self, search: Search) -> Iterator[tuple[Multiprecision, Search, str]]:
        """Each precision to try next, a Gauss–Newton rule that converges to half its bits, and a note."""
        for extra in _EXTRA_BITS * self.finishes:
            precise = Multiprecision(bits := 7 * self._wanted_digits + 16 + extra)
            rule = replace(search, decrement_tolerance=precise.context.ldexp(1, -bits // 2))
            yield precise, rule, f"float64 fell short, so Gauss–Newton steps began again in {bits} bits."

    def descend(self, landscape: Landscape, start: Rows, search: Search) -> Descent:
        """Ctrl-C ends the descent, which then says so."""
        dense = min(DENSE_RECORDS, 1 + _DENSELY_RECORDED_NUMBERS // start.size)
        try:
            return descend(landscape, start, search, dense=dense, progress=self.progress)
        except Interrupted as interrupt:
            return interrupt.descent

    def accepts(self, shortfall: Any) -> bool:
        return bool(shortfall < math.inf and exact_number(shortfall) <= self.tolerance)

    def simplest(
        self, found: T, rounded: T, measure: Callable[[T], Measured]
    ) -> tuple[T, Measured, list[str]]:
        """The policy `rounded` to float64 unless that loses what was asked for, its measure, and any note."""
        if self.digits:
            return found, measure(found), []
        if self.accepts((coarse := measure(rounded))[1]) or not self.accepts((fine := measure(found))[1]):
            return rounded, coarse, []
        return found, fine, ["In float64 the policy would miss the tolerance, so it keeps more digits."]


@dataclass(frozen=True)
class SearchResult:
    """What a kind's `solver` makes of its system, a policy to start from or None, and the `Options`.

    `shortfall` is measured after the search, by the `measure` that `certify` holds to the tolerance.
    """

    policy: Policy
    stop: Stop
    steps: int
    loss: Any
    shortfall: Any
    exhibits: list[Exhibit]
    notes: list[str]
    worst: str = ""  # the output or initial state that the shortfall is about, if there are several
    record: Callable[[], RunFile | None] = lambda: None
    measure: str = "relative gap"
    unsettled: str | None = None  # the advice where the shortfall may be no fault of the policy


def best_of(attempts: Iterable[Callable[[], SearchResult]], options: Options) -> SearchResult:
    """The first result within the tolerance, or else the nearest. An attempt is a call that measures it."""
    results: list[SearchResult] = []
    unmeasured = None
    try:
        for unmeasured in attempts:
            results.append(result := unmeasured())
            unmeasured = None
            if result.stop is Stop.INTERRUPTED:
                raise KeyboardInterrupt
            if options.accepts(result.shortfall):
                return result
    except KeyboardInterrupt:
        if not (results := results + ([unmeasured()] if unmeasured else [])):
            raise
        return replace(min(results, key=lambda result: result.loss), stop=Stop.INTERRUPTED)
    return min(results, key=lambda result: result.shortfall)


def worst_of(gaps: Iterable[Any], part: str) -> tuple[Any, str]:
    """The largest gap, and its name. One below zero shows too low a precision, and must not pass."""
    sizes = [abs(gap) for gap in gaps]
    worst = sizes.index(max(sizes))
    return sizes[worst], f"{part}, number {worst + 1}" * (len(sizes) > 1)


def worst_gap(problem: FeedbackProblem, costs: Iterable[Any], part: str) -> tuple[Any, str]:
    """Of the starts, each against its own least cost or, if that is exactly zero, its rounding scale."""
    scales = CostScales(problem.data)

    def allowance(i: int) -> Allowance:
        free = scales.costs_nothing(start := problem.data.starts[i])
        return Allowance(scales.scale(problem, start) if free else None, free)

    return worst_of(approx_relative_gaps(costs, problem.quadratic_forms(problem.solution), allowance), part)
