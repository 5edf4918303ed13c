"""The closed loop of a plant and a static or dynamic controller, in any arithmetic."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from lqcert.reference.arithmetic import Arithmetic, Dynamics, Matrix


class Compensator(NamedTuple):
    """ξ′ = A_K ξ + B_K y, u = C_K ξ + D_K y, or a gradient with respect to these, in some arithmetic."""

    A_K: Matrix
    B_K: Matrix
    C_K: Matrix
    D_K: Matrix


@dataclass(frozen=True)
class Loop:
    """A controller of order q is the static gain Θ = [[D_K, C_K], [B_K, A_K]] on a plant with q more states.

    `A`, `B` and `C` are those of that larger plant: diag(A, 0), diag(B, I) and diag(C, I). The true states,
    inputs and measurements come first. State feedback has q = 0, C = I and Θ = K.
    """

    arithmetic: Arithmetic
    A: Matrix
    B: Matrix
    C: Matrix
    Theta: Matrix
    discrete: bool
    order: int = 0

    @classmethod
    def static(cls, arithmetic: Arithmetic, A: Matrix, B: Matrix, K: Matrix, discrete: bool) -> "Loop":
        A, B, K = map(arithmetic.matrix, (A, B, K))
        return cls(arithmetic, A, B, arithmetic.eye(A.shape[0]), K, discrete)

    @classmethod
    def dynamic(
        cls, arithmetic: Arithmetic, A: Matrix, B: Matrix, C: Matrix, controller: Compensator, discrete: bool
    ) -> "Loop":
        A_K, B_K, C_K, D_K = map(arithmetic.matrix, controller)
        q, zeros = A_K.shape[0], arithmetic.zeros

        def extended(M: Matrix, corner: Matrix) -> Matrix:
            rows, columns = M.shape
            return arithmetic.block([[arithmetic.matrix(M), zeros(rows, q)], [zeros(q, columns), corner]])

        A, B, C = extended(A, zeros(q, q)), extended(B, arithmetic.eye(q)), extended(C, arithmetic.eye(q))
        return cls(arithmetic, A, B, C, arithmetic.block([[D_K, C_K], [B_K, A_K]]), discrete, q)

    def within(self, arithmetic: Arithmetic) -> "Loop":
        """An exact loop in another arithmetic. Balls can still prove it only marginally stable."""
        A, B, C, Theta = map(arithmetic.matrix, (self.A, self.B, self.C, self.Theta))
        return replace(self, arithmetic=arithmetic, A=A, B=B, C=C, Theta=Theta)

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of the plant's own states, inputs and measurements."""
        return self.A.shape[0] - self.order, self.B.shape[1] - self.order, self.C.shape[0] - self.order

    @cached_property
    def F(self) -> Matrix:
        """A + B Θ C, the dynamics of the plant's state and the controller's."""
        return self.arithmetic.exactly(lambda A, B, T, C: A + B @ T @ C, self.A, self.B, self.Theta, self.C)

    @cached_property
    def control(self) -> Matrix:
        """The matrix that gives u from both states, if the measurements have no noise."""
        return self.Theta[: self.sizes[1], :] @ self.C

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.arithmetic.dynamics(self.F, self.discrete)

    def parts(self, Theta: Matrix) -> Compensator:
        """The blocks of a matrix that is shaped like Θ."""
        _, m, p = self.sizes
        return Compensator(Theta[m:, p:], Theta[m:, :p], Theta[:m, p:], Theta[:m, :p])
