import json
import os
from functools import partial

import joblib
import pytest

from lqcert.formats.errors import InputError
from lqcert.studies import trials
from lqcert.studies.trials import StudyRun

CASES = [{"x": x} for x in range(4)]
SQUARES = [{"square": x * x} for x in range(4)]


def square(x, calls, stop_at=None):
    if x == stop_at:
        raise KeyboardInterrupt
    calls.append(x)
    return {"square": x * x}


def with_process():
    # A local function is sent to the workers whole, so they need not import this file.
    return lambda x: {"square": x * x, "process": os.getpid()}


def test_an_interrupted_run_resumes(tmp_path):
    seen, calls = [], []
    run = StudyRun("demo", folder=tmp_path / "kept", progress=lambda *state: seen.append(state))
    with pytest.raises(KeyboardInterrupt):
        run.trials(partial(square, calls=calls, stop_at=2), CASES)
    seen.clear()
    assert run.trials(partial(square, calls=calls), CASES) == SQUARES
    assert calls == [0, 1, 2, 3]
    assert seen == [("demo", 2, 4), ("demo", 3, 4), ("demo", 4, 4)]


@pytest.mark.parametrize("change", ["study", "case", "context", "source", "version"])
def test_a_stale_result_is_never_used(tmp_path, monkeypatch, change):
    calls = []
    work = partial(square, calls=calls)
    StudyRun("demo", folder=tmp_path).trials(work, [{"x": 1}], "context")
    if change == "source":
        monkeypatch.setattr(trials, "_source_hash", lambda: "edited")
    if change == "version":
        monkeypatch.setattr("lqcert.formats.records.__version__", "99")
    StudyRun("other" if change == "study" else "demo", folder=tmp_path).trials(
        work, [{"x": 2 if change == "case" else 1}], "other" if change == "context" else "context"
    )
    assert len(calls) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:20],
        lambda text: b"",
        lambda text: b"[]",
        lambda text: b"\xff\x00",
        lambda text: text.replace(b'"square": 9', b'"square": 8'),
    ],
)
def test_a_damaged_result_is_run_again(tmp_path, damage):
    run, calls = StudyRun("demo", folder=tmp_path), []
    run.trials(partial(square, calls=calls), [{"x": 3}])
    (path,) = tmp_path.iterdir()
    assert json.loads(path.read_text())["format"] == 1
    path.write_bytes(damage(path.read_bytes()))
    assert run.trials(partial(square, calls=calls), [{"x": 3}]) == [{"square": 9}]
    assert calls == [3, 3]


def test_a_folder_that_cannot_be_made_is_refused_before_any_work(tmp_path):
    (tmp_path / "file").write_text("mine")
    calls = []
    with pytest.raises(InputError, match="--no-cache"):
        StudyRun("demo", folder=tmp_path / "file").trials(partial(square, calls=calls), CASES)
    assert not calls


def test_jobs_run_in_other_processes_and_keep_their_order():
    results = StudyRun("demo", jobs=2).trials(with_process(), CASES)
    assert os.getpid() not in {result.pop("process") for result in results}
    assert results == SQUARES


@pytest.mark.slow
def test_the_dask_back_end_runs_the_trials(tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        results = StudyRun("demo", folder=tmp_path).trials(with_process(), CASES)
        workers = set(client.run(os.getpid).values())
    assert {result.pop("process") for result in results} <= workers - {os.getpid()}
    assert results == SQUARES
    assert len(list(tmp_path.iterdir())) == len(CASES)
