"""A cache may save time, and may never change a result."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from lqcert.conformance import check
from lqcert.conformance.adapters import scipy as right
from lqcert.properties import cache
from lqcert.properties.cases import Supply
from lqcert.properties.variations import varied


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path))
    return tmp_path


def as_in_a_new_process():
    for memory in (cache._store, Supply.case, varied):
        memory.cache_clear()


def altered(folder, statement):
    with closing(sqlite3.connect(folder / "answers.sqlite")) as store, store:
        store.execute(statement)


def test_a_second_run_proves_nothing_again_and_says_the_same(folder, monkeypatch):
    def run():
        as_in_a_new_process()
        code = {"lyapunov": lambda A, W: right.lyapunov(A, W).round(12), "LQCERT": {"max_order": 2}}
        record = check(code, profile="quick", only="*.value,*.structure", shrink=False)
        return [entry | {"seconds": 0} for entry in record.checks.values()], record.data["exhibits"]

    first = run()
    for name in ("Balls", "Noisy"):
        monkeypatch.setattr(f"lqcert.properties.answers.{name}", None)
    assert run() == first


def test_arrays_and_numbers_come_back_exactly(folder):
    value = {"M": np.array([[0.1, np.nan], [5e-324, -np.inf]]).T, "horizon": np.inf, "steps": np.int64(3)}
    cache.remembered("question", lambda: value)
    found = cache.remembered("question", pytest.fail)
    np.testing.assert_array_equal(found["M"], value["M"])
    assert (found["horizon"], found["steps"]) == (np.inf, 3)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE entries SET content = '7'",
        "UPDATE entries SET content = NULL",
        "UPDATE entries SET (seal, content) = (SELECT seal, content FROM entries WHERE rowid = 2)",
        "DROP TABLE entries",
    ],
    ids=["changed", "emptied", "misplaced", "dropped"],
)
def test_a_damaged_entry_is_computed_again(folder, statement):
    for number in (1, 2):
        cache.remembered(number, lambda number=number: number)
    altered(folder, statement)
    assert cache.remembered(1, lambda: "afresh") == "afresh"


def test_another_version_of_lqcert_shares_no_entry(folder, monkeypatch):
    cache.remembered("question", lambda: 1)
    monkeypatch.setattr(cache, "_origin", lambda: b"other source")
    assert cache.remembered("question", lambda: 2) == 2


def test_a_file_that_is_no_cache_is_replaced(folder):
    (folder / "answers.sqlite").write_text("not a database" * 100)
    assert cache.remembered("question", lambda: 1) == 1
    assert cache.remembered("question", pytest.fail) == 1


@pytest.mark.parametrize("setting", ["off", "file/folder"])
def test_without_a_folder_all_is_computed(tmp_path, monkeypatch, setting):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    monkeypatch.setenv(cache.VARIABLE, setting)
    assert [cache.remembered("question", lambda n=n: n) for n in (1, 2)] == [1, 2]
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
