"""Claims about the plant alone."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from lqcert.certify.estimation.shared import (
    PlantWork,
    model,
    model_in,
    noise,
    noise_inlets,
    plant_is_stable,
    riccati_solution,
    solved_model,
)
from lqcert.certify.feedback.solution import culprit
from lqcert.certify.feedback.stability import stability_finding
from lqcert.certify.findings import Finding, NotApplicable, proved, refuted, undecided
from lqcert.certify.rules import sentence
from lqcert.certify.settings import MODULAR_ORDER
from lqcert.certify.values import Value
from lqcert.certify.work import per_system
from lqcert.formats.numbers import Data
from lqcert.reference.arithmetic import EXACT, MODULAR, Balls, Matrix
from lqcert.reference.arithmetic.dense import DenseArithmetic
from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError, SingularError
from lqcert.reference.estimation.model import transposed
from lqcert.reference.feedback.gaps import ROUNDING
from lqcert.reference.linalg.definite import definite_floor, is_positive_definite
from lqcert.reference.linalg.ranks import krylov_rows, reachable_rows, unreachable_part
from lqcert.reference.problems import Filter

# A covariance that comes from a matrix exponential, or from a long sum, is off by many roundings.
_NOISE_ROUNDING = Fraction(1, 2**42)
_NUDGE_BITS = 128
FRAGILE = "A change at rounding level could reverse this."


def reachable_rank(work: PlantWork, A: Matrix, B: Matrix) -> int:
    return reachable_rows(A, B, exact_order=work.settings.elimination_order).shape[0]


def rank_finding(rank: int, order: int, matrix: str) -> Finding:
    verdict = proved if rank == order else refuted
    return verdict(f"For the numbers as given, {matrix} has rank {rank} of {order}.", facts={"rank": rank})


def plant_stable(work: PlantWork) -> Finding:
    remedy = None
    if isinstance(work.policy, Filter):
        remedy = "If the filter is an observer, give its gain as L, which needs no stable plant."
    return stability_finding(plant_is_stable(work), "A", work.system.discrete, remedy)


def observable(work: PlantWork) -> Finding:
    plant = work.system
    return rank_finding(reachable_rank(work, plant.A.T, plant.C.T), plant.n, "the observability matrix")


def _is_definite_when_nudged(W1: Data, share: Fraction) -> bool:
    """Whether W1 + n × share × its own diagonal is, which rescaling the states does not change."""

    def nudged(arithmetic: DenseArithmetic[Any]) -> Matrix:
        return arithmetic.matrix(W1) + arithmetic.diagonal(W1.diagonal().tolist()) * (len(W1) * share)

    with suppress(PrecisionError):
        return definite_floor(balls := Balls(_NUDGE_BITS), nudged(balls)) is not None
    return is_positive_definite(nudged(EXACT))


@per_system
def noise_semidefinite(work: PlantWork) -> Finding:
    """A zero on the diagonal gets no room, since in some units any other entry of its row is large."""
    W, name = noise(work), _noise_name(work)
    noisy = np.flatnonzero(W.any(axis=0))
    if not len(noisy) or _is_definite_when_nudged(W[np.ix_(noisy, noisy)], _NOISE_ROUNDING):
        return proved(f"{name} is positive semidefinite, or indefinite by no more than rounding.")
    return refuted(
        f"{name} is indefinite beyond rounding, so it gives some direction a negative variance.",
        remedy="Check its signs. If W1 is singular and was copied with few digits, give it as B_w and Q.",
    )


def _noise_name(work: PlantWork) -> str:
    return "W1" if noise(work) is work.system.W1 else "The joint covariance of the noises"


def noise_definite(work: PlantWork) -> Finding:
    """Rounding moves a covariance by at most n 2⁻⁵² times its own diagonal."""
    definite = is_positive_definite(noise(work))
    fragile = _is_definite_when_nudged(noise(work), -ROUNDING if definite else ROUNDING) != definite
    reason = (
        "W1 and W2 are positive definite." if definite else f"{_noise_name(work)} is singular or indefinite."
    )
    verdict = proved if definite else refuted
    return verdict(f"{reason} {FRAGILE}" if fragile else reason, facts={"fragile": fragile})


def optimum(work: PlantWork) -> Finding:
    try:
        riccati_solution(work)
    except NoSolutionError as error:
        return refuted(sentence(error) + culprit(transposed(work.system)))
    except EffortError as error:
        return undecided(
            sentence(error), "Check that W1 is positive semidefinite, and rescale extreme units."
        )
    return proved("The Riccati equation has a stabilising solution P*, and it is enclosed.")


def kalman_controllable(work: PlantWork) -> Finding:
    solved_model(work)
    if kalman_is_controllable(work):
        return proved("The Kalman gain excites every state of the Kalman filter.")
    return refuted("The Kalman gain leaves a state of the Kalman filter at rest, so a lower order suffices.")


@per_system
def kalman_is_controllable(work: PlantWork) -> bool:
    """Whether (A − L* C, L*) is controllable; on a stable plant, that is Z* ≻ 0."""
    solved = solved_model(work)
    if plant_is_stable(work):
        return _learnable_everywhere(work)
    L, F = solved.kalman_gain, solved.kalman_filter.A_K
    try:
        gramian = work.balls.dynamics(F, solved.discrete).lyapunov(L @ L.mT)
        return definite_floor(work.balls, gramian) is not None
    except PrecisionError:
        # Neither noise nor the gain reaches a stable mode that W1 does not.
        small = work.system.n <= work.settings.elimination_order
        quiet = unreachable_part(work.system.A, noise_inlets(work)) if small else None
        if quiet is not None and EXACT.is_stable(quiet, solved.discrete):
            return False
        if (gain := _rational_kalman_gain(work)) is None:
            raise
        return reachable_rank(work, work.system.A, gain) == work.system.n


def _learnable_everywhere(work: PlantWork) -> bool:
    """L* is irrational, but (A, L*) reaches the same states as (A, Σ11 Cᵀ), which is rational."""
    plant, settings = work.system, work.settings
    settings.limit_order(plant.n, MODULAR_ORDER, "the state covariance modulo a prime")
    with suppress(SingularError):
        image = model_in(work, MODULAR)
        if krylov_rows(MODULAR, image.A, image.state_measurement_covariance).shape[0] == plant.n:
            return True
    with suppress(EffortError):
        if reachable_rank(work, plant.A, noise_inlets(work)) < plant.n:
            return False
    settings.limit_rationals(plant.A, plant.C, noise_inlets(work))
    return reachable_rank(work, plant.A, model_in(work, EXACT).state_measurement_covariance) == plant.n


@per_system
def _rational_kalman_gain(work: PlantWork) -> Matrix | None:
    with suppress(PrecisionError):
        work.settings.limit_rationals(*work.system.matrices().values())
        return model_in(work, EXACT).kalman_gain
    return None


def _matrix(work: PlantWork, M: Matrix) -> Value:
    return Value(M, scale=work.balls.norm(M))


def P(work: PlantWork) -> Value:
    return _matrix(work, solved_model(work).P)


def kalman_gain(work: PlantWork) -> Value:
    return _matrix(work, solved_model(work).kalman_gain)


def kalman_filter_gain(work: PlantWork) -> Value:
    if not work.system.discrete:
        raise NotApplicable("In continuous time there is one gain.")
    return _matrix(work, model(work).riccati.update_gain(solved_model(work).P))
