"""The routes that ordinary code takes, for the noise model alone: no expected value comes from here.

The reference exploits structure, and so rounds less than a correct program that follows the papers line by
line. Tolerances must allow for that program.
"""

from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import lapack

from lqcert.reference.arithmetic import FLOAT64, Matrix, Scalar
from lqcert.reference.arithmetic.noise import Noisy, NoisyMatrix, frobenius
from lqcert.reference.control.horizon import Sweep
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization

_BALANCING_SPREAD = 16


class ClosedLoop(FilterEvaluation):
    """Solves each Lyapunov equation of A_cl whole, and inverts Z itself."""

    @cached_property
    def _joint(self) -> Any:
        return self.arithmetic.dynamics(self.A_cl)

    def _symmetric(self, M11: Matrix, M12: Matrix, M22: Matrix) -> Matrix:
        return self.arithmetic.block([[M11, M12], [M12.mT, M22]])

    @cached_property
    def Sigma(self) -> Matrix:
        model, B_K = self.model, self.K.B_K
        corner = self.arithmetic.zeros(model.A.shape[0], B_K.shape[0])
        return self._joint.lyapunov(self._symmetric(model.W1, corner, B_K @ model.W2 @ B_K.mT))

    @cached_property
    def covariance(self) -> tuple[Matrix, Matrix]:
        n = self.model.A.shape[0]
        return self.Sigma[:n, n:], self.Sigma[n:, n:]

    @cached_property
    def _E(self) -> Matrix:
        return self.arithmetic.block([[self.model.G, -self.K.C_K]])

    @cached_property
    def loss(self) -> Scalar:
        return self.arithmetic.trace(self._E @ self.Sigma @ self._E.mT)

    @cached_property
    def _Z_inverse(self) -> Matrix:
        return self.arithmetic.inv(self.Z)

    @cached_property
    def regularizer(self) -> Scalar:
        return self.arithmetic.trace(self._Z_inverse)

    def objective(self, lam: Any) -> Scalar:
        return self.loss + self.regularizer * lam if lam else self.loss

    def gradient(self, lam: Any = 0) -> Realization:
        M = self._E.mT @ self._E
        return self._through_Sigma(M + self._derivative_of_R() * lam if lam else M, self._E)

    def regularizer_gradient(self) -> Realization:
        return self._through_Sigma(self._derivative_of_R(), self._E * 0)

    def _derivative_of_R(self) -> Matrix:
        half = self._Z_inverse @ self.Sigma12 @ self.arithmetic.inv(self.Sigma22)
        return self._symmetric(half * 0, -self._Z_inverse @ half, half.mT @ half)

    def _through_Sigma(self, M: Matrix, E: Matrix) -> Realization:
        model, n, Y = self.model, self.model.A.shape[0], self._joint.adjoint.lyapunov(M)
        product = Y[n:, :] @ self.Sigma
        by_B_K = product[:, :n] @ model.C.mT + Y[n:, n:] @ self.K.B_K @ model.W2
        return Realization(product[:, n:] * 2, by_B_K * 2, E @ self.Sigma[:, n:] * -2)

    def after_step(self, lam: float, step: float) -> Realization:
        at = ClosedLoop(self.model, self.reconditioned())
        return Realization(*(M - slope * step for M, slope in zip(at.K, at.gradient(lam), strict=True)))


class Recursion(Sweep):
    """Forms every Σₕ and every Pₕ of a finite horizon."""

    @cached_property
    def _covariances(self) -> list[Matrix]:
        covariances = [self.model.Sigma0]
        for _ in range(int(self.model.horizon)):
            covariances.append(self.F @ covariances[-1] @ self.F.mT)
        return covariances

    @cached_property
    def Sigma(self) -> Matrix:
        return reduce(add, self._covariances)

    @cached_property
    def sensitivity(self) -> Matrix:
        P, total = self.Q_K, self.F * 0
        for Sigma in self._covariances[-2::-1]:
            moved = P @ self.F
            P, total = self.Q_K + self.F.mT @ moved, total + moved @ Sigma
        return total


def pencil_solution(model: PlantModel) -> Matrix:
    """P* as a solver finds it that is backward stable for the equation's matrix pencil.

    A change E in the pencil adds Tᵀ E T to the residual, with T = [I; P; Lᵀ]. One Newton step follows that.
    """
    noisy, equation = model.arithmetic, model.riccati
    assert isinstance(noisy, Noisy)
    P = noisy.matrix(PlantModel(model.plant, FLOAT64).P)
    residual, F, L = (noisy.matrix(of(P)) for of in (equation.residual, equation.closed_loop, equation.gain))
    T = noisy.block([[noisy.eye(P.shape[0])], [P], [L.mT]])
    A, C, W1, W2 = map(noisy.matrix, (model.A, model.C, model.W1, model.W2))
    S = C.mT @ noisy.solve(W2, C)
    size = sum(M.size for M in (A, C, W1, W2, S))
    size = (size + 1) * (1 + F.size) if model.discrete else size
    E = noisy.disturbed(np.zeros((1, T.shape[0], T.shape[0])), size)
    if not model.discrete:
        # Newton's method forms P S P with S = Cᵀ W2⁻¹ C, and there only one factor P shapes the error.
        residual = residual + noisy.disturbed(np.zeros((1, *P.shape)), P.size * S.size) @ P
    residual = residual + _balanced_error(noisy, model, S, P)
    return P + noisy.matrix(noisy.dynamics(F, model.discrete).lyapunov(residual + T.mT @ E @ T))


def _balanced_error(noisy: Noisy, model: PlantModel, sensing: Matrix, P: NoisyMatrix) -> NoisyMatrix:
    """The same for a solver that first balances the Hamiltonian, and so solves for D⁻¹ P D⁻¹.

    Balancing can lose any number of digits, which is a fault. Only a modest spread in D is allowed for.
    """
    A, W1, S = (np.abs(noisy.matrix(M).samples[0]) for M in (model.A, model.W1, sensing))
    n, coupling = len(A), A - np.diag(A.diagonal())
    if not (W1.any() and S.any()):
        return P * 0
    scales = lapack.dgebal(np.block([[coupling, W1], [S, coupling.T]]), scale=1)[3]
    level = (frobenius(W1) / frobenius(S)) ** 0.25
    d = np.clip(np.sqrt(scales[:n] / scales[n:]), level / _BALANCING_SPREAD, level * _BALANCING_SPREAD)
    size = sum(map(frobenius, (A * d / d[:, None], W1 / d / d[:, None], S * d * d[:, None]))) + model.discrete
    D = np.broadcast_to(np.diag(d), P.samples.shape)
    T = NoisyMatrix(np.concatenate([D, P.samples / d[:, None]], 1), noisy)
    return T.mT @ noisy.disturbed(np.zeros((1, 2 * n, 2 * n)), size) @ T
