"""Sylvester equations by field operations alone, in O(n^3.5) of them, whatever the spectrum."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

from lqcert.reference.arithmetic.base import Dynamics, Matrix, coupled_matrix
from lqcert.reference.arithmetic.dense import DenseArithmetic, DenseMatrix, S, dense


def algebraic_sylvester(
    arithmetic: DenseArithmetic[Any], first: Dynamics, second: Dynamics, W: Matrix
) -> DenseMatrix:
    """X = −q(A)⁻¹ q(M)₁₂, for the M of `coupled_matrix` and the characteristic polynomial q of −Bᵀ.

    By Cayley–Hamilton q(−Bᵀ) = 0, and q(A) is singular exactly when the equation is.
    """
    n = W.shape[0]
    M, corner = coupled_matrix(first, second, W)
    coefficients = arithmetic.characteristic_polynomial(corner)
    # Horner's rule in M^stride (Paterson–Stockmeyer) needs about 2√degree products, of the top rows alone.
    stride = math.isqrt(len(coefficients))
    powers = [arithmetic.eye(M.shape[0]), M]
    while len(powers) <= stride:
        powers.append(powers[-1] @ M)
    tops = [power[:n, :] for power in powers[:stride]]
    total = arithmetic.zeros(n, M.shape[0])
    for start in reversed(range(0, len(coefficients), stride)):
        total = total @ powers[stride]
        for coefficient, top in zip(coefficients[start : start + stride], tops, strict=False):
            total = total + top * coefficient
    return -arithmetic.solve(total[:, :n], total[:, n:])


class FieldArithmetic(DenseArithmetic[S]):
    """An arithmetic without rounding."""

    @abstractmethod
    def is_stable(self, A: Matrix, discrete: bool) -> bool: ...

    def is_zero(self, M: Matrix) -> bool:
        return all(entry == 0 for entry in dense(M).raw.entries())

    def dynamics(self, A: Matrix, discrete: bool = False) -> Dynamics:
        return AlgebraicDynamics(self, A, discrete)


class AlgebraicDynamics(Dynamics):
    arithmetic: FieldArithmetic[Any]

    @cached_property
    def stable(self) -> bool:
        return self.arithmetic.is_stable(self.A, self.discrete)

    def sylvester(self, other: Dynamics, W: Matrix) -> Matrix:
        return algebraic_sylvester(self.arithmetic, self, other, W)
