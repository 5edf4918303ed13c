"""The filter and the smoother as ordinary code has them, term by term. No expected value comes from here.

In noisy arithmetic they set the tolerances. With one term replaced, they make a slip.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from lqcert.properties.answers import PASS_MARK
from lqcert.properties.signatures import Inputs
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Floats, Matrix
from lqcert.reference.arithmetic.noise import MAGNIFICATION, Noisy, NoisyMatrix, frobenius
from lqcert.reference.recursive.filtering import moments

Terms: TypeAlias = Mapping[str, Callable[["Step"], Any]]
# The entry of a call's inputs that holds the terms which a slip replaces.
REPLACED = "replaced terms"
_CLEARLY_DEFINITE, _SINGULAR = 1e-5, 1e12


class Step:
    """Has its data, and each of the `TERMS`, as attributes. x and P are the estimate that it starts from."""

    def __init__(self, arithmetic: Arithmetic, inputs: Inputs, **data: Any) -> None:
        vars(self).update(data)
        self.arithmetic, self._replaced = arithmetic, inputs.get(REPLACED, {})

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = value = self._replaced.get(name, TERMS[name])(self)
        return value


def _inverse(s: Step, M: Any) -> Any:
    """A slip that leaves M singular but for rounding could give any result, so it gives none."""
    inverse = s.arithmetic.inv(M)
    arbitrary = s.arithmetic is FLOAT64 and not s.arithmetic.norm(M) * s.arithmetic.norm(inverse) < _SINGULAR
    return inverse * math.nan if arbitrary else inverse


def _one_triangle(M: Any) -> Any:
    """M as a factorisation reads it. A skew error, which a determinant would not feel, then counts."""
    if not isinstance(M, NoisyMatrix):
        return M
    return NoisyMatrix(np.where(np.tri(M.shape[0], dtype=bool), M.samples, M.samples.mT), M.arithmetic)


def _log_det(s: Step) -> Matrix:
    if isinstance(s.arithmetic, Noisy):
        logarithms = np.linalg.slogdet(s.arithmetic.disturbed(_one_triangle(s.S).samples).samples).logabsdet
        return s.arithmetic.disturbed(logarithms[:, None, None], abs(logarithms[0]) + s.m)
    return np.linalg.slogdet(s.S).logabsdet * np.eye(1)


def _one_sensor_at_a_time(s: Step) -> tuple[Floats | None, Floats | None]:
    """Samples of x and P. After a sharp sensor, the next one meets a P that has lost digits."""
    if not isinstance(noisy := s.arithmetic, Noisy) or s.m == 1:
        return None, None
    try:
        factor = np.linalg.cholesky(s.W2.samples + s.W2.samples.mT) * math.sqrt(0.5)
    except np.linalg.LinAlgError:
        return None, None
    x, P = s.x.samples, s.P.samples
    C, y = np.linalg.solve(factor, s.C.samples), np.linalg.solve(factor, s.y.samples)
    for i in range(s.m):
        c, z = (noisy.disturbed(M[:, i : i + 1]).samples for M in (C, y))
        spread = P @ c.mT
        L = spread / (c @ spread + 1)
        x, P = x + L @ (z - c @ x), noisy.disturbed(P - L @ (c @ P), frobenius(P[0])).samples
    return x, P


def _as_factored(s: Step, P: Any) -> Any:
    """A factorisation reads one triangle, which scatters the skew part that A has magnified."""
    if not isinstance(s.arithmetic, Noisy):
        return P
    return s.arithmetic.disturbed(P.samples, s.A.size**2 * s.P.size / (8 * P.shape[0]))


def _with_errors_of(other: Floats | None, M: Any) -> Any:
    """Two routes to one result round badly in different places, and 2 M − other has the errors of both."""
    return M if other is None else NoisyMatrix(2 * M.samples - other, M.arithmetic)


TERMS: Terms = {
    "I": lambda s: s.arithmetic.eye(s.P.shape[0]),
    "m": lambda s: s.C.shape[0],
    # The prediction.
    "next_x": lambda s: s.A @ s.x + s.B @ s.u,
    "next_P": lambda s: _as_factored(s, s.A @ s.P @ s.A.mT + s.W1),
    # The update, in the short form with S⁻¹ formed, which rounds the most of the usual ones.
    "e": lambda s: s.y - s.C @ s.x,
    "PC": lambda s: s.P @ s.C.mT,
    "S": lambda s: s.C @ s.PC + s.W2,
    "S_inverse": lambda s: _inverse(s, s.S),
    "L": lambda s: s.PC @ s.S_inverse,
    "F": lambda s: s.I - s.L @ s.C,
    "new_x": lambda s: _with_errors_of(s.in_turn[0], s.x + s.L @ s.e),
    "new_P": lambda s: _with_errors_of(s.in_turn[1], s.F @ s.P),
    "in_turn": _one_sensor_at_a_time,
    # −2 log p is the sum of these three.
    "distance": lambda s: s.e.mT @ _inverse(s, _one_triangle(s.S)) @ s.e,
    "log_det": _log_det,
    "constant": lambda s: s.arithmetic.eye(1) * (s.m * math.log(math.tau)),
    # The step of Rauch, Tung and Striebel at time t, back from the smoothed `later_x` and `later_P`.
    "ahead": lambda s: s.moments[s.t],
    "ahead_x": lambda s: s.ahead.A @ s.x + s.ahead.B @ s.ahead.u,
    "ahead_P": lambda s: s.ahead.A @ s.P @ s.ahead.A.mT + s.ahead.W1,
    "G": lambda s: s.P @ s.ahead.A.mT @ _inverse(s, _one_triangle(s.ahead_P)),
    "smooth_x": lambda s: s.x + s.G @ (s.later_x - s.ahead_x),
    "smooth_P": lambda s: s.P + s.G @ (s.later_P - s.ahead_P) @ s.G.mT,
    # What is returned for a step of the filter.
    "reported": lambda s: (s.new_x, s.new_P),
}


def one_step(arithmetic: Arithmetic, inputs: Inputs) -> Step:
    data = {key: arithmetic.matrix(M) for key, M in inputs.items() if key != REPLACED}
    return Step(arithmetic, inputs, **data)


def _forward(arithmetic: Arithmetic, inputs: Inputs) -> list[Step]:
    x, P = arithmetic.matrix(inputs["x0"]), arithmetic.matrix(inputs["P0"])
    steps: list[Step] = []
    for now in moments(arithmetic, inputs):
        if steps:
            last = steps[-1]
            move = Step(arithmetic, inputs, x=last.new_x, P=last.new_P, **last.now._asdict())
            x, P = move.next_x, move.next_P
        unchanged = {"new_x": x, "new_P": P} if now.y is None else {}
        steps.append(Step(arithmetic, inputs, x=x, P=P, now=now, **now._asdict(), **unchanged))
    if isinstance(arithmetic, Noisy) and _swamped(np.array([step.new_P.samples for step in steps])):
        vars(steps[-1])["new_P"] *= math.nan
    return steps


def _swamped(covariances: Any) -> bool:
    """A run that loses one covariance to rounding may do anything after it, whatever its others' size."""
    spread, size = (np.abs(M).max(axis=(1, 2)) for M in (covariances.std(axis=1), covariances[:, 0]))
    return not (spread * (PASS_MARK / MAGNIFICATION) <= size / 10).all()


def with_factors(inputs: Inputs) -> Inputs | None:
    """The inputs of a run, if each of its covariances is so clearly definite that float32 can factor it."""
    steps = _forward(FLOAT64, inputs)
    stack = np.array([P for step in steps for P in (step.P, step.new_P)])
    deviations = np.sqrt(stack.diagonal(axis1=1, axis2=2))
    scaled = stack / deviations[:, None] / deviations[:, :, None]
    return (
        inputs if np.isfinite(scaled).all() and np.linalg.eigvalsh(scaled).min() > _CLEARLY_DEFINITE else None
    )


def filtered(arithmetic: Arithmetic, inputs: Inputs) -> list[tuple[Matrix, Matrix]]:
    return [step.reported for step in _forward(arithmetic, inputs)]


def likelihood(arithmetic: Arithmetic, inputs: Inputs) -> Matrix:
    steps = _forward(arithmetic, inputs)
    # Zero, or NaN for a run that is swamped.
    total = steps[-1].new_P[:1, :1] * 0
    for step in steps:
        if step.y is not None:
            total = total + step.distance + step.log_det + step.constant
    return total * -0.5


def smoothed(arithmetic: Arithmetic, inputs: Inputs) -> list[tuple[Matrix, Matrix]]:
    steps = _forward(arithmetic, inputs)
    results, times = [(steps[-1].new_x, steps[-1].new_P)], [step.now for step in steps]
    for t in reversed(range(len(steps) - 1)):
        later_x, later_P = results[-1]
        data = {"x": steps[t].new_x, "P": steps[t].new_P, "later_x": later_x, "later_P": later_P}
        back = Step(arithmetic, inputs, **data, moments=times, t=t)
        results.append((back.smooth_x, back.smooth_P))
    if not isinstance(arithmetic, Noisy):
        return results[::-1]
    pairs = zip(results, _by_adjoints(arithmetic, steps), strict=True)
    return [(_with_errors_of(z.samples, x), _with_errors_of(Z.samples, P)) for (x, P), (z, Z) in pairs][::-1]


def _by_adjoints(arithmetic: Noisy, steps: list[Step]) -> list[tuple[NoisyMatrix, NoisyMatrix]]:
    """The smoother of Durbin and Koopman, last step first."""
    n = steps[0].P.shape[0]
    r, N, results = arithmetic.zeros(n, 1), arithmetic.zeros(n, n), []
    for s in reversed(steps):
        F = s.A if s.y is None else s.A @ s.F
        r, N = F.mT @ r, F.mT @ N @ F
        if s.y is not None:
            weights = s.C.mT @ s.S_inverse
            r, N = r + weights @ s.e, N + weights @ s.C
        results.append((s.x + s.P @ r, s.P - s.P @ N @ s.P))
    return results
