import json
import math
from fractions import Fraction

import numpy as np
import pytest
from lqr_instances import open_loop_cost, rational_problem, simulated_cost

from lqcert.certify import certify, verify
from lqcert.certify.control.subject import CONTROLLER_CLAIMS, CONTROLLER_VALUES, PROBLEM_VALUES
from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import Settings
from lqcert.certify.work import ProofCase, Work
from lqcert.cli.main import run
from lqcert.examples import path
from lqcert.reference import EXACT, Controller, LQRProblem, PrecisionError, Problem
from lqcert.reference.control import (
    ControllerEvaluation,
    LQRModel,
    identity_system,
    policy_gradient,
    shift_system,
)
from lqcert.reference.control.training import train

SCALAR = LQRProblem([[1]], [[1]], "I", "I", 2)
RING_AND_ISLAND = LQRProblem([[0, 1, 0], [1, 0, 0], [0, 0, "1/3"]], "I", "I", 0, 4, [[1, 0, 0], [2, 0, 0]])


def certified(problem, K=None, **options):
    """Every certificate in these tests must verify, too."""
    certificate = certify(problem, *([] if K is None else [Controller(K)]), **options)
    assert verify(json.loads(certificate.to_json())).faults == []
    return certificate


def bounds(enclosure):
    return Fraction(enclosure["lower"]), Fraction(enclosure["upper"])


def encloses(enclosure, value):
    lower, upper = bounds(enclosure)
    return lower <= value <= upper and upper - lower <= Fraction(1, 10**29) * (abs(value) or 1)


def verdicts(certificate, *names):
    return [certificate.verdict(name) for name in names]


def test_one_exact_step_on_the_shift_system():
    problem = shift_system(5, 10)
    K = policy_gradient(LQRModel(problem, EXACT), step=Fraction(1, 30), steps=1).K.tolist()
    certificate = certified(problem, K)
    assert set(verdicts(certificate, "stationary", "optimal", "optimality_condition", "extrapolates")) == {
        "proved"
    }
    assert certificate.claims["stationary"]["exact"] and certificate.claims["optimality_condition"]["exact"]
    expected = {"loss": 1, "optimal_loss": 1, "gap": 0, "gradient_norm": 0, "baseline_error": 1}
    expected |= {"extrapolation_error": Fraction(2, 15), "worst_unseen_error": Fraction(64, 225)}
    assert all(encloses(certificate.values[name], value) for name, value in expected.items())


def test_a_low_error_without_optimality_is_no_extrapolation():
    problem = shift_system(3, 3)
    certificate = certified(problem, -0.5 * problem.A)
    assert set(verdicts(certificate, "stationary", "optimal", "optimality_condition", "extrapolates")) == {
        "refuted"
    }
    assert encloses(certificate.values["cost_measure"], Fraction(21, 64))


@pytest.mark.parametrize("seed", range(12))
def test_training_the_identity_system_never_extrapolates(seed):
    rng = np.random.default_rng(seed)
    states = rng.standard_normal((1 + seed % 3, 4)) * 10.0 ** rng.integers(-3, 4)
    problem = LQRProblem("I", "I", "I", 0, 1 + seed, states)
    fixed = policy_gradient(LQRModel(problem), step=(2 + seed) ** -3 / np.vdot(states, states), steps=3000).K
    assert certify(problem, Controller(fixed)).verdict("extrapolates") == "refuted"
    certificate = certified(problem, train(problem).K)
    assert verdicts(certificate, "optimal", "extrapolates", "agrees_with_baseline") == [
        "proved",
        "refuted",
        "proved",
    ]
    assert "always equals the baseline's" in certificate.claims["exploration_floor"]["reason"]


def test_nor_does_a_large_identity_system():
    problem = LQRProblem("I", "I", "I", 0, 8, np.random.default_rng(0).standard_normal((2, 45)))
    certificate = certify(problem, Controller(train(problem).K))
    assert verdicts(certificate, "optimal", "extrapolates", "exploration_floor") == [
        "proved",
        "refuted",
        "proved",
    ]


def test_the_floor_on_the_error():
    certificate = certified(RING_AND_ISLAND, train(RING_AND_ISLAND).K)
    floor = certificate.claims["exploration_floor"]
    assert floor["explorable_dimension"] == 2 and encloses(floor["values"]["error_floor"], Fraction(1, 18))
    assert Fraction(1, 18) < bounds(certificate.values["extrapolation_error"])[0]
    assert (
        certificate.verdict("extrapolates") == "proved"
        and certificate.claims["agrees_with_baseline"]["exact"]
    )
    [table] = [exhibit for exhibit in certificate.data["exhibits"] if "unexplored" in exhibit["title"]]
    assert [row[1:3] for row in table["rows"]] == [["seen", "x1"], ["explored", "x2"], ["unexplored", "x3"]]


def test_a_controller_that_training_could_not_have_reached():
    certificate = certified(identity_system(3, 2), -np.eye(3))
    assert verdicts(certificate, "extrapolates", "agrees_with_baseline") == ["proved", "refuted"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"R": "I"}, "R is not zero"),
        ({"B": [[1], [0], [0]], "R": 0}, "full row rank"),
        ({"Q": np.diag([1, 1, 0])}, "Q is not positive definite"),
        ({"horizon": 0}, "horizon is 0"),
        ({"initial_states": "I"}, "nothing is unseen"),
        ({"A": np.diag([1, 0, 0])}, "nothing to learn"),
    ],
)
def test_extrapolation_is_left_out_where_a_hypothesis_fails(changes, reason):
    problem = LQRProblem(**shift_system(3, 3).entries() | changes)
    certificate = certified(problem, train(problem).K)
    assert (
        certificate.verdict("stationary") == "proved"
        and reason in certificate.data["omitted"]["extrapolates"]
    )
    assert certify(problem, Controller(train(problem).K), require="extrapolates").exit_status == 3


def test_where_only_a_bound_is_known():
    converged = certified(SCALAR, train(SCALAR).K)
    assert converged.exit_status == 3 and converged.data["required"] == ["optimal"]
    assert "relative 0.0" in converged.claims["optimal"]["reason"]
    assert converged.verdict("optimal") == "undecided" and converged.claims["optimum"]["bracketed"]
    lower, upper = bounds(converged.values["optimal_loss"])
    assert float(lower) == pytest.approx(1.6) and lower <= Fraction(8, 5) < upper < Fraction(162, 100)
    assert certified(SCALAR, train(SCALAR).K, tolerance=0.01).verdict("optimal") == "proved"
    assert verdicts(certified(SCALAR, [[-0.3]]), "stationary", "optimal") == ["refuted", "refuted"]


@pytest.mark.parametrize("seed", range(4))
def test_brackets_hold_the_cost_of_the_best_static_controller(seed):
    problem, K = rational_problem(seed, m=1 + seed % 2, free=seed > 1)
    values, best = (
        certified(problem, K).values,
        ControllerEvaluation(LQRModel(problem, EXACT), train(problem).K).cost,
    )
    assert encloses(values["loss"], simulated_cost(problem, K))
    assert float(bounds(values["optimal_loss"])[0]) == pytest.approx(open_loop_cost(problem))
    lower, upper = bounds(values["gap"])
    assert lower - Fraction(1, 10**12) <= simulated_cost(problem, K) - best <= upper


@pytest.mark.parametrize("K", [[[-0.3]], [[5]], [[1, 2]], "x"])
def test_a_forged_rival_does_not_refute(K):
    data = json.loads(certified(SCALAR, train(SCALAR).K).to_json())
    data["claims"]["optimal"]["verdict"] = "refuted"
    data["claims"]["optimal"]["witness"]["K"] = K
    assert "optimal" in verify(data).faults


def test_the_cost_of_an_unstable_open_loop_does_not_excuse_a_gap():
    problem = LQRProblem([[10]], [[1]], "I", 0, 100)
    assert certified(problem, [[-9.9]]).verdict("optimal") == "refuted"


def test_a_zero_optimum_does_not_fail_on_rounding():
    problem = LQRProblem([[0, "1/3"], [0, "1/7"]], "I", [[1, 0], [0, 0]], 0, 5, [[0, 1]])
    assert certified(problem, [[0, -1 / 3], [0, 0]]) and not certified(problem, [[0, -0.3333], [0, 0]])


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_units_of_cost_decide_nothing(scale):
    problem = LQRProblem(**shift_system(3, 3).entries() | {"Q": scale * np.eye(3)})
    assert certified(problem, train(problem).K).verdict("extrapolates") == "proved"
    assert not certified(problem, -0.999 * problem.A)


def test_a_small_state_does_not_hide_from_stationarity():
    x = np.array([1e-8, 1])
    problem = LQRProblem("I", np.diag(x), np.diag(x**-2), "I", 2, np.diag(x))
    best = train(SCALAR).K.item()
    assert certified(problem, np.diag([best, best] / x)).verdict("stationary") == "proved"
    assert certified(problem, np.diag([0, best] / x)).verdict("stationary") == "refuted"


def test_the_infinite_horizon():
    problem = LQRProblem([[2]], [[1]], "I", "I", "inf", dt=1)
    lower, upper = bounds(certified(problem).values["optimal_loss"])
    assert (lower - 2) ** 2 < 5 < (upper - 2) ** 2
    assert certified(problem, [[-(1 + 5**0.5) / 2]]) and not certified(problem, [[-1.6]])
    marginal = certified(LQRProblem([["4/3"]], [["1/3"]], "I", "I", "inf", dt=1), [[-1]])
    assert verdicts(marginal, "closed_loop_stable", "optimal", "stationary") == [
        "refuted",
        "refuted",
        "omitted",
    ]
    assert marginal.values["loss"]["lower"] == "inf"
    assert certified(LQRProblem([[2]], [[0]], "I", "I", "inf", dt=1)).verdict("optimum") == "refuted"


def test_zeroing_the_seen_states_is_not_enough_over_an_infinite_horizon():
    certificate = certified(identity_system(2, math.inf), [[-1, 0], [0, 0]])
    assert verdicts(certificate, "optimal", "extrapolates") == ["refuted", "refuted"]


def test_a_weight_that_is_indefinite_by_rounding_is_not_trusted():
    problem = LQRProblem("I", "I", [[1, 1], [1, 1 - 2.0**-52]], 0, 3, [[1, 0]])
    certificate = certified(problem, [[-1, 0], [0, 0]])
    assert verdicts(certificate, "optimum", "optimal") == ["undecided", "undecided"]


def test_ties_with_the_tolerance_stay_undecided():
    problem = LQRProblem([[1]], [[1]], "I", 0, 1)
    tied = certify(problem, Controller([["-2/3"]]), tolerance="1/9")
    assert verdicts(tied, "optimal", "optimality_condition") == ["undecided", "undecided"]
    tied = certify(identity_system(2, 1), Controller([[-1, 0], [0, "-1/3"]]), tolerance="5/9")
    assert tied.verdict("extrapolates") == "undecided"
    tied = certify(identity_system(2, 1), Controller([[-4, 0], [0, 3]]), tolerance="3/5")
    assert tied.verdict("agrees_with_baseline") == "undecided"
    assert certify(problem, Controller([["-1/2"]]), tolerance="1/9").verdict("stationary") == "undecided"


def test_an_astronomical_cost_is_refuted_and_not_written_out():
    certificate = certified(LQRProblem([[3]], [[1]], "I", "I", 1_000_000), [[0]])
    assert certificate.verdict("optimal") == "refuted" and "loss" not in certificate.values


@pytest.mark.parametrize("bits", [6, 14, 30])
def test_low_precision_never_contradicts_high(bits):
    settled = 0
    for seed in range(12):
        problem, K = rational_problem(
            seed, m=2 + seed % 2, horizon=(3, 3, math.inf)[seed % 3], free=seed % 4 > 0
        )
        K = train(problem).K if seed % 3 == 1 else K
        case = ProofCase(Problem(problem, Controller(K)), Settings.checked(digits=1, tolerance="1e-3"))
        for rule in CONTROLLER_CLAIMS[:-1]:
            try:
                coarse = rule.prove(Work(case, bits))
            except (NotApplicable, PrecisionError):
                continue
            assert coarse.verdict == rule.prove(Work(case, 300)).verdict
            settled += 1
        for rule in (*CONTROLLER_VALUES, *PROBLEM_VALUES[:2]):
            try:
                coarse, fine = (rule.enclose(Work(case, precision)) for precision in (bits, 300))
            except (NotApplicable, PrecisionError):
                continue
            (lower, upper), (least, most) = coarse.bounds(coarse.content), fine.bounds(fine.content)
            assert lower <= most and least <= upper
    assert settled > 12


def test_solve_certify_and_verify_from_files(tmp_path):
    problem, K, saved = str(path("shift_system")), str(tmp_path / "K.json"), str(tmp_path / "c.json")
    assert run(["solve", problem, "--output", K]) == 0
    assert run(["certify", problem, K, "--require", "extrapolates,norm_bound", "--json", saved]) == 0
    assert run(["verify", saved]) == 0


def test_a_narrow_valley_is_not_stationary():
    problem = LQRProblem([[1e5]], [[1]], "I", [[1e-12]], 10)
    certificate = certified(problem, [[5 - 1e5]])
    assert certificate.exit_status == 1 and "narrow valley" in certificate.claims["stationary"]["reason"]
    assert certified(problem, train(problem, Controller([[-1e5]])).K)


@pytest.mark.parametrize(
    ("Q", "states", "K", "verdict"),
    [
        ("I", [[1, 0, 0], [0, 1e-6, 0]], np.diag([-1, 2, -1]), "refuted"),
        (np.diag([1, 1e-10, 1]), [[1, 0, 0]], [[-1, 0, 0], [1, -1, 0], [0, 0, -1]], "proved"),
    ],
)
def test_a_state_that_costs_little_must_still_be_sent_to_zero_to_extrapolate(Q, states, K, verdict):
    certificate = certified(LQRProblem("I", "I", Q, 0, 2, states), K)
    assert verdicts(certificate, "optimal", "optimality_condition", "extrapolates") == [
        verdict,
        verdict,
        "refuted",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_rounding_is_no_extrapolation(seed):
    rng = np.random.default_rng(seed)
    state = rng.standard_normal((1, 3))
    A = rng.standard_normal((3, 1)) @ state
    baseline = -A @ np.linalg.pinv(state) @ state
    assert certified(LQRProblem(A, "I", "I", 0, 3, state), baseline).verdict("extrapolates") != "proved"
    close = LQRProblem("I", "I", "I", 0, 3, np.vstack([state, state + 1e-13 * rng.standard_normal(3)]))
    assert verdicts(certified(close, train(close).K), "extrapolates", "agrees_with_baseline") == [
        "refuted",
        "proved",
    ]
