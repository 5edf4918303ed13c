"""The models and exact facts that several claims about a plant or filter rest on."""

from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import SPECTRUM_ORDER
from lqcert.certify.work import Work, per_case, per_precision
from lqcert.reference.arithmetic import EXACT, Arithmetic, Matrix
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, GainEvaluation, PlantModel, Realization
from lqcert.reference.problems import Filter, Gain


@per_precision
def model(work: Work) -> PlantModel:
    return PlantModel(work.system, work.balls)


@per_case
def field_model(work: Work, field: Arithmetic) -> PlantModel:
    """The plant in `EXACT` or `MODULAR`. The caller keeps to the effort limit."""
    return PlantModel(work.system, field)


@per_case
def plant_is_stable(work: Work) -> bool:
    dynamics = model(work).dynamics
    # Without a dynamic filter, only optional claims need the answer.
    if dynamics.evidently_stable is None and not isinstance(work.policy, Filter):  # type: ignore[attr-defined]
        work.settings.limit_order(work.system.n, SPECTRUM_ORDER, "an exact test of stability")
    return dynamics.stable


def stable_model(work: Work) -> PlantModel:
    if not plant_is_stable(work):
        raise NotApplicable("The plant is not stable, so its state has no steady covariance.")
    return model(work)


@per_precision
def riccati_solution(work: Work) -> Matrix:
    """P*, or `NoSolutionError`."""
    return model(work).P


def solved_model(work: Work) -> PlantModel:
    try:
        riccati_solution(work)
    except NoSolutionError:
        raise NotApplicable("The plant has no Kalman filter to compare with.") from None
    return model(work)


@per_case
def exact_filter(work: Work) -> Filter | Realization:
    """The dynamic filter; for a gain, the observer (A − L C, L, G) that predicts with it."""
    if isinstance(work.policy, Filter):
        return work.policy
    return field_model(work, EXACT).observer(work.policy.L, work.policy.form)


@per_precision
def filter_evaluation(work: Work) -> FilterEvaluation:
    return FilterEvaluation(stable_model(work), exact_filter(work))


def stable_filter(work: Work) -> FilterEvaluation:
    if not filter_evaluation(work).stable:
        raise NotApplicable("The filter is not stable, so its loss is infinite.")
    return filter_evaluation(work)


@per_precision
def evaluation_of(work: Work, policy: Filter | Gain) -> FilterEvaluation | GainEvaluation:
    """Any policy on this plant, in balls."""
    if isinstance(policy, Filter):
        return (
            filter_evaluation(work) if policy is work.policy else FilterEvaluation(stable_model(work), policy)
        )
    return GainEvaluation(model(work), policy.L, policy.form)


def stable_evaluation(work: Work) -> FilterEvaluation | GainEvaluation:
    evaluation = evaluation_of(work, work.policy)
    if not evaluation.stable:
        raise NotApplicable("The filter is not stable, so its loss is infinite.")
    return evaluation
