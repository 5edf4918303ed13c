"""Fixed steps of `Rollout`'s gradient in float64, as a list of NumPy calls on buffers made once.

For small matrices the time goes into calls, not arithmetic, so products that share a factor are merged and
nothing is allocated within a step. States and costates are rows here, which keeps each step's block whole.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lqcert.reference.arithmetic.approx_schur import Floats
from lqcert.reference.control.model import LQRModel

_STEPS_BETWEEN_CHECKS = 1000


class _Program:
    def __init__(self, batch: tuple[int, ...]) -> None:
        self.batch = batch
        self.calls: list[Callable[[], Any]] = []

    def buffer(self, rows: int, columns: int, value: Any = 0) -> Floats:
        buffer = np.empty((*self.batch, rows, columns))
        buffer[...] = value
        return buffer

    def product(self, left: Floats, right: Floats, out: Floats | None = None) -> Floats:
        if out is None:
            out = self.buffer(left.shape[-2], right.shape[-1])
        self.calls.append(
            partial(np.matmul, left, right, out) if self.batch else partial(left.dot, right, out)
        )
        return out

    def add(self, total: Floats, term: Floats) -> Floats:
        self.calls.append(partial(np.add, total, term, total))
        return total


def fast_steps(model: LQRModel, start: Floats, step: Any, steps: int) -> Floats:
    """K after this many steps. It stops early once every member has overflowed."""
    A, B, Q, R, n, m, H = model.A, model.B, model.Q, model.R, model.n, model.m, int(model.horizon)
    rate = -2 * np.expand_dims(step * model.share, (-2, -1))
    program = _Program(np.broadcast_shapes(model.batch, start.shape[:-2], rate.shape[:-2]))
    product, k = program.product, model.X0.shape[-1]

    def at(stack: Floats, h: int) -> Floats:
        return stack[..., h * k : (h + 1) * k, :]

    lifted = program.buffer(n + m, n, model.arithmetic.block([[np.eye(n)], [start]]))
    K = lifted[..., n:, :]
    F = product(model.arithmetic.block([[A, B]]), lifted)
    states = program.buffer((H + 1) * k, n)
    at(states, 0)[...] = model.X0.mT
    for h in range(H):
        product(at(states, h), F.mT, at(states, h + 1))
    Q_K = Q
    if R.any():
        effort = product(R, K)
        Q_K = program.add(product(K.mT, effort), Q)
        direct = product(effort, product(states.mT, states))
        program.calls.append(partial(np.multiply, direct, rate, direct))
        program.add(K, direct)
    if H:
        costates, carried = product(states[..., k:, :], Q_K), program.buffer(k, n)
        for h in reversed(range(1, H)):
            program.add(at(costates, h - 1), product(at(costates, h), F, carried))
        program.add(K, product(rate * B.mT, product(costates.mT, states[..., :-k, :])))

    for done in range(0, steps, _STEPS_BETWEEN_CHECKS):
        for _ in range(min(_STEPS_BETWEEN_CHECKS, steps - done)):
            for call in program.calls:
                call()
        if not np.isfinite(K).all(axis=(-2, -1)).any():
            break
    return K.copy()
