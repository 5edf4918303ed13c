"""Sums over the horizon, for a closed loop F with the stage weight Q_K.

Throughout, Σₕ = Fʰ Σ₀ Fʰᵀ, and Pₕ = Q_K + Fᵀ Pₕ₊₁ F with P_H = Q_K.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from lqcert.reference.arithmetic import Matrix, Scalar
from lqcert.reference.control.model import LQRModel
from lqcert.reference.feedback import FeedbackEvaluation

# A horizon is cut into 64 bands up to this order, and into fewer above it, as each costs a few products.
_SMALL_ORDER = 16
_BAND_WORK = 64 * _SMALL_ORDER


class PowerSum:
    """Σ_{h<terms} Fʰ W Fʰᵀ for terms ≥ 1, and F to that power, by doubling the terms and adding one."""

    def __init__(self, F: Matrix, W: Matrix, terms: int) -> None:
        self.F = F
        self._stages: list[tuple[bool, Matrix, Matrix]] = []
        total, power = W, F
        for doubles in (stage for bit in f"{terms:b}"[1:] for stage in (True, False)[: 1 + int(bit)]):
            factor = power if doubles else F
            moved = factor @ total
            self._stages.append((doubles, power, moved))
            total, power = (total if doubles else W) + moved @ factor.mT, factor @ power
        self.total: Matrix = total
        self.power: Matrix = power

    def half_derivative(self, P: Matrix) -> Matrix:
        """Half the derivative of tr(P · total) with respect to F, by reverse-mode differentiation."""
        by_F = by_power = self.F * 0
        for doubles, power, moved in reversed(self._stages):
            by_factor = P @ moved + by_power @ power.mT
            if doubles:
                P, by_power = P + power.mT @ P @ power, by_factor + power.mT @ by_power
            else:
                P, by_power, by_F = self.F.mT @ P @ self.F, self.F.mT @ by_power, by_F + by_factor
        return by_F + by_power


class Sweep:
    """A finite horizon, by doubling. A ball widens with each product, so few stages keep it narrow."""

    def __init__(self, model: LQRModel, F: Matrix, Q_K: Matrix) -> None:
        self.model, self.arithmetic, self.F, self.Q_K = model, model.arithmetic, F, Q_K

    @cached_property
    def _sum(self) -> PowerSum:
        return PowerSum(self.F, self.model.Sigma0, int(self.model.horizon) + 1)

    @cached_property
    def Sigma(self) -> Matrix:
        """The sum of the Σₕ."""
        return self._sum.total

    @cached_property
    def sensitivity(self) -> Matrix:
        """Σ_{h<H} Pₕ₊₁ F Σₕ, which is half the derivative of the cost with respect to F."""
        return self._sum.half_derivative(self.Q_K)

    @property
    def cost(self) -> Scalar:
        return self.arithmetic.inner(self.Q_K, self.Sigma)

    @property
    def state_costs(self) -> Any:
        return self.model.quadratic_forms(self.P0)

    @cached_property
    def P1(self) -> Matrix:
        horizon = int(self.model.horizon)
        return PowerSum(self.F.mT, self.Q_K, horizon).total if horizon else self.F * 0

    @cached_property
    def P0(self) -> Matrix:
        return self.Q_K + self.F.mT @ self.P1 @ self.F

    def bands(self) -> Iterable[tuple[Matrix, Matrix]]:
        """Pairs (Pₕ₊₁, Σₕ). A long horizon is cut into bands, each with its summed Σₕ and last Pₕ₊₁."""
        model, F = self.model, self.F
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


class Steady(Sweep):
    """The infinite horizon, where every Pₕ is the feedback problem's P_K."""

    def __init__(self, model: LQRModel, feedback: FeedbackEvaluation) -> None:
        super().__init__(model, feedback.F, feedback.Q_K)
        self._feedback = feedback

    @cached_property
    def Sigma(self) -> Matrix:
        return self._feedback.Sigma

    @cached_property
    def P0(self) -> Matrix:
        return self._feedback.P

    @cached_property
    def P1(self) -> Matrix:
        return self.P0

    @cached_property
    def sensitivity(self) -> Matrix:
        return self.P0 @ self.F @ self.Sigma

    def bands(self) -> Iterable[tuple[Matrix, Matrix]]:
        return [(self.P0, self.Sigma)]
