"""The change of variables that makes L_λ convex, in continuous time, and the path that it gives."""

from functools import cached_property
from operator import sub
from typing import Any, NamedTuple

from lqcert.reference.arithmetic import Arithmetic, Matrix, Scalar
from lqcert.reference.estimation.filters import FilterEvaluation
from lqcert.reference.estimation.model import PlantModel, Realization


class Lifted(NamedTuple):
    """A point z of the convex program."""

    L1: Matrix
    L2: Matrix
    L3: Matrix
    M1: Matrix
    M2: Matrix


def joint_norm(arithmetic: Arithmetic, matrices: Any) -> Scalar:
    """The Euclidean norm of all the entries of several matrices."""
    return arithmetic.sqrt(sum(arithmetic.inner(M, M) for M in matrices))


def lift(model: PlantModel, K: Realization, Sigma11: Matrix, Sigma12: Matrix, Sigma22: Matrix) -> Lifted:
    """Φ(K, Σ): L1 = U (A_K Vᵀ + B_K C M2) + M1 A M2, L2 = U B_K, L3 = C_K Vᵀ.

    M1 and U are the top blocks of Σ⁻¹, and M2 and V those of Σ.
    """
    arithmetic, M2, V = model.arithmetic, Sigma11, Sigma12
    regression = arithmetic.solve(Sigma22, V.mT).mT
    M1 = arithmetic.inv(M2 - regression @ V.mT)
    U = -M1 @ regression
    L1 = U @ (K.A_K @ V.mT + K.B_K @ (model.C @ M2)) + M1 @ model.A @ M2
    return Lifted(L1, U @ K.B_K, K.C_K @ V.mT, M1, M2)


def recover(model: PlantModel, z: Lifted, V: Matrix) -> Realization:
    """Ψ(z), which inverts Φ. The invertible V, which is Σ12, chooses the filter's basis."""
    arithmetic = model.arithmetic
    right = arithmetic.inv(V).mT
    left = V.mT @ arithmetic.inv(arithmetic.eye(V.shape[-1]) - z.M1 @ z.M2)
    A_K = left @ (z.L1 - (z.M1 @ model.A + z.L2 @ model.C) @ z.M2) @ right
    return Realization(A_K, left @ z.L2, z.L3 @ right)


def lifted_optimum(model: PlantModel) -> Lifted:
    """z* = (−Aᵀ − P*⁻¹ W1, −Cᵀ W2⁻¹, G Z*, P*⁻¹, Σ11), the image of the Kalman filter."""
    arithmetic = model.arithmetic
    M1 = arithmetic.inv(model.P)
    L2 = -arithmetic.solve(model.W2, model.C).mT
    return Lifted(-model.A.mT - M1 @ model.W1, L2, model.G @ model.Z, M1, model.Sigma11)


class LiftedPath:
    """K(t) = Ψ((1 − t) z + t z*), from an informative filter at t = 0 to an optimal one at t = 1.

    It needs W1 ⪰ 0, P* ≻ 0 and Z* ≻ 0. Then L_λ(K(t)) ≤ (1 − t) L_λ(K) + t min L_λ for every λ ≥ 0.
    """

    def __init__(self, start: FilterEvaluation, optimum: Lifted | None = None) -> None:
        """Paths on one plant may share its `lifted_optimum`."""
        self.model, self.arithmetic, self.K = start.model, start.arithmetic, start.K
        self.V = start.Sigma12
        self.z = lift(self.model, self.K, self.model.Sigma11, *start.covariance)
        self.direction = Lifted(*map(sub, optimum or lifted_optimum(self.model), self.z))

    def at(self, t: Any) -> Realization:
        share = self.arithmetic.number(t)
        moved = (M + change * share for M, change in zip(self.z, self.direction, strict=True))
        return recover(self.model, Lifted(*moved), self.V)

    @cached_property
    def velocity(self) -> Realization:
        """K′(0), with U′ = −ΔM1 M2 V⁻ᵀ for the direction Δ = z* − z."""
        arithmetic, model, z, change = self.arithmetic, self.model, self.z, self.direction
        right = arithmetic.inv(self.V).mT
        left = self.V.mT @ arithmetic.inv(arithmetic.eye(right.shape[-1]) - z.M1 @ z.M2)
        spread = z.M2 @ right
        U_rate = -change.M1 @ spread
        A_rate = change.L1 @ right - (change.M1 @ model.A + change.L2 @ model.C) @ spread
        return Realization(
            left @ (A_rate - U_rate @ self.K.A_K), left @ (change.L2 - U_rate @ self.K.B_K), change.L3 @ right
        )

    @property
    def speed(self) -> Scalar:
        """‖K′(0)‖, which is zero exactly when the filter is a Kalman filter."""
        return joint_norm(self.arithmetic, self.velocity)

    @property
    def alpha(self) -> Scalar:
        """α = 1 / ‖K′(0)‖. Since ⟨∇L_λ, K′(0)⟩ ≤ −(L_λ − min L_λ), ‖∇L_λ‖ ≥ α (L_λ − min L_λ)."""
        return 1 / self.speed
