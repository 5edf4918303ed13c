"""The record that `solve` makes of a search."""

import math
from decimal import Context
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import exact_number
from lqcert.formats.output import PathLike, check_outputs, write_text
from lqcert.formats.policies import policy_text
from lqcert.formats.records import FORMAT, provenance
from lqcert.formats.summary import Summary, SummaryData
from lqcert.reference.descent.history import Stop
from lqcert.reference.problems import Filter, Problem
from lqcert.reference.search.attempts import Options, SearchResult

_ENDINGS = {
    Stop.CONVERGED: "the search converged",
    Stop.STALLED: "the line search could make no more progress",
    Stop.STEP_LIMIT: "the search reached its limit on steps",
    Stop.DIVERGED: "the search diverged",
    Stop.INTERRUPTED: "the search was interrupted",
}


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
        kind = "filter" if isinstance(self.policy, Filter) else "controller"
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
        """The iterates, as `certify` takes them. A search that took no step has none, nor has LQG."""
        run = self._record()
        return run.to_json() if run else None

    def save(self, path: PathLike) -> None:
        """Write the policy, with every digit, as a problem file."""
        about = {"summary": self.headline, **self.data["facts"], **self.data["provenance"]}
        self._write(path, policy_text(self.policy.to_json(), about))

    def save_run(self, path: PathLike) -> None:
        if (run := self._record()) is None:
            raise InputError("this search has no run to record, as it took no step or is for LQG")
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


def _digits(value: Any, digits: int) -> str:
    if not abs(value) < math.inf:
        return "inf"
    return f"{Context(prec=digits).divide(*exact_number(value).as_integer_ratio()):g}"
