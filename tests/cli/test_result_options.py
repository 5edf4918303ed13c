import io
import json
import os
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click
import pytest
import sample_records

from lqcert.cli.output import progress, result_options
from lqcert.formats.errors import InputError


@click.command()
@click.option("--output")
@result_options
def command(output, outputs):
    outputs.check(["plant.json"], also=[output])
    return outputs.finish(sample_records.verification())


def run(line):
    arguments = shlex.split(line)
    return command.main(arguments, standalone_mode=False, obj=["verify", *arguments])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("plant.json", "filter.json"):
        Path(name).write_text('{"A": [[-1]]}')
    return tmp_path


def test_a_result_is_shown_stamped_and_written_again_and_again(folder, capsys):
    line = "--json 'a b;.json' --report r.html --report r.md --junit j.xml"
    assert run(line) == run(line) == 1
    assert capsys.readouterr().out.startswith("Not verified")
    assert json.loads(Path("a b;.json").read_text())["provenance"]["command"] == f"lqcert verify {line}"
    assert {path.name for path in folder.iterdir()} >= {"r.html", "r.md", "j.xml"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--report r.pdf", "r.pdf: --report needs a name that ends in .html or .md"),
        ("--json plant.toml", "ends in .json"),
        ("--junit j.html", "ends in .xml"),
        ("--json ./plant.json", "is the input"),
        ("--json filter.json", "not a result of lqcert"),
        ("--json a.json --output a.json", "two outputs"),
        ("--report r.md --report missing/r.md", "does not exist"),
    ],
)
def test_bad_outputs_are_refused_before_any_work(folder, capsys, line, message):
    with pytest.raises(InputError, match=message):
        run(line)
    assert not capsys.readouterr().out
    assert [path.read_text() for path in folder.iterdir()] == ['{"A": [[-1]]}'] * 2


def test_a_closed_pipe_costs_neither_the_files_nor_the_exit_status(monkeypatch):
    monkeypatch.setattr(sample_records, "verification", sample_records.summary)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed, redirect_stdout(closed):
        assert run("--json a.json") == 0
    assert json.loads(Path("a.json").read_text())["succeeded"]


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_on_a_terminal_only(monkeypatch, is_terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", Stream())
    with progress("start", 3) as advance:
        advance()
        advance(2, description="[red]trials")
    text = sys.stderr.getvalue()
    assert "[red]trials" in text and "3/3" in text if is_terminal else not text
