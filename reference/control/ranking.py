"""Which k of some candidate initial states to train on, judged by training on each choice."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.exhibits import Table
from lqcert.formats.options import typed_number, whole_number
from lqcert.formats.records import FORMAT, provenance
from lqcert.formats.summary import Summary, SummaryData
from lqcert.reference.arithmetic import Floats, as_array
from lqcert.reference.control.controllers import LONGEST_ROLLOUT, ControllerEvaluation
from lqcert.reference.control.exploration import approx_explorable_projector
from lqcert.reference.control.fixed_step import policy_gradient
from lqcert.reference.control.line_search import line_search_descent
from lqcert.reference.control.model import LQRModel, stack_problems
from lqcert.reference.control.structure import Structure
from lqcert.reference.control.training import require_finite_start
from lqcert.reference.descent.history import Stop
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import LQRProblem, Problem
from lqcert.reference.problems.keys import check_keywords

_MOST_STEPS = 10**9
_ENTRIES_AT_ONCE = 2**22
_LEADERS = 5
_ROWS_SHOWN = 50


class Choice(NamedTuple):
    """The result of training on these candidates, counted from 0. Errors are NaN if nothing is unseen."""

    states: tuple[int, ...]
    score: float
    error: float
    baseline_error: float
    explorable_dimension: int
    stop: Stop
    K: Floats


class Ranking(Summary):
    """A summary, with all the `choices` tried, the best first."""

    def __init__(self, problem: Problem, choices: list[Choice], measure: str, notes: list[str]) -> None:
        self.choices = choices
        best = choices[0]
        succeeded = best.stop is not Stop.DIVERGED
        headline = f"The best choice is {_named(best)}, with a {measure} of about {best.score:.4g}."
        leaders = {
            f"{place}. candidates {_named(choice)}": _described(choice, measure)
            for place, choice in enumerate(choices[:_LEADERS], 1)
        }
        table = Table(
            type="table",
            title="Choices of initial states",
            caption=f"Candidates are numbered from 1. The {measure} is over an orthonormal basis of all "
            "states, and 𝓔 over one of the unseen states.",
            columns=["candidates", measure, "𝓔", "baseline 𝓔", "explorable dimension", "training"],
            rows=[_row(choice) for choice in choices[:_ROWS_SHOWN]],
        )
        super().__init__(
            SummaryData(
                format=FORMAT,
                kind="summary",
                title=f"Initial states for an LQR problem of order {problem.system.n}",
                succeeded=succeeded,
                headline=headline if succeeded else "Training diverged on every choice.",
                facts={"choices ranked": len(choices), **leaders},
                notes=[*problem.notes, *notes, "These are float64 runs from K = 0; nothing here is proved."],
                exhibits=[table],
                provenance=provenance(files=dict(problem.files)),
            )
        )


def _named(choice: Choice) -> str:
    return "{" + ", ".join(str(index + 1) for index in choice.states) + "}"


def _described(choice: Choice, measure: str) -> str:
    if choice.stop is Stop.DIVERGED:
        return "diverged"
    errors = f"; 𝓔 {choice.error:.4g}, against the baseline's {choice.baseline_error:.4g}"
    ending = "" if choice.stop is Stop.CONVERGED else f" (training: {choice.stop.value})"
    return f"{measure} {choice.score:.4g}" + ("" if math.isnan(choice.error) else errors) + ending


def _row(choice: Choice) -> list[str]:
    figures = ("–" if math.isnan(value) else f"{value:.4g}" for value in choice[1:4])
    return [_named(choice), *figures, str(choice.explorable_dimension), choice.stop.value]


def rank_initial_states(
    *sources: Any,
    budget: int,
    step: Any = None,
    steps: int | None = None,
    limit: int = 500,
    progress: Callable[[int], None] | None = None,
    **entries: Any,
) -> Ranking:
    """Train on each choice of `budget` rows of the problem's `initial_states`, and rank the results.

    Training runs to convergence, or takes `steps` fixed steps of size `step`. Where there are more than
    `limit` choices, the best smaller ones are extended one state at a time. `progress` is told how many
    more choices have been trained. `sources` and `entries` give the problem, as for `certify`.

    >>> from lqcert.reference import rank_initial_states, shift_system
    >>> len(rank_initial_states(shift_system(3, 3, seen=3), budget=1).choices)
    3
    """
    check_keywords(entries, rank_initial_states)
    problem = as_problem(*sources, **entries)
    system = problem.system
    if not isinstance(system, LQRProblem):
        raise InputError("this problem has no initial states to rank; give an LQR problem")
    count, limit = len(system.initial_states), whole_number(limit, "limit", 1, 10**6)
    budget = whole_number(budget, "budget", 1, count)
    if (step is None) != (steps is None):
        raise InputError("give both step and steps, or neither")
    fixed = None
    if steps is not None:
        if not 0 < (step := typed_number(step, "step")) < 10**300:
            raise InputError("must be positive", key="step")
        fixed = float(step), whole_number(steps, "steps", 1, _MOST_STEPS)
    require_finite_start(LQRModel(system))
    trainer = _Trainer(system, Structure(system).why_not_deadbeat is None, fixed, progress)
    notes = ["The given K is not used."] if problem.policy else []
    if math.comb(count, budget) <= limit:
        choices = trainer.ranked(list(combinations(range(count), budget)))
    else:
        notes.append(
            f"There are more than {limit:,} choices, so the best smaller ones were extended one state at a "
            "time, which can miss the best. A higher limit tries more."
        )
        kept: list[tuple[int, ...]] = [()]
        for _ in range(budget):
            grown = {tuple(sorted((*old, new))) for old in kept for new in range(count) if new not in old}
            choices = trainer.ranked(sorted(grown))
            kept = [choice.states for choice in choices[: max(1, limit // (count * budget))]]
    return Ranking(problem, choices, "mean error" if trainer.deadbeat else "mean cost", notes)


@dataclass
class _Trainer:
    """Scores by ‖A + B K‖² / n where the optimal controller sends states to zero, and else by tr P₀ / n.

    Unlike 𝓔, both are over the same states for every choice, however many of its states are dependent.
    """

    system: LQRProblem
    deadbeat: bool
    fixed: tuple[float, int] | None
    progress: Callable[[int], None] | None

    def ranked(self, subsets: list[tuple[int, ...]]) -> list[Choice]:
        system = self.system
        entries = system.n * (min(system.horizon, LONGEST_ROLLOUT) * len(subsets[0]) + 100 * system.m)
        size = max(1, int(_ENTRIES_AT_ONCE // entries))
        with np.errstate(all="ignore"):
            choices = [c for i in range(0, len(subsets), size) for c in self._trained(subsets[i : i + size])]
        # Rounding must not order choices that are equally good.
        return sorted(
            choices, key=lambda choice: (choice.stop is Stop.DIVERGED, float(f"{choice.score:.8g}"))
        )

    def _trained(self, subsets: list[tuple[int, ...]]) -> list[Choice]:
        system = self.system
        shared = system.A, system.B, system.Q, system.R, system.horizon
        problems = [LQRProblem(*shared, system.initial_states[list(rows)], system.dt) for rows in subsets]
        model = LQRModel(stack_problems(problems))
        explorable = np.array([approx_explorable_projector(problem) for problem in problems])
        if self.fixed:
            run = policy_gradient(model, step=self.fixed[0], steps=self.fixed[1])
            K, stops = run.K, [Stop.DIVERGED if diverged else Stop.STEP_LIMIT for diverged in run.diverged]
        else:
            training = line_search_descent(model, explorable=explorable)
            K, stops = training.K, training.stops
        at = ControllerEvaluation(model, K)
        totals = (
            model.arithmetic.inner(at.F, at.F) if self.deadbeat else model.arithmetic.trace(at.cost_to_go)
        )
        scores = np.where(np.isnan(totals), np.inf, totals / system.n)
        dimensions = np.rint(np.trace(explorable, axis1=1, axis2=2)).astype(int)
        if self.progress:
            self.progress(len(subsets))
        columns = (
            column.tolist() for column in (scores, at.extrapolation_error, model.baseline_error, dimensions)
        )
        return [Choice(*row) for row in zip(subsets, *columns, stops, as_array(K), strict=True)]
