import json
from importlib.resources import files

import joblib
import pytest

from lqcert.certify import certify, certify_each
from lqcert.cli.main import run

PLANT = {"A": -1, "C": 1, "W1": 3, "W2": 1}
GAINS = {"right": {"L": 1}, "wrong": {"L": 2}, "misnamed": {"Lx": 1}}


def outcomes(batch):
    return [member["outcome"] for member in batch.data["problems"].values()]


@pytest.mark.parametrize(("count", "status"), [(1, 0), (2, 1), (3, 2)])
def test_each_file_is_judged_alone_and_the_worst_decides(tmp_path, monkeypatch, count, status):
    monkeypatch.chdir(tmp_path)
    for name, entries in {"plant": PLANT, **GAINS}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(entries))
    names = [f"{name}.json" for name in GAINS][:count]
    options = ["--with", "plant.json", "--certificates", ".", "--json", "all.json", "--report", "all.html"]
    assert run(["certify-each", *names, *options]) == status
    assert (
        run(["verify", "right.certificate.json"]) == 0
        and not (tmp_path / "misnamed.certificate.json").exists()
    )
    schema = json.loads(files("lqcert.formats").joinpath("results.schema.json").read_text())
    pytest.importorskip("jsonschema").validate(json.loads((tmp_path / "all.json").read_text()), schema)


def test_an_interruption_keeps_the_finished_certificates(tmp_path, monkeypatch):
    def until_the_second(problem, **options):
        if "wrong.json" in problem.files:
            raise KeyboardInterrupt
        return certify(problem, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lqcert.certify.batch.certify", until_the_second)
    for name in ("right", "wrong"):
        (tmp_path / f"{name}.json").write_text(json.dumps(PLANT | GAINS[name] | {"gamma": 0.9}))
    line = "certify-each right.json wrong.json --ignore gamma --certificates ."
    assert run(line.split()) == 130
    assert run(["verify", "right.certificate.json", "right.json"]) == 0


def test_the_headline_names_each_time_domain():
    batch = certify_each([{"dt": 0}, {"dt": 0.5}], shared=[PLANT])
    assert batch.headline.endswith("In continuous time and in discrete time, dt = 0.5.")


def test_worker_processes_give_the_same_certificates():
    here, there = (certify_each(GAINS, shared=[PLANT], jobs=jobs, digits=40) for jobs in (None, 2))
    assert outcomes(there) == ["proved", "refuted", "bad_input"] and here.data == there.data
    assert there.certificates["wrong"].data == here.certificates["wrong"].data


def test_a_dask_cluster_serves_as_back_end():
    distributed = pytest.importorskip("distributed")
    cluster = {"protocol": "tcp", "n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **cluster), joblib.parallel_config(backend="dask"):
        assert outcomes(certify_each(list(GAINS.values())[:2], shared=[PLANT])) == ["proved", "refuted"]
