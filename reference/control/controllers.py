"""The formulas for one controller, or one batch of them."""

import math
from collections.abc import Iterable
from functools import cached_property, reduce
from itertools import chain
from operator import add
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Ball, Matrix, Scalar
from lqcert.reference.control.horizon import PowerSum, Rollout, Steady
from lqcert.reference.control.model import LQRModel
from lqcert.reference.feedback import FeedbackEvaluation

# Keeps the scale of an input with no effect, or of a state that is never visited, finite.
_NEGLIGIBLE = 2.0**-128
# A horizon is cut into 64 bands up to this order, and into fewer above it, as each costs a few products.
_SMALL_ORDER = 16
_BAND_WORK = 64 * _SMALL_ORDER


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
        self.feedback = FeedbackEvaluation(model.feedback, self.K)
        self.F, self.Q_K = self.feedback.F, self.feedback.Q_K
        self._effort = model.R @ self.K
        self.sweep = model.sweep(model, self.F, self.Q_K)

    @property
    def finite(self) -> Any:
        return self.sweep.finite

    @cached_property
    def cost(self) -> Scalar:
        """J = Σ_{h≤H} tr(Q_K Σₕ): H + 1 terms, the last with its control cost."""
        return self.arithmetic.or_infinity(self.finite, lambda: self.sweep.cost)

    @cached_property
    def gradient(self) -> Matrix:
        """∇J = 2 R K Σ_{h≤H} Σₕ + 2 Bᵀ Σ_{h<H} Pₕ₊₁ F Σₕ."""
        return (self._effort @ self.sweep.Sigma + self.model.B.mT @ self.sweep.sensitivity) * 2

    @cached_property
    def gradient_terms(self) -> list[Matrix]:
        """Half the gradient, as terms that sum to it and cancel at a stationary point.

        With R = 0 the cancellation is within F = A + B K, so F is split. The last term is what `_bands`
        leave out of a long, finite horizon.
        """
        model, sweep = self.model, self.sweep
        drift = steering = self.K * 0
        for P, Sigma in self._bands():
            reach = model.B.mT @ P
            drift, steering = drift + reach @ (model.A @ Sigma), steering + reach @ model.B @ (self.K @ Sigma)
        return [
            self._effort @ sweep.Sigma,
            drift,
            steering,
            model.B.mT @ sweep.sensitivity - drift - steering,
        ]

    def _bands(self) -> Iterable[tuple[Matrix, Matrix]]:
        """Pairs (Pₕ₊₁, Σₕ). A long horizon is cut into bands, each with its summed Σₕ and last Pₕ₊₁."""
        model, F = self.model, self.F
        if isinstance(self.sweep, Steady):
            return [(self.sweep.P, self.sweep.Sigma)]
        if model.horizon == 0:
            return []
        width = math.ceil(model.horizon / max(_BAND_WORK // max(model.n, _SMALL_ORDER), 2))
        count, rest = divmod(int(model.horizon), width)
        states, costs = PowerSum(F, model.Sigma0, width), PowerSum(F.mT, self.Q_K, width)
        Sigmas, Ps = [states.total], [PowerSum(F.mT, self.Q_K, rest + 1).total]
        for _ in range(count - 1):
            Sigmas.append(states.power @ Sigmas[-1] @ costs.power)
            Ps.append(costs.total + costs.power @ Ps[-1] @ states.power)
        return zip(reversed(Ps), Sigmas, strict=True)

    @cached_property
    def curvature(self) -> Matrix:
        """R + Bᵀ P₁ B."""
        return self.model.R + self.model.B.mT @ self._next_cost_to_go @ self.model.B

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
        gains, slopes = (chain.from_iterable(M.tolist()) for M in (self.K, self.gradient))
        return sum(abs(gain * slope) for gain, slope in zip(gains, slopes, strict=True))

    @cached_property
    def extrapolation_error(self) -> Scalar:
        """𝓔 = ‖F Π_U‖² / dim U, the mean of ‖F x‖² over an orthonormal basis of the unseen subspace."""
        return self.model.unseen_error(self.F)

    @cached_property
    def _next_cost_to_go(self) -> Matrix:
        """P₁."""
        if isinstance(self.sweep, Steady):
            return self.sweep.P
        horizon = int(self.model.horizon)
        return PowerSum(self.F.mT, self.Q_K, horizon).total if horizon else self.F * 0

    @cached_property
    def cost_to_go(self) -> Matrix:
        """P₀, so that the cost from any state x is xᵀ P₀ x."""
        if isinstance(self.sweep, Steady):
            return self.sweep.P
        return self.Q_K + self.F.mT @ self._next_cost_to_go @ self.F

    @cached_property
    def state_costs(self) -> Any:
        """The cost from each initial state, as an array, for one controller."""
        model, sweep = self.model, self.sweep
        if not sweep.finite:
            return np.full(model.initial_states.shape[0], math.inf)
        if (
            isinstance(sweep, Rollout)
            and model.arithmetic is FLOAT64
            and len(model.initial_states) <= model.n
        ):
            return sum((X * (self.Q_K @ X)).sum(axis=0) for X in sweep.states)
        return model.quadratic_forms(self.cost_to_go)

    @cached_property
    def cost_measure(self) -> Scalar:
        """tr((P₀ − Q) Π_U) / dim U: in the poster's setting, the excess cost from the unseen states."""
        model = self.model
        return self.arithmetic.or_infinity(
            self.finite,
            lambda: model.unseen_mean(
                self.arithmetic.inner(self.cost_to_go - model.Q, model.unseen_projector)
            ),
        )
