"""Policy gradient with a fixed step."""

from typing import Any, NamedTuple

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Matrix
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.model import LQRModel


class FixedStepRun(NamedTuple):
    """`diverged` says, for each member of a batch, whether the cost became infinite or ended higher."""

    K: Matrix
    diverged: Any


def policy_gradient(model: LQRModel, K: Any = None, *, step: Any, steps: int) -> FixedStepRun:
    """K ← K − step ∇J(K), from K = 0 by default, in the model's arithmetic."""
    arithmetic, at = model.arithmetic, ControllerEvaluation(model, K)
    step = arithmetic.number(step)
    with np.errstate(all="ignore"):
        start = at.cost
        for _ in range(steps):
            if at.sweep.finite is False:
                return FixedStepRun(at.K, True)
            at = ControllerEvaluation(model, at.K - arithmetic.scale(step, at.gradient))
        return FixedStepRun(at.K, ~np.less_equal(at.cost, start) if arithmetic is FLOAT64 else False)
