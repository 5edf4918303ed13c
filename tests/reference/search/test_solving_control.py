import numpy as np
import pytest

from lqcert.certify import certify
from lqcert.formats.errors import InputError
from lqcert.reference import (
    Controller,
    DynamicController,
    LQGProblem,
    LQRProblem,
    ObserverController,
    Plant,
    as_problem,
)
from lqcert.reference.search import Stop, Unfinished, solve

SYSTEM = {"A": [[1, 1], [0, 1.5]], "B": [[0], [1]], "Q": [[2, 0], [0, 1]], "R": 1}
NOISE = {"C": [[1, 0]], "W1": "I", "W2": 1}
CROSS = [[0.25], [0.5]]


@pytest.mark.parametrize("dt", [0, 1])
@pytest.mark.parametrize("digits", [None, 30])
@pytest.mark.parametrize("method", ["default", "gauss-newton", "natural"])
def test_a_regulator_with_a_cross_term_is_solved(method, digits, dt):
    problem = LQRProblem(**SYSTEM, dt=dt, N=CROSS, Sigma0=[[2, 1], [1, 1]])
    solution = solve(problem, method=method, digits=digits)
    assert solution and certify(problem, solution.policy, tolerance=f"1e-{digits or 8}")
    assert "other weights" in solution.data["notes"][0]


def test_one_step_of_each_method_is_the_textbooks():
    # From K = 0: P = 3/2, Σ = 1/2 and E = 3/2, with R = 4.
    problem = LQRProblem(A=-1, B=1, Q=3, R=4, dt=0)
    for method, step, K in (("fixed", 0.1, -0.15), ("natural", 0.1, -0.3), ("gauss-newton", None, -0.375)):
        assert pytest.approx(K) == solve(problem, method=method, step=step, max_steps=1).policy.K


@pytest.mark.parametrize("method", ["natural", "gauss-newton", "plain"])
@pytest.mark.parametrize("steps", [1, 4, 30])
def test_success_agrees_with_certify_wherever_the_run_is_cut(method, steps):
    problem = LQRProblem(**SYSTEM, dt=0)
    solution = solve(problem, method=method, max_steps=steps)
    assert bool(solution) == bool(certify(problem, solution.policy))


def test_a_tiny_state_is_not_lost_in_the_mean_cost():
    problem = LQRProblem(A=-np.eye(2), B="I", Q=np.diag([1e-3, 1e-20]), R=np.diag([1, 1e-30]), dt=0)
    assert "worst initial state, number 2" in solve(problem, max_steps=3).headline
    assert certify(problem, solve(problem).policy)


def test_the_gain_keeps_the_users_sign(tmp_path):
    problem = LQRProblem(**SYSTEM, dt=0)
    solve(problem, Controller([[20, 10]], "u=-Kx")).save(tmp_path / "K.json")
    assert "u=-Kx" in (tmp_path / "K.json").read_text() and certify(problem, tmp_path / "K.json")
    with pytest.raises(InputError, match="check its sign"):
        solve(problem, K=[[20, 10]])


@pytest.mark.parametrize("options", [{}, {"digits": 30}, {"samples": 4000}])
@pytest.mark.parametrize("dt", [0, 1])
def test_a_filter_allows_for_correlated_noises(options, dt):
    plant = Plant(A=0.5 if dt else -1, C=1, W1=1, W2=1, W12=-0.9, dt=dt)
    solution = solve(plant, **options)
    assert solution and certify(plant, solution.policy, tolerance="0.05" if "samples" in options else "1e-8")


@pytest.mark.parametrize("dt", [0, 1])
@pytest.mark.parametrize("options", [{}, {"method": "natural"}, {"digits": 30}])
def test_lqg_is_solved_by_separation(dt, options, tmp_path):
    problem = LQGProblem(**SYSTEM, **NOISE, dt=dt, N=CROSS, W12=CROSS)
    solve(problem, **options).save(tmp_path / "policy.json")
    assert certify(problem, tmp_path / "policy.json", tolerance=f"1e-{options.get('digits', 8)}")


def test_an_lqg_start_with_feedthrough_is_held_to_the_better_optimum():
    problem = LQGProblem(A=0.5, B=1, Q=1, R=1, C=1, W1=1, W2=1, dt=1)
    for start in (ObserverController(-0.1, 0.1, "filter"), DynamicController(0.1, 0.1, -0.1, -0.1)):
        solution = solve(problem, start)
        assert solution and solution.policy.has_feedthrough and certify(problem, solution.policy)
        assert float(solution.data["facts"]["loss"]) < float(solve(problem).data["facts"]["loss"]) - 0.01


def test_descent_on_a_dynamic_controller_stays_at_a_saddle_and_the_default_leaves_it():
    problem = LQGProblem(A=-1, B=1, Q=3, R=1, C=1, W1=3, W2=1, dt=0)
    assert certify(problem, solve(problem, DynamicController(-1, 1, -0.1), method="growing").policy)
    stuck, freed = (solve(problem, DynamicController(-1, 0, 0), method=name) for name in ("plain", "default"))
    assert stuck.stop is Stop.CONVERGED and not stuck and not certify(problem, stuck.policy)
    assert freed and "fell short" in freed.data["notes"][0]


@pytest.mark.parametrize("problem", [LQRProblem(**SYSTEM, dt=0), LQGProblem(**SYSTEM, **NOISE, dt=0)])
def test_an_interrupt_keeps_a_stable_controller(problem):
    def interrupt(step, cost):
        raise KeyboardInterrupt

    with pytest.raises(Unfinished) as caught:
        solve(problem, progress=interrupt)
    assert certify(problem, caught.value.solution.policy, require="closed_loop_stable")


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        (LQRProblem(**SYSTEM, horizon=3), {"method": "natural"}, "method: needs an infinite horizon"),
        (LQRProblem(**SYSTEM, horizon=3), {"record": True}, "record: needs an infinite horizon"),
        (LQRProblem(A=1, B=0, Q=1, R=1, dt=0), {}, "no optimal K"),
        (LQGProblem(**SYSTEM, **NOISE, dt=0), {"record": True}, "not LQG"),
        (LQGProblem(**SYSTEM, **NOISE, dt=0), {"K": [[0, 0]], "L": [[0], [0]]}, "does not stabilise"),
        (Plant(-1, 1, 1, 1), {"method": "natural"}, "applies to regulators"),
    ],
)
def test_bad_input_names_its_cause(problem, options, message):
    with pytest.raises(InputError, match=message):
        solve(problem, **options)


def test_gauss_newton_takes_over_where_gradient_descent_falls_short(shared_data):
    problem = as_problem(shared_data / "gains" / "darex_1_10.json").system
    assert certify(problem, solve(problem).policy)
