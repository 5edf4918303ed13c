"""Margins against known answers, and against exact tests of the perturbed loops."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from certificates import with_witness
from margins import (
    NAMES,
    NEAR,
    Input,
    closed_loop,
    decays_at,
    margins_of,
    peak_is_below,
    random_loop,
    rational,
)
from scipy.linalg import expm, solve_continuous_are

from lqcert import examples
from lqcert.certify import InputError, certify, verify
from lqcert.certify.margins import claims, effort
from lqcert.reference.arithmetic import EXACT, Ball
from lqcert.reference.errors import PrecisionError
from lqcert.reference.loop import Loop
from lqcert.reference.margins.decay import decay_rate
from lqcert.reference.margins.single import InputMargins
from lqcert.reference.margins.transfer import Transfer

INF = math.inf
DOUBLE_INTEGRATOR = {"A": [[0, 1], [0, 0]], "B": [[0], [1]], "K": [[-1, -2]], "dt": 0}
# A spinning satellite: wide margins at each input, and almost none at both together.
SATELLITE = {"A": [[0, 10], [-10, 0]], "B": [[1, 0], [0, 1]], "K": [[-1, -10], [10, -1]], "dt": 0}


def value(certificate, name):
    lower, upper = certificate.bounds(name)
    assert lower == pytest.approx(upper, rel=1e-7)
    return lower


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        ({"A": 1, "B": 1, "K": -2, "dt": 0}, (2 / 3, 0.5, INF, 60, math.pi / 27**0.5, 1)),
        ({"A": 0, "B": 1, "K": -3, "dt": 0}, (2, 0, INF, 90, math.pi / 6, 3)),
        ({"A": -1, "B": 1, "K": 0.5, "dt": 0}, (2 / 3, 0, 2, INF, INF, 0.5)),
        ({"A": -1, "B": 1, "K": -1, "dt": 0}, (2, 0, INF, 180, INF, 2)),
        ({"A": -1, "B": 1, "K": 0, "dt": 0}, (2, 0, INF, INF, INF, 1)),
        ({"A": 1, "B": 1, "K": -1, "dt": 0.5}, (2 / 3, 0, 2, 60, 0.5, INF)),
        ({"A": 1, "B": 1, "K": -0.5, "dt": 0}, (0, 1, 1, 0, 0, -0.5)),
        (DOUBLE_INTEGRATOR | {"K": [[-2, 0]]}, (0, 1, 1, 0, 0, 0)),
        ({"A": 1, "B": 1, "K": -2, "dt": 1}, (0, 1, 1, 0, 0, 0)),
    ],
)
def test_known_margins(loop, expected):
    certificate = certify(loop)
    assert [value(certificate, name) for name in (*NAMES, "decay_rate")] == pytest.approx(
        expected, rel=1e-14, abs=0
    )
    verdict = "proved" if certificate else "refuted"
    assert {certificate.verdict(name) for name in ("decay", "margins", "joint_margin")} == {verdict}
    assert verify(certificate)


@pytest.mark.parametrize("gain", [10, 1000, 10**9])
def test_doyles_gain_margin_vanishes(gain):
    weight = np.full((2, 2), str((gain - 2) ** 2 - 4))
    entries = {"Q": weight.tolist(), "W1": weight.tolist(), "K": [[-gain, -gain]], "L": [gain, gain]}
    certificate = certify(examples.path("doyle.toml"), **entries)
    assert certificate and Fraction(certificate.values["gain_margin_upper"]["upper"]) == 1 + Fraction(
        1, gain**2
    )


@pytest.mark.parametrize("seed", range(4))
def test_an_optimal_regulator_has_sixty_degrees(seed):
    rng = np.random.default_rng(seed)
    A, B, Q = rng.normal(size=(4, 4)), rng.normal(size=(4, 1)), np.eye(4) * 10.0 ** (-seed)
    specs = "phase_margin>=60, gain_margin_lower<=0.5, gain_margin_upper>=1e300"
    assert certify(A=A, B=B, Q=Q, R=1, dt=0, K=-B.T @ solve_continuous_are(A, B, Q, 1), specs=specs)


def test_sixty_degrees_can_be_met_exactly():
    regulator = {"A": 1, "B": 1, "Q": 0, "R": 1, "dt": 0, "K": -2}
    certificate = certify(regulator, specs="phase_margin>=60, phase_margin>60, gain_margin_lower<=1/2")
    assert [claim["verdict"] for claim in certificate.claims.values()][-3:] == ["proved", "refuted", "proved"]


@pytest.mark.parametrize(("share", "stable"), [(0.99, True), (1.01, False)])
def test_a_narrow_resonance_is_not_missed(share, stable):
    """L = −share · 2ζω s / (s² + 2ζω s + ω²) is almost zero outside a billionth of the axis."""
    width = 2e-9 * 7.3
    certificate = certify(A=[[0, 1], [-(7.3**2), -width]], B=[0, 1], K=[0, share * width], dt=0)
    s = 1j * np.geomspace(1e-2, 1e3, 1000)
    L = -share * width * s / (s * s + width * s + 7.3**2)
    assert 1 / abs(1 / (1 + L) - 0.5).max() == pytest.approx(2, rel=1e-4)
    assert value(certificate, "disk_margin") == pytest.approx(stable / 99.5)
    assert value(certificate, "gain_margin_upper") == pytest.approx(1 / share if stable else 1)


@pytest.mark.parametrize("seed", range(10))
def test_random_loops_lose_stability_just_past_each_margin(seed):
    problem = random_loop(np.random.default_rng(seed), most_states=3)
    certificate, (F, B, K), dt = certify(problem), closed_loop(problem), problem["dt"]
    for name in NAMES:
        margins = margins_of(certificate, name)
        assert all(Input(problem, i).confirms(name, margin) for i, margin in enumerate(margins)), name
        assert value(certificate, name) == pytest.approx((max if "lower" in name else min)(margins))
    rate, joint = value(certificate, "decay_rate"), value(certificate, "joint_disk_margin")
    assert decays_at(F, dt, rate * (1 - NEAR)) and not decays_at(F, dt, rate * (1 + NEAR))
    D = rational(np.sqrt(certificate.claims["joint_margin"].get("witness", {"weights": [1]})["weights"]))
    assert [peak_is_below(F, B / D, D.T * K, dt, x / joint) for x in (1 + NEAR, 1 - NEAR)] == [True, False]
    assert verify(json.loads(certificate.to_json()))


@pytest.mark.parametrize(("A", "K"), [(1, -0.125), (1.125, -0.25), (-0.875, 0.25), (-1.125, 0.25), (0, 0.5)])
def test_a_discrete_loop_bears_each_whole_delay_below_its_margin(A, K):
    problem = {"A": A, "B": 1, "K": K, "dt": 1}
    margin, broken = value(certify(problem), "delay_margin"), Input(problem, 0)
    first = next((samples for samples in range(1, 20) if not broken.bears_delay(samples)), INF)
    assert margin <= first <= margin + 1


def test_the_delay_margin_is_one_sample_at_most_if_the_gain_is_high_at_the_nyquist_frequency():
    """A delay that is no whole number of samples would reach the crossover's phase only much later."""
    problem = {"A": -0.96875, "B": 1, "K": 0.0625, "dt": 1}
    assert value(certify(problem), "delay_margin") <= 1 and not Input(problem, 0).bears_delay(1)


@pytest.mark.parametrize("bits", [4, 8, 16, 32])
def test_enclosures_hold_at_very_low_precision(bits):
    def quantities(transfer, bits):
        yield lambda: decay_rate(transfer.p, transfer.dt, bits)
        for name in NAMES:
            yield lambda name=name: getattr(InputMargins(transfer.channels[0], bits), name)

    enclosed = 0
    for seed in range(12):
        problem = random_loop(np.random.default_rng(seed), most_states=3)
        (F, B, K), dt = closed_loop(problem), Fraction(problem["dt"])
        transfer = Transfer(Loop.static(EXACT, F - B @ K, B, K, bool(dt)), dt)
        for rough, fine in zip(quantities(transfer, bits), quantities(transfer, 400), strict=True):
            try:
                ends = [x.bounds if isinstance(x, Ball) else (x, x) for x in (rough(), fine())]
            except PrecisionError:
                continue
            assert ends[0][0] <= ends[1][1] and ends[1][0] <= ends[0][1]
            enclosed += 1
    assert enclosed > 20


def test_all_inputs_at_once_can_have_far_less_margin_than_each():
    certificate = certify(SATELLITE)
    assert value(certificate, "disk_margin") == 2 and value(certificate, "phase_margin") == 90
    assert value(certificate, "joint_disk_margin") == pytest.approx(0.0997512, rel=1e-6)


@pytest.mark.parametrize("coupling", [-0.5, 0])
def test_units_change_no_margin(coupling):
    A, B, K = np.array([[1, 2], [coupling, 0.5]]), np.eye(2), np.array([[-3, -1], [coupling, -2]])
    x, u = np.array([1e-9, 3e5]), np.array([7e8, 1e-3])
    plain = certify(A=A, B=B, K=K, dt=0)
    scaled = certify(A=A * x[:, None] / x, B=B * x[:, None] / u, K=K * u[:, None] / x, dt=0)
    for name in plain.values:
        assert value(scaled, name) == pytest.approx(value(plain, name), rel=1e-6), name


@pytest.mark.parametrize("guess", [1e-40, 0.0997, 1.9, 1e9])
def test_a_wrong_guess_of_the_joint_margin_costs_no_digits(guess, monkeypatch):
    monkeypatch.setattr(claims, "approx_scaling", lambda transfer: ([1.0, 1.0], guess))
    assert value(certify(SATELLITE), "joint_disk_margin") == pytest.approx(0.0997512, rel=1e-6)


@pytest.mark.parametrize(
    "forged",
    [{"bounds": [1, 1.1]}, {"bounds": [0.01, 0.02]}, {"weights": [1, -1]}, {"weights": [1]}, {"bounds": 1}],
)
def test_a_forged_witness_proves_no_joint_margin(forged):
    assert "joint_margin" in verify(with_witness(certify(SATELLITE), "joint_margin", **forged)).faults


def test_verify_searches_for_nothing(monkeypatch):
    certificate = certify(SATELLITE, specs="joint_disk_margin>0.09")
    monkeypatch.delattr(claims, "approx_scaling")
    assert certificate and verify(certificate)


@pytest.mark.parametrize(
    ("observer", "rate"),
    [
        ({"A": [[0, 1], [0, 0]], "C": [1, 0], "L": [4, 4]}, 2),
        ({"A": [[0, 1], [0, 0]], "C": [1, 0], "L": ["1/5", 4]}, 0.1),
        ({"A": 1, "C": 1, "L_filter": 0.75, "dt": 0.5}, 2 * math.log(4)),
        ({"A": -1, "C": 1, "A_K": -3, "B_K": 1, "C_K": 1}, 3),
    ],
)
def test_an_observer_has_a_decay_rate(observer, rate):
    certificate = certify(observer, W1="I", W2=1, require="filter_stable", specs=f"decay_rate>={rate:.3g}")
    assert certificate and value(certificate, "decay_rate") == pytest.approx(rate)


def test_a_pole_just_beside_a_short_fraction_is_not_taken_for_it():
    A = [[-2, 0], [0, str(Fraction(-2) + Fraction(1, 10**200))]]
    assert certify(A=A, B=[1, 1], K=[0, 0], dt=0, specs="decay_rate>=2").verdict("decay_rate>=2") == "refuted"


@pytest.mark.parametrize("dt", [0, 0.5])
@pytest.mark.parametrize("gain", [-0.5, 1])
def test_a_large_loop_has_its_decay_rate_from_two_tests_of_stability(dt, gain, monkeypatch):
    loop = {"A": [[-0.25, 0.5], [-0.5, 0]], "B": [0, 1], "K": [0, gain * 1.5], "dt": dt, "also": "decay"}
    exact = certify(**loop)
    monkeypatch.setattr(effort, "_DEFAULT_WORK", 0)
    certificate = certify(**loop)
    (lower, upper), levels = (
        certificate.bounds("decay_rate"),
        certificate.claims["decay"]["witness"]["levels"],
    )
    assert lower < value(exact, "decay_rate") < upper < lower + 1e-7 * abs(lower)
    assert certificate.verdict("decay") == exact.verdict("decay") and verify(certificate)
    for factor in (0.9, 1.1):
        monkeypatch.setattr(claims, "approx_levels", lambda *_, factor=factor: [x * factor for x in levels])
        assert certify(**loop).values["decay_rate"] == exact.values["decay_rate"]


def test_numbers_past_the_range_of_floats_stop_no_proof():
    certificate = certify(A=1, B=1e200, K=-1e200, dt=0, specs="phase_margin>89")
    assert certificate and certificate.values["decay_rate"]["upper"].endswith(("e+399", "e+400"))


def test_large_loops_have_margins_on_request_and_within_the_effort(monkeypatch):
    n = effort.DEFAULT_ORDER + 1
    loop = {"A": -np.eye(n), "B": np.ones((n, 1)), "K": -np.ones((1, n)), "dt": 0}
    plain = certify(loop)
    assert plain and not plain.values and "--also decay,margins,joint_margin" in plain.data["notes"][-1]
    assert certify(loop, specs="phase_margin>=90").verdict("margins") == "proved"
    monkeypatch.setattr(effort, "_MOST_WORK", 10**6)
    assert certify(loop, also="margins") and certify(loop, specs="phase_margin>=90", effort=100)
    assert certify(loop, specs="phase_margin>=90").data["outcome"] == "undecided"


@pytest.mark.parametrize(
    ("period", "verdict"), [(0.99, "proved"), (1.01, "refuted"), (1, "undecided"), (1e200, "refuted")]
)
def test_a_sampled_controller_is_stable_only_below_its_critical_period(period, verdict):
    certificate = certify(DOUBLE_INTEGRATOR, controller_dt=period, require="closed_loop_stable")
    assert certificate.data["outcome"] == certificate.verdict("sampled_stable") == verdict
    assert verify(certificate, DOUBLE_INTEGRATOR, controller_dt=period)
    assert verify(certificate, DOUBLE_INTEGRATOR, controller_dt=0.5).faults == ["files"]


@pytest.mark.parametrize("period", [0.05, 0.3, 0.45, 0.6, 2])
def test_a_dynamic_controller_is_sampled_as_a_simulation_would(period):
    loop = {"A": 1, "B": 1, "C": 1, "A_K": -5, "B_K": 1, "C_K": -6, "D_K": -0.5, "dt": 0}
    # The states are x, ξ, and the held u and y.
    flow = expm(np.array([[1, 0, 1, 0], [0, -5, 0, 1], [0] * 4, [0] * 4]) * period)
    step = flow[:2] @ np.array([[1, 0], [0, 1], [-0.5, -6], [1, 0]])
    assert bool(certify(loop, controller_dt=period)) == (abs(np.linalg.eigvals(step)).max() < 1)


@pytest.mark.parametrize(
    "problem", [DOUBLE_INTEGRATOR | {"dt": 1}, {"A": -1, "C": 1, "W1": 3, "W2": 1, "L": 1}]
)
def test_a_period_that_cannot_apply_is_refused(problem):
    with pytest.raises(InputError, match="controller_dt"):
        certify(problem, controller_dt=0.1)


def test_the_plots_show_the_response_and_mark_the_margins():
    plots = {plot["title"]: plot["series"] for plot in certify(A=1, B=1, K=-2, dt=0).data["exhibits"]}
    (gain, gain_mark), (phase, phase_mark) = plots["Loop gain"], plots["Loop phase"]
    L = 2 / (1j * np.array(gain["x"]) - 1)
    assert 10 ** (np.array(gain["y"]) / 20) * np.exp(1j * np.radians(phase["y"])) == pytest.approx(
        L, rel=1e-4
    )
    assert [*phase_mark["x"], *phase_mark["y"], *phase_mark["lower"]] == pytest.approx(
        [3**0.5, -120, -180], 1e-5
    )
    assert gain_mark["label"] == "gain margin ×0.5" and plots["Poles"][1]["x"] == [-1]
