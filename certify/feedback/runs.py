"""The claims about a recorded run, for any kind of policy. The run is the witness of one of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Generic, NamedTuple

from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.rules import ClaimRule
from lqcert.certify.values import Value, about
from lqcert.certify.work import Policy, System, Witness, Work, per_case
from lqcert.formats.errors import blaming
from lqcert.formats.exhibits import Exhibit, Plot, Series
from lqcert.formats.numbers import to_json
from lqcert.formats.runs import RunFile, RunKeys
from lqcert.reference.arithmetic import Ball

_IDLE = "Every iterate is within the tolerance of the optimum, so no step had to descend."


class Point(ABC):
    """One iterate, as a theorem on the rate of descent sees it. It raises `NotApplicable` outside that."""

    @abstractmethod
    def gap(self, lam: Fraction) -> Ball | str:
        """The objective less its least, or else what the policy fails to be, such as "stable"."""

    def require_start(self, number: int) -> None:  # noqa: B027
        """Whatever else the theorem asks of an iterate that a step leaves."""

    @abstractmethod
    def least(self, lam: Fraction) -> Ball: ...

    @abstractmethod
    def is_within_tolerance(self, lam: Fraction) -> bool: ...

    @abstractmethod
    def gradient_norm(self, lam: Fraction) -> Ball: ...

    @abstractmethod
    def lowered(self, bound: Ball, weight: Fraction) -> Ball:
        """The bound on the gap after a step from here that lowers it by `weight` × ‖∇‖²."""


class _Judged(NamedTuple):
    """The iterate that a step led to, its gap in that step's objective, and the bound on that gap."""

    number: int
    gap: Ball
    bound: Ball


@dataclass(frozen=True, kw_only=True)
class Runs(Generic[System, Policy]):
    """A kind of run. `policy` reads an iterate, `point` takes `recondition`, and `gap` is in the loss."""

    keys: RunKeys
    noun: str
    objective: str
    bound: str
    policy: Callable[[System, dict[str, object]], Policy]
    point: Callable[[Work[System, Policy], bool], Point]
    optimal: Callable[[Work[System, Policy]], Finding]
    gap: Callable[[Work[System, Policy]], Value]

    def claims(self) -> tuple[ClaimRule[System, object], ...]:
        statement = f"Each step of the run descends enough for the {self.bound} bound."
        return (
            ClaimRule("rate", statement, self.rate, default=False),
            ClaimRule("run_optimal", f"The run ends at an optimal {self.noun}.", self.ending, default=False),
        )

    def parsed(self, system: System, content: object) -> tuple[RunFile, list[Policy]]:
        run, policies = RunFile.parse(content, self.keys), []
        for t, iterate in enumerate(run.iterates):
            with blaming(within=f"iterates[{t}]"):
                policies.append(self.policy(system, iterate.matrices))
        return run, policies

    def read(self, system: System, content: object) -> Witness:
        run, policies = self.parsed(system, content)
        exact = [
            iterate._replace(matrices={key: to_json(getattr(policy, key)) for key in self.keys.matrices})
            for iterate, policy in zip(run.iterates, policies, strict=True)
        ]
        return replace(run, iterates=exact).to_json()

    def ending(self, work: Work[System, object]) -> Finding:
        """It needs no descent, so it is here that every iterate's gap is enclosed."""
        run, policies = _stored(work, self)
        try:
            gaps = [self.gap(work.with_policy(policy)) for policy in policies]
            finding = self.optimal(work.with_policy(policies[-1]))
        except NotApplicable as error:
            # A claim that is left out would take the run out of the certificate.
            return undecided(f"The run cannot be judged. {error}", "Certify the problem alone first.")
        reason = f"The run's last {self.noun} is judged. {finding.reason}"
        if run.ignored:
            reason += f" These entries of the run were not read: {', '.join(run.ignored)}."
        remedy = "Let the run go on" + ", or ask only about its steps with --require rate" * run.has_steps
        if "feedback" in self.keys.settings and all(gap.content == math.inf for gap in gaps):
            remedy = 'No iterate is stable. For gains of u = −K x, give the run "feedback": "u=-Kx"'
        scales = [gap.scale for gap in gaps if gap.scale is not None]
        contents = [gap.content for gap in gaps]
        along = Value(contents, scales[-1] if scales else None, nonnegative=True, bracket=gaps[-1].bracket)
        series = Series(label="gap", style="line", x=[*map(float, range(len(gaps)))], y=_heights(contents))
        return replace(
            finding,
            reason=reason,
            remedy=f"{remedy}." if finding.verdict == "refuted" else finding.remedy,
            facts=finding.facts | ({"unread": list(run.ignored)} if run.ignored else {}),
            values=finding.values | {"gaps": along},
            exhibits=[_plot("The gap of each iterate", "loss − least loss", [series])],
        )

    def rate(self, work: Work[System, object]) -> Finding:
        run, policies = _stored(work, self)
        if not run.has_steps:
            raise NotApplicable("The run gives no steps, so it promises no descent.")
        try:
            return self._rate(work, run, policies)
        except NotApplicable as reason:
            with suppress(NotApplicable):
                if all(self.optimal(work.with_policy(policy)).verdict == "proved" for policy in policies):
                    return proved(_IDLE, facts={"steps": len(policies) - 1, "steps_bounded": 0})
            remedy = "Ask only about the run's gaps and its end, with --require run_optimal."
            return undecided(f"The theorem says nothing about this run. {reason}", remedy)

    def _rate(self, work: Work[System, object], run: RunFile, policies: list[Policy]) -> Finding:
        judged: list[_Judged] = []
        starts: list[Ball] = []
        previous_lam, bound, name = None, work.balls.number(0), self.objective
        following = self.point(work.with_policy(policies[0]), run.recondition)
        for t, (_, lam, step) in enumerate(run.iterates[:-1]):
            here, following = following, self.point(work.with_policy(policies[t + 1]), run.recondition)
            before, after = here.gap(lam), following.gap(lam)
            if isinstance(before, str):
                raise NotApplicable(f"Iterate {t} is not {before}.")
            here.require_start(t)
            if isinstance(after, str):
                fault = f"led to a {self.noun} that is not {after}, where {name} is infinite."
                return self._failure(t, fault, judged)
            # Within the tolerance rounding decides whether a step descends, and no more is asked of it.
            if here.is_within_tolerance(lam) and following.is_within_tolerance(lam):
                previous_lam = None
                continue
            slope = here.gradient_norm(lam)
            promised, fall = slope * slope * (run.decrease * step), before - after
            if not at_most(promised, fall, f"the decrease of step {t}"):
                fault = f"lowered {name} by about {about(fall)}, and c η ‖∇‖² is about {about(promised)}."
                return self._failure(t, fault, judged)
            if lam != previous_lam:
                previous_lam, bound = lam, before
                starts.append(before)
            bound = here.lowered(bound, run.decrease * step)
            if not at_most(after, bound, f"the gap after step {t}"):
                fault = f"left a gap of about {about(after)}, above the bound {about(bound)}."
                return self._failure(t, fault, judged)
            judged.append(_Judged(t + 1, after, bound))
        facts = {"steps": len(policies) - 1, "steps_bounded": len(judged)}
        if not judged:
            return proved(_IDLE, facts=facts)
        last = judged[-1]
        # The run chooses c and η, so the sentence shows how far the bound fell with them.
        reason = (
            f"With c = {about(run.decrease)}, {name} fell enough in {len(judged):,} of {facts['steps']:,} "
            f"steps. At iterate {last.number:,} the gap is about {about(last.gap)}, under a bound that went "
            f"from about {about(starts[-1])} to {about(last.bound)}."
        )
        if facts["steps"] > len(judged):
            reason += " The other steps began and ended within the tolerance of the optimum."
        if len(starts) > 1:
            changes = "λ changes or " * ("lam" in self.keys.shared)
            reason += f" The bound starts afresh wherever {changes}a step is not judged."
        scale = following.least(run.iterates[last.number - 1].lam)
        values = {"last_gap": Value(last.gap, scale, nonnegative=True), "last_bound": Value(last.bound)}
        return proved(reason, values=values, facts=facts, exhibits=self._bound_plot(judged))

    def _failure(self, step: int, what: str, judged: list[_Judged]) -> Finding:
        return refuted(
            f"The step from iterate {step} {what}",
            remedy="If the method need not descend at each step, as Adam need not, leave out the run's step.",
            facts={"failing_step": step},
            exhibits=self._bound_plot(judged),
        )

    def _bound_plot(self, judged: list[_Judged]) -> list[Exhibit]:
        x, name = [float(entry.number) for entry in judged], self.objective
        series = [
            Series(label="gap", style="line", x=x, y=_heights([entry.gap for entry in judged])),
            Series(label="bound", style="dashed", x=x, y=_heights([entry.bound for entry in judged])),
        ]
        title = "The gap along the run, and its certified bound"
        return [_plot(title, f"{name} − min {name}", series)] if judged else []


@per_case
def _stored(work: Work[System, object], runs: Runs[System, Policy]) -> tuple[RunFile, list[Policy]]:
    witnesses = work.case.witnesses
    if not (content := witnesses.get("rate") or witnesses.get("run_optimal")):
        raise NotApplicable("No run was given; record one, and name it with --run.")
    return runs.parsed(work.system, content)


def _heights(gaps: list[Ball]) -> list[float | None]:
    """A logarithmic axis has no place for a gap that may be zero, or is infinite."""
    heights = [float(gap) if isinstance(gap, Ball) and gap.is_above(0) else 0 for gap in gaps]
    return [height if 0 < height < math.inf else None for height in heights]


def _plot(title: str, y_label: str, series: list[Series]) -> Plot:
    return Plot(
        type="plot", title=title, x_label="recorded iterate", y_label=y_label, y_log=True, series=series
    )
