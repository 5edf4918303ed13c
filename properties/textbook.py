"""The routes that ordinary code takes, for the noise model alone: no expected value comes from here.

The reference exploits structure, and so rounds less than a correct program that follows the papers line by
line. Tolerances must allow for that program.
"""

from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Matrix
from lqcert.reference.arithmetic.noise import Noisy
from lqcert.reference.control.sweeps import Sweep
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization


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

    @property
    def error_covariance(self) -> Matrix:
        E = self.arithmetic.block([[self.model.G, -self.K.C_K]])
        return E @ self.Sigma @ E.mT

    @cached_property
    def _inverses(self) -> tuple[Matrix, Matrix]:
        Z_inverse = self.arithmetic.inv(self.Z)
        return self.arithmetic.inv(self.Sigma22) @ self.Sigma12.mT @ Z_inverse, Z_inverse

    def _pull_back(self, M12: Matrix, M22: Matrix) -> tuple[list[Matrix], list[Matrix]]:
        model, n = self.model, self.model.A.shape[0]
        Y = self._joint.adjoint.lyapunov(self._symmetric(model.G.mT @ model.G, M12, M22))
        product = Y[n:, :] @ self.Sigma
        return [product[:, n:]], [product[:, :n] @ model.C.mT, Y[n:, n:] @ self.K.B_K @ model.W2]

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
    def pull(self) -> Matrix:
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
    residual, F = equation.residual(P), equation.closed_loop(P)
    T = noisy.block([[noisy.eye(P.shape[0])], [P], [equation.gain(P).mT]])
    data = [model.A, model.C, model.W1, model.W2, model.C.mT @ noisy.solve(model.W2, model.C)]
    size = sum(M.size for M in data)
    E = noisy.disturbed(
        np.zeros((1, T.shape[0], T.shape[0])), (size + 1) * (1 + F.size) if model.discrete else size
    )
    return P + noisy.dynamics(F, model.discrete).lyapunov(residual + T.mT @ E @ T)
