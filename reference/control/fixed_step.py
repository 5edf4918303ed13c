"""Policy gradient with a fixed step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Matrix
from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.fast_steps import fast_steps
from lqcert.reference.control.horizon import Rollout
from lqcert.reference.control.model import LQRModel

_ROUNDING_RISE = 1e-8


@dataclass(frozen=True)
class FixedStepRun:
    model: LQRModel
    start: Matrix
    K: Matrix

    @property
    def diverged(self) -> Any:
        """Whether the cost ended infinite, or higher than it began; an array of answers for a batch."""
        with np.errstate(all="ignore"):
            first, last = (
                FLOAT64.number(ControllerEvaluation(self.model, K).cost) for K in (self.start, self.K)
            )
            return ~np.isfinite(last) | (last - first > _ROUNDING_RISE * abs(first))


def policy_gradient(model: LQRModel, K: Any = None, *, step: Any, steps: int) -> FixedStepRun:
    """K ← K − step ∇J(K), from K = 0 by default, in the model's arithmetic.

    A batch may have a step for each member. Over an infinite horizon, a run ends at its first controller
    that does not stabilise.
    """
    arithmetic = model.arithmetic
    start, step = model.gain(K), arithmetic.number(step)
    with np.errstate(all="ignore"):
        if arithmetic is FLOAT64 and model.sweep is Rollout:
            return FixedStepRun(model, start, fast_steps(model, start, step, steps))
        K = start
        for _ in range(steps):
            at = ControllerEvaluation(model, K)
            alive = at.finite
            if not np.any(alive):
                break
            K = K - arithmetic.scale(step, at.gradient)
            if not np.all(alive):
                K = np.where(alive[..., None, None], K, at.K)
    return FixedStepRun(model, start, K)
