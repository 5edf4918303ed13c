"""The models and exact facts that several claims about a controller rest on."""

import math
from collections.abc import Iterable
from fractions import Fraction

from lqcert.certify.findings import NotApplicable
from lqcert.certify.work import Work, per_case, per_precision, per_system
from lqcert.reference.arithmetic import EXACT, Arithmetic, Ball, Matrix
from lqcert.reference.control import ControllerEvaluation, LQRMatrices, LQRModel
from lqcert.reference.control.structure import Structure
from lqcert.reference.control.units import Units, power_of_two
from lqcert.reference.errors import EffortError
from lqcert.reference.problems import Controller, LQRProblem

ProblemWork = Work[LQRProblem, Controller | None]
ControllerWork = Work[LQRProblem, Controller]
# An unstable loop over a long horizon has a cost with more digits in it than can be written out quickly.
_LARGEST = Fraction(10**30_000)


@per_system
def structure(work: ProblemWork) -> Structure:
    if not work.system.is_plain:
        raise NotApplicable("The statement is about discrete time, without N or Sigma0.")
    return Structure(work.system)


@per_system
def model_in(work: ProblemWork, arithmetic: Arithmetic) -> LQRModel:
    return LQRModel(work.system, arithmetic)


def model(work: ProblemWork) -> LQRModel:
    return model_in(work, work.balls)


@per_precision
def evaluation(work: ControllerWork) -> ControllerEvaluation:
    return ControllerEvaluation(model(work), work.policy)


@per_case
def units(work: ProblemWork) -> Units:
    return Units(work.system, work.policy)


@per_case
def rescaled(work: ProblemWork, alike: bool) -> LQRMatrices:
    return units(work).rescaled(alike=alike)


def is_judged_alike(work: ProblemWork) -> bool:
    """Whether the initial states may be brought to one size: they have it, or one K is best for them all."""
    return (
        units(work).starts_are_alike or work.system.horizon == math.inf or structure(work).deadbeat_is_optimal
    )


@per_precision
def _model(work: ProblemWork, alike: bool) -> LQRModel:
    return LQRModel(rescaled(work, alike), work.balls)


@per_precision
def balanced_with(work: ControllerWork, alike: bool) -> ControllerEvaluation:
    return ControllerEvaluation(_model(work, alike), units(work).rescaled_gain(work.policy.K))


def balanced_model(work: ProblemWork) -> LQRModel:
    """The problem in its own units, where every claim that is not about the given coordinates is judged."""
    return _model(work, is_judged_alike(work))


def balanced(work: ControllerWork) -> ControllerEvaluation:
    return balanced_with(work, is_judged_alike(work))


def if_finite(work: ProblemWork) -> ControllerWork | None:
    """The work on the controller, if there is one and its cost is finite."""
    own = work.with_policy(work.policy) if work.policy else None
    return own if own and balanced(own).finite else None


@per_case
def exact_closed_loop(work: ControllerWork) -> Matrix:
    return EXACT.matrix(work.system.A) + EXACT.matrix(work.system.B) @ EXACT.matrix(work.policy.K)


def mean(work: ProblemWork, costs: list[Ball]) -> Ball:
    return sum(costs, work.balls.number(0)) / len(costs)


def state_costs(work: ProblemWork, P: Matrix) -> list[Ball]:
    """xᵀ P x for each initial state, of the size it was given, from a P in the problem's own units."""
    forms = _model(work, True).quadratic_forms(P)
    return [form * power_of_two(2 * start) for form, start in zip(forms, units(work).starts, strict=True)]


def times_powers(work: ProblemWork, M: Matrix, rows: Iterable[int], columns: Iterable[int]) -> Matrix:
    """M with its rows and columns multiplied by these powers of two."""
    left, right = (
        work.balls.diagonal([work.balls.number(power_of_two(e)) for e in side]) for side in (rows, columns)
    )
    return left @ M @ right


def require(obstacle: str | None) -> None:
    """Leave out what needs the underdetermined setting, if one of its hypotheses fails."""
    if obstacle:
        raise NotApplicable(f"The problem is outside the underdetermined setting: {obstacle}.")


def unseen_model(work: ProblemWork) -> LQRModel:
    if structure(work).seen_dimension == work.system.n:
        raise NotApplicable("The initial states span the whole space, so nothing is unseen.")
    return model(work)


def is_astronomical(value: Ball) -> bool:
    return value.is_above(_LARGEST)


def writable(value: Ball) -> Ball:
    if is_astronomical(value):
        raise EffortError("the number is above 10³⁰⁰⁰⁰")
    return value
