"""The models and exact facts that several claims about a plant or filter rest on."""

from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import SPECTRUM_ORDER
from lqcert.certify.work import Work, per_case, per_precision, per_system, per_system_and_precision
from lqcert.formats.numbers import Data
from lqcert.reference.arithmetic import EXACT, Arithmetic, Matrix
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.problems import Filter, Gain, Plant
from lqcert.reference.problems.parts import joint_weight

PlantWork = Work[Plant, Filter | Gain | None]
PolicyWork = Work[Plant, Filter | Gain]
FilterWork = Work[Plant, Filter]
GainWork = Work[Plant, Gain]
UNSTABLE = "The filter is not stable, so its loss is infinite."


@per_system
def model_in(work: PlantWork, arithmetic: Arithmetic) -> PlantModel:
    """In `EXACT` or `MODULAR`, the caller keeps to the effort limit."""
    return PlantModel(work.system, arithmetic)


def model(work: PlantWork) -> PlantModel:
    return model_in(work, work.balls)


@per_system
def noise(work: PlantWork) -> Data:
    """The covariance whose sign is in doubt: W1, or that of both noises unless W2 ≻ 0 and W12 = 0."""
    plant = work.system
    if plant.W12 is None and is_positive_definite(plant.W2):
        return plant.W1
    return joint_weight(plant.W1, plant.W12, plant.W2)


def noise_inlets(work: PlantWork) -> Data:
    """Its columns span all that the noises drive, even if they are indefinite by rounding."""
    return noise(work)[: work.system.n]


@per_case
def plant_is_stable(work: PlantWork) -> bool:
    dynamics = model(work).dynamics
    # Without a dynamic filter, only optional claims need the answer.
    if dynamics.evidently_stable is None and not isinstance(work.policy, Filter):  # type: ignore[attr-defined]
        work.settings.limit_order(work.system.n, SPECTRUM_ORDER, "an exact test of stability")
    return dynamics.stable


def stable_model(work: PlantWork) -> PlantModel:
    if not plant_is_stable(work):
        raise NotApplicable("The plant is not stable, so its state has no steady covariance.")
    return model(work)


@per_system_and_precision
def riccati_solution(work: PlantWork) -> Matrix:
    """P*, or `NoSolutionError`."""
    return model(work).P


def solved_model(work: PlantWork) -> PlantModel:
    try:
        riccati_solution(work)
    except NoSolutionError:
        raise NotApplicable("The plant has no Kalman filter to compare with.") from None
    return model(work)


@per_case
def exact_filter(work: PolicyWork) -> Filter | Realization:
    """The dynamic filter; for a gain, the observer (A − L C, L, G) that predicts with it."""
    if isinstance(work.policy, Filter):
        return work.policy
    return model_in(work, EXACT).observer(work.policy.L, work.policy.form)


@per_precision
def filter_evaluation(work: PolicyWork) -> FilterEvaluation:
    return FilterEvaluation(stable_model(work), exact_filter(work))


def stable_filter(work: PolicyWork) -> FilterEvaluation:
    if not filter_evaluation(work).stable:
        raise NotApplicable(UNSTABLE)
    return filter_evaluation(work)
