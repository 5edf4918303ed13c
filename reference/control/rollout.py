"""The float64 fast path for a short horizon: states are followed forward, and their costates back.

It never squares a state, so it keeps the digits of one that the controller nearly cancels. For small
matrices the time goes into NumPy calls, not arithmetic. So states are stacked as rows that share each
product, and fixed steps record the calls once and replay them on the same buffers.
"""

import operator
from collections.abc import Callable
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Floats, Matrix, Scalar
from lqcert.reference.control.horizon import Sweep
from lqcert.reference.control.model import LQRModel

_STEPS_BETWEEN_CHECKS = 1000


class _Calls:
    """NumPy calls that write into buffers. They run at once, or are appended to `recorded`."""

    def __init__(self, batch: tuple[int, ...], recorded: list[Callable[[], Any]] | None = None) -> None:
        self.batch = batch
        self.do: Callable[..., Any] = (
            operator.call if recorded is None else lambda f, *args: recorded.append(partial(f, *args))
        )

    def buffer(self, rows: int, columns: int) -> Floats:
        return np.empty((*self.batch, rows, columns))

    def product(self, left: Floats, right: Floats, out: Floats | None = None) -> Floats:
        if out is None:
            out = self.buffer(left.shape[-2], right.shape[-1])
        self.do(np.matmul, left, right, out) if self.batch else self.do(left.dot, right, out)
        return out

    def add(self, total: Floats, term: Floats) -> Floats:
        self.do(np.add, total, term, total)
        return total


class Rollout(Sweep):
    def __init__(self, model: LQRModel, F: Matrix, Q_K: Matrix, calls: _Calls | None = None) -> None:
        super().__init__(model, F, Q_K)
        self._F, self._Q_K, starts = map(FLOAT64.matrix, (F, Q_K, model.spanning_states))
        self._calls = calls = calls or _Calls(np.broadcast_shapes(F.shape[:-2], model.batch))
        self._count, transition = starts.shape[-2], self._F.mT
        self._states = calls.buffer((int(model.horizon) + 1) * self._count, model.n)
        steps = self._by_step(self._states)
        steps[0][...] = starts
        for now, following in pairwise(steps):
            calls.product(now, transition, following)

    def _by_step(self, stack: Floats) -> list[Floats]:
        return [
            stack[..., first : first + self._count, :] for first in range(0, stack.shape[-2], self._count)
        ]

    def state_products(self) -> Floats:
        """The sum of xₕ xₕᵀ over the steps and the initial states."""
        return self._calls.product(self._states.mT, self._states)

    def costate_products(self) -> Floats:
        """The sum of pₕ₊₁ xₕᵀ, for the costates pₕ = Q_K xₕ + Fᵀ pₕ₊₁."""
        calls, count = self._calls, self._count
        costates = calls.product(self._states[..., count:, :], self._Q_K)
        carried = calls.buffer(count, self.model.n)
        for later, earlier in pairwise(self._by_step(costates)[::-1]):
            calls.add(earlier, calls.product(later, self._F, carried))
        return calls.product(costates.mT, self._states[..., :-count, :])

    @cached_property
    def Sigma(self) -> Matrix:
        return FLOAT64.scale(self.model.share, self.state_products())

    @cached_property
    def sensitivity(self) -> Matrix:
        return FLOAT64.scale(self.model.share, self.costate_products())

    @property
    def cost(self) -> Scalar:
        return FLOAT64.inner(self._states, self._states @ self._Q_K) * self.model.share

    @property
    def state_costs(self) -> Any:
        if self._count < self.model.initial_states.shape[0]:
            return super().state_costs
        return (self._states * (self._states @ self._Q_K)).sum(axis=1).reshape(-1, self._count).sum(axis=0)


def fast_steps(model: LQRModel, start: Matrix, step: Any, steps: int) -> Floats:
    """K after this many fixed steps. It stops early once every member has overflowed."""
    A, B, Q, R, first = map(FLOAT64.matrix, (model.A, model.B, model.Q, model.R, start))
    rate = -2 * np.expand_dims(step * model.share, (-2, -1))
    one_step: list[Callable[[], Any]] = []
    calls = _Calls(np.broadcast_shapes(model.batch, first.shape[:-2], rate.shape[:-2]), one_step)
    lifted = calls.buffer(model.n + model.m, model.n)
    lifted[...] = FLOAT64.block([[np.eye(model.n)], [first]])
    K, F = lifted[..., model.n :, :], calls.product(FLOAT64.block([[A, B]]), lifted)
    effort = calls.product(R, K) if R.any() else None
    rollout = Rollout(model, F, Q if effort is None else calls.add(calls.product(K.mT, effort), Q), calls)
    if effort is not None:
        direct = calls.product(effort, rollout.state_products())
        calls.do(np.multiply, direct, rate, direct)
        calls.add(K, direct)
    calls.add(K, calls.product(rate * B.mT, rollout.costate_products()))

    for done in range(0, steps, _STEPS_BETWEEN_CHECKS):
        for _ in range(min(_STEPS_BETWEEN_CHECKS, steps - done)):
            for call in one_step:
                call()
        if not np.isfinite(K).all(axis=(-2, -1)).any():
            break
    return K.copy()
