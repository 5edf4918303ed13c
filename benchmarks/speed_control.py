"""LQR policy gradient beside eager PyTorch autograd, both in float64.

The peer trains one run at a time. A batch here is bound by NumPy's stacked product, which calls BLAS once for
each 5×5 matrix: twelve products a step, at about 50 ns for each member.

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
OUR_STEPS = 2000
PEER_STEPS = 5


def problems(count: int, horizon: int = H) -> list[LQRProblem]:
    """Random A, B and Q, from the first one to four unit vectors in turn."""
    draws = np.random.default_rng(0).standard_normal((count, 3, D, D)) / np.sqrt(D)
    return [
        LQRProblem(A / 2, B, Z @ Z.T, 0, horizon, np.eye(D)[: 1 + (index + 1) % 4])
        for index, (A, B, Z) in enumerate(draws)
    ]


def simulated_cost(A: Any, B: Any, Q: Any, states: Any, K: Any) -> Any:
    """The cost as it is defined: apply the controller, step the system, add the stage cost."""
    cost = ((states @ Q) * states).sum()
    for _ in range(H):
        states = states @ A.T + (states @ K.T) @ B.T
        cost = cost + ((states @ Q) * states).sum()
    return cost


def merged_cost(A: Any, B: Any, Q: Any, states: Any, K: Any) -> Any:
    """The same in the fewest operations: the closed loop is formed once, and all stages weighed together."""
    import torch

    closed_loop, path = (A + B @ K).T, [states]
    for _ in range(H):
        path.append(path[-1] @ closed_loop)
    visited = torch.cat(path)
    return ((visited @ Q) * visited).sum()


def torch_runs(cost: Callable[..., Any], runs: list[list[Any]], steps: int) -> list[Any]:
    import torch

    results = []
    for A, B, Q, states in runs:
        K = torch.zeros(D, D, dtype=torch.float64, requires_grad=True)
        for _ in range(steps):
            (gradient,) = torch.autograd.grad(cost(A, B, Q, states, K), K)
            with torch.no_grad():
                K.sub_(gradient, alpha=STEP / len(states))
        results.append(K.detach().numpy())
    return results


def rows() -> Iterator[Row]:
    if not find_spec("torch"):
        return
    import torch

    torch.set_num_threads(1)
    for count, target in ((1, 15), (240, 500)):
        cases = problems(count)
        model = LQRModel(stack_problems(cases) if count > 1 else cases[0])
        tensors = [[torch.tensor(M) for M in (p.A, p.B, p.Q, p.initial_states)] for p in cases]
        ours = seconds(partial(policy_gradient, model, step=STEP, steps=OUR_STEPS)) / OUR_STEPS
        steps = PEER_STEPS if count > 1 else 100 * PEER_STEPS
        expected = policy_gradient(model, step=STEP, steps=steps).K.reshape(count, D, D)
        for cost, style in ((simulated_cost, "simulating the system"), (merged_cost, "operations merged")):
            peer = partial(torch_runs, cost, tensors, steps)
            np.testing.assert_allclose(peer(), expected, atol=1e-12)
            work = f"LQR-PG step, D = H = 5, {'one run' if count == 1 else f'{count} runs'}"
            yield Row(work, f"eager PyTorch autograd, {style}", ours, seconds(peer) / steps, target)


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
