import numpy as np
import pytest
from lqg_instances import random_lqg, scipy_gains, state_space
from scipy.linalg import block_diag, solve_discrete_are
from units import in_other_units

from lqcert import examples
from lqcert.certify import InputError, certify, verify
from lqcert.reference import DynamicController, LQGModel, LQGProblem

SCALAR = {"A": -1, "B": 1, "C": 1, "Q": 3, "R": 1, "W1": 3, "W2": 1, "dt": 0}


def verdicts(certificate):
    return {name: claim["verdict"] for name, claim in certificate.claims.items()}


@pytest.mark.parametrize("name", ["doyle", "cart_pole", "quadrotor"])
def test_the_examples_are_optimal(name):
    files = [examples.path(stem) for stem in (name, f"{name}_controller")[: 1 + (name != "doyle")]]
    certificate = certify(*files)
    assert certificate and certificate.verdict("stationary") == "proved" and verify(certificate, *files)


def test_the_scalar_optimum_is_exact():
    certificate = certify(SCALAR, K=-1, L=1)
    assert certificate and certificate.claims["stationary"]["exact"]
    for name in ("loss", "optimal_loss"):
        lower, upper = certificate.bounds(name)
        assert lower <= 4 <= upper < lower + 1e-14
    assert certify(SCALAR).data["subject"] == "lqg_problem"


@pytest.mark.parametrize("dt", [0, 0.5])
@pytest.mark.parametrize("as_gains", [True, False])
@pytest.mark.parametrize("error", [0, 0.01])
def test_neither_units_nor_digits_decide(dt, as_gains, error):
    lqg = random_lqg(4, dt, n=2, m=2, p=1)
    K, L = scipy_gains(lqg)
    entries = lqg | (
        {"K": K, "L_predictor": L * (1 + error)} if as_gains else state_space(lqg, K, L * (1 + error))
    )
    usual = certify(entries)
    assert usual.verdict("optimal") == usual.verdict("stationary") == ("refuted" if error else "proved")
    assert verify(usual)
    assert verdicts(certify(in_other_units(entries, np.random.default_rng(0)), digits=1)) == verdicts(usual)


@pytest.mark.parametrize("as_gains", [True, False])
@pytest.mark.parametrize("faulty", ["K", "L"])
def test_a_costly_loop_hides_no_small_one(as_gains, faulty):
    lqg = {"A": -np.eye(2), "B": np.eye(2), "C": np.eye(2), "W1": 3 * np.eye(2), "W2": np.eye(2), "dt": 0}
    lqg |= {"Q": np.diag([3, 3 * 2.0**-40]), "R": np.diag([1, 2.0**-40])}
    gains = {"K": -np.eye(2), "L": np.eye(2)}
    assert certify(lqg | (gains if as_gains else state_space(lqg, **gains)))
    gains[faulty] = gains[faulty] * [1, 9]
    optimal = certify(lqg | (gains if as_gains else state_space(lqg, **gains))).claims["optimal"]
    assert optimal["verdict"] == "refuted" and "hide a small loop" in optimal["reason"]
    assert (f"For {faulty} on its own" if as_gains else "Input 2") in optimal["reason"]


def test_a_controller_is_held_to_the_optimum_of_its_own_kind():
    lqg = random_lqg(5, 1, cross=False)
    (K, L), P = scipy_gains(lqg), solve_discrete_are(lqg["A"].T, lqg["C"].T, lqg["W1"], lqg["W2"])
    L_filter = np.linalg.solve(lqg["W2"] + lqg["C"] @ P @ lqg["C"].T, lqg["C"] @ P).T
    late, prompt = certify(lqg, K=K, L=L), certify(lqg, K=K, L_filter=L_filter)
    assert late and prompt and prompt.bounds("loss")[1] < late.bounds("loss")[0]
    assert "without feedthrough" in late.data["title"] and "with feedthrough" in prompt.data["title"]
    assert not certify(lqg | state_space(lqg, K, L), D_K=np.full((2, 2), 1e-9))
    assert certify(lqg, K=K, L=L_filter).claims["optimal"]["slips"] == ["filter_for_predictor_of_L"]


def test_with_correlated_noises_feedthrough_needs_the_general_form():
    problem = LQGProblem(**random_lqg(6, 1))
    assert certify(problem, DynamicController(*LQGModel(problem).optimal_controller(feedthrough=True)))


def test_a_sign_is_named_in_either_form():
    assert certify(SCALAR, K=1, L=1).claims["optimal"]["slips"] == ["sign_of_K"]
    declared = certify(SCALAR, K=1, L=1, feedback="u=-Kx", decimals=1)
    assert declared and declared.data["inputs"]["K"] == [[1]] and verify(declared)
    assert declared.verdict("optimal_rounded") == "proved"
    assert certify(SCALAR, A_K=-3, B_K=1, C_K=1).claims["optimal"]["slips"] == ["sign"]


def test_the_zero_controller_is_stationary_and_not_optimal():
    certificate = certify(SCALAR, A_K=-1, B_K=0, C_K=0)
    assert certificate.claims["stationary"]["exact"] and certificate.verdict("minimal") == "refuted"
    assert "12.5% above" in certificate.claims["optimal"]["reason"] and not certificate


@pytest.mark.parametrize(("hidden", "stable"), [(-1, "proved"), (0, "refuted"), (1, "refuted")])
def test_a_hidden_mode_of_the_controller_counts(hidden, stable):
    certificate = certify(SCALAR, A_K=block_diag(-3, hidden), B_K=[1, 0], C_K=[-1, 0])
    assert certificate.verdict("closed_loop_stable") == certificate.verdict("optimal") == stable
    assert certificate.verdict("minimal") == "refuted"


def test_an_unused_input_leaves_a_state_space_controller_undecided():
    lqg = SCALAR | {"B": [[1, 0]], "R": "I"}
    assert certify(lqg, A_K=-3, B_K=1, C_K=[[-1], [1e-17]]).data["outcome"] == "undecided"
    assert certify(lqg, A_K=-3, B_K=1, C_K=[[-1], [1e-3]]).data["outcome"] == "refuted"
    assert certify(lqg, K=[[-1], [1e-17]], L=1)


@pytest.mark.parametrize(("key", "cause"), [("B", "not stabilisable"), ("C", "not detectable")])
def test_where_no_optimum_exists_the_cause_is_named(key, cause):
    optimum = certify(SCALAR | {"A": 1, key: 0}).claims["optimum"]
    assert optimum["verdict"] == "refuted" and cause in optimum["reason"]


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"K": -1}, "L: is missing"),
        ({"L": 1}, "K: is missing"),
        ({"K": -1, "L": 1, "dt": None}, "dt"),
        ({"K": -1, "L_filter": 1}, "discrete-time gain"),
        ({"K": -1, "L": 1, "D_K": 1}, "D_K"),
        ({"A_K": -3, "B_K": 1, "C_K": -1, "K": -1}, "each give a controller"),
        ({"A_K": -3, "B_K": 1, "C_K": -1, "D_K": 1}, "cost is infinite"),
        ({"A_K": -3, "B_K": 1, "C_K": 1, "feedback": "u=-Kx"}, "applies to K alone"),
        ({"K": -1, "L": 1, "N": 2}, "N: has a negative eigenvalue"),
        ({"K": -1, "L": 1, "W2": 0}, "positive definite"),
        ({"K": -1, "L": 1, "horizon": 5}, "horizon"),
    ],
)
def test_what_cannot_be_judged_is_refused(entries, message):
    with pytest.raises(InputError, match=message):
        certify({key: value for key, value in (SCALAR | entries).items() if value is not None})


def test_a_loop_without_weights_is_judged_for_stability():
    plant = {"A": [[0, 1], [0, 0]], "B": [0, 1], "C": [1, 0], "dt": 0}
    lead = {"A_K": -10, "B_K": 1, "C_K": 90, "D_K": -10}
    for policy in ({"K": [-1, -2]}, {"K": [-1, -2], "L": [4, 4]}, lead):
        certificate = certify(plant | policy)
        assert certificate and certificate.data["required"] == ["closed_loop_stable"] and verify(certificate)
        assert not certify(plant | policy | {"dt": 1})
    assert certify(plant, K=[-1, 0]).data["outcome"] == "refuted"


def test_weights_under_other_names_are_not_passed_over():
    loop = {"A": 1, "B": 1, "K": -2, "dt": 0}
    with pytest.raises(InputError, match="Q=Qd,R=Rd"):
        certify(loop | {"Qd": 1, "Rd": 1})
    with pytest.raises(InputError, match="only stability and margins"):
        certify(loop | {"state_cost": 1, "input_cost": 1})
    with pytest.raises(InputError, match="R"):
        certify(loop | {"Q": 1})
