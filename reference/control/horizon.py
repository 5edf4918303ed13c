"""Three ways to sum over the horizon, for a closed loop F with the stage weight Q_K.

With Σₕ = Fʰ Σ₀ Fʰᵀ and Pₕ = Q_K + Fᵀ Pₕ₊₁ F, each gives J = Σₕ tr(Q_K Σₕ), the sum of the Σₕ, and
`sensitivity` = Σₕ Pₕ₊₁ F Σₕ, which is half the derivative of J with respect to F.
"""

from abc import ABC, abstractmethod
from functools import cached_property, reduce
from operator import add
from typing import TYPE_CHECKING, Any

from lqcert.reference.arithmetic import Dynamics, Matrix, Scalar
from lqcert.reference.errors import NoSolutionError

if TYPE_CHECKING:
    from lqcert.reference.control.model import LQRModel


class Sweep(ABC):
    def __init__(self, model: "LQRModel", F: Matrix, Q_K: Matrix) -> None:
        self.model = model
        self.arithmetic = model.arithmetic
        self.F = F
        self.Q_K = Q_K

    @property
    def finite(self) -> Any:
        """Whether the cost is finite; an array of answers for a batch."""
        return True

    @property
    @abstractmethod
    def Sigma(self) -> Matrix: ...

    @property
    @abstractmethod
    def sensitivity(self) -> Matrix: ...

    @property
    def cost(self) -> Scalar:
        return self.arithmetic.inner(self.Q_K, self.Sigma)


class Rollout(Sweep):
    """Follows the states forward and their costates back, in H steps.

    It never squares a state, so in float64 it keeps the digits of one that the controller nearly cancels.
    """

    @cached_property
    def states(self) -> list[Matrix]:
        """X₀ to X_H, with one column for each initial state."""
        states = [self.model.X0]
        for _ in range(int(self.model.horizon)):
            states.append(self.F @ states[-1])
        return states

    @cached_property
    def _weighted(self) -> list[Matrix]:
        return [self.Q_K @ X for X in self.states]

    @property
    def cost(self) -> Scalar:
        return reduce(add, map(self.arithmetic.inner, self.states, self._weighted)) * self.model.share

    @cached_property
    def Sigma(self) -> Matrix:
        return self.arithmetic.scale(self.model.share, reduce(add, (X @ X.mT for X in self.states)))

    @cached_property
    def sensitivity(self) -> Matrix:
        costate, total = self._weighted[-1], self.F * 0
        for X, weighted in zip(self.states[-2::-1], self._weighted[-2::-1], strict=True):
            total = total + costate @ X.mT
            costate = weighted + self.F.mT @ costate
        return self.arithmetic.scale(self.model.share, total)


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

    def pull_back(self, P: Matrix) -> Matrix:
        """Half the derivative of tr(P · total) with respect to F, by undoing the stages one by one."""
        by_F = by_power = self.F * 0
        for doubles, power, moved in reversed(self._stages):
            by_factor = P @ moved + by_power @ power.mT
            if doubles:
                P, by_power = P + power.mT @ P @ power, by_factor + power.mT @ by_power
            else:
                P, by_power, by_F = self.F.mT @ P @ self.F, self.F.mT @ by_power, by_F + by_factor
        return by_F + by_power


class Doubling(Sweep):
    """Takes about log₂ H stages. A ball widens with each product, so this also keeps enclosures narrow."""

    @cached_property
    def _sum(self) -> PowerSum:
        return PowerSum(self.F, self.model.Sigma0, int(self.model.horizon) + 1)

    @property
    def Sigma(self) -> Matrix:
        return self._sum.total

    @cached_property
    def sensitivity(self) -> Matrix:
        return self._sum.pull_back(self.Q_K)


class Steady(Sweep):
    """The infinite horizon, by two Lyapunov equations. A loop that is not stable has an infinite cost."""

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.arithmetic.dynamics(self.F, discrete=True)

    @property
    def finite(self) -> Any:
        return self.dynamics.stable

    @property
    def _stable_dynamics(self) -> Dynamics:
        if self.finite is False:
            raise NoSolutionError("A + B K is not stable, so the cost over an infinite horizon is infinite")
        return self.dynamics

    @cached_property
    def Sigma(self) -> Matrix:
        return self._stable_dynamics.lyapunov(self.model.Sigma0)

    @cached_property
    def P(self) -> Matrix:
        return self._stable_dynamics.adjoint.lyapunov(self.Q_K)

    @cached_property
    def sensitivity(self) -> Matrix:
        return self.P @ self.F @ self.Sigma
