"""The Riccati equation of the Kalman filter, in any arithmetic."""

from collections.abc import Callable
from typing import NamedTuple

from lqcert.reference.arithmetic import Arithmetic, Matrix


class RiccatiEquation(NamedTuple):
    """A P + P Aᵀ − L W2 Lᵀ + W1 = 0, or A P Aᵀ − P − L (W2 + C P Cᵀ) Lᵀ + W1 = 0, with L the gain of P.

    W12 is the cross covariance of the noises, and enters through the gain; None stands for zero.
    A regulator's equation has (Aᵀ, Bᵀ, Q, R, N) for (A, C, W1, W2, W12), and its gain is K = −Lᵀ.
    """

    arithmetic: Arithmetic
    A: Matrix
    C: Matrix
    W1: Matrix
    W2: Matrix
    discrete: bool
    W12: Matrix | None = None

    def within(
        self, arithmetic: Arithmetic, convert: Callable[[Matrix], Matrix] | None = None
    ) -> "RiccatiEquation":
        convert = convert or arithmetic.matrix
        A, C, W1, W2 = map(convert, (self.A, self.C, self.W1, self.W2))
        W12 = None if self.W12 is None else convert(self.W12)
        return RiccatiEquation(arithmetic, A, C, W1, W2, self.discrete, W12)

    def innovation(self, P: Matrix) -> Matrix:
        """The covariance of y − C x̂ when x − x̂ has covariance P."""
        return self.W2 + self.C @ P @ self.C.mT if self.discrete else self.W2

    def update_gain(self, P: Matrix) -> Matrix:
        """P Cᵀ (W2 + C P Cᵀ)⁻¹, the filter gain of discrete time; in continuous time P Cᵀ W2⁻¹."""
        return P @ self.arithmetic.solve(self.innovation(P), self.C).mT

    def gain(self, P: Matrix) -> Matrix:
        """The L of A − L C: (P Cᵀ + W12) W2⁻¹, or the predictor gain (A P Cᵀ + W12) (W2 + C P Cᵀ)⁻¹."""
        L = self.A @ self.update_gain(P) if self.discrete else self.update_gain(P)
        return L if self.W12 is None else L + self.arithmetic.solve(self.innovation(P), self.W12.mT).mT

    def closed_loop(self, P: Matrix) -> Matrix:
        """F = A − L C, whose Lyapunov operator is the derivative of the residual."""
        return self.A - self.gain(P) @ self.C

    def residual(self, P: Matrix) -> Matrix:
        """The left side, at a symmetric P."""
        AP = self.A @ P
        correlation = self.C @ (AP.mT if self.discrete else P)
        if self.W12 is not None:
            correlation = correlation + self.W12.mT
        reduction = correlation.mT @ self.arithmetic.solve(self.innovation(P), correlation)
        return (AP @ self.A.mT - P if self.discrete else AP + AP.mT) - reduction + self.W1

    def hamiltonian(self) -> Matrix:
        """The matrix whose stable invariant subspace is spanned by [I; P*]."""
        arithmetic, A, C, W1, W2 = self.arithmetic, self.A, self.C, self.W1, self.W2
        m, n = C.shape
        if not self.discrete:
            if self.W12 is not None:
                absorbed = arithmetic.solve(W2, self.W12.mT).mT
                A, W1 = A - absorbed @ C, W1 - absorbed @ self.W12.mT
            return arithmetic.block([[A.mT, -(C.mT @ arithmetic.solve(W2, C))], [-W1, -A]])
        # The Cayley transform of the extended symplectic pencil, which needs no inverse of A or of W2.
        one, zero = arithmetic.eye(n), arithmetic.zeros(n, n)
        W12 = arithmetic.zeros(n, m) if self.W12 is None else self.W12
        total = arithmetic.block([[A.mT + one, zero, C.mT], [-W1, one + A, -W12], [W12.mT, -C, W2]])
        difference = arithmetic.block([[A.mT - one, zero], [-W1, one - A], [W12.mT, C]])
        return arithmetic.solve(total, difference)[: 2 * n, :]
