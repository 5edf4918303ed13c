"""The models and exact facts that several claims about a plant or filter rest on."""

from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import SPECTRUM_ORDER
from lqcert.certify.work import Work, per_case, per_precision, per_system, per_system_and_precision
from lqcert.reference.arithmetic import EXACT, Arithmetic, Matrix
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization
from lqcert.reference.problems import Filter, Gain, Plant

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
