"""How formulas are compared, and the identities that are proved for families of filters too."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import Matrix
from lqcert.reference.arithmetic.dual import Dual, Duals
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization, similar
from lqcert.reference.estimation.derivatives import coordinates
from lqcert.reference.estimation.lifting import lift, recover


def equal(left: Iterable[Matrix], right: Iterable[Matrix]) -> bool:
    return coordinates(left) == coordinates(right)


def is_gradient(
    field: Any, point: Iterable[Matrix], gradient: Iterable[Matrix], f: Callable[[Duals, list[Dual]], Dual]
) -> bool:
    """Whether `gradient` holds the derivatives of f, as the chain rule gives them, entry by entry."""
    duals, point, derivatives = Duals(field), list(point), []
    for k, M in enumerate(point):
        for unit in np.eye(M.shape[0] * M.shape[1], dtype=int):
            moved = list(map(duals.matrix, point))
            moved[k] = duals.moving(M, unit.reshape(M.shape))
            derivatives.append(f(duals, moved).rate)
    return derivatives == coordinates(gradient)


def filter_gradient(at: FilterEvaluation, gradient: Realization, quantity: str) -> bool:
    def f(duals: Duals, K: list[Dual]) -> Dual:
        return getattr(FilterEvaluation(PlantModel(at.model.plant, duals), Realization(*K)), quantity)

    return is_gradient(at.arithmetic, at.K, gradient, f)


def loss_gradient(at: FilterEvaluation) -> bool:
    return filter_gradient(at, at.gradient(), "loss")


def similarity(at: FilterEvaluation, S: Matrix) -> bool:
    """Σ12 becomes Σ12 Sᵀ and Σ22 becomes S Σ22 Sᵀ, so Z and R_info stay as they are; so does the loss."""
    moved = FilterEvaluation(at.model, similar(at.arithmetic, at.K, S))
    return moved.loss == at.loss and equal(moved.covariance, [at.Sigma12 @ S.mT, S @ at.Sigma22 @ S.mT])


def lifting_inverse(at: FilterEvaluation, Sigma: Matrix | None = None) -> bool:
    """Ψ(Φ(K, Σ)) = K, for any Σ; by default the filter's own."""
    n, Sigma = at.model.A.shape[0], at.Sigma if Sigma is None else Sigma
    z = lift(at.model, at.K, Sigma[:n, :n], Sigma[:n, n:], Sigma[n:, n:])
    return equal(recover(at.model, z, Sigma[:n, n:]), at.K)
