import copy
import math
import pickle

import numpy as np
import pytest
from boxes import audit

from lqcert import examples
from lqcert.certify import InputError, certify, verify
from lqcert.reference import as_problem

# The closed loop is a − 3, and the cost is (3 + 9) / (2 (3 − a)).
SCALAR = {"A": "a", "B": 1, "Q": 3, "R": 1, "K": -3, "dt": 0, "uncertain": {"a": [0, 2]}}


def needle(depth):
    """A pole of depth − 1 near one point, which falls to −1 within about a thousandth of it."""
    A = f"{depth}/(1 + 1e6*((p - 0.3171)^2 + (q + 0.6403)^2))"
    return {"A": A, "B": 1, "K": -1, "dt": 0, "uncertain": {"p": [-1, 1], "q": [-1, 1]}}


def test_a_scalar_box_has_its_exact_worst_cost_and_scaling():
    certificate = certify(SCALAR)
    assert certificate and "robustly_stable" in certificate.data["required"] and verify(certificate, SCALAR)
    for name, truth in (("worst_loss", 6), ("stable_scaling", 2)):
        lower, upper = certificate.bounds(name)
        assert truth * 0.99 < lower <= truth <= upper < truth * 1.01
    assert certify(SCALAR, specs=["worst_loss<=6.1"]) and not certify(SCALAR, specs=["worst_loss<=5.9"])


@pytest.mark.parametrize(("high", "verdict"), [("2.999999", "proved"), (3, "refuted"), (4, "refuted")])
def test_the_edge_of_the_box_belongs_to_it(high, verdict):
    certificate = certify(SCALAR | {"uncertain": {"a": [0, high]}})
    assert certificate.verdict("robustly_stable") == verdict and verify(certificate)
    if verdict == "refuted":
        pasted = certificate.claims["robustly_stable"]["unstable_at"]["a"]
        assert certify(A=pasted, B=1, K=-3, dt=0).data["outcome"] == "refuted"
        assert certificate.bounds("worst_loss")[0] == math.inf


def test_an_instability_in_a_millionth_of_the_box_is_found():
    p, q = np.random.default_rng(0).uniform(-1, 1, (2, 10_000))
    assert (2 / (1 + 1e6 * ((p - 0.3171) ** 2 + (q + 0.6403) ** 2)) < 1).all()
    certificate = certify(needle(2))
    assert certificate.data["outcome"] == "refuted" and verify(certificate)
    assert certify(needle(0.9))


def test_a_pole_that_touches_the_boundary_at_an_irrational_point_stays_undecided():
    certificate = certify(A="1 - (a^2 - 2)^2", B=1, K=-1, dt=0, uncertain={"a": [1, 2]})
    assert certificate.data["outcome"] == "undecided" and verify(certificate)
    assert "1.41421 ≤ a ≤ 1.41421" in certificate.claims["robustly_stable"]["reason"]


def test_a_sampled_controller_is_not_passed_on_the_strength_of_the_continuous_box():
    """At b = 1.5 the sampled pole is −1.27."""
    certificate = certify(A=1, B="b", K=-10, dt=0, uncertain={"b": [0.5, 1.5]}, controller_dt=0.15)
    assert certificate.data["outcome"] == "undecided" and verify(certificate)


def test_an_unstable_middle_refutes():
    assert certify(SCALAR | {"K": 0}).claims["robustly_stable"]["unstable_at"] == {"a": "1"}


def test_a_box_without_a_policy_is_not_passed():
    assert not certify({key: value for key, value in SCALAR.items() if key != "K"})


@pytest.mark.parametrize("seed", range(6))
def test_no_sampled_plant_contradicts_a_certificate(seed):
    assert audit(seed) != "undecided"


@pytest.mark.slow
def test_the_cart_pole_is_robustly_stable():
    certificate = certify(*map(examples.path, ("cart_pole_uncertain", "cart_pole_controller")))
    assert certificate and certificate.bounds("stable_scaling")[0] > 1.5 and verify(certificate)


@pytest.mark.parametrize("power", [-100, 100])
def test_units_decide_nothing(power):
    A = [[0, f"2^{power}"], [f"-k/2^{power}", "-c"]]
    for damping, verdict in ((0.1, "proved"), (-0.6, "refuted")):
        loop = {"A": A, "B": [0, 1], "K": [0, -0.5], "dt": 0, "uncertain": {"k": [1, 4], "c": [damping, 1]}}
        assert certify(loop).verdict("robustly_stable") == verdict


@pytest.mark.parametrize("policy", ["L_predictor", "L_filter", "filter"])
def test_a_filter_is_judged_against_each_true_plant(policy):
    """The loss grows with the noise, so the worst is that of the same filter at the top of the range."""
    plant, gain = {"A": 0.5, "C": 1, "W1": 1, "dt": 1}, {policy: (0.2, 0.3, 1) if policy == "filter" else 0.3}
    lower, upper = certify(plant, W2="r", uncertain={"r": [1, 3]}, **gain).bounds("worst_loss")
    assert lower <= certify(plant, W2=3, **gain).bounds("loss")[0] <= upper < lower * 1.002


def test_a_state_that_drifts_counts_only_if_the_mismatch_sees_it():
    tracker = {"C": [1, 0], "W1": "I", "W2": 1, "L": [2, 1], "uncertain": {"c": [0.5, 1.5]}}
    assert certify(tracker, A=[[0, 1], [0, "-c"]]).verdict("robustly_stable") == "proved"
    assert certify(tracker, A=[[0, 1], [0, -1]], C=["c", 0]).verdict("robustly_stable") == "refuted"


@pytest.mark.parametrize(
    ("claim", "key", "forged"),
    [
        ("robustly_stable", "cuts", []),
        ("robustly_stable", "cuts", [0, -1]),
        ("robustly_stable", "cuts", [-2]),
        ("robustly_stable", "unstable", {"a": "5"}),
        ("worst_case", "bound", "5.99"),
        ("worst_case", "at", {"a": "2.5"}),
        ("box_scaling", "scale", "2.5"),
        ("box_scaling", "unstable", {"a": "2.9"}),
    ],
)
def test_a_wrong_witness_is_not_confirmed(claim, key, forged):
    data = copy.deepcopy(certify(SCALAR).data)
    data["claims"][claim]["witness"][key] = forged
    assert not verify(data)


def test_a_certificate_is_about_its_own_box_alone():
    certificate, wider = certify(SCALAR), {"a": [-2, 4]}
    assert not verify(certificate, SCALAR | {"uncertain": wider})
    certificate.data["inputs"]["uncertain"] = wider
    assert not verify(certificate)


def test_a_box_survives_merging_and_pickling():
    problem = as_problem(SCALAR)
    assert pickle.loads(pickle.dumps(problem)) == problem == as_problem(problem.to_json())
    assert as_problem(problem, K=-1).box == problem.box


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"A": "1/(a - 0.5)"}, "divides by zero"),
        ({"A": "a/a"}, "divides by zero"),
        ({"A": "b"}, "b is not declared"),
        ({"A": "__import__('os')"}, "no rational expression"),
        ({"A": 1}, "no entry depends on a"),
        ({"Q": "a"}, "Q"),
        ({"C": "a"}, "C would not be read"),
        ({"uncertain": {"a": [2, 0]}}, "low end first"),
        ({"uncertain": {"a": 1}}, "parameters that vary"),
        ({"uncertain": [0, 2]}, "table of ranges"),
    ],
)
def test_a_bad_box_is_refused(entries, message):
    with pytest.raises(InputError, match=message):
        certify(SCALAR | entries)
