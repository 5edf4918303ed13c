"""The regulators that people design: either time domain, cross terms, either sign, and their own P."""

import json
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from instances import holds
from scipy.integrate import solve_ivp
from scipy.linalg import expm, solve_continuous_are, solve_discrete_are

from lqcert.certify import InputError, certify, verify
from lqcert.cli.main import run

A, B = np.array([[0.5, 1], [-0.25, 0.75]]), np.array([[0.25, 0], [1, 0.5]])
Q, R, N = np.diag([3.0, 2]), np.diag([2.0, 5]), np.array([[0.5, 0.25], [-0.5, 1]])
LQR = {"A": A, "B": B, "Q": Q, "R": R}
SCALAR = {"A": 1, "B": 1, "Q": 3, "R": 1, "dt": 0}  # X = 3 and K* = −3; J(K) = (3 + K²) / (−2 − 2 K)
each_domain = pytest.mark.parametrize("dt", [0, 0.1])


def design(dt, A=A, B=B, N=N):
    """The gain of u = K x, and X."""
    if dt:
        X = solve_discrete_are(A, B, Q, R, s=N)
        return -np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A + N.T), X
    X = solve_continuous_are(A, B, Q, R, s=N)
    return -np.linalg.solve(R, B.T @ X + N.T), X


@each_domain
@pytest.mark.parametrize("cross", [{}, {"N": N}])
def test_the_gains_of_python_control_are_optimal(dt, cross):
    control = pytest.importorskip("control")
    system = control.ss(A, B, [[1, 0]], [[0, 3]], dt)
    K, P, _ = (control.dlqr if dt else control.lqr)(system, Q, R, *cross.values())
    entries = {"Q": Q, "R": R, "K": K, "P": P, "feedback": "u = −K*x", **cross}
    certificate = certify(system, **entries)
    assert certificate and certificate.data["required"] == ["closed_loop_stable", "optimal", "solution"]
    assert certificate.verdict("stationary") == "proved" and verify(certificate, system, **entries)
    assert certificate.matrix("optimal_controller") == pytest.approx(K)
    assert ("discrete" if dt else "continuous") in certificate.headline
    assert not verify(certificate, system, **entries | {"feedback": "u=Kx"})


@pytest.mark.skipif(not shutil.which("octave"), reason="needs Octave")
def test_the_gains_of_octave_are_optimal(tmp_path):
    script = """pkg load control; A = [0 1; 2 -1]; B = [0; 1]; Q = diag([4 1]); R = 0.5; feedback = 'u=-Kx';
        dt = 0; K = lqr(A, B, Q, R); save -v7 1.mat
        dt = 1; K = dlqr(A, B, Q, R); save -v7 2.mat
        N = [0.5; 0.1]; [K, P] = dlqr(A, B, Q, R, N); save -v7 3.mat
        dt = 0; [K, P] = lqr(A, B, Q, R, N); save -v7 4.mat
        dt = 1; save -v7 5.mat"""
    if subprocess.run(["octave", "-q", "--eval", script], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("needs Octave's control package")
    assert [run(["certify", str(tmp_path / f"{i}.mat")]) for i in range(1, 6)] == [0, 0, 0, 0, 1]


REFUTED = {
    "correlated_noise_continuous": ["ignored_cross_term"],
    "correlated_noise_discrete": ["ignored_cross_term"],
    "octave_control_5_wrong_domain": ["continuous_for_discrete"],
    "pythonrobotics_truncated_dare": None,
}


def test_public_gains(shared_data):
    paths = sorted((shared_data / "gains").glob("*.json"))
    assert len(paths) >= 13
    for path in paths:
        expected = json.loads(path.read_text())["expected"]
        certificate = certify(path)
        assert certificate.exit_status == (path.stem in REFUTED), path
        assert certificate.claims.get("optimal", {}).get("slips") == REFUTED.get(path.stem), path
        if least := expected.get("optimal_cost", expected.get("trace_P")):
            assert holds(certificate.values["optimal_loss"], Fraction(least), Fraction(least) / 10**23), path
        if isinstance(expected.get("P"), list):
            assert certify(path, P=expected["P"], tolerance=1e-20).verdict("solution") == "proved", path


@each_domain
def test_the_cost_is_that_of_a_simulation(dt):
    K, x = design(dt)[0] * 0.9, np.array([1, -2.0])

    def step(_, state):
        x, u = state[:2], K @ state[:2]
        return np.array([*(A @ x + B @ u), x @ Q @ x + 2 * x @ N @ u + u @ R @ u + (state[2] if dt else 0)])

    state = np.array([*x, 0])
    for _ in range(300 if dt else 0):
        state = step(0, state)
    cost = state[2] if dt else solve_ivp(step, (0, 60), state, rtol=1e-10, atol=1e-12).y[2, -1]
    for start in ({"initial_states": [x]}, {"Sigma0": np.outer(x, x)}):
        assert certify(LQR, N=N, dt=dt, K=K, **start).bounds("loss")[0] == pytest.approx(cost, rel=1e-7)


@pytest.mark.parametrize(
    ("dt", "K", "slip"),
    [
        (0, -design(0)[0], "sign"),
        (0, design(1)[0], "discrete_for_continuous"),
        (1, design(0)[0], "continuous_for_discrete"),
        (0, design(0)[0].T, "transpose"),
        (1, design(1, A=A.T)[0], "transposed_dynamics"),
        (0, design(0, N=0 * N)[0], "ignored_cross_term"),
    ],
)
def test_slips_are_named(dt, K, slip):
    assert certify(LQR, N=N, dt=dt, K=K).claims["optimal"]["slips"] == [slip]


def test_a_continuous_gain_on_the_sampled_system_is_named():
    held = expm(np.block([[A, B], [0 * A, 0 * B]]) * 0.2)[:2]
    optimal = certify(LQR, A=held[:, :2], B=held[:, 2:], N=N, dt=0.2, K=design(0)[0]).claims["optimal"]
    assert optimal["slips"] == ["continuous_for_discrete"]


def test_the_advice_on_the_sign_depends_on_the_sign_declared():
    assert 'feedback="u=-Kx"' in certify(SCALAR, K=3).claims["optimal"]["remedy"]
    assert "leave out feedback" in certify(SCALAR, K=-3, feedback="u=-Kx").claims["optimal"]["remedy"]


def test_a_refutation_names_the_worst_state_and_how_bad_it_is():
    reason = certify(A="eye(2)", B="I", Q="3*I", R="I", dt=0, K="diag(-2, -13)").claims["optimal"]["reason"]
    assert reason.startswith("Initial state 2 has a cost of about 7.17, 139% above the least")


def test_the_thin_direction_of_sigma0_counts():
    thin = 1 - 1e-6
    problem = {"A": "-1*eye(2)", "B": [1, -1], "Q": "I", "R": 1, "dt": 0, "K": [-0.3, 0.3]}
    assert certify(problem, initial_states=[[1, thin], [thin, 1]])
    assert (
        "The mean cost is"
        in certify(problem, Sigma0=[[1, thin], [thin, 1]], K=[-5, 5]).claims["optimal"]["reason"]
    )


def test_a_cost_that_the_cross_term_makes_a_square_may_be_zero():
    problem = {"A": -1, "B": 1, "Q": 1, "R": 9, "N": 3, "dt": 0}
    assert certify(problem, K="-1/3") and certify(problem, K=-1 / 3, P=1e-17)
    assert certify(problem, K=-0.33).exit_status == certify(problem, P=1e-3).exit_status == 1


@pytest.mark.parametrize(
    ("entries", "mode"),
    [
        ({"A": "diag(-1, 1.5)", "B": [1, 0], "Q": "I", "R": 1, "dt": 0}, "1.5"),
        ({"A": "diag(-3, 1.5)", "B": [1, 0], "Q": "I", "R": 1, "dt": 1}, "1.5"),
        ({"A": [[0, 2], [-2, 0]], "B": [1, 0], "Q": 0, "R": 1, "dt": 0}, "0 ± 2j"),
        ({"A": [[3, 1], [-4, -1]], "C": [0, 0], "W1": "I", "W2": 1}, "1"),
    ],
)
def test_the_mode_without_a_solution_is_named(entries, mode):
    certificate = certify(entries)
    assert certificate.exit_status == 1 and verify(certificate)
    assert certificate.claims["optimum"]["reason"].endswith(f"the eigenvalue {mode} of A.")


def test_without_a_stabilising_solution_no_gain_is_optimal():
    assert certify(A=0, B=1, Q=0, R=1, dt=0, K=-1e-9).exit_status == 3


def test_a_solution_is_judged_entry_by_entry():
    problem = {"A": "eye(2)", "B": "I", "Q": "diag(3e20, 3)", "R": "diag(1e20, 1)", "dt": 0}
    assert certify(problem, P="diag(3e20, 3)")
    for P in ("diag(3e20, 3.001)", "diag(3e20, -1)", [[3e20, 1e4], [0, 3]]):
        assert certify(problem, P=P).exit_status == 1
    unsized = {"A": "-1*eye(2)", "B": [1, 0], "Q": "diag(3, 0)", "R": 1, "dt": 0}
    assert certify(unsized, P="diag(1, 0)") and certify(unsized, P="diag(1, 1e-30)").exit_status == 3


def test_gradient_dominance():
    """At K = −2: Σ = 1/2, Σ* = 1/4, the gradient is 3/2 and the gap 1/2."""
    values = certify(SCALAR, K=-2, also="gradient_dominance").claims["gradient_dominance"]["values"]
    assert holds(values["constant"], Fraction(1, 4)) and holds(values["bound"], Fraction(9, 16))
    assert certify(SCALAR, K=-3, require="gradient_dominance")
    unseen = {"A": "-1*eye(2)", "B": "I", "Q": "I", "R": "I", "dt": 0, "initial_states": [1, 0], "K": 0}
    for entries in (unseen, SCALAR | {"K": 0}, LQR | {"horizon": 3, "K": 0}):
        assert certify(entries, require="gradient_dominance").verdict("gradient_dominance") == "omitted"


def test_a_false_gradient_dominance_is_refuted(monkeypatch):
    monkeypatch.setattr(
        "lqcert.certify.control.dominance.dominance_constant", lambda work: work.balls.number(0.2)
    )
    assert certify(SCALAR, K=-2, require="gradient_dominance").exit_status == 1


def test_fixed_point():
    problem = SCALAR | {"Q": 8}  # K* = −4, which Q3.n holds, though not +4
    assert certify(problem, K=-4.1, fixed_point="q3.2", require="optimal_fixed_point")
    coarse = certify(problem, K=-3.7, fixed_point="Q3.1")
    assert holds(coarse.values["gap_fixed_point"], Fraction(1, 20)) and verify(coarse)
    over = certify(problem, K=4, feedback="u=-Kx", fixed_point="Q3.2")
    assert not over and over.verdict("optimal_fixed_point") == "refuted" and verify(over)
    assert (
        "about 4, overflows Q3.2" in (reason := over.claims["optimal_fixed_point"]["reason"])
        and "Q4.2" in reason
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"horizon": 5}, "horizon: is finite, which is not supported in continuous time"),
        ({"horizon": 5, "dt": 1, "N": 1}, "N: is supported only over an infinite horizon"),
        ({"R": 0}, "R: is singular"),
        ({"N": 2}, "N: makes some costs negative"),
        ({"Sigma0": -1}, "Sigma0: has a negative eigenvalue"),
        ({"Sigma0": 0}, "Sigma0: is zero"),
        ({"Sigma0": 1, "initial_states": 1}, "Sigma0: and initial_states"),
        ({"K": 1, "feedback": "negative"}, "feedback: is .*negative"),
        ({"feedback": "u=-Kx"}, "K: is missing"),
        ({"K": 1, "fixed_point": "Q0.15"}, "fixed_point: is no format"),
    ],
)
def test_bad_input(changes, words):
    with pytest.raises(InputError, match=words):
        certify(**SCALAR | changes)


def test_a_certificate_of_format_1_is_not_about_a_continuous_regulator():
    path = Path(__file__).parents[2] / "stored" / "undated.certificate.json"
    inputs = json.loads(path.read_text())["inputs"]
    assert "files" not in verify(path, inputs, dt=0.5).faults and "files" in verify(path, inputs, dt=0).faults
