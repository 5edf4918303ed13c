import json
from pathlib import Path

import pytest

from lqcert import examples
from lqcert.certify import certify, verify
from lqcert.cli.main import run

DESIGN = {"Ad": 0.5, "B": 1, "C": 1, "W1": 3, "W2": 1, "L": 0.25, "dt": 0.125}


@pytest.fixture(autouse=True)
def proof(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ours.json").write_text(json.dumps(DESIGN))
    data = json.loads(certify("ours.json", use="A=Ad,C,W1,L,dt", W2=2).to_json())
    Path("proof.json").write_text(json.dumps(data))
    return data


def test_files_are_read_as_recorded_under_any_name(capsys):
    Path("ours.json").rename("moved.json")
    assert run(["verify", "proof.json", "moved.json", "--set", "W2=2"]) == 0
    assert "about moved.json, using only A=Ad" in (text := capsys.readouterr().out) and "dt = 0.125" in text
    assert run(["verify", "proof.json", "moved.json", "--set", "W2=3"]) == 1


@pytest.mark.parametrize("change", [{"L": 0.25000000000000006}, {"dt": 0.25}, {"dt": 0}])
def test_another_design_fails_whatever_the_hashes_say(proof, change):
    Path("other.json").write_text(json.dumps(DESIGN | change))
    proof["provenance"] = certify("other.json", **proof["reading"], W2=2).data["provenance"]
    result = verify(proof, "other.json", W2=2)
    assert result.faults == ["files"] and f"differs in {next(iter(change))}" in result.headline
    assert verify(proof, "ours.json", W2=2).faults == ["hashes"]


@pytest.mark.parametrize("notes", [[], ["Approved"]])
def test_notes_are_checked_against_the_files(proof, notes):
    assert verify(proof | {"notes": notes}, "ours.json", W2=2).faults == ["notes"]


def test_a_run_is_compared_too():
    plant, path = examples.path("dc_motor"), Path(__file__).parents[1] / "stored" / "dc_motor.run.json"
    certificate, shorter = certify(plant, run=path), json.loads(path.read_text())
    shorter["iterates"].pop()
    assert verify(certificate, plant, run=path)
    assert "run" in verify(certificate, plant, run=shorter).faults
