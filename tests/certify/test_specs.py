"""A spec makes a requirement of any value."""

import json

import pytest

from lqcert.certify import InputError, certify, certify_each, verify
from lqcert.cli.main import run

LOOP = {"A": 1, "B": 1, "K": -2, "dt": 0}  # 60°, and any gain above ½
FILTER = {"A": [[-1, 0], [0, -2]], "C": [1, 1], "W1": "I", "W2": 1}


@pytest.mark.parametrize(
    ("spec", "name", "verdict"),
    [
        (" Phase-Margin ≥ 59.5° ", "phase_margin>=59.5", "proved"),
        ("phase_margin > 6e1 deg", "phase_margin>6e1", "refuted"),
        ("gain_margin_lower <= −6 dB", "gain_margin_lower<=-6dB", "proved"),
        ("gain_margin_lower<=-6.03dB", "gain_margin_lower<=-6.03dB", "refuted"),
        ("gain_margin_upper>=40db", "gain_margin_upper>=40dB", "proved"),
        ("gain_margin_upper<1e300", "gain_margin_upper<1e300", "refuted"),
        ("disk_margin>=2/3", "disk_margin>=2/3", "proved"),
        ("delay_margin<0.6046", "delay_margin<0.6046", "proved"),
    ],
)
def test_a_spec_decides_the_outcome(spec, name, verdict):
    for digits in (1, 30):
        certificate = certify(LOOP, specs=spec, require="closed_loop_stable", digits=digits)
        assert certificate.verdict(name) == certificate.data["outcome"] == verdict
        assert verify(json.loads(certificate.to_json()), specs=spec)


def test_an_unstable_loop_meets_no_spec_on_its_margins():
    specs = ["phase_margin>0", "gain_margin_lower<1", "gain_margin_upper>1", "decay_rate>0", "delay_margin>0"]
    certificate = certify(LOOP, K=2, specs=specs)
    assert {certificate.verdict(spec) for spec in specs} == {"refuted"}


@pytest.mark.parametrize("spec", ["gain_margin>=6dB", "gain_margin >= 2"])
def test_a_gain_margin_is_asked_for_in_both_directions(spec):
    assert certify(LOOP, specs=spec) and not certify(LOOP, K=-1.5, specs=spec)
    assert not certify(LOOP, A=-1, K=0.75, specs=spec)


@pytest.mark.parametrize("spec", ["phase_margin>=60", "decay_rate>1", "joint_disk_margin>1", "gain_margin>2"])
def test_a_margin_that_sampling_takes_away_is_not_met(spec):
    loop = {"A": [[1, 0], [0, -1e9]], "B": [[1, 0], [0, 1]], "K": [[-10, 0], [0, 0]], "dt": 0}
    fast, slow = (certify(loop, controller_dt=period, specs=spec) for period in (0.001, 0.195))
    assert fast and slow.verdict("sampled_stable") == "proved" and slow.data["outcome"] == "undecided"
    assert verify(json.loads(fast.to_json())) and verify(json.loads(slow.to_json()))


def test_a_spec_on_a_matrix_is_about_every_entry():
    assert certify(FILTER, specs=["kalman_gain<0.5", "p>-1"]) and not certify(FILTER, specs="kalman_gain>0.3")


def test_a_tie_that_balls_cannot_settle_is_undecided():
    certificate = certify(A=-1, C=1, W1=3, W2=1, L=2, require="filter_stable", specs="loss<=7/6")
    assert certificate.data["outcome"] == "undecided" and verify(certificate)


def test_a_spec_on_a_value_that_does_not_exist_is_not_met():
    certificate = certify(FILTER, specs="kalman_filter_gain<=1")
    assert (
        not certificate and certificate.verdict("kalman_filter_gain<=1") == "omitted" and verify(certificate)
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("phase_margin", "needs the quotes"),
        ("phase_margin=30", "is no spec"),
        ("phase_margin>=30,5", "is no spec"),
        ("phase_margin>=3 0", "is no spec"),
        ("phase_margin>=1/0", "specs"),
        ("phase_margin>=6dB", "unit"),
        ("gain_margin_upper>=1e9dB", "limit"),
        ("phase>=2", "did you mean phase_margin"),
        ("gain_margin_lower<=6dB", "asks for no margin"),
        ("gain_margin_lower>=0.5", "asks for no margin"),
        ("gain_margin>=-6dB", "asks for no margin"),
        ("loss<=1", "no value of this loop"),
        (30, "is no spec"),
    ],
)
def test_a_bad_spec_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        certify(LOOP, specs=spec)


def test_the_specs_of_files_and_options_add_up(tmp_path):
    path, proof = tmp_path / "loop.json", str(tmp_path / "proof.json")
    path.write_text(json.dumps(LOOP | {"specs": ["phase_margin >= 70"]}))
    assert run(["certify", str(path), "--spec", "decay_rate>=1", "--require", "decay", "--json", proof]) == 1
    assert verify(proof, path).certificate.data["required"] == ["decay", "phase_margin>=70", "decay_rate>=1"]
    assert run(["verify", proof, str(path), "--spec", "decay_rate>=1"]) == 0
    assert run(["verify", proof, str(path), "--spec", "decay_rate>=2"]) == 1
    assert verify(certify(LOOP), path).faults == ["files"]


def test_each_problem_of_a_batch_is_held_to_the_specs():
    batch = certify_each({"slow": LOOP, "fast": LOOP | {"K": -9}}, specs=["decay_rate>=2"])
    assert [name for name, certificate in batch.certificates.items() if certificate] == ["fast"]


def test_a_spec_cannot_be_forged_or_dropped():
    honest = certify(LOOP | {"specs": ["phase_margin>=70"]}).to_json()
    assert "phase_margin>=70" in verify(json.loads(honest.replace('"refuted"', '"proved"'))).faults
    data = json.loads(honest) | {"required": ["closed_loop_stable"], "outcome": "proved"}
    assert not verify(data)
    del data["claims"]["phase_margin>=70"]
    assert "phase_margin>=70" in verify(data).faults
