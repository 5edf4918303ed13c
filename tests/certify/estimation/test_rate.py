import copy
import json
from fractions import Fraction

import numpy as np
import pytest

from lqcert.certify import certify, verify
from lqcert.certify.estimation import rate
from lqcert.certify.rules import decide
from lqcert.certify.settings import Settings
from lqcert.certify.work import ProofCase
from lqcert.formats.errors import InputError
from lqcert.reference import FilterEvaluation, LQRProblem, Plant, PlantModel, Problem, Realization
from lqcert.reference.estimation.lifting import LiftedPath
from lqcert.reference.search import solve
from lqcert.reference.search.irpg import irpg_step

PLANT = Plant([[-1, 1], [0, -2]], [[1, 0]], "I", 1)
MODEL = PlantModel(PLANT)
START = Realization(np.array([[-1.0, 2], [-1, -1]]), np.array([[1.0], [0.5]]), np.eye(2))


def own_run(steps=6, step=0.01, **keys):
    """Algorithm 1 as a user would log it: before reconditioning, and as arrays."""
    filters = [START]
    for _ in range(steps):
        filters.append(irpg_step(MODEL, filters[-1], 1e-4, step))
    return {"lam": 1e-4, "step": step, "iterates": [K._asdict() for K in filters]} | keys


def claim(run, plant=PLANT, **options):
    return certify(plant, run=run, **options).claims["rate"]


@pytest.mark.parametrize("method", ["default", "authors", "growing", "fixed", "reconditioned", "plain"])
def test_the_recorded_run_of_each_method_is_proved(method):
    assert certify(PLANT, run=solve(PLANT, method=method, max_steps=25).run, require="rate")


def test_a_run_passes_only_if_it_ends_at_the_optimum():
    short, whole = certify(PLANT, run=own_run()), certify(PLANT, run=solve(PLANT).run)
    assert (short.exit_status, short.verdict("rate"), short.verdict("run_optimal")) == (
        1,
        "proved",
        "refuted",
    )
    assert whole and whole.verdict("run_optimal") == "proved" and verify(short) and verify(whole)


def test_a_run_that_ends_on_the_tolerance_is_undecided():
    # The last filter has the loss 7/6, and the optimum is 1.
    run = {"lam": 0, "step": 1e-3, "iterates": [{"A_K": -1 - L, "B_K": L, "C_K": 1} for L in (3, 2)]}
    assert certify(Plant(-1, 1, 3, 1), run=run, tolerance="1/6").verdict("run_optimal") == "undecided"


def test_a_run_into_rounding_noise_is_proved_and_a_precise_one_is_bounded_further():
    run = solve(PLANT, method="growing").run
    noisy = claim({**run, "iterates": run["iterates"][-60:]}, tolerance="1e-11")
    assert noisy["verdict"] == "proved" and noisy["steps_bounded"] < noisy["steps"]
    precise = claim(solve(PLANT, digits=40).run, tolerance="1e-40")
    assert precise["verdict"] == "proved" and float(precise["values"]["last_gap"]["upper"]) < 1e-38


def test_the_bound_is_the_sum_over_the_reconditioned_iterates():
    run = own_run(decrease=0.5)
    at = [FilterEvaluation(MODEL, Realization(**K)) for K in run["iterates"]]
    alphas = np.array([LiftedPath(FilterEvaluation(MODEL, K.reconditioned())).alpha for K in at[:-1]])
    gaps = [K.objective(1e-4) - MODEL.optimal_objective(1e-4) for K in at]
    certificate = certify(PLANT, run=run)
    values = {name: float(value["upper"]) for name, value in certificate.claims["rate"]["values"].items()}
    bound = 1 / (1 / gaps[0] + 0.5 * 0.01 * (alphas**2).sum())
    assert values == pytest.approx({"last_gap": gaps[-1], "last_bound": bound}, rel=1e-9)
    [plot] = [exhibit for exhibit in certificate.data["exhibits"] if "bound" in exhibit["title"]]
    assert plot["series"][0]["y"] == pytest.approx(gaps[1:])


def test_the_decrease_is_judged_by_the_gradient_after_reconditioning():
    # A short gradient step gives nearly, and never quite, the whole first-order decrease.
    assert claim(own_run(step=1e-6, decrease=0.999))["verdict"] == "proved"
    assert claim(own_run(step=1e-6, decrease=1.001))["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda K, before: before, "lowered L_λ by about"),
        (lambda K, before: K | {"C_K": K["C_K"] * 3}, "lowered L_λ by about -"),
        (lambda K, before: K | {"A_K": -K["A_K"]}, "not stable"),
        (lambda K, before: K | {"A_K": -np.eye(2)}, "not informative"),
    ],
)
def test_a_bad_step_is_refuted_and_named(spoil, words):
    run = own_run()
    run["iterates"][4] = spoil(run["iterates"][4], run["iterates"][3])
    certificate = certify(PLANT, run=run)
    found = certificate.claims["rate"]
    assert (certificate.exit_status, found["failing_step"]) == (1, 3) and words in found["reason"]
    assert verify(certificate)


def test_an_inflated_alpha_is_refuted(monkeypatch):
    honest = rate._Iterate.alpha.fget
    monkeypatch.setattr(rate._Iterate, "alpha", property(lambda self: honest(self) * 10**4))
    assert "above the bound" in claim(own_run())["reason"]


def test_too_few_bits_leave_it_undecided():
    witness = claim(own_run())["witness"]
    case = ProofCase(Problem(PLANT), Settings.checked(), {"rate": witness})
    assert decide(case, rate.RUNS.rate, [12]).verdict == "undecided"


def test_a_decrease_exactly_at_its_limit_is_undecided():
    # Only C_K moves, so the loss is a parabola, and a step to its vertex gives half the first-order decrease.
    iterates = [{"A_K": -2, "B_K": 1, "C_K": C_K} for C_K in (0, 1)]
    run = {"lam": 0, "step": "1/2", "decrease": "1/2", "iterates": iterates}
    assert claim(run, Plant(-1, 1, 3, 1), tolerance="1e-30")["verdict"] == "undecided"


@pytest.mark.parametrize(
    ("plant", "run", "words"),
    [
        (Plant([[0.5, 1], [0, 0.2]], [[1, 0]], "I", 1, dt=1), own_run(), "continuous time"),
        (PLANT, own_run(iterates=[START._asdict() | {"A_K": -np.eye(2)}] * 2, lam=0), "Iterate 0"),
    ],
)
def test_where_the_theorem_says_nothing_the_claim_does_not_pass(plant, run, words):
    certificate = certify(plant, run=run, require="rate")
    assert certificate.exit_status == 3 and words in certificate.claims["rate"]["reason"]
    assert verify(certificate, plant, run=run)


@pytest.mark.parametrize("plant", [PLANT, Plant([[0.5, 1], [0, 0.2]], [[1, 0]], "I", 1, dt=1)])
def test_a_run_that_is_optimal_throughout_passes(plant):
    certificate = certify(plant, run=own_run(iterates=[PlantModel(plant).kalman_filter._asdict()] * 3))
    assert certificate and certificate.claims["rate"]["steps_bounded"] == 0 and verify(certificate)


def test_without_a_run_there_is_no_rate():
    certificate = certify(PLANT, require="rate")
    assert certificate.exit_status == 3 and "No run" in certificate.data["omitted"]["rate"]


def test_a_run_that_is_not_monotone_gets_its_gaps_and_needs_no_steps():
    # With B_K = L and A_K = −1 − L, the gap is (L − 1)² / (2 + 2 L). The second iterate is not stable.
    iterates = [{"A_K": -1 - L, "B_K": L, "C_K": 1} for L in (2, -2, 3, 1)]
    plant, run = Plant(-1, 1, 3, 1), {"iterates": iterates}
    free, bound = certify(plant, run=run), certify(plant, run=run | {"lam": 0, "step": 0.1})
    assert (free.exit_status, bound.exit_status, bound.verdict("rate")) == (0, 1, "refuted")
    for certificate in (free, bound):
        gaps = certificate.claims["run_optimal"]["values"]["gaps"]["upper"]
        assert [*map(float, gaps)] == pytest.approx([1 / 6, np.inf, 1 / 2, 0])
        [plot] = [exhibit for exhibit in certificate.data["exhibits"] if "each iterate" in exhibit["title"]]
        assert plot["series"][0]["y"] == pytest.approx([1 / 6, None, 1 / 2, None])
    assert verify(free, plant, run=run) and not verify(free, plant, run={"iterates": iterates[1:]})
    assert certify(plant, run={"iterates": iterates[:3]}).exit_status == 1


def test_logged_columns_are_left_out_and_named():
    run = own_run(ignore=["step_count", "optimiser"], optimiser="mine")
    run["iterates"] = [K | {"loss": np.nan, "time": "1 s", "step_count": 1} for K in run["iterates"]]
    certificate = certify(PLANT, run=run, require="rate")
    assert certificate and verify(certificate, PLANT, run=run)
    assert "not read: loss, optimiser, step_count, time." in certificate.claims["run_optimal"]["reason"]


def test_verify_catches_a_changed_iterate_step_or_bound():
    data = json.loads(certify(PLANT, run=own_run()).to_json())
    assert verify(data)
    forged = [copy.deepcopy(data) for _ in range(4)]
    first, second, third, fourth = (certificate["claims"]["rate"] for certificate in forged)
    first["witness"]["iterates"][2]["C_K"][0][0] += 1
    second["witness"]["iterates"][0]["step"] = 100
    bound = third["values"]["last_bound"]
    bound["lower"], bound["upper"] = "0", str(float(Fraction(bound["lower"]) * Fraction(99, 100)))
    del fourth["witness"]
    for certificate in forged:
        assert verify(certificate).data["statements"]["rate"]["status"] != "confirmed"


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ([], "must be an object"),
        (own_run(format=2), "reads format 1"),
        (own_run(eta=1), "'eta' is no key of a run"),
        (own_run(iterates=[START._asdict()]), "at least two"),
        (own_run(decrease=0), "above 0"),
        (own_run(lam=-1), "at least 0"),
        (own_run(recondition="no"), "true or false"),
        ({"step": 1, "iterates": own_run()["iterates"]}, r"iterates\[0\]: has no lam"),
        ({"lam": 0, "iterates": [START._asdict(), START._asdict() | {"step": 1}]}, r"\[0\]: has no step"),
        (own_run(iterates=[START._asdict() | {"D_K": 1}] * 2), "'D_K' is no key"),
        (own_run(iterates=[START._asdict() | {"lambda": 1}] * 2), "'lambda' is no key"),
        (own_run(iterates=[START._asdict(), {"A_K": -1, "B_K": 1, "C_K": [[1], [1]]}]), r"iterates\[1\].A_K"),
        (own_run(iterates=[START._asdict(), START._asdict() | {"B_K": [[np.nan], [1]]}]), "not finite"),
        ("missing.json", "cannot be read"),
    ],
)
def test_a_bad_run_names_its_fault(run, message):
    with pytest.raises(InputError, match=message):
        certify(PLANT, run=run)


def test_a_run_of_filters_is_refused_for_lqr():
    with pytest.raises(InputError, match="'lam' is no key of a run"):
        certify(LQRProblem(0.5, 1, 1, 1, 3), run=own_run())


def test_a_large_regulariser_does_not_hide_a_step_that_ruins_the_loss():
    iterates = [{"A_K": A_K, "B_K": 1, "C_K": C_K} for A_K, C_K in ((-3, 1), (-2, 1), (-2, 1000))]
    found = claim({"lam": 1e15, "step": 1e-20, "iterates": iterates}, Plant(-1, 1, 3, 1))
    assert (found["verdict"], found["failing_step"]) == ("refuted", 1)


def test_the_reason_shows_a_bound_that_a_tiny_constant_makes_idle():
    iterates = [{"A_K": -2, "B_K": 1, "C_K": C_K} for C_K in (5, 4)]
    reason = claim({"lam": 0, "step": 0.1, "decrease": 1e-30, "iterates": iterates}, Plant(-1, 1, 3, 1))[
        "reason"
    ]
    assert "c = 1e-30" in reason and "from about 8 to 8." in reason
