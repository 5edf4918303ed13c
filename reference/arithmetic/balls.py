"""Ball arithmetic: every result contains the exact one, for all matrices within the operands' balls."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat

from lqcert.reference.arithmetic import spectrum
from lqcert.reference.arithmetic.algebraic import algebraic_sylvester
from lqcert.reference.arithmetic.approx_iterations import approx_inverse
from lqcert.reference.arithmetic.approx_schur import (
    HARMLESS_SPREAD,
    Exponents,
    Floats,
    SchurForm,
    approx_balancing,
)
from lqcert.reference.arithmetic.approx_smith import SmithForm
from lqcert.reference.arithmetic.arb_matrices import ArbArithmetic, NotDefiniteError, on_limbs, rescaled
from lqcert.reference.arithmetic.ball import Ball
from lqcert.reference.arithmetic.base import Dynamics, Matrix, sylvester_residual
from lqcert.reference.arithmetic.dense import DenseMatrix, dense
from lqcert.reference.arithmetic.limb_balls import series_tail
from lqcert.reference.arithmetic.multiprecision import Multiprecision, RefinedDynamics
from lqcert.reference.arithmetic.normal_form import inverse_operator_norm
from lqcert.reference.arithmetic.rough import Rough
from lqcert.reference.errors import PrecisionError, SingularError

_SPARE_BITS = 8


class Balls(ArbArithmetic[Ball]):
    """The arithmetic of proofs, at a working precision of `bits`: each result contains the exact one.

    Its scalars are `Ball`s. What cannot be enclosed at this precision raises `PrecisionError`.

    >>> from lqcert.reference import Balls, riccati
    >>> riccati([[-1]], [[1]], [[1]], [[1]], Balls.for_digits(20))[0, 0]
    [0.4142135623730950488... +/- ...]
    """

    encloses = True

    @cached_property
    def approx(self) -> Multiprecision:
        """The arithmetic that guesses are made in."""
        return Multiprecision(self.bits)

    def to_scalar(self, entry: arb) -> Ball:
        return Ball(entry, self.bits)

    def sqrt(self, value: Ball) -> Ball:
        return value.sqrt()

    def norm(self, M: Matrix) -> Ball:
        return self.inner(M, M).sqrt()

    def _flint_solve(self, A: arb_mat, B: arb_mat) -> DenseMatrix:
        try:
            return self.apply(A.solve, B)
        except ZeroDivisionError:
            raise PrecisionError("a matrix cannot be told from a singular one") from None

    def _limb_inverse(self, A: DenseMatrix) -> DenseMatrix:
        """With E = I − R A for any R, the inverse is R + E R + E² R + …"""
        try:
            R = self.point(approx_inverse(self.approx.matrix(A), self.bits // 2 + 4))
        except SingularError:
            raise PrecisionError("a matrix cannot be told from a singular one") from None
        E = self.eye(A.shape[0]) - R @ A
        return DenseMatrix((R + E @ R).raw.widened(series_tail(E.raw, R.raw)), self)

    def whitener(self, M: Matrix) -> DenseMatrix:
        try:
            return super().whitener(M)
        except NotDefiniteError:
            raise PrecisionError("a matrix cannot be shown to be positive definite") from None

    def exactly(self, formula: Callable[..., Matrix], *operands: Matrix) -> Matrix:
        if any(dense(M).source is None for M in operands):
            return formula(*operands)

        def exact() -> Matrix:
            return formula(*map(self.exact_value, operands))

        if any(map(on_limbs, operands)):
            return DenseMatrix(dense(formula(*operands)).raw, self, source=cache(exact))
        return self.matrix(exact())

    def point(self, guess: Any) -> DenseMatrix:
        """A guess as a matrix of radius zero."""
        return DenseMatrix(self.matrix(guess).raw.mid(), self)

    def symmetric_point(self, guess: Any) -> DenseMatrix:
        """A guess as an exactly symmetric matrix of radius zero."""
        M = self.matrix(guess)
        return self.point((M + M.mT) * 0.5)

    def widen(self, M: Matrix, radius: Ball) -> DenseMatrix:
        """All matrices whose entries are within `radius` of M's."""
        rows, columns = M.shape
        error = radius.hull(-radius).raw
        if on_limbs(M):
            return self.apply(
                lambda X, E: X + E.arranged(_filling(rows, columns)), dense(M).raw, arb_mat([[error]])
            )
        return dense(M) + DenseMatrix(self.build(rows, columns, [error] * (rows * columns)), self)

    def flushed(self, M: Matrix) -> DenseMatrix:
        """M with zero for each entry that cannot be told from zero, whose midpoint is only noise."""
        if on_limbs(M):
            return DenseMatrix(dense(M).raw.flushed(), self)
        return self.from_grid(np.frompyfunc(lambda entry: entry if entry != 0 else 0, 1, 1)(dense(M).grid()))

    def accurate_bits(self, M: Matrix) -> int:
        """About log₂ of the largest entry over the largest radius; huge for an exact matrix."""
        if on_limbs(M):
            largest, radius = dense(M).raw.extremes()
        else:
            entries = dense(M).raw.entries()
            largest, radius = max(map(arb.abs_lower, entries)), max(map(arb.rad, entries))
        return arb(largest, radius).rel_accuracy_bits()

    def dynamics(self, A: Matrix, discrete: bool = False, hint: object = None) -> "ProvedDynamics":
        """`hint` may be a float64 form of a matrix near A, which spares making one."""
        guesser = self.approx.dynamics(self.approx.matrix(A), discrete)
        if isinstance(hint, SmithForm):
            guesser.smith = hint
        elif isinstance(hint, SchurForm):
            guesser.schur = hint
        return ProvedDynamics(self, A, discrete, guesser)


def _filling(rows: int, columns: int) -> Callable[[Any], Any]:
    return lambda entry: np.broadcast_to(entry, (*entry.shape[:-2], rows, columns))


class _Balanced(NamedTuple):
    """The dynamics of the states xᵢ / 2^exponentsᵢ."""

    dynamics: "ProvedDynamics"
    exponents: Exponents


class ProvedDynamics(Dynamics):
    """Encloses solutions by the residual of a guess, and one number κ ≥ ∫ ‖exp(A t)‖²_F dt, or Σ ‖Aᵏ‖²_F.

    The error of a guess with residual R is ∫ exp(A t) R exp(Bᵀ t) dt, so by Cauchy–Schwarz its norm is at
    most ‖R‖ √(κ_A κ_B). A and Aᵀ have the same κ.
    """

    arithmetic: Balls

    def __init__(self, arithmetic: Balls, A: Matrix, discrete: bool, guesser: RefinedDynamics) -> None:
        super().__init__(arithmetic, A, discrete)
        self._guesser = guesser

    @cached_property
    def _balanced(self) -> _Balanced | None:
        """Norms say little about states in very different units, so proofs are made in better ones."""
        exponents = approx_balancing(self._guesser.floats)
        if np.ptp(exponents) <= HARMLESS_SPREAD:
            return None
        dynamics = self.arithmetic.dynamics(rescaled(self.A, -exponents, exponents), self.discrete)
        dynamics._balanced = None
        return _Balanced(dynamics, exponents)

    @property
    def _units(self) -> _Balanced:
        return self._balanced or _Balanced(self, np.zeros(self.A.shape[0], dtype=np.int64))

    def _defect(self, H: Matrix) -> Ball:
        """‖A H + H Aᵀ + I‖, or its discrete twin, for a symmetric H."""
        return self.arithmetic.norm(self.residual(self, H, self.arithmetic.eye(H.shape[0]), symmetric=True))

    def _decay_from(self, factor: Any) -> Ball | None:
        """With H = Z Zᵀ ⪰ 0 and A H + H Aᵀ ⪯ −c I, A is stable and Lyap(A, I) ⪯ H / c."""
        Z = self.arithmetic.point(factor)
        H = Z @ Z.mT
        c = 1 - self._defect(H)
        return self.arithmetic.trace(H) / c if c.is_above(0.5) else None

    @cached_property
    def _quick_decay(self) -> Ball | None:
        for factor in self._guesser.approx_quick_decay_factors():
            if (kappa := self._rough_decay_from(factor)) is not None:
                return kappa
            if (kappa := self._decay_from(factor)) is not None:
                return kappa
        return None

    @np.errstate(all="ignore")
    def _rough_decay_from(self, factor: Floats) -> Ball | None:
        """The same as `_decay_from`, where float64 is enough. tr H is ‖Z‖²."""
        if not on_limbs(self.A):
            return None
        A, Z, identity = Rough.of_limbs(dense(self.A).raw), Rough(factor), Rough(np.eye(len(factor)))
        if not (defect := sylvester_residual(A, A, Z @ Z.mT, identity, self.discrete, True).norm) < 1 / 16:
            return None
        size = self.arithmetic.number(Z.norm)
        return size * size / (1 - self.arithmetic.number(defect))

    @cached_property
    def decay(self) -> Ball:
        """A ball whose upper end is a κ. Having one proves A stable."""
        if self._balanced:
            return self._balanced.dynamics.decay * 4 ** int(np.ptp(self._balanced.exponents))
        kappa = self._quick_decay
        if kappa is None:
            with suppress(SingularError):
                kappa = self._decay_from(self._guesser.approx_decay_factor())
        if kappa is None:
            raise PrecisionError("no witness of stability was found")
        return kappa

    def _grows(self) -> bool:
        """A stable matrix with a defect below 1 has H ≻ 0, and shifting keeps a stable matrix stable."""
        witness = self._guesser.approx_growth_witness()
        if witness is None:
            return False
        balls = self.arithmetic
        shift = abs(balls.number(witness[0]))
        H, v = balls.symmetric_point(witness[1]), balls.point(witness[2])
        A = self.A * (1 / (1 + shift)) if self.discrete else self.A - balls.eye(H.shape[0]) * shift
        return balls.dynamics(A, self.discrete)._defect(H).is_below(1) and (v @ H @ v.mT)[0, 0].is_below(0)

    @cached_property
    def evidently_stable(self) -> bool | None:
        """The proved answer where float64 finds a witness either way, and otherwise None."""
        if self._balanced:
            return self._balanced.dynamics.evidently_stable
        if self._quick_decay is not None:
            return True
        return False if self._grows() else None

    @cached_property
    def stable(self) -> bool:
        if self.evidently_stable is not None:
            return self.evidently_stable
        if (exact := self.arithmetic.exact_value(self.A)) is not None:
            return spectrum.is_stable(exact, self.discrete)
        return self.decay is not None

    @cached_property
    def adjoint(self) -> "ProvedDynamics":
        adjoint = ProvedDynamics(self.arithmetic, self.A.mT, self.discrete, self._guesser.adjoint)
        adjoint.stable = self.stable
        adjoint._balanced = None
        if self._balanced:
            self._balanced.dynamics.stable = self.stable
            adjoint._balanced = _Balanced(self._balanced.dynamics.adjoint, -self._balanced.exponents)
        if self.stable:
            adjoint.decay = self.decay
        return adjoint

    def sylvester(self, other: "ProvedDynamics", W: Matrix, *, symmetric: bool = False) -> Matrix:
        balls = self.arithmetic
        if self._balanced or other._balanced:
            (first, rows), (second, columns) = self._units, other._units
            first.stable, second.stable = self.stable, other.stable
            X = first.sylvester(second, rescaled(W, -rows, -columns), symmetric=symmetric)
            return rescaled(X, rows, columns)
        if self.stable and other.stable:
            gain: Ball | None = (self.decay * other.decay).sqrt()
        else:
            gain = inverse_operator_norm(balls, self.A, self.discrete) if other is self else None
        if gain is None:
            return algebraic_sylvester(balls, self, other, W)
        try:
            # A guess need be no better than the data.
            bits = min(balls.bits, max(balls.accurate_bits(W), 0) + _SPARE_BITS) if on_limbs(W) else None
            guess = self._guesser.sylvester(
                other._guesser, balls.approx.matrix(W), symmetric=symmetric, bits=bits
            )
        except SingularError:
            raise PrecisionError("the equation is singular to working precision") from None
        X = balls.symmetric_point(guess) if symmetric else balls.point(guess)
        return balls.widen(X, balls.norm(self.residual(other, X, W, symmetric=symmetric)) * gain)

    def lyapunov(self, W: Matrix) -> Matrix:
        return self.sylvester(self, W, symmetric=True)
