"""Identities between the formulas of the reference. Each runs in symbols and in exact rationals."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import Matrix
from lqcert.reference.arithmetic.dual import Dual, Duals
from lqcert.reference.control import ControllerEvaluation, LQRModel
from lqcert.reference.estimation import FilterEvaluation, GainEvaluation, PlantModel, Realization, similar
from lqcert.reference.estimation.derivatives import coordinates
from lqcert.reference.estimation.lifting import Lifted, LiftedPath, lift, lifted_optimum, recover


def _equal(left: Iterable[Matrix], right: Iterable[Matrix]) -> bool:
    return coordinates(left) == coordinates(right)


def _is_gradient(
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


def _filter_gradient(at: FilterEvaluation, gradient: Realization, quantity: str) -> bool:
    def f(duals: Duals, K: list[Dual]) -> Dual:
        return getattr(FilterEvaluation(PlantModel(at.model.plant, duals), Realization(*K)), quantity)

    return _is_gradient(at.arithmetic, at.K, gradient, f)


def covariance(at: FilterEvaluation) -> bool:
    """Σ, solved block by block, satisfies the closed loop's Lyapunov equation, and L_OE = tr(E Σ Eᵀ)."""
    field, model, (_, B_K, C_K), Sigma = at.arithmetic, at.model, at.K, at.Sigma
    corner = field.zeros(*at.Sigma12.shape)
    noise = field.block([[model.W1, corner], [corner.mT, B_K @ model.W2 @ B_K.mT]])
    drift = at.A_cl @ Sigma
    change = drift @ at.A_cl.mT - Sigma if model.discrete else drift + drift.mT
    E = field.block([[model.G, -C_K]])
    return _equal([change], [-noise]) and at.loss == field.trace(E @ Sigma @ E.mT)


def loss_gradient(at: FilterEvaluation) -> bool:
    return _filter_gradient(at, at.gradient(), "loss")


def regularizer_gradient(at: FilterEvaluation) -> bool:
    return _filter_gradient(at, at.regularizer_gradient(), "regularizer")


def similarity(at: FilterEvaluation, S: Matrix) -> bool:
    """Σ12 becomes Σ12 Sᵀ and Σ22 becomes S Σ22 Sᵀ, so Z and R_info stay as they are; so does the loss."""
    moved = FilterEvaluation(at.model, similar(at.arithmetic, at.K, S))
    return moved.loss == at.loss and _equal(moved.covariance, [at.Sigma12 @ S.mT, S @ at.Sigma22 @ S.mT])


def lifting_inverse(at: FilterEvaluation, Sigma: Matrix | None = None) -> bool:
    """Ψ(Φ(K, Σ)) = K, for any Σ; by default the filter's own."""
    n, Sigma = at.model.A.shape[0], at.Sigma if Sigma is None else Sigma
    z = lift(at.model, at.K, Sigma[:n, :n], Sigma[:n, n:], Sigma[n:, n:])
    return _equal(recover(at.model, z, Sigma[:n, n:]), at.K)


def gap(at: FilterEvaluation) -> bool:
    return at.gap == at.loss - at.model.optimal_loss


def kalman_is_stationary(model: PlantModel) -> bool:
    at = FilterEvaluation(model, model.kalman_filter)
    # The gradient is affine in λ, so two values settle all.
    return _equal(at.covariance, [model.Z] * 2) and not any(coordinates([*at.gradient(0), *at.gradient(1)]))


def kalman_image(model: PlantModel) -> bool:
    return _equal(lift(model, model.kalman_filter, model.Sigma11, model.Z, model.Z), lifted_optimum(model))


def path_velocity(at: FilterEvaluation) -> bool:
    path, duals = LiftedPath(at), Duals(at.arithmetic)
    z = Lifted(*map(duals.moving, path.z, path.direction))
    moving = recover(PlantModel(at.model.plant, duals), z, duals.matrix(path.V))
    return _equal((duals.matrix(M).rate for M in moving), path.velocity)


def gain_gradient(model: PlantModel, L: Matrix, form: str) -> bool:
    def f(duals: Duals, gain: list[Dual]) -> Dual:
        return GainEvaluation(PlantModel(model.plant, duals), gain[0], form).loss

    return _is_gradient(model.arithmetic, [L], [GainEvaluation(model, L, form).gradient()], f)


def gain_is_observer(model: PlantModel, L: Matrix, form: str) -> bool:
    """A gain's error is that of the dynamic filter (A − L C, L, G). A filter gain L predicts with A L."""
    X = GainEvaluation(model, L, form).X
    if form == "filter":
        X, L = model.A @ X @ model.A.mT + model.W1, model.A @ L
    observer = FilterEvaluation(model, model.observer(L))
    return _equal([model.outputs(X)], [observer.error_covariance])


def kalman_gain(model: PlantModel, L: Matrix, form: str) -> bool:
    """Completing the square: from the error covariance P*, a gain L adds (L − L*) T (L − L*)ᵀ to the least.

    T ≻ 0 is the covariance of the innovation, so L* is the one best gain.
    """
    field, P = model.arithmetic, model.P
    if form == "filter":
        best, kept = model.riccati.update_gain(P), field.eye(P.shape[0]) - L @ model.C
        added = kept @ P @ kept.mT - model.updated_P
    else:
        best, F = model.kalman_gain, model.A - L @ model.C
        added = (F @ P @ F.mT - P if model.discrete else F @ P + P @ F.mT) + model.W1
    square = (L - best) @ model.riccati.innovation(P) @ (L - best).mT
    return _equal([added + L @ model.W2 @ L.mT], [square])


def lqr_gradient(model: LQRModel, K: Matrix) -> bool:
    def f(duals: Duals, controller: list[Dual]) -> Dual:
        return ControllerEvaluation(LQRModel(model.problem, duals), controller[0]).cost

    return _is_gradient(model.arithmetic, [K], [ControllerEvaluation(model, K).gradient], f)
