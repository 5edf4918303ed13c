"""The claims and values of a plant, a dynamic filter and a gain."""

from functools import partial

from lqcert.certify.estimation import informativity, optimality, paper, plant, rounding, stationarity
from lqcert.certify.estimation.rate import rate, run_optimal
from lqcert.certify.estimation.spectra import poles
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.certify.work import Case
from lqcert.reference.problems import Filter, Plant

PLANT_CLAIMS = (
    ClaimRule("plant_stable", "The plant is stable.", plant.plant_stable),
    ClaimRule("observable", "The plant is observable.", plant.observable),
    ClaimRule("noise_semidefinite", "W1 is a covariance, up to rounding.", plant.noise_semidefinite),
    ClaimRule("noise_definite", "Both noises are positive definite.", plant.noise_definite),
    ClaimRule("optimum", "The Kalman filter exists, and is enclosed.", plant.optimum),
    ClaimRule("kalman_controllable", "The Kalman filter is controllable.", plant.kalman_controllable),
    *paper.PLANT_CLAIMS,
    ClaimRule("rate", "Each step of the run descends enough for the O(1/T) bound.", rate, default=False),
    ClaimRule("run_optimal", "The run ends at an optimal filter.", run_optimal, default=False),
)
PLANT_VALUES = (
    ValueRule("optimal_loss", "optimum", optimality.optimal_loss),
    ValueRule("kalman_gain", "optimum", plant.kalman_gain),
    ValueRule("kalman_filter_gain", "optimum", plant.kalman_filter_gain),
    ValueRule("P", "optimum", plant.P),
)

POLICY_CLAIMS = (
    ClaimRule("filter_stable", "The filter is stable.", optimality.filter_stable),
    ClaimRule("controllable", "The filter is controllable.", informativity.controllable),
    ClaimRule("informative", "The filter's state reflects all of the plant's.", informativity.informative),
    ClaimRule("stationary", "The gradient is zero, or small by the tolerance.", stationarity.stationary),
    ClaimRule("optimal", "Each output's loss is the least possible, to the tolerance.", optimality.optimal),
)
POLICY_VALUES = (
    ValueRule("loss", "optimal", optimality.loss),
    ValueRule("gap", "optimal", optimality.gap),
    ValueRule("gap_float32", "optimal_float32", partial(rounding.gap_when_rounded, to_decimals=False)),
    ValueRule("gap_rounded", "optimal_rounded", partial(rounding.gap_when_rounded, to_decimals=True)),
    ValueRule("gradient_norm", "stationary", stationarity.gradient_norm),
)

FILTER_VALUES = (ValueRule("regularizer", "informative", informativity.regularizer), *paper.FILTER_VALUES)


def _rounding_claims(*, default: bool) -> tuple[ClaimRule, ...]:
    return (
        ClaimRule(
            "optimal_float32",
            "In the units given, it is still optimal when rounded to float32.",
            partial(rounding.optimal_when_rounded, to_decimals=False),
            default=default,
        ),
        ClaimRule(
            "optimal_rounded",
            "In the units given, it is still optimal when rounded to the given decimals.",
            partial(rounding.optimal_when_rounded, to_decimals=True),
            default=False,
        ),
    )


ALL_CLAIMS = PLANT_CLAIMS + POLICY_CLAIMS + paper.FILTER_CLAIMS + _rounding_claims(default=False)


def subject(case: Case) -> Subject:
    system, policy = case.problem.system, case.problem.policy
    assert isinstance(system, Plant)
    described = f"{'discrete' if system.discrete else 'continuous'}-time plant of order {system.n}"
    required: tuple[str, ...] = ("noise_semidefinite", "optimum")
    run = ("run_optimal",) if {"rate", "run_optimal"} & case.witnesses.keys() else ()
    if policy is None:
        return Subject("plant", f"A {described}", required + run, PLANT_CLAIMS, PLANT_VALUES, poles)
    required += ("filter_stable", "optimal", *run)
    claims, values = PLANT_CLAIMS + POLICY_CLAIMS, PLANT_VALUES + POLICY_VALUES
    if isinstance(policy, Filter):
        return Subject(
            "filter",
            f"A filter of order {policy.order} for a {described}",
            ("plant_stable", *required),
            ALL_CLAIMS,
            values + FILTER_VALUES,
            poles,
        )
    kind = f"A {policy.form} gain" if system.discrete else "An observer gain"  # type: ignore[union-attr]
    return Subject(
        "gain", f"{kind} for a {described}", required, claims + _rounding_claims(default=True), values, poles
    )
