"""The hypotheses of the paper's statements, each proved, and the sign test that those statements share."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

from lqcert.certify.estimation.informativity import exact_evaluation, informative_filter
from lqcert.certify.estimation.plant import kalman_is_controllable, reachable_rank
from lqcert.certify.estimation.shared import (
    FilterWork,
    PlantWork,
    noise,
    solved_model,
    stable_filter,
    stable_model,
)
from lqcert.certify.findings import NotApplicable
from lqcert.certify.work import per_case, per_precision, per_system
from lqcert.reference.arithmetic import EXACT, Ball
from lqcert.reference.errors import PrecisionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel
from lqcert.reference.estimation.lifting import LiftedPath
from lqcert.reference.linalg.definite import definite_floor, is_positive_definite, is_positive_semidefinite
from lqcert.reference.linalg.eigenvalues import least_eigenvalue


def continuous_model(work: PlantWork) -> PlantModel:
    if work.system.discrete:
        raise NotApplicable("The statement is about continuous time.")
    if work.system.W12 is not None:
        raise NotApplicable("The statement is about uncorrelated noises.")
    return stable_model(work)


@per_system
def noise_is_semidefinite(work: PlantWork) -> bool:
    return is_positive_semidefinite(noise(work))


def require_definite_noise(work: PlantWork) -> None:
    if not is_positive_definite(work.system.W1):
        raise NotApplicable("W1 is not positive definite (Assumption 2.3).")


def require_controllable_optimum(work: PlantWork) -> None:
    if not kalman_is_controllable(work):
        raise NotApplicable("Z* is singular: the Kalman filter is not controllable (Assumption 2.4).")


def assumed_model(work: PlantWork) -> PlantModel:
    """The plant with its Kalman filter, once the paper's Assumptions 2.1 to 2.3 are proved."""
    plant = continuous_model(work).plant
    if reachable_rank(work, plant.A.T, plant.C.T) < plant.n:
        raise NotApplicable("The plant is not observable (Assumption 2.2).")
    require_definite_noise(work)
    return solved_model(work)


def fully_assumed_model(work: PlantWork) -> PlantModel:
    """The same, with Assumption 2.4."""
    model = assumed_model(work)
    require_controllable_optimum(work)
    return model


@per_precision
def lifting_model(work: PlantWork) -> PlantModel:
    """The plant, once it is proved stable, with W1 ⪰ 0, Z* ≻ 0 and P* ≻ 0."""
    continuous_model(work)
    if not noise_is_semidefinite(work):
        raise NotApplicable("W1 is not positive semidefinite.")
    model = solved_model(work)
    for name, M in (("Z*", model.Z), ("P*", model.P)):
        try:
            definite = definite_floor(work.balls, M) is not None
        except PrecisionError:
            require_controllable_optimum(work)
            raise PrecisionError(f"the least eigenvalue of {name} cannot be told from zero") from None
        if not definite:
            raise NotApplicable(f"{name} is singular.")
    return model


@per_precision
def lifted_path(work: FilterWork) -> LiftedPath:
    continuous_model(work)
    start = informative_filter(work)
    lifting_model(work)
    return LiftedPath(start)


@per_case
def _rational_evaluation(work: FilterWork) -> FilterEvaluation | None:
    """The filter in exact arithmetic, if P* is rational too and all is within the effort limit."""
    with suppress(PrecisionError):
        evaluation = exact_evaluation(work)
        evaluation.model.P  # noqa: B018
        return evaluation
    return None


def sign(work: FilterWork, formula: Callable[[FilterEvaluation], Any]) -> int:
    """The sign of a scalar formula of the filter, or of the least eigenvalue of a symmetric matrix formula.

    Balls cannot prove an equality, so what they leave open is settled exactly, where P* is rational.
    """
    solved_model(work)
    with suppress(PrecisionError):
        enclosure = formula(stable_filter(work))
        if not isinstance(enclosure, Ball):
            with suppress(PrecisionError):
                if definite_floor(work.balls, enclosure) is not None:
                    return 1
            enclosure = least_eigenvalue(work.balls, enclosure)
        if enclosure.is_nonzero() or enclosure.is_zero():
            return enclosure.is_above(0) - enclosure.is_below(0)
    if (evaluation := _rational_evaluation(work)) is None:
        raise PrecisionError("the two sides cannot be told apart")
    exact = formula(evaluation)
    M = exact if hasattr(exact, "shape") else EXACT.matrix([[exact]])
    return 1 if is_positive_definite(M) else 0 if is_positive_semidefinite(M) else -1


def excess(evaluation: FilterEvaluation, lam: Fraction) -> Any:
    """L_λ − min L_λ."""
    return evaluation.objective(lam) - evaluation.model.optimal_objective(lam)


@per_case
def is_exactly_optimal(work: FilterWork) -> bool:
    """Whether L_λ is exactly its minimum. For λ > 0 the filter must be informative."""
    return sign(work, lambda evaluation: excess(evaluation, work.settings.lam)) == 0


@per_case
def is_kalman_filter(work: FilterWork) -> bool:
    """Whether an informative filter is similar to the Kalman filter. Only Σ12 Σ22⁻¹ could make it so."""

    def distance(evaluation: FilterEvaluation) -> Any:
        arithmetic, K, kalman = evaluation.arithmetic, evaluation.K, evaluation.model.kalman_filter
        S = arithmetic.solve(evaluation.Sigma22, evaluation.Sigma12.mT).mT
        misses = (S @ K.A_K - kalman.A_K @ S, S @ K.B_K - kalman.B_K, K.C_K - kalman.C_K @ S)
        return sum(arithmetic.inner(M, M) for M in misses)

    informative_filter(work)
    return sign(work, distance) == 0
