"""The linear rate along a recorded run: gapₜ₊₁ ≤ (1 − c ηₜ / μₜ) gapₜ.

It follows from gradient dominance, gapₜ ≤ μₜ ‖∇ₜ‖², where each step lowers J by c ηₜ ‖∇ₜ‖².
"""

import math
from fractions import Fraction

from lqcert.certify.control import steady
from lqcert.certify.control.dominance import dominance_constant
from lqcert.certify.control.shared import ControllerWork
from lqcert.certify.feedback.comparison import at_most
from lqcert.certify.feedback.runs import Point, Runs
from lqcert.formats.errors import InputError
from lqcert.formats.runs import GAIN_RUN
from lqcert.reference.arithmetic import Ball
from lqcert.reference.problems import Controller, LQRProblem
from lqcert.reference.problems.shapes import fit


class _Iterate(Point):
    def __init__(self, work: ControllerWork, _recondition: bool) -> None:
        self.work, self.at = work, steady.RegulatorCosts.of(work).evaluation(work.balls)

    def gap(self, lam: Fraction) -> Ball | str:
        return self.at.cost - self.least(lam) if self.at.stable else "stable"

    def least(self, lam: Fraction) -> Ball:
        return steady.solved(self.work).optimal_cost

    def is_within_tolerance(self, lam: Fraction) -> bool:
        return at_most(self.at.cost, self.least(lam) * (1 + self.work.settings.tolerance), "a gap")

    def gradient_norm(self, lam: Fraction) -> Ball:
        return self.work.balls.norm(self.at.gradient)

    def lowered(self, bound: Ball, weight: Fraction) -> Ball:
        return bound * (1 - weight / dominance_constant(self.work))


def _controller(problem: LQRProblem, entries: dict[str, object]) -> Controller:
    if problem.horizon < math.inf:
        raise InputError("belongs to a finite horizon, and runs are judged only over an infinite one")
    return Controller(**entries | fit({"K": entries["K"]}, problem.matrices()))


RUNS = Runs[LQRProblem, Controller](
    keys=GAIN_RUN,
    noun="controller",
    objective="J",
    bound="linear",
    policy=_controller,
    point=_Iterate,
    optimal=steady.optimal,
    gap=steady.gap,
)
