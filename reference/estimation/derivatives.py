"""The Hessian of L_λ and the Jacobian of Φ, by differentiating the formulas for the gradient and for Φ.

The coordinates of a filter are the entries of A_K, B_K and C_K, row by row.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lqcert.reference.arithmetic import Arithmetic, Matrix, Scalar, as_array
from lqcert.reference.arithmetic.dual import Dual, Duals
from lqcert.reference.estimation.filters import FilterEvaluation
from lqcert.reference.estimation.lifting import lift
from lqcert.reference.estimation.model import PlantModel, Realization


def coordinates(matrices: Iterable[Matrix]) -> list[Scalar]:
    return [entry for M in matrices for entry in as_array(M).ravel().tolist()]


def dimension(K: Any) -> int:
    return sum(M.shape[0] * M.shape[1] for M in (K.A_K, K.B_K, K.C_K))


def shaped_like(K: Any, entries: ArrayLike) -> Realization:
    """The direction with these coordinates."""
    shapes = [M.shape for M in (K.A_K, K.B_K, K.C_K)]
    parts = np.split(np.asarray(entries), np.cumsum([rows * columns for rows, columns in shapes[:2]]))
    return Realization(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))


def moving_filter(duals: Duals, K: Any, direction: Realization) -> Realization:
    return Realization(*map(duals.moving, (K.A_K, K.B_K, K.C_K), direction))


class Hessian:
    """∇²L_λ at a stable filter, which for λ > 0 must be informative."""

    def __init__(self, plant: Any, K: Any, lam: Any, arithmetic: Arithmetic) -> None:
        self.arithmetic, self.K, self.lam = arithmetic, K, lam
        self._duals = Duals(arithmetic)
        self._model = PlantModel(plant, self._duals)

    def times(self, direction: Realization) -> Realization:
        moving = FilterEvaluation(self._model, moving_filter(self._duals, self.K, direction))
        return Realization(*(self._duals.matrix(block).rate for block in moving.gradient(self.lam)))

    def curvature(self, direction: Realization) -> Scalar:
        """⟨D, ∇²L_λ D⟩ / ⟨D, D⟩."""
        inner, direction = self.arithmetic.inner, Realization(*map(self.arithmetic.matrix, direction))
        return sum(map(inner, direction, self.times(direction))) / sum(map(inner, direction, direction))

    def matrix(self) -> Matrix:
        units = np.eye(dimension(self.K)).tolist()
        return self.arithmetic.matrix([coordinates(self.times(shaped_like(self.K, unit))) for unit in units])


def lifting_jacobian(start: FilterEvaluation) -> Matrix:
    """∇Φ at (K, Σ), with orthonormal coordinates on the symmetric matrices Σ, M1 and M2."""
    arithmetic, K, Sigma, n = start.arithmetic, start.K, start.Sigma, start.Sigma12.shape[0]
    duals = Duals(arithmetic)
    model = PlantModel(start.model.plant, duals)
    root_two, still = arithmetic.sqrt(arithmetic.number(2)), [0.0] * dimension(K)

    def pairs(size: int) -> Iterable[tuple[int, int]]:
        return combinations_with_replacement(range(size), 2)

    def column(K_rate: Sequence[float], Sigma_rate: Matrix) -> list[Scalar]:
        S = Dual(Sigma, Sigma_rate)
        z = lift(model, moving_filter(duals, K, shaped_like(K, K_rate)), S[:n, :n], S[:n, n:], S[n:, n:])
        rates = [duals.matrix(M).rate for M in z]
        symmetric = [M[i, j] * (1 if i == j else root_two) for M in rates[3:] for i, j in pairs(n)]
        return coordinates(rates[:3]) + symmetric

    columns = [column(unit, arithmetic.zeros(2 * n, 2 * n)) for unit in np.eye(dimension(K)).tolist()]
    for i, j in pairs(2 * n):
        unit = np.zeros((2 * n, 2 * n))
        unit[i, j] = unit[j, i] = 1
        columns.append(column(still, arithmetic.matrix(unit) * (1 if i == j else 1 / root_two)))
    return arithmetic.matrix(columns).mT
