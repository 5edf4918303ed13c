"""The formulas for one controller, or one batch of them."""

import math
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Ball, Matrix, Scalar, as_array
from lqcert.reference.control.horizon import Steady, Sweep
from lqcert.reference.control.model import LQRModel
from lqcert.reference.control.rollout import Rollout
from lqcert.reference.feedback import FeedbackEvaluation

# Keeps the scale of an input with no effect, or of a state that is never visited, finite.
_NEGLIGIBLE = 2.0**-128
# Beyond this horizon, keeping every state of a rollout costs more than its accuracy is worth.
LONGEST_ROLLOUT = 500


def rolls_out(model: LQRModel) -> bool:
    return model.arithmetic is FLOAT64 and model.horizon <= LONGEST_ROLLOUT


class ControllerEvaluation:
    """The cost of u = K x, and its gradient, with F = A + B K and Q_K = Q + Kᵀ R K.

    `model` is an `LQRModel`. `K` is a `Controller` or its matrix, and zero by default. `sweep` replaces the
    way in which a finite horizon is summed. Over an infinite horizon a controller that does not stabilise
    has an infinite cost, and asking for its gradient raises `NoSolutionError`. In a batch, the gradient of
    such a member is meaningless.

    >>> from lqcert.reference import ControllerEvaluation, LQRModel, LQRProblem
    >>> at = ControllerEvaluation(LQRModel(LQRProblem(A=2, B=1, Q=1, R=1, horizon=1)), [[-1]])
    >>> float(at.cost), at.gradient.tolist()
    (4.0, [[0.0]])
    """

    def __init__(self, model: LQRModel, K: Any = None, sweep: type[Sweep] | None = None) -> None:
        self.model, self.arithmetic, self.K = model, model.arithmetic, model.gain(K)
        self.feedback = FeedbackEvaluation(model, self.K)
        self.F, self.Q_K = self.feedback.F, self.feedback.Q_K
        self._summation = sweep or (Rollout if rolls_out(model) else Sweep)

    @cached_property
    def sweep(self) -> Sweep:
        if self.model.horizon == math.inf:
            return Steady(self.model, self.feedback)
        return self._summation(self.model, self.F, self.Q_K)

    @property
    def finite(self) -> Any:
        """Whether the cost is finite; an array of answers for a batch."""
        return self.model.horizon < math.inf or self.feedback.stable

    @cached_property
    def cost(self) -> Scalar:
        """J = Σ_{h≤H} tr(Q_K Σₕ): H + 1 terms, the last with its control cost."""
        return self.arithmetic.or_infinity(self.finite, lambda: self.sweep.cost)

    @cached_property
    def _effort(self) -> Matrix:
        return self.model.R @ self.K @ self.sweep.Sigma

    @cached_property
    def gradient(self) -> Matrix:
        """∇J = 2 R K Σ_{h≤H} Σₕ + 2 Bᵀ Σ_{h<H} Pₕ₊₁ F Σₕ."""
        if self.model.horizon == math.inf:
            return self.feedback.gradient
        return (self._effort + self.model.B.mT @ self.sweep.sensitivity) * 2

    @cached_property
    def gradient_terms(self) -> list[Matrix]:
        """Half the gradient, as terms that sum to it and cancel at a stationary point.

        With R = 0 the cancellation is within F = A + B K, so F is split. The last term is what the bands
        leave out of a long, finite horizon.
        """
        A, B = self.model.A, self.model.B
        drift = steering = self.K * 0
        for P, Sigma in self.sweep.bands():
            reach = B.mT @ P
            drift, steering = drift + reach @ (A @ Sigma), steering + reach @ B @ (self.K @ Sigma)
        return [self._effort, drift, steering, B.mT @ self.sweep.sensitivity - drift - steering]

    @cached_property
    def curvature(self) -> Matrix:
        """R + Bᵀ P₁ B."""
        return self.model.curvature(self.sweep.P1)

    @cached_property
    def units(self) -> tuple[Matrix, Matrix]:
        """Diagonal matrices that scale R + Bᵀ P₁ B and Σ to unit diagonals, for one controller.

        Between the two, a gradient no longer depends on the units of the inputs or of the states.
        """
        return self._unit_scaling(self.curvature), self._unit_scaling(self.sweep.Sigma)

    def _unit_scaling(self, M: Matrix) -> Matrix:
        arithmetic = self.arithmetic
        sizes = [abs(M[i, i]) for i in range(M.shape[0])]
        floor = sum(sizes) * _NEGLIGIBLE
        if floor.is_zero() if isinstance(floor, Ball) else floor == 0:
            return arithmetic.eye(len(sizes))
        return arithmetic.matrix(np.diag([1 / arithmetic.sqrt(size + floor) for size in sizes]))

    @cached_property
    def imbalance(self) -> tuple[Scalar, Scalar]:
        """The norm of half the gradient, and the summed norms of its terms, both free of units."""
        (inputs, states), norm = self.units, self.arithmetic.norm
        terms = [inputs @ term @ states for term in self.gradient_terms]
        return norm(reduce(add, terms)), sum(map(norm, terms))

    @cached_property
    def slope(self) -> Scalar:
        """Σ |Kₗⱼ ∂J/∂Kₗⱼ|: the most that J changes, to first order, per relative change of one K's gains."""
        return np.abs(as_array(self.K) * as_array(self.gradient)).sum()

    @cached_property
    def extrapolation_error(self) -> Scalar:
        """𝓔 = ‖F Π_U‖² / dim U, the mean of ‖F x‖² over an orthonormal basis of the unseen subspace."""
        return self.model.unseen_error(self.F)

    @property
    def cost_to_go(self) -> Matrix:
        """P₀, so that the cost from any state x is xᵀ P₀ x."""
        return self.sweep.P0

    @cached_property
    def state_costs(self) -> Any:
        """The cost from each initial state, as an array, for one controller."""
        return (
            self.sweep.state_costs if self.finite else np.full(self.model.initial_states.shape[0], math.inf)
        )

    @cached_property
    def cost_measure(self) -> Scalar:
        """tr((P₀ − Q) Π_U) / dim U: where deadbeat control is optimal, the unseen states' excess cost."""
        model = self.model
        return self.arithmetic.or_infinity(
            self.finite,
            lambda: model.unseen_mean(
                self.arithmetic.inner(self.cost_to_go - model.Q, model.unseen_projector)
            ),
        )
