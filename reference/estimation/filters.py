"""The formulas for one dynamic filter, or one batch of them.

The closed loop [[A, 0], [B_K C, A_K]] is block triangular, so each of its Lyapunov equations is solved
block by block, and A is factored once for all filters.
"""

from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Matrix, Scalar
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation.model import PlantModel, Realization, similar


class GradientTerms(NamedTuple):
    """Half of each block of a gradient, as the terms that sum to it and cancel at a stationary point."""

    A_K: list[Matrix]
    B_K: list[Matrix]
    C_K: list[Matrix]

    def total(self) -> Realization:
        halves = [reduce(add, terms) for terms in self]
        return Realization(*map(add, halves, halves))


class FilterEvaluation:
    """x̂′ = A_K x̂ + B_K y, ẑ = C_K x̂, on a stable plant.

    `model` is a `PlantModel`, and `K` a `Filter` or a `Realization`.
    An unstable filter has an infinite loss and regulariser, and asking for anything else about it raises
    `NoSolutionError`. In a batch, all else about the members that are not `stable` is meaningless.

    >>> from lqcert.reference import Filter, FilterEvaluation, Plant, PlantModel
    >>> at = FilterEvaluation(PlantModel(Plant(A=-1, C=1, W1=3, W2=1)), Filter(-2, 1, 1))
    >>> round(float(at.loss), 9), round(float(at.regularizer), 9)
    (1.0, 2.0)
    """

    def __init__(self, model: PlantModel, K: Any) -> None:
        self.model = model
        self.arithmetic = model.arithmetic
        self.K = model.realization(K)
        self.dynamics = self.arithmetic.dynamics(self.K.A_K, model.discrete)
        self.stable = self.dynamics.stable
        self._coupling = self.K.B_K @ model.C

    @cached_property
    def covariance(self) -> tuple[Matrix, Matrix]:
        """Σ12 and Σ22, of Σ = Lyap(A_cl, [[W1, W12 B_Kᵀ], [B_K W12ᵀ, B_K W2 B_Kᵀ]])."""
        if self.stable is False:
            raise NoSolutionError("A_K is not stable, so the filter has no steady covariance")
        model, A_K, B_T = self.model, self.K.A_K, self.K.B_K.mT
        Sigma12 = model.dynamics.sylvester(self.dynamics, model.state_measurement_covariance @ B_T)
        drive = self._coupling @ (Sigma12 @ A_K.mT if model.discrete else Sigma12)
        return Sigma12, self.dynamics.lyapunov(
            drive + drive.mT + self.K.B_K @ model.measurement_covariance @ B_T
        )

    @property
    def Sigma12(self) -> Matrix:
        return self.covariance[0]

    @property
    def Sigma22(self) -> Matrix:
        return self.covariance[1]

    @property
    def Sigma(self) -> Matrix:
        return self.arithmetic.block([[self.model.Sigma11, self.Sigma12], [self.Sigma12.mT, self.Sigma22]])

    @property
    def A_cl(self) -> Matrix:
        corner = self.arithmetic.zeros(*self._coupling.mT.shape[-2:])
        return self.arithmetic.block([[self.model.A, corner], [self._coupling, self.K.A_K]])

    @property
    def error_covariance(self) -> Matrix:
        """E Σ Eᵀ, with E = [G, −C_K]. Its diagonal is the loss of each output."""
        (own, cross), C_K = self._output_terms, self.K.C_K
        return self.model.output_covariance + (own + cross) @ C_K.mT + C_K @ cross.mT

    @cached_property
    def _output_terms(self) -> list[Matrix]:
        """C_K Σ22 and −G Σ12, which sum to the covariance of ẑ − z with x̂."""
        Sigma12, Sigma22 = self.covariance
        return [self.K.C_K @ Sigma22, -self.model.G @ Sigma12]

    @cached_property
    def loss(self) -> Scalar:
        """L_OE = tr(E Σ Eᵀ)."""
        return self.arithmetic.or_infinity(self.stable, self._loss)

    def _loss(self) -> Scalar:
        """The trace of `error_covariance`, without forming the rest of it."""
        arithmetic, (own, cross) = self.arithmetic, self._output_terms
        return arithmetic.trace(self.model.output_covariance) + arithmetic.inner(
            own + cross + cross, self.K.C_K
        )

    @property
    def Z(self) -> Matrix:
        """Σ12 Σ22⁻¹ Σ12ᵀ, the covariance of the state that the filter explains."""
        return self.Sigma12 @ self.arithmetic.solve(self.Sigma22, self.Sigma12.mT)

    @cached_property
    def _inverses(self) -> tuple[Matrix, Matrix]:
        """Σ12⁻¹ and Z⁻¹."""
        Sigma12, Sigma22 = self.covariance
        if Sigma12.shape[-1] != Sigma12.shape[-2]:
            raise NoSolutionError("the regulariser is defined only for a filter of the plant's order")
        inverse = self.arithmetic.inv(Sigma12)
        return inverse, inverse.mT @ Sigma22 @ inverse

    @cached_property
    def regularizer(self) -> Scalar:
        """R_info = tr(Z⁻¹), infinite unless the filter is informative."""
        return self.arithmetic.or_infinity(self.stable, self._regularizer)

    def _regularizer(self) -> Scalar:
        value = self.arithmetic.trace(self._inverses[1])
        # A sign that rounding has flipped means that float64 cannot tell Z from a singular matrix.
        return np.where(value > 0, value, np.inf)[()] if self.arithmetic is FLOAT64 else value

    def objective(self, lam: Any) -> Scalar:
        """L_λ = L_OE + λ R_info, for a number λ ≥ 0."""
        if not lam:
            return self.loss
        arithmetic = self.arithmetic
        return arithmetic.or_infinity(
            self.stable, lambda: self._loss() + self._regularizer() * arithmetic.number(lam)
        )

    def gradient(self, lam: Any = 0) -> Realization:
        """∇L_λ. A batch may have one λ for each member."""
        return self.gradient_terms(lam).total()

    def gradient_terms(self, lam: Any = 0) -> GradientTerms:
        C_K = self.K.C_K
        N12, M22 = self.model.G.mT @ C_K, C_K.mT @ C_K
        if lam.any() if isinstance(lam, np.ndarray) else lam:
            R12, R22 = self._regularizer_derivative()
            scale, weight = self.arithmetic.scale, self.arithmetic.number(lam)
            N12, M22 = N12 + scale(weight, R12), M22 + scale(weight, R22)
        return GradientTerms(*self._chain_rule(N12, M22), self._output_terms)

    def rescaled_gradient_terms(self, D: Matrix) -> GradientTerms:
        """Those of the loss of the outputs D z."""
        G, C_K = D @ self.model.G, D @ self.K.C_K
        return GradientTerms(*self._chain_rule(G.mT @ C_K, C_K.mT @ C_K), [D @ M for M in self._output_terms])

    def regularizer_gradient(self) -> Realization:
        """∇R_info."""
        no_effect = self.arithmetic.zeros(*self.K.C_K.shape[-2:])
        return GradientTerms(*self._chain_rule(*self._regularizer_derivative()), [no_effect]).total()

    def _regularizer_derivative(self) -> tuple[Matrix, Matrix]:
        """−M12 and M22."""
        inverse, Z_inverse = self._inverses
        transposed = inverse.mT
        return Z_inverse @ transposed, inverse @ transposed

    def _chain_rule(self, N12: Matrix, M22: Matrix) -> tuple[list[Matrix], list[Matrix]]:
        """The terms of ∇A_K and ∇B_K of any f(Σ), from N12 = −M12 and M22 of its symmetric derivative M.

        With Y = Lyap(A_clᵀ, M): ∇A_K = 2 (Y Σ)₂₂ and ∇B_K = 2 (Y Σ)₂₁ Cᵀ + 2 Y₂₂ B_K W2. In discrete
        time A_cl Σ takes the place of Σ.
        """
        model, (A_K, B_K, _), (Sigma12, Sigma22) = self.model, self.K, self.covariance
        adjoint = self.dynamics.adjoint
        Y22 = adjoint.lyapunov(M22)
        drive = self._coupling.mT @ (Y22 @ A_K if model.discrete else Y22)
        Y21 = model.adjoint.sylvester(adjoint, drive - N12).mT
        seen = (model.C @ Sigma12).mT
        if model.discrete:
            Sigma12, Sigma22, seen = model.A @ Sigma12, self._coupling @ Sigma12 + A_K @ Sigma22, A_K @ seen
        return (
            [Y21 @ Sigma12, Y22 @ Sigma22],
            [
                Y21 @ model.state_measurement_covariance,
                Y22 @ seen,
                Y22 @ (B_K @ model.measurement_covariance),
            ],
        )

    def reconditioned(self) -> Realization:
        """The equivalent filter with Σ22 = I, which is unique up to an orthogonal change of basis."""
        return similar(self.arithmetic, self.K, self.arithmetic.whitener(self.Sigma22))

    @cached_property
    def gap(self) -> Scalar:
        """L_OE − min L_OE, as the loss that the filter has in tracking the Kalman filter's estimate.

        No optimum is subtracted, so it is accurate near the optimum for a filter in the plant's own basis.
        """
        return self.arithmetic.or_infinity(self.stable, self._gap)

    def _gap(self) -> Scalar:
        arithmetic, model, (A_K, B_K, C_K) = self.arithmetic, self.model, self.K
        L = model.kalman_gain
        if A_K.shape[-1] == model.A.shape[-1]:
            # The second state becomes the difference between the two estimates.
            coupling, B_K, G, C_K = model.A - self._coupling - A_K, L - B_K, model.G - C_K, -C_K
        else:
            coupling, G = self._coupling, model.G
        corner = arithmetic.zeros(*coupling.mT.shape[-2:])
        joint = arithmetic.dynamics(arithmetic.block([[model.A, corner], [coupling, A_K]]), model.discrete)
        N, E = arithmetic.block([[L], [B_K]]), arithmetic.block([[G, -C_K]])
        return arithmetic.trace(E @ joint.lyapunov(N @ model.riccati.innovation(model.P) @ N.mT) @ E.mT)
