import math

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, find, given, settings, strategies as st
from hypothesis.errors import InvalidArgument

from lqcert import properties
from lqcert.certify import certify
from lqcert.reference import EXACT, FilterEvaluation, Plant, PlantModel
from lqcert.reference.linalg.ranks import unreachable_part

# A busy machine may trip the check on speed; every other health check stays on.
SEEDED = {
    "derandomize": True,
    "database": None,
    "deadline": None,
    "suppress_health_check": [HealthCheck.too_slow],
}
few = settings(max_examples=25, **SEEDED)


def stable(A, discrete=False):
    return EXACT.is_stable(EXACT.matrix(A), discrete)


def first(strategy, condition):
    return find(strategy, condition, settings=settings(max_examples=300, phases=[Phase.generate], **SEEDED))


def simplest(strategy, condition):
    return find(strategy, condition, settings=settings(**SEEDED))


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("family", properties.FAMILIES)
@few
@given(data=st.data())
def test_stable_matrices_are_exactly_stable(family, discrete, data):
    assert stable(
        data.draw(properties.stable_matrices(families=family, max_order=8, discrete=discrete)), discrete
    )


@pytest.mark.parametrize("family", properties.FAMILIES)
@settings(max_examples=5, **SEEDED)
@given(data=st.data())
def test_each_family_has_discrete_plants(family, data):
    assert stable(data.draw(properties.plants(families=family, min_order=2, discrete=True)).A, discrete=True)


@pytest.mark.parametrize("discrete", [False, True])
@few
@given(data=st.data())
def test_plants_meet_the_assumptions(discrete, data):
    plant = data.draw(properties.plants(discrete=discrete))
    assert certify(plant, digits=5, require="plant_stable,observable,noise_definite,kalman_controllable")


@pytest.mark.parametrize("discrete", [False, True])
@few
@given(data=st.data())
def test_detectable_plants_are_unstable_and_have_a_kalman_filter(discrete, data):
    plant = data.draw(properties.detectable_plants(discrete=discrete))
    assert not stable(plant.A, discrete)
    assert stable(PlantModel(plant).kalman_filter.A_K, discrete)


def spread(values):
    return np.abs(values).max() / np.abs(values).min()


def has_jordan_block(A):
    shifted = EXACT.matrix(A - np.trace(A) / len(A) * np.eye(len(A)))
    return not EXACT.is_zero(shifted @ shifted) and EXACT.is_zero(shifted @ shifted @ shifted)


HARD = {
    "benign": lambda p: np.linalg.eigvals(p.A).imag.any() and np.linalg.cond(p.A) < 10,
    "stiff": lambda p: spread(np.linalg.eigvals(p.A)) > 1e3,
    "lightly_damped": lambda p: any(abs(z.imag) > -500 * z.real for z in np.linalg.eigvals(p.A)),
    "non_normal": lambda p: np.linalg.norm(p.A) > 20 * np.linalg.norm(np.linalg.eigvals(p.A)),
    "jordan": lambda p: has_jordan_block(p.A),
    "badly_scaled": lambda p: spread(np.diag(p.W1)) > 1e3,
    "nearly_unobservable": lambda p: np.linalg.cond(np.vstack([p.C, p.C @ p.A, p.C @ p.A @ p.A])) > 300,
}


@pytest.mark.parametrize("family", properties.FAMILIES)
def test_each_family_reaches_its_hard_case(family):
    assert HARD[family](first(properties.plants(families=family, min_order=2, max_order=3), HARD[family]))


def test_sizes_differ_and_hidden_modes_occur():
    assert first(properties.plants(), lambda p: len({p.n, p.m, p.p}) == 3)
    assert first(properties.lqr_problems(), lambda p: len({p.n, p.m, len(p.initial_states)}) == 3)
    assert first(properties.lqr_problems(), lambda p: p.horizon == math.inf and not stable(p.A, True))
    assert first(properties.detectable_plants(), lambda p: unreachable_part(p.A.T, p.C.T) is not None)


def test_plants_shrink_to_small_halves():
    plant = simplest(properties.plants(), lambda p: p.n > 1)
    assert (plant.n, plant.m) == (2, 1)
    assert all(np.abs(M).max() <= 3 and not (M % 0.5).any() for M in plant.matrices().values())


KINDS = {
    "stable": {"filter_stable": "proved"},
    "informative": {"filter_stable": "proved", "informative": "proved"},
    "near_optimal": {"filter_stable": "proved"},
    "uninformative": {"filter_stable": "proved", "informative": "refuted"},
    "stationary": {"stationary": "proved", "optimal": "refuted"},
    "unstable": {"filter_stable": "refuted"},
    "other_order": {"filter_stable": "proved"},
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=10, **SEEDED)
@given(data=st.data())
def test_filters_are_of_their_kind(kind, data):
    plant = data.draw(properties.plants(families="benign", max_order=3))
    K = data.draw(properties.filters(plant, kinds=kind))
    certificate = certify(plant, K, digits=5)
    assert {claim: certificate.verdict(claim) for claim in KINDS[kind]} == KINDS[kind]
    assert (K.order != plant.n) == (kind == "other_order")
    if kind == "near_optimal":
        model = PlantModel(plant)
        assert FilterEvaluation(model, K).gap < model.optimal_loss / 2


@few
@given(data=st.data())
def test_controllers_stabilise_and_transforms_invert(data):
    problem = data.draw(properties.lqr_problems())
    assert stable(problem.A + problem.B @ data.draw(properties.controllers(problem)).K, True)
    assert data.draw(properties.controllers(problem, stabilising=False)).K.shape == (problem.m, problem.n)
    assert EXACT.rank(EXACT.matrix(data.draw(properties.similarity_transforms(problem.n)))) == problem.n


def test_impossible_requests_are_refused():
    with pytest.raises(InvalidArgument, match="families"):
        properties.plants(families="stif")
    with pytest.raises(InvalidArgument, match="min_order"):
        properties.plants(min_order=3, max_order=2)
    with pytest.raises(InvalidArgument, match="no informative filter"):
        properties.filters(Plant(-np.eye(2), [[1, 0]], "I", 1), kinds="informative")
