"""The three subjects of estimation: a plant, a dynamic filter and an observer gain."""

from collections.abc import Callable
from types import NoneType

from lqcert.certify.boxes.claims import with_boxes
from lqcert.certify.estimation import informativity, optimality, paper, plant, stationarity
from lqcert.certify.estimation.mismatch import filter_response, gain_response
from lqcert.certify.estimation.optimality import GainLosses
from lqcert.certify.estimation.rate import RUNS
from lqcert.certify.estimation.shared import PolicyWork, exact_filter, solved_model
from lqcert.certify.estimation.slips import slips
from lqcert.certify.estimation.spectra import poles
from lqcert.certify.feedback.rounding import rounding_claims, rounding_values
from lqcert.certify.feedback.solution import solution_claim
from lqcert.certify.margins import with_decay
from lqcert.certify.rules import ClaimRule, Subject, ValueRule
from lqcert.reference.arithmetic import EXACT, Matrix
from lqcert.reference.problems import Filter, Gain, Plant

_STABLE, _STATIONARY = "The filter is stable.", "The gradient is zero, or small by the tolerance."
_PLANT_CLAIMS: tuple[ClaimRule[Plant, Filter | Gain | None], ...] = (
    ClaimRule("plant_stable", "The plant is stable.", plant.plant_stable, role="fact"),
    ClaimRule("observable", "The plant is observable.", plant.observable, role="fact"),
    ClaimRule("noise_semidefinite", "W1 is a covariance, up to rounding.", plant.noise_semidefinite),
    ClaimRule("noise_definite", "Both noises are positive definite.", plant.noise_definite, role="fact"),
    ClaimRule("optimum", "The Kalman filter exists, and is enclosed.", plant.optimum),
    solution_claim(lambda system: system.P, GainLosses.data, lambda work: solved_model(work).feedback()),
    ClaimRule(
        "kalman_controllable", "The Kalman filter is controllable.", plant.kalman_controllable, role="theory"
    ),
    *paper.PLANT_CLAIMS,
    *RUNS.claims(),
)
_PLANT_VALUES = (
    ValueRule("optimal_loss", "optimum", optimality.optimal_loss, meaning="the least loss possible"),
    ValueRule("kalman_gain", "optimum", plant.kalman_gain),
    ValueRule("kalman_filter_gain", "optimum", plant.kalman_filter_gain),
    ValueRule("P", "optimum", plant.P, meaning="the Riccati equation's solution"),
)
_INFORMATIVITY = (
    ClaimRule("controllable", "The filter is controllable.", informativity.controllable, role="theory"),
    ClaimRule(
        "informative",
        "The filter's state reflects all of the plant's.",
        informativity.informative,
        role="theory",
    ),
)
_OPTIMAL = ClaimRule(
    "optimal",
    "Each output's loss is the least possible, to the tolerance.",
    optimality.optimal,
    quality="optimal",
)
_LOSSES = (
    ValueRule("loss", "optimal", optimality.loss),
    ValueRule("gap", "optimal", optimality.gap, meaning="loss − optimal_loss"),
    *rounding_values(optimality.gap),
)


def _required(*names: str) -> Callable[[Plant], tuple[str, ...]]:
    return lambda plant: names if plant.P is None else (*names, "solution")


def _described(plant: Plant) -> str:
    return f"{'discrete' if plant.discrete else 'continuous'}-time plant of order {plant.n}"


def _state_matrix(work: PolicyWork) -> Matrix:
    return EXACT.matrix(exact_filter(work).A_K)


def _gain_title(plant: Plant, gain: Gain) -> str:
    return f"{f'A {gain.form}' if plant.discrete else 'An observer'} gain for a {_described(plant)}"


_FILTER = Subject[Plant, Filter](
    name="filter",
    policy=Filter,
    title=lambda plant, K: f"A filter of order {K.order} for a {_described(plant)}",
    required=_required("plant_stable", "noise_semidefinite", "optimum", "filter_stable", "optimal"),
    claims=(
        *_PLANT_CLAIMS,
        ClaimRule("filter_stable", _STABLE, optimality.filter_stable, quality="stable"),
        *_INFORMATIVITY,
        ClaimRule("stationary", _STATIONARY, stationarity.stationary, quality="stationary"),
        _OPTIMAL,
        *paper.FILTER_CLAIMS,
        *rounding_claims(optimality.optimal, default=False),
    ),
    values=(
        *_PLANT_VALUES,
        *_LOSSES,
        ValueRule("gradient_norm", "stationary", stationarity.gradient_norm),
        ValueRule("regularizer", "informative", informativity.regularizer, meaning="R_info = tr(Z⁻¹)"),
        *paper.FILTER_VALUES,
    ),
    exhibits=poles,
    slips=slips,
    read_run=RUNS.read,
)
_GAIN = Subject[Plant, Gain](
    name="gain",
    policy=Gain,
    title=_gain_title,
    required=_required("noise_semidefinite", "optimum", "filter_stable", "optimal"),
    claims=(
        *_PLANT_CLAIMS,
        ClaimRule("filter_stable", _STABLE, optimality.gain_stable, quality="stable"),
        *_INFORMATIVITY,
        ClaimRule(
            "stationary",
            _STATIONARY,
            lambda work: GainLosses.of(work).stationary(),
            quality="stationary",
        ),
        _OPTIMAL,
        *rounding_claims(optimality.optimal, default=True),
    ),
    values=(
        *_PLANT_VALUES,
        *_LOSSES,
        ValueRule("gradient_norm", "stationary", lambda work: GainLosses.of(work).gradient_norm()),
    ),
    exhibits=poles,
    slips=slips,
    read_run=RUNS.read,
)
SUBJECTS = (
    Subject[Plant, None](
        name="plant",
        policy=NoneType,
        title=lambda plant, _: f"A {_described(plant)}",
        required=_required("noise_semidefinite", "optimum"),
        claims=_PLANT_CLAIMS,
        values=_PLANT_VALUES,
        exhibits=poles,
        read_run=RUNS.read,
    ),
    with_boxes(with_decay(_FILTER, _state_matrix), filter_response),
    with_boxes(with_decay(_GAIN, _state_matrix), gain_response),
)
