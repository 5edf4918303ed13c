"""LQR policy gradient beside compiled JAX, both in float64.

The peer's compilation is not timed. A batch here is bound by NumPy's stacked product, which calls BLAS once
for each 5×5 matrix: twelve products a step, at about 50 ns for each member.

Run as a script, it also shows how the time grows with the horizon and the steps, and times `certify`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from timing import Row, seconds

from lqcert.certify import certify
from lqcert.reference import Controller, LQRProblem
from lqcert.reference.control import LQRModel, policy_gradient, stack_problems

D = H = 5
STEP = 1e-3
STEPS = 500


def problems(count: int, horizon: int = H) -> list[LQRProblem]:
    """Random A, B and Q, from the first one to four unit vectors in turn."""
    draws = np.random.default_rng(0).standard_normal((count, 3, D, D)) / np.sqrt(D)
    return [
        LQRProblem(A / 2, B, Z @ Z.T, 0, horizon, np.eye(D)[: 1 + (index + 1) % 4])
        for index, (A, B, Z) in enumerate(draws)
    ]


def compiled_runs(cases: list[LQRProblem]) -> Callable[[], np.ndarray]:
    """Autograd through the cost, with all runs in one batch and the whole loop compiled."""
    import jax

    jax.config.update("jax_enable_x64", True)

    def cost(K: Any, A: Any, B: Any, Q: Any, states: Any) -> Any:
        closed_loop, path = (A + B @ K).T, [states]
        for _ in range(H):
            path.append(path[-1] @ closed_loop)
        visited = jax.numpy.concatenate(path)
        return ((visited @ Q) * visited).sum()

    def run(count: Any, *data: Any) -> Any:
        def step(_: int, K: Any) -> Any:
            return K - STEP / count * jax.grad(cost)(K, *data)

        return jax.lax.fori_loop(0, STEPS, step, jax.numpy.zeros((D, D)))

    most = max(len(p.initial_states) for p in cases)
    padded = [np.pad(p.initial_states, [(0, most - len(p.initial_states)), (0, 0)]) for p in cases]
    members = [
        (len(p.initial_states), p.A, p.B, p.Q, states) for p, states in zip(cases, padded, strict=True)
    ]
    compiled, data = jax.jit(jax.vmap(run)), [np.array(part) for part in zip(*members, strict=True)]
    return lambda: np.asarray(compiled(*data))


def rows() -> Iterator[Row]:
    if not find_spec("jax"):
        return
    for count in (1, 240):
        cases = problems(count)
        model = LQRModel(stack_problems(cases) if count > 1 else cases[0])
        ours, peer = partial(policy_gradient, model, step=STEP, steps=STEPS), compiled_runs(cases)
        np.testing.assert_allclose(peer(), ours().K.reshape(count, D, D), atol=1e-9)
        work = f"LQR-PG step, D = H = 5, {'one run' if count == 1 else f'{count} runs'}"
        yield Row(work, "JAX, batched and compiled", seconds(ours) / STEPS, seconds(peer) / STEPS, 2)


def growth() -> Iterator[tuple[int, int, float]]:
    """Horizon, steps and seconds."""
    by_steps = [(H, steps) for steps in (1000, 10_000, 100_000)]
    for horizon, steps in by_steps + [(horizon, 1000) for horizon in (50, 500, 5000, 1_000_000)]:
        model = LQRModel(problems(1, horizon)[0])
        yield horizon, steps, seconds(partial(policy_gradient, model, step=STEP, steps=steps))


def certification(order: int = 200, horizon: int = 100) -> Iterator[tuple[str, float]]:
    """Dense random problems, with half of the directions seen."""
    A, B, states = np.random.default_rng(0).standard_normal((3, order, order)) / np.sqrt(order)
    free = LQRProblem(A, B, "I", 0, horizon, states[: order // 2])
    K = Controller(LQRModel(free).baseline_controller)
    yield "R = 0", seconds(partial(certify, free, K))
    yield "R = I", seconds(partial(certify, LQRProblem(**free.entries() | {"R": "I"}), K))


if __name__ == "__main__":
    for row in rows():
        times = f"{row.ours * 1e6:.1f} µs against {row.theirs * 1e6:.0f} µs"
        print(f"{row.work}; {row.peer}: {times}, {row.theirs / row.ours:.0f}× (target {row.target}×)")
    for horizon, steps, time in growth():
        print(f"H = {horizon:>9,}, {steps:>7,} steps: {time * 1e3:8.1f} ms")
    for weight, time in certification():
        print(f"certify, D = 200, H = 100, {weight}: {time:.1f} s")
