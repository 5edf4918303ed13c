"""Forward derivatives in any arithmetic: each quantity carries its rate of change along one direction."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from lqcert.reference.arithmetic.base import Arithmetic, Dynamics, Scalar


@dataclass(frozen=True)
class Dual:
    """value + ε rate, with ε² = 0, for a scalar or a matrix."""

    value: Any
    rate: Any
    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def mT(self) -> "Dual":
        return Dual(self.value.mT, self.rate.mT)

    def __getitem__(self, index: Any) -> "Dual":
        return Dual(self.value[index], self.rate[index])

    def __add__(self, other: "Dual") -> "Dual":
        return Dual(self.value + other.value, self.rate + other.rate)

    def __sub__(self, other: "Dual") -> "Dual":
        return Dual(self.value - other.value, self.rate - other.rate)

    def __neg__(self) -> "Dual":
        return Dual(-self.value, -self.rate)

    def __matmul__(self, other: "Dual") -> "Dual":
        return _product(operator.matmul, self, other)

    def __mul__(self, factor: Any) -> "Dual":
        if isinstance(factor, Dual):
            return _product(operator.mul, self, factor)
        return Dual(self.value * factor, self.rate * factor)

    __rmul__ = __mul__

    def __rtruediv__(self, constant: int) -> "Dual":
        return Dual(constant / self.value, -constant * self.rate / (self.value * self.value))


def _product(times: Callable[[Any, Any], Any], left: Dual, right: Dual) -> Dual:
    return Dual(times(left.value, right.value), times(left.rate, right.value) + times(left.value, right.rate))


class Duals(Arithmetic):
    """Plain data is constant. The rates are as exact, or as well enclosed, as the values."""

    def __init__(self, base: Arithmetic) -> None:
        self.base = base

    def moving(self, value: Any, rate: Any) -> Dual:
        return Dual(self.base.matrix(value), self.base.matrix(rate))

    def matrix(self, data: Any) -> Dual:
        if isinstance(data, Dual):
            return data
        value = self.base.matrix(data)
        return Dual(value, self.base.zeros(*value.shape[-2:]))

    def number(self, value: Any) -> Dual:
        return value if isinstance(value, Dual) else Dual(self.base.number(value), self.base.number(0))

    def eye(self, n: int) -> Dual:
        return self.matrix(self.base.eye(n))

    def zeros(self, rows: int, columns: int) -> Dual:
        return self.matrix(self.base.zeros(rows, columns))

    def block(self, blocks: Sequence[Sequence[Dual]]) -> Dual:
        values, rates = ([[getattr(M, part) for M in row] for row in blocks] for part in ("value", "rate"))
        return Dual(self.base.block(values), self.base.block(rates))

    def solve(self, A: Dual, B: Dual) -> Dual:
        X = self.base.solve(A.value, B.value)
        return Dual(X, self.base.solve(A.value, B.rate - A.rate @ X))

    def trace(self, M: Dual) -> Scalar:
        return Dual(self.base.trace(M.value), self.base.trace(M.rate))

    def inner(self, M: Dual, N: Dual) -> Scalar:
        return _product(self.base.inner, M, N)

    def dynamics(self, A: Dual, discrete: bool = False) -> Dynamics:
        return DualDynamics(self, A, self.base.dynamics(A.value, discrete))


class DualDynamics(Dynamics):
    arithmetic: Duals
    A: Dual

    def __init__(self, arithmetic: Duals, A: Dual, still: Dynamics) -> None:
        super().__init__(arithmetic, A, still.discrete)
        self.still = still

    @property
    def stable(self) -> Any:
        return self.still.stable

    @property
    def adjoint(self) -> Dynamics:
        return DualDynamics(self.arithmetic, self.A.mT, self.still.adjoint)

    def sylvester(self, other: "DualDynamics", W: Dual) -> Dual:
        """The rate solves the same equation, driven by the rate of the residual with X held still."""
        X = self.still.sylvester(other.still, W.value)
        drive = self.arithmetic.matrix(self.residual(other, self.arithmetic.matrix(X), W)).rate
        return Dual(X, self.still.sylvester(other.still, drive))
