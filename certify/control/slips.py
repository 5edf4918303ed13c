"""A controller for an infinite horizon as a feedback design, so that its slips are named."""

import math

import numpy as np

from lqcert.certify.control.optimality import optimal
from lqcert.certify.control.shared import ControllerWork
from lqcert.certify.feedback.slips import Design, fitting_slips
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.problems import Controller, LQRProblem, Problem


class _Regulator(Design):
    def problem(self) -> Problem:
        system = LQRProblem(self.A, self.B, *self.weights(), "inf", self.starts, self.dt)
        return Problem(system, Controller(self.K))


def slips(work: ControllerWork) -> dict[str, str]:
    if (problem := work.system).horizon < math.inf:
        return {}
    A, B, Q, R, starts, K = map(
        FLOAT64.matrix, (problem.A, problem.B, problem.Q, problem.R, problem.initial_states, work.policy.K)
    )
    design = _Regulator(
        A=A, B=B, outputs=np.eye(len(A)), Q=Q, R=R, starts=starts, dt=float(problem.dt or 0), K=K
    )
    return fitting_slips(work, design, optimal)
