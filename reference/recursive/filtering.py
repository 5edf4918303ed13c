"""The filter, the smoother and the log-likelihood, in any arithmetic."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lqcert.reference.arithmetic import Arithmetic, Matrix, Scalar
from lqcert.reference.arithmetic.summaries import log_volume
from lqcert.reference.recursive.estimates import Estimate, estimate

# Arrays of floats or fractions: the matrices of a `StateSpaceModel`, y and u. NaN in y is missing.
Run = Mapping[str, Any]
# The matrices that may have a leading axis of time.
VARYING = ("A", "B", "C", "W1", "W2")


class Moment(NamedTuple):
    """The data of one step. C, W2 and y keep only the sensors that were read, and y is None if none was."""

    A: Matrix
    B: Matrix
    C: Matrix
    W1: Matrix
    W2: Matrix
    u: Matrix
    y: Matrix | None


def moments(arithmetic: Arithmetic, run: Run) -> Iterator[Moment]:
    fixed = {key: arithmetic.matrix(run[key]) for key in VARYING if run[key].ndim == 2}
    for t, (y, seen) in enumerate(zip(run["y"], run["y"] == run["y"], strict=True)):
        now = fixed | {key: arithmetic.matrix(run[key][t]) for key in VARYING if key not in fixed}
        if (any_seen := seen.any()) and not seen.all():
            now["C"], now["W2"] = now["C"][seen, :], now["W2"][seen, :][:, seen]
        read = arithmetic.matrix(y[seen, None]) if any_seen else None
        yield Moment(**now, u=arithmetic.matrix(run["u"][t, :, None]), y=read)


class Innovation(NamedTuple):
    """e = y − C x, its covariance S, and the gain L."""

    e: Matrix
    S: Matrix
    L: Matrix


def predict(state: Estimate, A: Matrix, B: Matrix, W1: Matrix, u: Matrix) -> Estimate:
    return state.moved(A, B @ u, W1)


def update(state: Estimate, C: Matrix, W2: Matrix, y: Matrix) -> tuple[Estimate, Innovation]:
    CP = C @ state.covariance
    e, S = y - C @ state.mean, CP @ C.mT + W2
    L = state.arithmetic.solve(S, CP).mT
    return state.corrected(L, C, W2, y, S, e), Innovation(e, S, L)


def _forward(arithmetic: Arithmetic, run: Run) -> Iterator[tuple[Moment, Estimate, Innovation | None]]:
    state = estimate(arithmetic, arithmetic.matrix(run["x0"]), arithmetic.matrix(run["P0"]))
    last = None
    for now in moments(arithmetic, run):
        if last:
            state = predict(state, last.A, last.B, last.W1, last.u)
        state, innovation = (state, None) if now.y is None else update(state, now.C, now.W2, now.y)
        yield now, state, innovation
        last = now


def filtered(arithmetic: Arithmetic, run: Run) -> list[tuple[Matrix, Matrix]]:
    """The mean and covariance of each state, given the measurements up to its time."""
    return [(state.mean, state.covariance) for _, state, _ in _forward(arithmetic, run)]


def smoothed(arithmetic: Arithmetic, run: Run) -> list[tuple[Matrix, Matrix]]:
    """The same given all measurements, by the adjoint form, which inverts no predicted covariance.

    `later` holds the gradient and the negated Hessian of the later measurements' log-likelihood, with
    respect to the mean. They move backward as a mean and a covariance move forward.
    """
    steps = [(now, state.mean, state.covariance, new) for now, state, new in _forward(arithmetic, run)]
    n = len(run["x0"])
    no_shift, no_noise = arithmetic.zeros(n, 1), arithmetic.zeros(n, n)
    later, results = estimate(arithmetic, no_shift, no_noise), []
    for now, x, P, new in reversed(steps):
        later = later.moved(now.A.mT, no_shift, no_noise)
        results.append((x + P @ later.mean, P - P @ later.covariance @ P))
        if new:
            weights = arithmetic.solve(new.S, now.C).mT
            later = later.moved((arithmetic.eye(n) - new.L @ now.C).mT, weights @ new.e, weights @ now.C)
    return results[::-1]


def likelihood(arithmetic: Arithmetic, run: Run) -> Scalar:
    """The logarithm of the density of the measurements that were read."""
    total = arithmetic.number(0)
    for _, _, new in _forward(arithmetic, run):
        if new:
            total -= (new.e.mT @ arithmetic.solve(new.S, new.e))[0, 0] + log_volume(arithmetic, new.S)
    return total / 2
