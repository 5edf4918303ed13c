"""Policy gradient with a fixed step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Matrix, as_array
from lqcert.reference.control.controllers import ControllerEvaluation, rolls_out
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.rollout import fast_steps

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

    `model` is an `LQRModel`, `K` the start, and `steps` the number of steps. A batch may have a `step` for
    each member. Over an infinite horizon, a run ends at its first controller that does not stabilise.
    The result has the last `K`, and says whether it `diverged`.

    >>> from lqcert.reference import LQRModel, identity_system, policy_gradient
    >>> policy_gradient(LQRModel(identity_system(2, 1)), step=0.25, steps=2).K.tolist()
    [[-0.75, 0.0], [0.0, 0.0]]
    """
    arithmetic = model.arithmetic
    start, step = model.gain(K), arithmetic.number(step)
    with np.errstate(all="ignore"):
        if rolls_out(model):
            return FixedStepRun(model, start, fast_steps(model, start, step, steps))
        K = start
        for _ in range(steps):
            at = ControllerEvaluation(model, K)
            alive = at.finite
            if not np.any(alive):
                break
            K = K - arithmetic.scale(step, at.gradient)
            if not np.all(alive):
                K = np.where(alive[..., None, None], as_array(K), as_array(at.K))
    return FixedStepRun(model, start, K)
