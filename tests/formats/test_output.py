import os
from pathlib import Path

import pytest

from lqcert.formats.errors import InputError
from lqcert.formats.output import check_outputs, write_text


@pytest.fixture(autouse=True)
def plant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plant.json").write_text("old")
    Path("soft.json").symlink_to("plant.json")
    Path("hard.json").hardlink_to("plant.json")


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        (["./plant.json"], "is the input plant.json"),
        (["soft.json"], "is the input"),
        (["hard.json"], "is the input"),
        (["new.json", None, "./new.json"], "two outputs"),
        (["."], "is a folder"),
        (["absent/new.json"], "does not exist"),
        (["plant.json/new.json"], "does not exist"),
        (["x" * 300], "cannot be written"),
    ],
)
def test_bad_outputs_are_refused(outputs, words):
    with pytest.raises(InputError, match=words):
        check_outputs(outputs, ["plant.json"])


def test_checking_writes_nothing():
    check_outputs(["new.json", None, "new.html"], ["plant.json"])
    assert len(list(Path().iterdir())) == 3


def test_a_write_goes_through_a_link_and_keeps_the_mode():
    Path("plant.json").chmod(0o600)
    write_text("soft.json", "Σ\n")
    assert Path("plant.json").read_bytes() == "Σ\n".encode()
    assert Path("soft.json").is_symlink()
    assert Path("plant.json").stat().st_mode & 0o777 == 0o600


def test_a_failed_write_leaves_the_old_file_and_no_draft(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_text("plant.json", "new")
    assert Path("plant.json").read_text() == "old"
    assert len(list(Path().iterdir())) == 3


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    check_outputs(["pipe"])
    write_text("pipe", "text")
    assert os.read(reader, 10) == b"text"
    os.close(reader)
