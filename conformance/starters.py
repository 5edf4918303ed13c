"""Adapters to start from."""

import os
import shlex
import subprocess
from importlib.resources import files
from pathlib import Path
from textwrap import indent

from lqcert.conformance.driving import driven_by
from lqcert.formats.errors import InputError
from lqcert.formats.output import PathLike, check_outputs, write_text
from lqcert.properties.functions import Function
from lqcert.properties.registry import FUNCTIONS
from lqcert.properties.signatures import Group

_TEMPLATES = {".py": "adapter.py", ".m": "worker.m", ".c": "worker.c", ".cpp": "worker.cpp"}


def _quoted(word: str) -> str:
    return subprocess.list2cmdline([word]) if os.name == "nt" else shlex.quote(word)


def _stub(function: Function) -> str:
    groups = "".join(
        f"\n\n    `{group.name}` has {', '.join(member.name for member in group.members)}.\n    "
        for group in function.parameters
        if isinstance(group, Group)
    ).replace("\n    \n\n", "\n")
    stub = f'def {function}:\n    """{function.meaning}.{groups}"""\n    raise NotImplementedError\n'
    if function.name in driven_by(FUNCTIONS.keys() - {function.name}):
        stub = indent(f"While this is left out, lqcert makes it from the two steps above.\n{stub}", "# ")
    return f"\n\n{stub}"


def _listed(function: Function) -> str:
    """What is in brackets comes only with a declared feature."""
    optional = "".join(f", {each.name}" for each in function.optional)
    return ", ".join(function.arguments) + f"[{optional}]" * bool(optional)


def _starter(suffix: str, template: str) -> str:
    text = (files("lqcert.conformance.templates") / template).read_text("utf-8")
    functions = FUNCTIONS.values()
    if suffix == ".py":
        return text + "".join(_stub(function) for function in functions if f"def {function}:" not in text)
    comment = "%" if suffix == ".m" else " *"
    calls = "\n".join(
        f"{comment}   {function.name}({_listed(function)}) -> {', '.join(function.result_names)}"
        for function in functions
    )
    return (
        text.replace(f"{comment} @FUNCTIONS@", calls.replace("∇", "grad_"))
        .replace(
            "@ARGUMENTS@",
            str(max(len(function.arguments) + len(function.optional) for function in functions)),
        )
        .replace("@RESULTS@", str(max(len(function.results) for function in functions)))
    )


def write_starter(path: PathLike, *, fixed_size: bool = False) -> str:
    """Write a working adapter to `path`, in the language of its suffix, and return the command that tests it.

    With `fixed_size`, a `.c` file is a Kalman filter in float32 whose dimensions are constants.

    >>> from lqcert.conformance import write_starter
    >>> write_starter("adapter.py")
    'lqcert check ...adapter.py'
    """
    path = Path(path)
    if path.suffix not in _TEMPLATES:
        raise InputError("must end in .py, .m, .c or .cpp", source=str(path))
    if fixed_size and path.suffix != ".c":
        raise InputError("must end in .c, as the starter of a fixed size is in C", source=str(path))
    if os.path.lexists(path):
        raise InputError("exists already; choose another name", source=str(path))
    check_outputs([path])
    write_text(path, _starter(path.suffix, "fixed_size.c" if fixed_size else _TEMPLATES[path.suffix]))
    # A name that starts with a dash, or a program's name without a folder, would be misread.
    source, program = (_quoted(os.path.join(os.curdir, name)) for name in (path, path.with_suffix("")))  # noqa: PTH118
    return {
        ".py": f"lqcert check {source}",
        ".m": f"lqcert check --exec {_quoted(f'octave-cli --quiet --norc {source}')}",
        ".c": f"cc -O2 -o {program} {source} -lm && lqcert check --exec {_quoted(program)}",
        ".cpp": f"c++ -I/usr/include/eigen3 -o {program} {source} && lqcert check --exec {_quoted(program)}",
    }[path.suffix]
