"""What `solve` is asked, what a search hands back, and the record made of the two."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.exhibits import Exhibit, Plot, Series
from lqcert.formats.numbers import exact_number
from lqcert.formats.output import PathLike, check_outputs, write_text
from lqcert.formats.policies import policy_text
from lqcert.formats.records import FORMAT, provenance
from lqcert.formats.runs import RunFile
from lqcert.formats.summary import Summary, SummaryData
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Multiprecision
from lqcert.reference.descent.engine import Progress
from lqcert.reference.descent.history import Stop
from lqcert.reference.problems import Controller, Filter, Problem

_GUARD_DIGITS = 24
_EXTRA_BITS = (0, 128, 384, 896)
_ENDINGS = {
    Stop.CONVERGED: "the search converged",
    Stop.STALLED: "the line search could make no more progress",
    Stop.STEP_LIMIT: "the search reached its limit on steps",
    Stop.DIVERGED: "the search diverged",
    Stop.INTERRUPTED: "the search was interrupted",
}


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

    @property
    def finishes(self) -> bool:
        """Whether the search may raise its precision by itself, as nothing was asked that forbids it."""
        untouched = self.lam is None and not (self.samples or self.search_changes())
        return untouched and self.method in ("default", "gauss-newton")

    @property
    def wanted_digits(self) -> int:
        return max(self.digits or 16, -_decimal(self.tolerance, 1).adjusted())

    @cached_property
    def precise(self) -> Multiprecision:
        """The arithmetic that a result is measured in."""
        return Multiprecision.for_digits(self.wanted_digits + _GUARD_DIGITS)

    @property
    def first_arithmetic(self) -> Arithmetic:
        return self.precise if self.digits and not self.finishes else FLOAT64

    def precisions(self) -> list[Multiprecision]:
        """Those to try in turn. A Gauss–Newton search uses half of each one's bits as its tolerance."""
        bits = max(128, 7 * self.wanted_digits + 16)
        return [Multiprecision(bits + extra) for extra in _EXTRA_BITS]

    def accepts(self, shortfall: Any) -> bool:
        return bool(shortfall < math.inf and exact_number(shortfall) <= self.tolerance)

    def search_changes(self) -> dict[str, Any]:
        changes = {"step": self.step, "max_steps": self.max_steps}
        return {name: value for name, value in changes.items() if value is not None}


@dataclass(frozen=True)
class SearchResult:
    """What a kind's `solver` makes of its system, a policy to start from or None, and the `Options`.

    `shortfall` is measured after the search, by the `measure` that `certify` holds to the tolerance.
    """

    policy: Filter | Controller
    stop: Stop
    steps: int
    loss: Any
    shortfall: Any
    exhibits: list[Exhibit]
    notes: list[str]
    measure: str = "relative gap"
    worst: str = ""  # the output or initial state that the shortfall is about, if there are several
    unsettled: str | None = None  # the advice where the shortfall may be no fault of the policy
    record: Callable[[], RunFile | None] = lambda: None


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


class Solution(Summary):
    """A summary, with the `policy` found. It is true only if that policy is within the tolerance.

    `solve` makes it from the `problem`, its `options` and the search's `result`. `stop` says why the search
    ended, `run` holds its iterates, and `save` writes the policy.

    >>> from lqcert.reference import solve
    >>> solution = solve(A=-1, C=1, W1=3, W2=1, dt=0)
    >>> bool(solution), solution.policy.order
    (True, 1)
    """

    def __init__(self, problem: Problem, options: Options, result: SearchResult) -> None:
        self.policy, self.stop, self._record = result.policy, result.stop, result.record
        succeeded = options.accepts(result.shortfall)
        kind = type(self.policy).__name__.lower()
        measured = f"{result.measure} is about {_digits(result.shortfall, 2)}"
        measured += f" on its worst {result.worst}" * bool(result.worst)
        ending = f"{_ENDINGS[result.stop]} after {result.steps:,} steps"
        if succeeded:
            headline = f"Found a {kind} whose {measured}; {ending}."
        elif result.unsettled:
            headline = f"Undecided: {ending}, and the {measured}."
        elif result.stop is Stop.CONVERGED:
            headline = f"Stopped short: the gradient became too small to follow, but the {measured}."
        else:
            headline = f"Stopped short: {ending}, and the {measured}."
        facts: dict[str, str | int | float] = {
            "method": options.method + ", model-free" * bool(options.samples),
            "stop": result.stop.value,
            "steps": result.steps,
            "loss": _digits(result.loss, options.digits or 12),
            result.measure: _digits(result.shortfall, 3),
            "allowed": _digits(options.tolerance, 3),
        }
        advice = (
            "Nothing here is proved; certify the policy."
            if succeeded
            else result.unsettled or _remedy(self.stop, options)
        )
        super().__init__(
            SummaryData(
                format=FORMAT,
                kind="summary",
                title=f"Policy search for a {kind} of a system of order {problem.system.n}",
                succeeded=succeeded,
                headline=headline,
                facts=facts,
                notes=[*problem.notes, *dict.fromkeys(result.notes), advice],
                exhibits=result.exhibits,
                provenance=provenance(files=dict(problem.files), seed=options.seed),
            )
        )

    @property
    def run(self) -> dict[str, Any] | None:
        """The iterates, as `certify` takes them. Only a search for a filter that took a step has any."""
        run = self._record()
        return run.to_json() if run else None

    def save(self, path: PathLike) -> None:
        """Write the policy, with every digit, as a problem file."""
        about = {"summary": self.headline, **self.data["facts"], **self.data["provenance"]}
        self._write(path, policy_text(self.policy.to_json(), about))

    def save_run(self, path: PathLike) -> None:
        if (run := self._record()) is None:
            raise InputError("only a search for a filter that took a step has a run to record")
        self._write(path, run.text())

    def _write(self, path: PathLike, text: str) -> None:
        check_outputs([path], self.data["provenance"]["files"])
        write_text(path, text)


def _remedy(stop: Stop, options: Options) -> str:
    if stop is Stop.INTERRUPTED or (stop is Stop.STEP_LIMIT and options.method == "default"):
        return "The best iterate is kept; give it as the start to go on."
    if stop is Stop.DIVERGED and options.method == "fixed":
        return "The best iterate is kept; try a smaller --step."
    if options.samples:
        return f"Try more samples, as with --samples {4 * options.samples}."
    if options.method != "default":
        return "Try the default method."
    return f"Try more precision, as with --digits {2 * (options.digits or 10)}."


def _decimal(value: Any, digits: int) -> Decimal:
    return Context(prec=digits).divide(*exact_number(value).as_integer_ratio())


def _digits(value: Any, digits: int) -> str:
    return f"{_decimal(value, digits):g}" if abs(value) < math.inf else "inf"


def worst_of(gaps: Iterable[Any], what: str) -> tuple[Any, str]:
    """The largest gap, and its name. One below zero shows too low a precision, and must not pass."""
    sizes = [abs(gap) for gap in gaps]
    worst = sizes.index(max(sizes))
    return sizes[worst], f"{what}, number {worst + 1}" * (len(sizes) > 1)


def convergence_plot(title: str, y_label: str, steps: Any, curves: dict[str, Any]) -> Plot:
    """Curves against the step, on a logarithmic scale that leaves out what is zero or infinite."""
    x = [float(step) for step in steps]
    series = [
        Series(label=label, style="line", x=x, y=[v if 0 < v < float("inf") else None for v in map(float, y)])
        for label, y in curves.items()
    ]
    return Plot(type="plot", title=title, x_label="step", y_label=y_label, y_log=True, series=series)
