"""The models and exact facts that several claims about a controller rest on."""

from fractions import Fraction

from lqcert.certify.findings import NotApplicable
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import Ball
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.control.setting import Setting
from lqcert.reference.errors import EffortError

# An unstable loop over a long horizon has a cost with more digits in it than can be written out quickly.
_LARGEST = Fraction(10**30_000)


@per_case
def setting(work: Work) -> Setting:
    return Setting(work.system)


@per_precision
def model(work: Work) -> LQRModel:
    return LQRModel(work.system, work.balls)


@per_precision
def evaluation(work: Work) -> ControllerEvaluation:
    return ControllerEvaluation(model(work), work.policy)


def finite_evaluation(work: Work) -> ControllerEvaluation:
    if not evaluation(work).sweep.finite:
        raise NotApplicable("A + B K is not stable, so the cost is infinite.")
    return evaluation(work)


def require(obstacle: str | None) -> None:
    """Leave out what needs the underdetermined setting, if one of its hypotheses fails."""
    if obstacle:
        raise NotApplicable(f"The problem is outside the underdetermined setting: {obstacle}.")


def unseen_model(work: Work) -> LQRModel:
    if setting(work).seen_dimension == work.system.n:
        raise NotApplicable("The initial states span the whole space, so nothing is unseen.")
    return model(work)


def writable(value: Ball) -> Ball:
    if value.is_above(_LARGEST):
        raise EffortError("the number is above 10³⁰⁰⁰⁰")
    return value
