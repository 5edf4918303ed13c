import json

import cvxpy
import numpy as np
import pytest
from lqr_instances import rational_problem

from lqcert.certify import certify, verify
from lqcert.certify.control.norm_bound import norm_bound
from lqcert.certify.settings import Settings
from lqcert.certify.work import ProofCase, Work
from lqcert.reference import Controller, LQRProblem, Problem
from lqcert.reference.control import ControllerEvaluation, LQRModel, identity_system
from lqcert.reference.control.training import train


def bracket(problem, K):
    certificate = certify(problem, Controller(K), also="norm_bound")
    assert verify(json.loads(certificate.to_json()))
    values = certificate.claims["norm_bound"]["values"]
    return float(values["least_possible_error"]["lower"]), float(values["attained_error"]["upper"])


def whole_program(problem, K):
    model, X = LQRModel(problem), cvxpy.Variable(K.shape)
    F = model.A + model.B @ X
    constraints = [F @ model.spanning_states.T == 0, cvxpy.norm(X, "fro") <= np.linalg.norm(K)]
    error = cvxpy.sum_squares(F @ model.unseen_projector) / model.unseen_dimension
    return cvxpy.Problem(cvxpy.Minimize(error), constraints).solve(cvxpy.CLARABEL)


@pytest.mark.parametrize(("m", "k"), [(3, 1), (3, 2), (5, 1)])
def test_the_bounds_meet_at_the_value_of_the_whole_program(m, k):
    problem, _ = rational_problem(m + k, m=m, k=k, free=True)
    K = train(problem).K
    lower, upper = bracket(problem, K)
    assert upper == pytest.approx(lower, rel=1e-12) and lower == pytest.approx(
        whole_program(problem, K), rel=1e-5
    )
    assert lower <= ControllerEvaluation(LQRModel(problem), K).extrapolation_error


@pytest.mark.parametrize(("diagonal", "best"), [([0, 0], 1), ([-1, 0], 1), ([-1, 0.5], 0.25), ([-1, 7], 0)])
def test_the_ends_of_the_range(diagonal, best):
    assert bracket(identity_system(2, 2), np.diag(diagonal)) == pytest.approx((best, best), abs=1e-15)


@pytest.mark.parametrize("nu", [0, -3, 1e-3, 1, 1e9])
def test_any_dual_point_gives_true_bounds(nu):
    problem, _ = rational_problem(4, m=3, k=1, free=True)
    K = train(problem).K
    case = ProofCase(Problem(problem, Controller(K)), Settings.checked(), {"norm_bound": {"nu": nu}})
    lower, upper = (float(value.content) for value in norm_bound(Work(case, 200)).values.values())
    assert lower <= bracket(problem, K)[0] <= upper


def test_a_raised_bound_is_caught():
    data = json.loads(certify(identity_system(2, 2), Controller(np.diag([-1, 0.5])), also="all").to_json())
    data["claims"]["norm_bound"]["values"]["least_possible_error"] = {"lower": "0.3", "upper": "0.31"}
    assert verify(data).faults == ["norm_bound"]


def test_nothing_is_claimed_over_an_infinite_horizon():
    certificate = certify(identity_system(2, "inf"), Controller([[-1, 0], [0, 0]]), also="norm_bound")
    assert "must stabilise" in certificate.data["omitted"]["norm_bound"]


def test_sizes_whose_squares_leave_float64():
    problem = LQRProblem("I", 1e-200 * np.eye(2), "I", 0, 3, [[1, 0]])
    lower, upper = bracket(problem, np.diag([-1e200, -0.5e200]))
    assert lower <= 0.25 + 1e-9 and upper >= 0.25 - 1e-9
