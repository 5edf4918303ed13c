"""The measure behind `optimal`: each output, or initial state, is held to its own least loss.

`certify` proves a bound on this measure in balls, and `solve` reports its value.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lqcert.reference.arithmetic import EXACT, Matrix, Scalar
from lqcert.reference.feedback.problem import FeedbackMatrices, FeedbackProblem
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.linalg.ranks import dies_out, reachable_rows

ROUNDING = Fraction(1, 2**52)


class Allowance(NamedTuple):
    """What is known exactly about one output g x, or initial state g.

    `scale` is (Σⱼ |gⱼ| sⱼ)², for a size sⱼ of each state in its own units, or None without such sizes.
    `least_is_zero` and `loss_is_zero` are true only if proved, and must not depend on the precision.
    """

    scale: Scalar | None
    least_is_zero: bool = False
    loss_is_zero: bool = False

    def measure(self, loss: Scalar, least: Scalar) -> tuple[Scalar, Scalar]:
        """The gap, and the size that a tolerance multiplies: the least loss or, if zero, 2⁻⁵² × the scale.

        Rounding never excuses the gap of a least loss that is not zero, since a small difference of large
        states could hide there.
        """
        if not self.least_is_zero:
            return loss - least, abs(least)
        size = least * 0 if self.scale is None else self.scale / ROUNDING.denominator
        return least * 0 if self.loss_is_zero else loss, size


def approx_relative_gaps(
    losses: Iterable[Scalar], least: Iterable[Scalar], allowance: Callable[[int], Allowance]
) -> Iterator[Any]:
    """Each gap over its size, in floating point. It is infinite where there is a gap but no size."""
    for i, (loss, best) in enumerate(zip(losses, least, strict=True)):
        gap, size = allowance(i).measure(loss, best)
        if size > 0 and gap < math.inf:
            yield gap / size
        else:
            yield 0.0 if gap == 0 else -math.inf if gap < 0 else math.inf


class CostScales:
    """Exact facts about the initial states that cost nothing. `exact_order` is as for `reachable_rows`."""

    def __init__(self, data: FeedbackMatrices, exact_order: float = math.inf) -> None:
        self._data, self._exact_order = data, exact_order
        A, B, Q, R = map(EXACT.matrix, data[:4])
        if data.N is not None:
            N = EXACT.matrix(data.N)
            if is_positive_definite(data.R):
                absorbed = EXACT.solve(R, N.mT)
                A, Q = A - B @ absorbed, Q - N @ absorbed
            else:
                Q = EXACT.block([[Q, N]])
        self._drift, self._charged = A.mT, Q
        self._answers: dict[tuple[Any, ...], bool] = {}

    def costs_nothing(self, state: Any) -> bool:
        """Whether the state dies out at no cost under u = −R⁻¹ Nᵀ x, or u = 0. That proves X x = 0."""
        if (key := tuple(state)) not in self._answers:
            discrete, limit = self._data.discrete, self._exact_order
            self._answers[key] = dies_out(self._drift, self._charged, [key], discrete, limit)
        return self._answers[key]

    @cached_property
    def _reachable(self) -> Matrix:
        return reachable_rows(self._data.A, self._data.B, exact_order=self._exact_order)

    def scale(self, problem: FeedbackProblem, state: Any) -> Scalar | None:
        """(Σⱼ |xⱼ| sⱼ)² with sⱼ² = Xⱼⱼ, or None if a coordinate has no size.

        Only where neither x nor coordinate j costs anything is sⱼ² = 1 / Wⱼⱼ, for the `gramian` W. That is
        huge for a coordinate that the inputs hardly move, and must not excuse anything else.
        """
        problem = problem.sizing
        arithmetic, coordinates = problem.arithmetic, np.eye(len(state), dtype=int).tolist()
        total = arithmetic.number(0)
        for j in np.flatnonzero(state).tolist():
            if not (self.costs_nothing(state) and self.costs_nothing(coordinates[j])):
                square = problem.solution[j, j]
            elif self._reachable.shape[0] and not EXACT.is_zero(self._reachable[:, j : j + 1]):
                square = 1 / problem.gramian[j, j]
            else:
                return None
            total = total + arithmetic.sqrt(abs(square)) * arithmetic.number(abs(state[j]))
        return total * total
