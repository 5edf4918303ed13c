"""How far a controller is from the optimal one, in total and in each of its loops."""

import math
from contextlib import suppress

from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.feedback.costs import diagonal
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.lqg.gains import own_findings, own_slips
from lqcert.certify.lqg.shared import (
    UNSTABLE,
    ControllerWork,
    ProblemWork,
    evaluation,
    has_feedthrough,
    obstacle,
    solved_model,
)
from lqcert.certify.values import Value, about
from lqcert.certify.work import per_precision
from lqcert.reference.arithmetic import Ball, Matrix
from lqcert.reference.errors import PrecisionError
from lqcert.reference.feedback.gaps import ROUNDING
from lqcert.reference.loop import DynamicController, ObserverController


def _rivals(work: ProblemWork) -> str:
    if not work.system.discrete:
        return "any controller"
    return f"any controller that {'may' if has_feedthrough(work) else 'does not'} use the current measurement"


def optimum(work: ProblemWork) -> Finding:
    if reason := obstacle(work):
        return refuted(reason)
    return proved(
        f"Both Riccati equations have stabilising solutions. They give the least cost of {_rivals(work)}."
    )


@per_precision
def _least(work: ProblemWork) -> Ball:
    return solved_model(work).optimal_cost(has_feedthrough(work))


def _each_gain(work: ControllerWork) -> Finding | None:
    findings = dict(own_findings(work))
    for verdict in ("refuted", "undecided"):
        for name, finding in findings.items():
            if finding.verdict == verdict:
                return Finding(finding.verdict, f"For {name} on its own: {finding.reason}", finding.remedy)
    return proved("K and L are each optimal on their own.") if findings else None


def _each_input(work: ControllerWork) -> Finding:
    """The variance of each u − u* against that of u*. Where that is near zero, rounding cannot refute."""
    model, feedthrough, tolerance = solved_model(work), has_feedthrough(work), work.settings.tolerance
    deviations = diagonal(evaluation(work).deviation(feedthrough))
    sizes, prices = diagonal(model.optimal_control_covariance(feedthrough)), diagonal(model.curvature)
    limit, rounding = about(work.balls.number(tolerance).sqrt()), abs(_least(work)) * ROUNDING * tolerance
    inputs = list(enumerate(zip(deviations, sizes, prices, strict=True), 1))
    for i, (deviation, size, price) in inputs:
        if deviation.is_above(size * tolerance) and (deviation * price).is_above(rounding):
            share = f"about {about((deviation / size).sqrt())} of" if size.is_above(0) else "far more than"
            return refuted(
                f"Input {i} differs from the optimal control by {share} that control's RMS value; "
                f"the tolerance allows about {limit}."
            )
    for i, (deviation, size, price) in inputs:
        if not at_most(deviation, size * tolerance, "a control's deviation"):
            at_most(deviation * price, rounding, "a control's deviation")  # more precision may yet refute
            return undecided(
                f"The optimal control of input {i} is too near zero to tell a fault from rounding.",
                "Give the controller as K and L, or leave out an input that is not used.",
            )
    return proved(f"Each input follows the optimal control to about {limit} of that control's RMS value.")


def optimal(work: ControllerWork) -> Finding:
    if not evaluation(work).stable:
        return refuted(UNSTABLE)
    least, tolerance = _least(work), work.settings.tolerance
    gap, in_parts = evaluation(work).cost - least, _each_gain(work) or _each_input(work)
    if not at_most(gap, abs(least) * tolerance, "the gap"):
        excess = f"about {about(100 * gap / least)}% above" if least.is_above(0) else "above"
        cause = "" if in_parts.verdict == "proved" else f" {in_parts.reason}"
        return refuted(f"The cost is {excess} the least of {_rivals(work)}.{cause}")
    total = f"The cost is within a relative {about(tolerance)} of the least of {_rivals(work)}"
    link = "." if in_parts.verdict == "proved" else ", but a total can hide a small loop."
    return Finding(in_parts.verdict, f"{total}{link} {in_parts.reason}", in_parts.remedy)


def slips(work: ControllerWork) -> dict[str, str]:
    with suppress(NotApplicable, PrecisionError):
        if not isinstance(given := work.policy, DynamicController):
            return own_slips(work)
        negated = DynamicController(given.A_K, given.B_K, -given.C_K, -given.D_K)
        if optimal(work.with_policy(negated)).verdict == "proved":
            return {"sign": "The controller is optimal in negative feedback: negate C_K and D_K."}
        delayed = DynamicController(given.A_K, given.B_K, given.C_K, 0)
        if given.has_feedthrough and optimal(work.with_policy(delayed)).verdict == "proved":
            return {"feedthrough": "With D_K exactly zero, it is the best controller without feedthrough."}
    return {}


def optimal_loss(work: ProblemWork) -> Value:
    return Value(_least(work))


def loss(work: ControllerWork) -> Value:
    return Value(evaluation(work).cost)


def gap(work: ControllerWork) -> Value:
    least, at = _least(work), evaluation(work)
    return Value(at.cost - least, at.cost, nonnegative=True) if at.stable else Value(math.inf)


def _matrix(work: ProblemWork, M: Matrix) -> Value:
    return Value(M, work.balls.norm(M))


def optimal_controller(work: ProblemWork) -> Value:
    """With the sign of the user's own gain."""
    sign = work.policy.regulator.sign if isinstance(work.policy, ObserverController) else 1
    return _matrix(work, solved_model(work).regulator.optimal_gain * sign)


def kalman_gain(work: ProblemWork) -> Value:
    return _matrix(work, solved_model(work).kalman_gain)
