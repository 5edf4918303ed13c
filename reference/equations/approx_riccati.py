"""Suggests the stabilising solution of a Riccati equation. Nothing here is proved."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Matrix, Multiprecision
from lqcert.reference.arithmetic.approx_iterations import (
    FLOAT_BITS,
    approx_floats,
    approx_refine,
    approx_sign,
    approx_size,
    times_power_of_two,
)
from lqcert.reference.arithmetic.approx_schur import Exponents, SchurForm, approx_balancing, approx_schur
from lqcert.reference.arithmetic.approx_smith import (
    SMITH_ORDER,
    SmithForm,
    approx_float_inverse,
    approx_shift,
    approx_smith,
)
from lqcert.reference.arithmetic.arb_matrices import on_limbs
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.errors import PrecisionError, SingularError

_FLOAT_NEWTON_STEPS = 30
_FLOAT_SIGN_BITS = 40
_DOUBLINGS = 40
_SPARE_BITS = 10


class Guess(NamedTuple):
    """A solution, and the float64 solver of the equation's derivative there."""

    P: Matrix
    derivative: SchurForm | SmithForm | None = None


def approx_solutions(
    equation: RiccatiEquation, bits: int, before_slow: Callable[[], None]
) -> Iterator[Guess]:
    """Guesses for this many bits: cheap ones, and then a slow one."""
    for start in (_by_doubling, _by_newton)[equation.A.shape[0] < SMITH_ORDER :]:
        with suppress(PrecisionError, SingularError):
            with np.errstate(all="ignore"):
                guess = _refined(equation.within(Multiprecision(bits)), bits, start)
            yield guess
    before_slow()
    wide = Multiprecision(2 * bits)
    with suppress(PrecisionError, SingularError):
        yield Guess(_by_sign(equation.within(wide), wide.bits))


def approx_units(equation: RiccatiEquation) -> tuple[Exponents, Exponents]:
    """Exponents of units for the states and the measurements that balance the Hamiltonian."""
    A, C, W1, W2 = (np.abs(approx_floats(M)) for M in (equation.A, equation.C, equation.W1, equation.W2))
    with np.errstate(all="ignore"):
        noise = np.where(W2.diagonal() > 0, W2.diagonal(), (C @ W1 @ C.T).diagonal())
        sensors = np.frexp(noise)[1].astype(np.int64) // 2
        C = np.ldexp(C, -sensors[:, None])
        both = approx_balancing(np.block([[A, W1], [C.T @ C, A.T]]))
    return (both[: len(A)] - both[len(A) :]) // 2, sensors


def _by_sign(equation: RiccatiEquation, bits: int) -> Matrix:
    """(sign(H) + I) [I; P] = 0 for the Hamiltonian H."""
    arithmetic, n = equation.arithmetic, equation.A.shape[0]
    # Dividing all noises by one number divides P by it; this one balances the Hamiltonian.
    process, sensor = approx_size(equation.W1), approx_size(equation.W2) - 2 * approx_size(equation.C)
    if equation.discrete:
        sensor = max(sensor, process)
    shift = round((process + sensor) / 2) if math.isfinite(process + sensor) else 0
    scaled = equation.within(arithmetic, lambda M: times_power_of_two(M, -shift))._replace(
        A=equation.A, C=equation.C
    )
    Z = approx_sign(arithmetic, scaled.hamiltonian(), bits) + arithmetic.eye(2 * n)
    left, right = Z[:, :n], Z[:, n:]
    basis: Matrix = np.linalg.qr(right).Q if isinstance(right, np.ndarray) else right
    P = -arithmetic.solve(basis.mT @ right, basis.mT @ left)
    return times_power_of_two(P + P.mT, shift - 1)


def _refined(equation: RiccatiEquation, bits: int, begin: Callable[[RiccatiEquation], Guess]) -> Guess:
    start, derivative = begin(equation.within(FLOAT64, approx_floats))
    assert derivative is not None
    P: Matrix = Multiprecision(bits).of_floats(approx_floats(start), FLOAT_BITS)
    size = approx_size(start)

    def residual_at(P: Matrix, known: float) -> Matrix:
        """With just the bits that the next correction can use, as the cost of limbs grows as their square."""
        if not on_limbs(P) or (useful := known + FLOAT_BITS + _SPARE_BITS) >= bits:
            return equation.residual(P)
        lower = Multiprecision(int(useful))
        return equation.within(lower).residual(lower.matrix(P))

    def update(P: Matrix, step: Matrix, residual: Matrix) -> Matrix:
        return residual_at(P, max(size - approx_size(step), 0) + FLOAT_BITS)

    residual = residual_at(P, FLOAT_BITS)
    P, converged = approx_refine(P, residual, derivative.lyapunov, update, size=size)
    # Rounding in the residual ends the progress early, by as many bits as the condition number has.
    if converged or approx_size(equation.residual(P)) < approx_size(residual) + 80 - bits:
        return Guess(P, derivative)
    raise PrecisionError("refinement from float64 stalls")


def _by_doubling(equation: RiccatiEquation) -> Guess:
    """The structure-preserving doubling algorithm. It needs W2⁻¹, and noise on each unstable mode."""
    hamiltonian, n = approx_floats(equation._replace(discrete=False).hamiltonian()), equation.A.shape[0]
    A, G, P, identity = hamiltonian[:n, :n], -hamiltonian[:n, n:], -hamiltonian[n:, :n], np.eye(n)
    if not equation.discrete:
        shift = approx_shift(hamiltonian)
        shifted = A - shift * identity
        J = approx_float_inverse(shifted)
        JG = J @ G
        V = approx_float_inverse(shifted.T + P @ JG) * (2 * shift)
        A, G, P = identity + V.T, JG @ V, V @ P @ J
    for _ in range(_DOUBLINGS):
        V = approx_float_inverse(identity + G @ P)
        VA = V @ A
        P, following = P + A.T @ (P @ VA), A @ VA
        if not 2.0**-FLOAT_BITS < np.vdot(following, following) < math.inf:
            break
        A, G = following, G + A @ V @ G @ A.T
    P = (P + P.T) / 2
    if smith := approx_smith(approx_floats(equation.closed_loop(P)), equation.discrete):
        return Guess(P, smith)
    raise PrecisionError("doubling finds no stabilising solution")


def _by_newton(equation: RiccatiEquation) -> Guess:
    """Newton's method from the sign function's solution, down to rounding level."""
    P, previous = approx_floats(_by_sign(equation, _FLOAT_SIGN_BITS)), math.inf
    for _ in range(_FLOAT_NEWTON_STEPS):
        residual, F = approx_floats(equation.residual(P)), approx_floats(equation.closed_loop(P))
        if not np.isfinite(residual + F).all():
            break
        schur = approx_schur(F, equation.discrete, balance=True)
        if not schur.excess < 0:
            break
        step = schur.lyapunov(residual)
        size = approx_size(step)
        if size < approx_size(P) - _FLOAT_SIGN_BITS or size >= previous or size == -math.inf:
            return Guess(P, schur)
        P, previous = P + step, size
    raise PrecisionError("float64 finds no stabilising solution")
