"""The formulas for an observer gain. They use the error dynamics alone, so the plant need not be stable."""

from functools import cached_property
from typing import Any

from lqcert.reference.arithmetic import Matrix, Scalar
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation.model import PlantModel


class GainEvaluation:
    """The observer x̂′ = A x̂ + L (y − C x̂), whose error has the dynamics F = A − L C.

    With `form="filter"`, L is the gain of the measurement update x̂ ← x̂ + L (y − C x̂) in discrete time.
    Then the error is that after the update, and F = (I − L C) A.
    """

    def __init__(self, model: PlantModel, L: Any, form: str = "predictor") -> None:
        self.model = model
        self.arithmetic = model.arithmetic
        self.L = self.arithmetic.matrix(L)
        self.updates = form == "filter"
        self.F = self.arithmetic.exactly(
            lambda A, L, C: A - L @ (C @ A if self.updates else C), model.A, self.L, model.C
        )
        self.dynamics = self.arithmetic.dynamics(self.F, model.discrete)

    @property
    def stable(self) -> Any:
        return self.dynamics.stable

    @cached_property
    def X(self) -> Matrix:
        """The covariance of x − x̂."""
        if self.stable is False:
            raise NoSolutionError("the error dynamics are not stable, so the error has no steady covariance")
        model, L, W1 = self.model, self.L, self.model.W1
        if self.updates:
            kept = self.arithmetic.eye(W1.shape[-1]) - L @ model.C
            W1 = kept @ W1 @ kept.mT
        return self.dynamics.lyapunov(W1 + L @ model.W2 @ L.mT)

    @property
    def prior(self) -> Matrix:
        """The covariance of the error before the measurement is used."""
        model = self.model
        return model.A @ self.X @ model.A.mT + model.W1 if self.updates else self.X

    @property
    def error_covariance(self) -> Matrix:
        return self.model.outputs(self.X)

    @cached_property
    def loss(self) -> Scalar:
        """tr(G X Gᵀ)."""
        return self.arithmetic.or_infinity(self.stable, lambda: self.arithmetic.trace(self.error_covariance))

    @cached_property
    def _normal_equation(self) -> tuple[Matrix, Matrix]:
        """T and S of L T = S: the covariance of the innovation, and X Cᵀ for the prior X.

        A discrete predictor has A X Cᵀ.
        """
        model, X = self.model, self.prior
        correlation = X @ model.C.mT
        if model.discrete and not self.updates:
            correlation = model.A @ correlation
        return model.riccati.innovation(X), correlation

    def gradient_terms(self) -> list[Matrix]:
        """The terms that sum to half the gradient: Y L T and −Y S, with Y = Lyap(Fᵀ, Gᵀ G)."""
        T, S = self._normal_equation
        Y = self.dynamics.adjoint.lyapunov(self.model.G.mT @ self.model.G)
        return [Y @ (self.L @ T), -Y @ S]

    def decrement(self) -> Matrix:
        """G Lyap(F, E T⁻¹ Eᵀ) Gᵀ for E = L T − S.

        Its diagonal is the squared half-gradient of each output's loss in the Gauss–Newton metric, which has
        the units of that loss whatever the basis.
        """
        T, S = self._normal_equation
        E = self.L @ T - S
        return self.model.outputs(self.dynamics.lyapunov(E @ self.arithmetic.solve(T, E.mT)))

    def gradient(self) -> Matrix:
        first, second = self.gradient_terms()
        return (first + second) * 2
