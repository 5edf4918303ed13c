"""Adapters to start from."""

import os
import shlex
import subprocess
from importlib.resources import files
from pathlib import Path

from lqcert.formats.errors import InputError
from lqcert.formats.output import PathLike, check_outputs, write_text

_TEMPLATES = {".py": "adapter.py", ".m": "worker.m", ".c": "worker.c"}


def _quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)


def write_starter(path: PathLike) -> str:
    """Write a working adapter in the language that the suffix names, and return the command that tests it."""
    path = Path(path)
    if path.suffix not in _TEMPLATES:
        raise InputError("must end in .py, .m or .c", source=str(path))
    if os.path.lexists(path):
        raise InputError("exists already; choose another name", source=str(path))
    check_outputs([path])
    write_text(path, (files("lqcert.conformance.templates") / _TEMPLATES[path.suffix]).read_text("utf-8"))
    # A name that starts with a dash, or a program's name without a folder, would be misread.
    source, program = (_quoted(os.path.join(os.curdir, name)) for name in (path, path.with_suffix("")))  # noqa: PTH118
    return {
        ".py": f"lqcert check {source}",
        ".m": f"lqcert check --exec {_quoted(f'octave-cli --quiet --norc {source}')}",
        ".c": f"cc -O2 -o {program} {source} -lm && lqcert check --exec {_quoted(program)}",
    }[path.suffix]
