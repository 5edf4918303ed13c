"""The size of each output, in its own units, against which rounding in a design is measured."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import EXACT, Matrix, Scalar
from lqcert.reference.estimation.model import PlantModel
from lqcert.reference.linalg.ranks import dies_out, reachable_rows


class OutputScales:
    """Exact facts about the outputs that P* gives no variance. `exact_order` is as for `reachable_rows`."""

    def __init__(self, plant: Any, exact_order: float = math.inf) -> None:
        self._plant, self._exact_order = plant, exact_order
        self._A, self._W1 = EXACT.matrix(plant.A), EXACT.matrix(plant.W1)
        self._answers: dict[tuple[Any, ...], bool] = {}

    def has_no_variance(self, row: Any) -> bool:
        """Whether row P* is exactly zero."""
        if (key := tuple(row)) not in self._answers:
            self._answers[key] = dies_out(self._A, self._W1, [key], self._plant.discrete, self._exact_order)
        return self._answers[key]

    @cached_property
    def _observable(self) -> Matrix:
        return reachable_rows(self._plant.A.T, self._plant.C.T, exact_order=self._exact_order)

    def scale(self, model: PlantModel, row: Any) -> Scalar | None:
        """(Σⱼ |rowⱼ| sⱼ)² with sⱼ² = P*ⱼⱼ, or None if a state has no size.

        Only where neither the output nor the state has any variance is sⱼ² the least that the sensors could
        notice. That is huge for a state that they hardly see, and must not excuse anything else.
        """
        arithmetic, states = model.arithmetic, np.eye(len(row), dtype=int).tolist()
        total = arithmetic.number(0)
        for j in np.flatnonzero(row).tolist():
            if not (self.has_no_variance(row) and self.has_no_variance(states[j])):
                square = model.P[j, j]
            elif self._observable.shape[0] and not EXACT.is_zero(self._observable[:, j : j + 1]):
                square = 1 / model.information[j, j]
            else:
                return None
            total = total + arithmetic.sqrt(abs(square)) * arithmetic.number(abs(row[j]))
        return total * total
