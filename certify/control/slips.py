"""A controller for an infinite horizon as a feedback design, so that its slips are named."""

import math

import numpy as np

from lqcert.certify.control.optimality import optimal
from lqcert.certify.control.shared import ControllerWork
from lqcert.certify.feedback.slips import Design, Words, fitting_slips
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.problems import Controller, LQRProblem, Problem


class _Regulator(Design):
    def problem(self) -> Problem:
        system = LQRProblem(self.A, self.B, *self.weights(), "inf", self.starts, self.dt, self.N)
        return Problem(system, Controller(self.K))


def slips(work: ControllerWork) -> dict[str, str]:
    if (problem := work.system).horizon < math.inf:
        return {}
    A, B, Q, R, starts, K = map(FLOAT64.matrix, (*problem.matrices().values(), work.policy.K))
    identity, N = np.eye(len(A)), None if problem.N is None else FLOAT64.matrix(problem.N)
    words = Words() if work.policy.sign > 0 else Words(sign=" It is a gain for u = K x: leave out feedback.")
    starts, dt = starts if problem.Sigma0 is None else identity, float(problem.dt or 0)
    design = _Regulator(A=A, B=B, outputs=identity, Q=Q, R=R, starts=starts, dt=dt, K=K, N=N, words=words)
    return fitting_slips(work, design, optimal)
