"""Encloses the stabilising solution of a Riccati equation, or proves that there is none."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from lqcert.reference.arithmetic import EXACT, Ball, Balls, Matrix
from lqcert.reference.arithmetic.approx_schur import HARMLESS_SPREAD
from lqcert.reference.arithmetic.arb_matrices import on_limbs, rescaled
from lqcert.reference.arithmetic.spectrum import has_marginal_eigenvalue
from lqcert.reference.equations.approx_riccati import Guess, approx_solutions, approx_units
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.errors import PrecisionError, SingularError
from lqcert.reference.linalg.definite import definite_floor
from lqcert.reference.linalg.ranks import unreachable_part


def enclose_solution(equation: RiccatiEquation, in_doubt: Callable[[], None] = lambda: None) -> Matrix:
    """Balls around P*, for an equation in `Balls` with symmetric weights. Success proves that P* exists.

    `in_doubt` is called before the slow search, which takes longest where there is nothing to find.
    """
    balls = equation.arithmetic
    assert isinstance(balls, Balls)
    states, sensors = approx_units(equation)
    if max(np.ptp(states), np.ptp(sensors)) <= HARMLESS_SPREAD:
        return _enclose(balls, equation, in_doubt)
    balanced = equation._replace(
        A=rescaled(equation.A, -states, states),
        C=rescaled(equation.C, -sensors, states),
        W1=rescaled(equation.W1, -states, -states),
        W2=rescaled(equation.W2, -sensors, -sensors),
        W12=None if equation.W12 is None else rescaled(equation.W12, -states, -sensors),
    )
    return rescaled(_enclose(balls, balanced, in_doubt), states, states)


def _enclose(balls: Balls, equation: RiccatiEquation, in_doubt: Callable[[], None]) -> Matrix:
    for guess in approx_solutions(equation, balls.bits, in_doubt):
        with suppress(PrecisionError):
            P = balls.symmetric_point(guess.P)
            return balls.widen(P, _distance_to_solution(balls, equation, P, guess))
    raise PrecisionError("no stabilising solution of the Riccati equation could be enclosed")


def _distance_to_solution(balls: Balls, equation: RiccatiEquation, P: Matrix, guess: Guess) -> Ball:
    """A bound on ‖P − P*‖₂.

    Let H = Lyap(F, I), so that ‖H‖ ≤ κ, and ε = 2 ‖R‖. The error covariance of P's own gain is at most
    P + ε H, and lies above P*. At P − ε H the left side is at least ε − ‖R‖ − (ε κ)² s, where s bounds its
    quadratic term; if that is positive, P* exists and lies above P − ε H.

    A cross term changes R and F, but not how the left side grows from P to P + Δ: by F Δ + Δ Fᵀ less
    Δ Cᵀ W2⁻¹ C Δ, or by F Δ Fᵀ − Δ less F Δ Cᵀ S⁻¹ C Δ Fᵀ, with S the innovation at P + Δ.
    """
    # Only the residual needs all the bits, and the cost of limbs grows as their square.
    low = Balls(balls.bits // 2 + 1) if on_limbs(P) else balls
    F = equation.within(low).closed_loop(low.matrix(P))
    kappa = _top(balls, balls.dynamics(F, equation.discrete, guess.derivative).decay)
    residual = _top(balls, balls.norm(equation.residual(P)))
    distance = 2 * residual * kappa
    noise_floor = definite_floor(balls, equation.within(low).innovation(low.matrix(P)))
    if noise_floor is not None:
        s = balls.inner(equation.C, equation.C)
        if equation.discrete:
            noise_floor = noise_floor - distance * s
            s = s * balls.inner(F, F)
        if (2 * distance * kappa * s).is_below(noise_floor) and noise_floor.is_above(0):
            return distance
    raise PrecisionError("the residual is too large for the bound")


def _top(balls: Balls, bound: Ball) -> Ball:
    return balls.number(bound.bounds[1])


def obstacle(equation: RiccatiEquation, *, control: bool = False) -> str | None:
    """The proved reason why an equation in `EXACT` has no stabilising solution, if one is found.

    `control` words it for the regulator's equation, which is this one transposed.
    """
    A, discrete = equation.A, equation.discrete
    boundary = "on the unit circle" if discrete else "on the imaginary axis"
    hidden = unreachable_part(A.mT, equation.C.mT)
    if hidden is not None and not EXACT.is_stable(hidden, discrete):
        if control:
            return "(A, B) is not stabilisable: B does not reach a mode that is not stable"
        return "(A, C) is not detectable: C does not see a mode that is not stable"
    quiet = unreachable_part(A, equation.W1)
    if quiet is not None and has_marginal_eigenvalue(quiet, discrete):
        return f"a mode {boundary} " + ("has no cost in Q" if control else "gets no noise from W1")
    if EXACT.rank(EXACT.block([[equation.C, equation.W2]])) < equation.W2.shape[0]:
        return "an input has neither effect nor cost, so R + Bᵀ P B is singular for every P"
    with suppress(SingularError):
        if not has_marginal_eigenvalue(equation.hamiltonian(), discrete=False):
            return None
    if EXACT.rank(equation.W2) < equation.W2.shape[0]:
        return f"the equation's pencil is singular, or has an eigenvalue {boundary}"
    return f"the equation's {'pencil' if discrete else 'Hamiltonian'} has an eigenvalue {boundary}"
