import json
import re

import numpy as np
import pytest
from instances import random_plant, scipy_gain

from lqcert import examples
from lqcert.certify import certify
from lqcert.formats.errors import InputError
from lqcert.reference import Filter, LQRProblem, Plant, as_problem
from lqcert.reference.search import Stop, Unfinished, solve

PLANT = Plant([[-1, 1], [0, -2]], [[1, 0]], "I", 1)
LQR = LQRProblem([[0.5, 1], [0, 0.9]], [[0], [1]], "I", 1, "inf", dt=1)


def interrupt_at(step):
    def progress(number, loss):
        if number == step:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_the_default_finds_a_filter_that_is_proved_optimal(seed, discrete):
    plant = random_plant(np.random.default_rng(seed), 1 + seed % 4, 1 + seed // 4, discrete=discrete)
    solution = solve(plant, seed=seed)
    assert solution and certify(plant, solution.policy)


def test_units_a_million_apart_do_not_matter():
    scales = np.array([1e3, 1e-3])
    plant = Plant(PLANT.A * scales[:, None] / scales * 1e4, PLANT.C / scales, np.diag(scales**2), 1e-4)
    assert certify(plant, solve(plant).policy)


def test_multiprecision_reaches_a_certified_gap_below_1e_minus_40():
    assert certify(PLANT, solve(PLANT, digits=40).policy, tolerance="1e-40")
    assert not certify(PLANT, solve(PLANT).policy, tolerance="1e-40")


def test_model_free_search_gets_within_five_percent():
    solution = solve(PLANT, samples=5000)
    assert solution and certify(PLANT, solution.policy, tolerance="0.05")
    assert not certify(PLANT, solution.policy)


@pytest.mark.parametrize("steps", [1, 5, 10, 15, 20, 40])
def test_success_agrees_with_certify_wherever_the_run_is_cut(steps):
    solution = solve(PLANT, max_steps=steps)
    assert bool(solution) == bool(certify(PLANT, solution.policy))
    assert solution or solution.headline.startswith("Stopped short")


def test_a_stationary_point_that_is_not_optimal_is_no_success():
    solution = solve(examples.path("example_3_2"), method="plain")
    assert not solution and solution.exit_status == 3
    assert "converged" not in solution.headline and solution.run is None


def test_the_default_leaves_that_point_and_says_how():
    solution = solve(examples.path("example_3_2"))
    assert solution and "not informative" in solution.data["notes"][0]


def test_a_plant_with_no_informative_filter_is_solved_without_the_regulariser():
    plant = Plant([[-1, 0], [0, -2]], [[1, 0]], "I", 1)
    solution = solve(plant)
    assert certify(plant, solution.policy) and "left out" in solution.data["notes"][1]


def test_there_a_good_start_is_kept_and_a_useless_one_is_replaced():
    plant = Plant([[-1, 0], [0, -2]], [[1, 0]], [[3, 0], [0, 1]], 1)
    assert solve(plant, L=[[1], [0]], max_steps=1)
    assert solve(plant, Filter(-np.eye(2), np.zeros((2, 1)), np.zeros((2, 2))))


def test_a_given_filter_or_gain_is_the_start():
    assert solve(PLANT, solve(PLANT).policy).data["facts"]["steps"] <= 2
    assert solve(PLANT, L=[[1], [1]])


def test_the_seed_decides_the_result():
    assert solve(PLANT, seed=3).policy == solve(PLANT, seed=3).policy != solve(PLANT, seed=4).policy


def test_a_diverging_run_keeps_a_stable_filter():
    solution = solve(PLANT, method="fixed", step=1000)
    assert solution.stop is Stop.DIVERGED and not solution
    assert certify(PLANT, solution.policy, require="filter_stable")


@pytest.mark.parametrize("system", [PLANT, LQR])
@pytest.mark.parametrize("digits", [None, 20])
def test_an_interrupt_keeps_the_best_iterate(system, digits):
    losses = []
    for step in (1, 6):
        with pytest.raises(Unfinished) as caught:
            solve(system, digits=digits, progress=interrupt_at(step))
        assert caught.value.solution.stop is Stop.INTERRUPTED and not caught.value.solution
        losses.append(float(caught.value.solution.data["facts"]["loss"]))
    assert losses[1] < losses[0]


def test_an_interrupt_after_the_last_step_loses_nothing(monkeypatch):
    def interrupted(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr("lqcert.reference.search.solve_filter.worst_gap", interrupted)
    with pytest.raises(Unfinished) as caught:
        solve(PLANT)
    assert certify(PLANT, caught.value.solution.policy)


@pytest.mark.parametrize("horizon", ["inf", 0, 4])
@pytest.mark.parametrize("options", [{}, {"digits": 20}, {"method": "fixed", "step": 1e-3, "max_steps": 3}])
def test_success_agrees_with_certify_for_lqr(horizon, options):
    problem = LQRProblem(LQR.A, LQR.B, "I", 1, horizon, dt=1)
    solution = solve(problem, **options)
    # Over four steps the least cost is only bracketed, and no static gain reaches the bound.
    optimal = horizon == 0 or (horizon == "inf" and "step" not in options)
    assert bool(solution) == bool(certify(problem, solution.policy)) == optimal


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ([Plant(1, 1, 1, 1)], {}, "A: is not stable"),
        ([PLANT, Filter("I", [[1], [1]], np.eye(2))], {}, "filter is not stable"),
        ([PLANT, Filter(-1, 1, [[1], [1]])], {}, "plant's order"),
        ([PLANT], {"method": "newton"}, "is no method"),
        ([PLANT], {"seed": -1}, "seed"),
        ([PLANT], {"step": 0}, "step"),
        ([PLANT], {"lam": "-1"}, "lam"),
        ([PLANT], {"digits": 10**6}, "digits"),
        ([PLANT], {"samples": 10**12}, "samples"),
        ([PLANT], {"samples": 1000, "digits": 30}, "samples or digits"),
        ([PLANT], {"method": "gauss-newton", "samples": 1000}, "exact answers"),
        ([LQR], {"samples": 1000}, "applies to filters"),
        ([LQR], {"method": "authors"}, "applies to filters"),
        ([LQR], {"step": 0.1}, "needs one of the methods"),
    ],
)
def test_bad_input_names_its_cause(sources, options, message):
    with pytest.raises(InputError, match=message):
        solve(*sources, **options)


def test_a_search_never_hands_back_less_than_it_was_given(shared_data):
    plant = as_problem(shared_data / "plants" / "carex_1_6_jet_engine.json").system
    assert certify(plant, solve(plant, L=scipy_gain(plant), max_steps=300).policy)


@pytest.mark.parametrize(
    ("name", "assumptions"),
    [
        ("carex_1_3_l1011", "3"),
        ("carex_1_5_ammonia", ""),
        ("carex_2_2_near_singular_R", "3"),
        ("ctdsx_1_8_drum_boiler", ""),
        ("ctdsx_2_3_missile", ""),
        pytest.param("controlgym_cm1", "3", marks=pytest.mark.slow),
        pytest.param("controlgym_je1", "2", marks=pytest.mark.slow),
        pytest.param("carex_1_6_jet_engine", "34", marks=pytest.mark.slow),
    ],
)
def test_the_default_solves_the_public_plants(shared_data, name, assumptions):
    path = shared_data / "plants" / f"{name}.json"
    plant, said = as_problem(path).system, []
    solution = solve(plant, notice=said.append)
    least = float(json.loads(path.read_text())["expected"]["optimal_loss"])
    assert solution and float(solution.data["facts"]["loss"]) == pytest.approx(least, rel=1e-8)
    # The aircraft's W1 is no covariance, which `certify` does not let pass.
    assert bool(certify(plant, solution.policy)) == ("l1011" not in name)
    assert "".join(re.findall(r"Assumption 2\.(\d)", "".join(said))) == assumptions


@pytest.mark.parametrize("dt", [0, 1])
def test_a_plant_that_needs_a_smaller_filter_is_finished_at_that_order(dt):
    A = np.diag([0.5, 0.25, 0.125]) - (not dt) * np.eye(3)
    plant, events = Plant(A, [[1, 1, 0]], "I", 1, dt=dt), []
    solution = solve(plant, digits=30, notice=events.append, progress=lambda *step: events.append(step))
    assert "needs only 2 of 3 states" in events[0]
    assert solution.policy.order == 3 and certify(plant, solution.policy, tolerance="1e-30")


def test_a_tight_tolerance_raises_the_precision():
    assert certify(PLANT, solve(PLANT, tolerance="1e-60").policy, tolerance="1e-60")


def test_the_gap_names_its_output():
    plant = Plant([[-1, 0], [0, -2]], "I", "I", "I")
    solution = solve(plant, L=np.diag([2**0.5 - 1, 9]), method="fixed", step=1e-9, max_steps=1)
    assert "on its worst output, number 2" in solution.headline


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("digits", [None, 30])
def test_gauss_newton_converges_in_a_few_steps(discrete, digits):
    plant = random_plant(np.random.default_rng(5), 3, 2, discrete=discrete)
    solution = solve(plant, method="gauss-newton", digits=digits, max_steps=12)
    assert solution.stop is Stop.CONVERGED
    assert certify(plant, solution.policy, tolerance=f"1e-{digits or 8}")
    assert discrete or certify(plant, run=solution.run)


def test_gauss_newton_stops_where_there_is_nothing_to_learn():
    assert solve(Plant(-1, 0, 1, 1), method="gauss-newton").stop is Stop.CONVERGED


def test_a_tiny_output_is_not_lost_in_the_summed_loss():
    plant = Plant([[-1, 0], [0, -2]], "I", np.diag([1, 1e-24]), np.diag([1, 1e-26]))
    assert certify(plant, solve(plant).policy)


def test_a_mistyped_option_is_named():
    with pytest.raises(InputError, match=r"'tol' is no option.*did you mean tolerance"):
        solve(A=-1, C=1, W1=3, W2=1, dt=0, tol=1e-3)
