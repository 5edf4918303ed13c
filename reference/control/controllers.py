"""The formulas for one controller, or one batch of them."""

from functools import cached_property
from typing import Any

from lqcert.reference.arithmetic import Matrix, Scalar
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.sweeps import PowerSum, Steady


class ControllerEvaluation:
    """u = K x, with F = A + B K and Q_K = Q + Kᵀ R K.

    Over an infinite horizon a controller that does not stabilise has an infinite cost, and asking for its
    gradient raises `NoSolutionError`. In a batch, the gradient of such a member is meaningless.
    """

    def __init__(self, model: LQRModel, K: Any = None) -> None:
        """`K` is a `Controller` or its matrix, and zero by default."""
        self.model = model
        self.arithmetic = model.arithmetic
        self.K = model.gain(K)
        self._steering, self._effort = model.B @ self.K, model.R @ self.K
        self.F = model.A + self._steering
        self.Q_K = model.Q + self.K.mT @ self._effort
        self.sweep = model.sweep(model, self.F, self.Q_K)

    @cached_property
    def cost(self) -> Scalar:
        """J = Σ_{h≤H} tr(Q_K Σₕ): H + 1 terms, the last with its control cost."""
        return self.arithmetic.or_infinity(self.sweep.finite, lambda: self.sweep.cost)

    @cached_property
    def gradient(self) -> Matrix:
        """∇J = 2 R K Σ_{h≤H} Σₕ + 2 Bᵀ Σ_{h<H} Pₕ₊₁ F Σₕ."""
        return (self._effort @ self.sweep.Sigma + self.model.B.mT @ self.sweep.pull) * 2

    @cached_property
    def gradient_terms(self) -> list[Matrix]:
        """Half the gradient, as terms that sum to it and cancel at a stationary point.

        With R = 0 the cancellation is within F = A + B K, so F is split: at every step of an infinite
        horizon, and at the first step of a finite one.
        """
        model, sweep = self.model, self.sweep
        effort = self._effort @ sweep.Sigma
        if model.horizon == 0:
            return [effort]
        if isinstance(sweep, Steady):
            P, Sigma = sweep.P, sweep.Sigma
        else:
            P, Sigma = PowerSum(self.F.mT, self.Q_K, int(model.horizon)).total, model.Sigma0
        reach = model.B.mT @ P
        drift, steering = reach @ (model.A @ Sigma), reach @ (self._steering @ Sigma)
        later = [] if isinstance(sweep, Steady) else [model.B.mT @ sweep.pull - drift - steering]
        return [effort, drift, steering, *later]

    @cached_property
    def extrapolation_error(self) -> Scalar:
        """𝓔 = ‖F Π_U‖² / dim U, the mean of ‖F x‖² over an orthonormal basis of the unseen subspace."""
        return self.model.unseen_error(self.F)

    @cached_property
    def cost_to_go(self) -> Matrix:
        """P₀, so that the cost from any state x is xᵀ P₀ x."""
        if isinstance(self.sweep, Steady):
            return self.sweep.P
        return PowerSum(self.F.mT, self.Q_K, int(self.model.horizon) + 1).total

    @cached_property
    def cost_measure(self) -> Scalar:
        """tr((P₀ − Q) Π_U) / dim U: in the poster's setting, the excess cost from the unseen states."""
        model = self.model
        return self.arithmetic.or_infinity(
            self.sweep.finite,
            lambda: model.unseen_mean(
                self.arithmetic.inner(self.cost_to_go - model.Q, model.unseen_projector)
            ),
        )
