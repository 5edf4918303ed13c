"""Suggests the stabilising solution of a Riccati equation. Nothing here is proved."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Matrix, Multiprecision
from lqcert.reference.arithmetic.approx_iterations import (
    approx_floats,
    approx_refine,
    approx_sign,
    approx_size,
    times_power_of_two,
)
from lqcert.reference.arithmetic.approx_schur import Floats, approx_schur
from lqcert.reference.arithmetic.balancing import Exponents, approx_balancing
from lqcert.reference.arithmetic.multiprecision import approx_corrector
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.errors import PrecisionError, SingularError

_FLOAT_NEWTON_STEPS = 30
_FLOAT_SIGN_BITS = 40


def approx_solutions(equation: RiccatiEquation, before_slow: Callable[[], None]) -> Iterator[Matrix]:
    """Guesses for an equation in `Multiprecision`: a cheap one, and then a slow one."""
    with suppress(PrecisionError, SingularError):
        with np.errstate(all="ignore"):
            P = _refined_from_floats(equation)
        yield P
    before_slow()
    wide = Multiprecision(2 * equation.arithmetic.bits)
    with suppress(PrecisionError, SingularError):
        yield _by_sign(_regular(equation.within(wide), wide.bits // 2), wide.bits)


def approx_units(equation: RiccatiEquation) -> tuple[Exponents, Exponents]:
    """Exponents of units for the states and the measurements that balance the Hamiltonian."""
    A, C, W1, W2 = (np.abs(approx_floats(M)) for M in (equation.A, equation.C, equation.W1, equation.W2))
    with np.errstate(all="ignore"):
        noise = np.where(W2.diagonal() > 0, W2.diagonal(), (C @ W1 @ C.T).diagonal())
        sensors = np.frexp(noise)[1].astype(np.int64) // 2
        C = np.ldexp(C, -sensors[:, None])
        both = approx_balancing(np.block([[A, W1], [C.T @ C, A.T]]))
    return (both[: len(A)] - both[len(A) :]) // 2, sensors


def _regular(equation: RiccatiEquation, bits: int) -> RiccatiEquation:
    """In discrete time W2 may be singular, but the Hamiltonian needs its inverse."""
    if not equation.discrete or np.isfinite(FLOAT64.whitener(approx_floats(equation.W2))).all():
        return equation
    size = approx_size(equation.innovation(equation.W1))
    nudge = equation.arithmetic.eye(equation.W2.shape[0])
    return equation._replace(W2=equation.W2 + times_power_of_two(nudge, _whole(size) - bits))


def _whole(size: float) -> int:
    return round(size) if math.isfinite(size) else 0


def _by_sign(equation: RiccatiEquation, bits: int) -> Matrix:
    """(sign(H) + I) [I; P] = 0 for the Hamiltonian H."""
    arithmetic, n = equation.arithmetic, equation.A.shape[0]
    # Dividing both noises by one number divides P by it; this one balances the Hamiltonian.
    shift = _whole((approx_size(equation.W1) + approx_size(equation.W2)) / 2 - approx_size(equation.C))
    W1, W2 = times_power_of_two(equation.W1, -shift), times_power_of_two(equation.W2, -shift)
    Z = approx_sign(arithmetic, equation._replace(W1=W1, W2=W2).hamiltonian(), bits) + arithmetic.eye(2 * n)
    left, right = Z[:, :n], Z[:, n:]
    basis = np.linalg.qr(right).Q if arithmetic is FLOAT64 else right
    P = -arithmetic.solve(basis.mT @ right, basis.mT @ left)
    return times_power_of_two(P + P.mT, shift - 1)


def _refined_from_floats(equation: RiccatiEquation) -> Matrix:
    A, C, W1, W2 = map(approx_floats, (equation.A, equation.C, equation.W1, equation.W2))
    coarse = RiccatiEquation(FLOAT64, A, C, W1, W2, equation.discrete)
    start, correct = _float_newton(coarse, _by_sign(_regular(coarse, 26), _FLOAT_SIGN_BITS))
    P = equation.arithmetic.matrix(start)
    residual = equation.residual(P)
    P, converged = approx_refine(
        P, residual, correct, lambda P, step, residual: equation.residual(P), size=approx_size(start)
    )
    # Rounding in the residual ends the progress early, by as many bits as the condition number has.
    if converged or approx_size(equation.residual(P)) < approx_size(residual) + 80 - equation.arithmetic.bits:
        return P
    raise PrecisionError("refinement from float64 stalls")


def _float_newton(equation: RiccatiEquation, P: Floats) -> tuple[Floats, Any]:
    """Newton's method down to rounding level, and the solver of its last linear equation."""
    previous = math.inf
    for _ in range(_FLOAT_NEWTON_STEPS):
        residual, F = equation.residual(P), equation.closed_loop(P)
        if not np.isfinite(residual + F).all():
            break
        schur = approx_schur(F, equation.discrete, balance=True)
        if not schur.excess < 0:
            break
        correct = approx_corrector(schur.forward, schur.forward, symmetric=True)
        step = correct(residual)
        size = approx_size(step)
        if size < approx_size(P) - _FLOAT_SIGN_BITS or size >= previous or size == -math.inf:
            return P, correct
        P, previous = P + step, size
    raise PrecisionError("float64 finds no stabilising solution")
