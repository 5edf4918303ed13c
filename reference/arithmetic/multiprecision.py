"""Floating point at any precision, with mpmath's numbers as scalars. Nothing here is proved."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import arb, arb_mat
from scipy.linalg import lapack

from lqcert.reference.arithmetic import spectrum
from lqcert.reference.arithmetic.algebraic import algebraic_sylvester
from lqcert.reference.arithmetic.approx_iterations import (
    approx_floats,
    approx_inverse,
    approx_refine,
    approx_sign,
    approx_size,
    times_power_of_two,
)
from lqcert.reference.arithmetic.approx_schur import Floats, SchurForm, approx_schur, is_clear
from lqcert.reference.arithmetic.approx_smith import SMITH_ORDER, SmithForm, approx_smith
from lqcert.reference.arithmetic.arb_matrices import ArbArithmetic
from lqcert.reference.arithmetic.base import Dynamics, Matrix, Scalar, coupled_matrix
from lqcert.reference.arithmetic.dense import DenseMatrix, dense
from lqcert.reference.errors import SingularError

# Far from every simple fraction, so that no two shifted eigenvalues mirror each other.
_SHIFT_FRACTION = 0.6180339887


class Multiprecision(ArbArithmetic[Scalar]):
    """Floating point with `bits` of precision. Unlike `Balls`, it keeps no bound on its errors.

    It takes mpmath's matrices, `to_mpmath` gives them back, and scalars are of the private mpmath `context`.
    FLINT holds the matrices, as its products are a hundred times faster than mpmath's.

    >>> from lqcert.reference import Multiprecision, lyapunov
    >>> print(lyapunov([[-3]], [[2]], Multiprecision.for_digits(30))[0, 0])
    0.33333333333333333333333333333
    """

    @cached_property
    def context(self) -> Any:
        import mpmath

        context = mpmath.MPContext()
        context.prec = self.bits
        return context

    def apply(self, operation: Callable[..., Any], *operands: Any) -> DenseMatrix:
        return DenseMatrix(super().apply(operation, *operands).raw.mid(), self)

    def matrix(self, data: Any) -> DenseMatrix:
        if isinstance(data, DenseMatrix) and data.arithmetic is self:
            return data
        M = super().matrix(data)
        return DenseMatrix(M.raw.mid(), self, M.source)

    def to_scalar(self, entry: arb) -> Scalar:
        if not entry.is_finite():
            return self.context.nan
        return self.context.mpf(tuple(map(int, entry.mid().man_exp())))

    def to_mpmath(self, M: Matrix) -> Any:
        return self.context.matrix(dense(M).tolist())

    def sqrt(self, value: Scalar) -> Scalar:
        return self.context.sqrt(value)

    def _flint_solve(self, A: arb_mat, B: arb_mat) -> DenseMatrix:
        try:
            return self.apply(lambda: A.solve(B, algorithm="approx"))
        except ZeroDivisionError:
            raise SingularError("the matrix is singular to working precision") from None

    def _limb_inverse(self, A: DenseMatrix) -> DenseMatrix:
        return dense(approx_inverse(A, self.bits - 8))

    def dynamics(self, A: Matrix, discrete: bool = False) -> "RefinedDynamics":
        return RefinedDynamics(self, A, discrete)


class RefinedDynamics(Dynamics):
    """Factors once in float64 and refines. Where that stalls, works in high precision throughout."""

    arithmetic: Multiprecision

    @cached_property
    def floats(self) -> Floats:
        return approx_floats(self.A)

    @cached_property
    def smith(self) -> SmithForm | None:
        return approx_smith(self.floats, self.discrete) if len(self.floats) >= SMITH_ORDER else None

    @cached_property
    def schur(self) -> SchurForm | None:
        if not np.isfinite(self.floats).all():
            return None
        with np.errstate(all="ignore"):
            return approx_schur(self.floats, self.discrete, balance=True)

    @cached_property
    def stable(self) -> bool:
        if self.schur and is_clear(self.schur.excess, np.abs(self.floats).max()):
            return bool(self.schur.excess < 0)
        exact = self.arithmetic.exact_value(self.A) or self.arithmetic.midpoints(self.A)
        return spectrum.is_stable(exact, self.discrete)

    @cached_property
    def adjoint(self) -> "RefinedDynamics":
        adjoint = type(self)(self.arithmetic, self.A.mT, self.discrete)
        adjoint.smith = self.smith and self.smith.adjoint()
        if not self.smith:
            adjoint.schur = self.schur and self.schur.adjoint()
        return adjoint

    def _float_solvers(self, other: "RefinedDynamics") -> Iterator[Callable[..., Floats]]:
        if self.smith and other.smith:
            shift = self.smith.shift
            same = other.smith.shift == shift
            if partner := other.smith if same else approx_smith(other.floats, self.discrete, shift):
                yield partial(self.smith.sylvester, partner)
        if self.schur and other.schur:
            yield partial(self.schur.sylvester, other.schur)

    def sylvester(
        self, other: "RefinedDynamics", W: Matrix, *, symmetric: bool = False, bits: int | None = None
    ) -> Matrix:
        def update(X: Matrix, step: Matrix, residual: Matrix) -> Matrix:
            within, lower = dense(step).arithmetic, self
            if within is not self.arithmetic:
                lower = RefinedDynamics(within, within.matrix(self.A), self.discrete)
            return lower.residual(other, step, residual, symmetric=symmetric)

        for solver in self._float_solvers(other):
            zero = (Multiprecision(bits) if bits else self.arithmetic).zeros(*W.shape)
            X, converged = approx_refine(zero, W, partial(solver, symmetric=symmetric), update)
            if converged:
                return X
        X = self._without_floats(other, W)
        return times_power_of_two(X + X.mT, -1) if symmetric else X

    def lyapunov(self, W: Matrix) -> Matrix:
        return self.sylvester(self, W, symmetric=True)

    def _without_floats(self, other: "RefinedDynamics", W: Matrix) -> Matrix:
        # This path is taken on ill-conditioned equations, which cost many of the working bits.
        wide = Multiprecision(2 * self.arithmetic.bits + 64)
        first, second = (wide.dynamics(wide.matrix(d.A), self.discrete) for d in (self, other))
        n, k = W.shape
        size = approx_size(W)
        if size == -np.inf:
            return self.arithmetic.zeros(n, k)
        # A large W would dominate the norms that scale the iteration.
        shift = round(size) + wide.bits
        W = times_power_of_two(wide.matrix(W), -shift)
        sign = approx_sign(wide, coupled_matrix(first, second, W)[0], wide.bits)
        both_stable = approx_size(sign[:n, :n] + wide.eye(n)) < -8 > approx_size(sign[n:, n:] - wide.eye(k))
        if both_stable:
            return times_power_of_two(self.arithmetic.matrix(sign[:n, n:]), shift - 1)
        return times_power_of_two(self.arithmetic.matrix(algebraic_sylvester(wide, first, second, W)), shift)

    # Witnesses for `balls` to check. A bad one can cost a proof, but never falsify one.

    def approx_quick_decay_factors(self) -> Iterator[Floats]:
        """Matrices Z with Z Zᵀ ≈ Lyap(A, I), from float64 alone."""
        if self.smith or (self.schur and self.schur.excess < 0):
            for solver in self._float_solvers(self):
                with np.errstate(all="ignore"):
                    Z, failed = lapack.dpotrf(solver(np.eye(len(self.floats)), symmetric=True), lower=True)
                if not failed and np.isfinite(Z).all():
                    yield Z

    def approx_decay_factor(self) -> Matrix:
        """The same at full precision."""
        arithmetic = self.arithmetic
        return arithmetic.inv(arithmetic.whitener(self.lyapunov(arithmetic.eye(self.A.shape[0]))))

    def approx_growth_witness(self) -> tuple[float, Floats, Floats] | None:
        """δ ≥ 0, H ≈ Lyap(A − δ I, I) or Lyap(A / (1 + δ), I), and a row v with v H vᵀ < 0."""
        if not (self.schur and self.schur.excess > 0):
            return None
        A, shift = self.floats, float(self.schur.excess) * _SHIFT_FRACTION
        with np.errstate(all="ignore"):
            shifted = A / (1 + shift) if self.discrete else A - shift * np.eye(len(A))
            if not np.isfinite(shifted).all():
                return None
            H = approx_schur(shifted, self.discrete, balance=True).lyapunov(np.eye(len(A)))
        return (shift, H, np.linalg.eigh(H)[1][:, :1].T) if np.isfinite(H).all() else None
