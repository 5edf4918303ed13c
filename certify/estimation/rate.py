"""The O(1/T) bound along a recorded run: gap_T ≤ 1 / (1/gap₀ + c Σ ηₜ αₜ²).

It follows from weak-PL where each step lowers L_λ by c ηₜ ‖∇ₜ‖². Both that decrease and the bound itself
are checked at every step, on the stored iterates as exact numbers. The run is the claim's witness.
"""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from lqcert.certify.estimation.hypotheses import lifting_model
from lqcert.certify.estimation.informativity import is_informative
from lqcert.certify.estimation.optimality import optimal
from lqcert.certify.estimation.runs import run_filters
from lqcert.certify.estimation.shared import PlantWork
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.values import Value, about
from lqcert.certify.work import per_case, per_precision
from lqcert.formats.exhibits import Plot, Series
from lqcert.formats.runs import RunFile
from lqcert.reference.arithmetic import Ball, Matrix
from lqcert.reference.errors import PrecisionError, SingularError
from lqcert.reference.estimation import FilterEvaluation, Realization, similar
from lqcert.reference.estimation.lifting import Lifted, LiftedPath, joint_norm, lifted_optimum
from lqcert.reference.problems import Filter, Problem


class _Judged(NamedTuple):
    """The iterate that a step led to, its gap in that step's L_λ, and the bound on that gap."""

    number: int
    gap: Ball
    bound: Ball


@per_case
def _run(work: PlantWork) -> tuple[RunFile, list[Filter]]:
    if "rate" not in work.case.witnesses:
        raise NotApplicable("No run was given; record one, and name it with --run.")
    run = RunFile.parse(work.case.witnesses["rate"])
    return run, run_filters(run, work.system)


@per_precision
def _optimum(work: PlantWork) -> Lifted:
    return lifted_optimum(lifting_model(work))


@per_precision
def _least(work: PlantWork, lam: Fraction) -> Ball:
    return lifting_model(work).optimal_objective(lam)


class _Iterate:
    def __init__(self, work: PlantWork, K: Filter, recondition: bool) -> None:
        self.work, self.K, self.recondition = work, K, recondition
        self.at = FilterEvaluation(lifting_model(work), K)

    @cached_property
    def informative(self) -> bool:
        try:
            return isinstance(self.at.regularizer, Ball)
        except PrecisionError:
            if is_informative(self.work.with_policy(self.K)):
                raise
            return False

    def gap(self, lam: Fraction) -> Ball | None:
        """L_λ − min L_λ, or None where that is infinite."""
        if not self.at.stable or (lam and not self.informative):
            return None
        return self.at.objective(lam) - _least(self.work, lam)

    def is_within_tolerance(self, lam: Fraction) -> bool:
        """In the loss as well as in L_λ, where a large λ tr Z⁻¹ could hide any loss."""
        share = 1 + self.work.settings.tolerance
        return all(
            at_most(self.at.objective(weight), _least(self.work, weight) * share, "a gap")
            for weight in (lam, Fraction(0))
        )

    @cached_property
    def _basis(self) -> Matrix:
        """Any two bases with Σ22 = I differ by an orthogonal map, which changes no norm."""
        balls = self.work.balls
        try:
            return balls.whitener(self.at.Sigma22) if self.recondition else balls.eye(self.K.order)
        except SingularError:
            raise PrecisionError("an iterate's Σ22 cannot be told from a singular matrix") from None

    def _norm(self, matrices: Realization, basis: Matrix) -> Ball:
        return joint_norm(self.work.balls, similar(self.work.balls, matrices, basis))

    def gradient_norm(self, lam: Fraction) -> Ball:
        return self._norm(self.at.gradient(lam), self.work.balls.inv(self._basis).mT)

    @property
    def alpha(self) -> Ball:
        return 1 / self._norm(LiftedPath(self.at, _optimum(self.work)).velocity, self._basis)


def rate(work: PlantWork) -> Finding:
    run, filters = _run(work)
    judged: list[_Judged] = []
    starts: list[Ball] = []
    previous_lam, bound = None, work.balls.number(0)
    following = _Iterate(work, filters[0], run.recondition)
    for t, (_, lam, step) in enumerate(run.iterates[:-1]):
        here, following = following, _Iterate(work, filters[t + 1], run.recondition)
        before, after = here.gap(lam), following.gap(lam)
        if before is None or not here.informative:
            raise NotApplicable(f"Iterate {t} is not stable and informative, so the theorem says nothing.")
        if after is None:
            fault = "informative" if following.at.stable else "stable"
            return _failure(t, f"led to a filter that is not {fault}, where L_λ is infinite.", judged)
        # Within the tolerance rounding decides whether a step descends, and no more is asked of it.
        if here.is_within_tolerance(lam) and following.is_within_tolerance(lam):
            previous_lam = None
            continue
        slope = here.gradient_norm(lam)
        promised = slope * slope * (run.decrease * step)
        if not at_most(promised, before - after, f"the decrease of step {t}"):
            shortfall = (
                f"lowered L_λ by about {about(before - after)}, and c η ‖∇‖² is about {about(promised)}."
            )
            return _failure(t, shortfall, judged)
        if lam != previous_lam:
            previous_lam, bound = lam, before
            starts.append(before)
        alpha = here.alpha
        bound = 1 / (1 / bound + alpha * alpha * (run.decrease * step))
        if not at_most(after, bound, f"the gap after step {t}"):
            return _failure(t, f"left a gap of about {about(after)}, above the bound {about(bound)}.", judged)
        judged.append(_Judged(t + 1, after, bound))
    if not judged:
        raise NotApplicable("The whole run is within the tolerance of the optimum; lower --tolerance.")
    return _success(run, judged, starts, _least(work, run.iterates[judged[-1].number - 1].lam))


@per_case
def _stored_last_filter(work: PlantWork) -> Filter:
    last = Filter(**work.case.witnesses["run_optimal"])
    Problem(work.system, last)  # checks its sizes
    return last


def run_optimal(work: PlantWork) -> Finding:
    """The last filter is a witness of its own, as a certificate keeps no run where `rate` does not apply."""
    if "run_optimal" in work.case.witnesses and "rate" not in work.case.witnesses:
        last = _stored_last_filter(work)
    else:
        last = _run(work)[1][-1]
        work.witness("run_optimal", last.to_json)
    finding = optimal(work.with_policy(last))
    remedy = "Let the run go on, or ask only about its steps with --require rate."
    return replace(
        finding,
        reason=f"The run's last filter is judged. {finding.reason}",
        remedy=remedy if finding.verdict == "refuted" else finding.remedy,
    )


def _failure(step: int, what: str, judged: list[_Judged]) -> Finding:
    return refuted(
        f"The step from iterate {step} {what}",
        facts={"failing_step": step},
        exhibits=[_plot(judged)] if judged else [],
    )


def _success(run: RunFile, judged: list[_Judged], starts: list[Ball], scale: Ball) -> Finding:
    """The run chooses c and η, so the sentence shows how far the bound fell with them."""
    last, steps = judged[-1], len(run.iterates) - 1
    reason = (
        f"With c = {about(run.decrease)}, L_λ fell enough in {len(judged):,} of {steps:,} steps. At iterate "
        f"{last.number:,} the gap is about {about(last.gap)}, under a bound that went from about "
        f"{about(starts[-1])} to {about(last.bound)}."
    )
    if steps > len(judged):
        reason += " The other steps began and ended within the tolerance of the optimum."
    if len(starts) > 1:
        reason += " The bound starts afresh wherever λ changes or a step is not judged."
    return proved(
        reason,
        values={"last_gap": Value(last.gap, scale, nonnegative=True), "last_bound": Value(last.bound)},
        facts={"steps": steps, "steps_bounded": len(judged)},
        exhibits=[_plot(judged)],
    )


def _plot(judged: list[_Judged]) -> Plot:
    def heights(balls: list[Ball]) -> list[float | None]:
        return [height if 0 < height < float("inf") else None for height in map(float, balls)]

    x = [float(entry.number) for entry in judged]
    return Plot(
        type="plot",
        title="The gap along the run, and its certified bound",
        x_label="recorded iterate",
        y_label="L_λ − min L_λ",
        y_log=True,
        series=[
            Series(label="gap", style="line", x=x, y=heights([entry.gap for entry in judged])),
            Series(label="bound", style="dashed", x=x, y=heights([entry.bound for entry in judged])),
        ],
    )
