"""The Riccati equation of the Kalman filter, in any arithmetic."""

from typing import Any, NamedTuple

from lqcert.reference.arithmetic import Arithmetic, Matrix


class RiccatiEquation(NamedTuple):
    """A P + P Aᵀ − L W2 Lᵀ + W1 = 0, or A P Aᵀ − P − L (W2 + C P Cᵀ) Lᵀ + W1 = 0, with L the gain of P."""

    arithmetic: Any
    A: Matrix
    C: Matrix
    W1: Matrix
    W2: Matrix
    discrete: bool

    def within(self, arithmetic: Arithmetic) -> "RiccatiEquation":
        A, C, W1, W2 = (arithmetic.matrix(M) for M in (self.A, self.C, self.W1, self.W2))
        return RiccatiEquation(arithmetic, A, C, W1, W2, self.discrete)

    def innovation(self, P: Matrix) -> Matrix:
        """The covariance of y − C x̂ when x − x̂ has covariance P."""
        return self.W2 + self.C @ P @ self.C.mT if self.discrete else self.W2

    def update_gain(self, P: Matrix) -> Matrix:
        """P Cᵀ (W2 + C P Cᵀ)⁻¹, the filter gain; in continuous time P Cᵀ W2⁻¹, the only gain."""
        return P @ self.arithmetic.solve(self.innovation(P), self.C).mT

    def gain(self, P: Matrix) -> Matrix:
        """The L of A − L C: in discrete time the predictor gain, A times the filter gain."""
        return self.A @ self.update_gain(P) if self.discrete else self.update_gain(P)

    def closed_loop(self, P: Matrix) -> Matrix:
        """F = A − L C, whose Lyapunov operator is the derivative of the residual."""
        return self.A - self.gain(P) @ self.C

    def residual(self, P: Matrix) -> Matrix:
        """The left side, at a symmetric P."""
        AP = self.A @ P
        seen = self.C @ (AP.mT if self.discrete else P)
        learned = seen.mT @ self.arithmetic.solve(self.innovation(P), seen)
        return (AP @ self.A.mT - P if self.discrete else AP + AP.mT) - learned + self.W1

    def hamiltonian(self) -> Matrix:
        """The matrix whose stable invariant subspace is spanned by [I; P*]."""
        arithmetic, A = self.arithmetic, self.A
        S = self.C.mT @ arithmetic.solve(self.W2, self.C)
        if not self.discrete:
            return arithmetic.block([[A.mT, -S], [-self.W1, -A]])
        # The Cayley transform of the symplectic pencil, which needs no inverse of A.
        identity = arithmetic.eye(A.shape[-1])
        total = arithmetic.block([[A.mT + identity, S], [-self.W1, identity + A]])
        difference = arithmetic.block([[A.mT - identity, -S], [-self.W1, identity - A]])
        return arithmetic.solve(total, difference)
