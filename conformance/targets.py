"""From what a user names to an implementation."""

import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from lqcert.conformance.implementation import PythonImplementation, exits_as_breakdowns, signatures
from lqcert.formats.errors import InputError
from lqcert.formats.files import read_bytes
from lqcert.formats.output import PathLike
from lqcert.properties.implementations import Implementation
from lqcert.properties.signatures import Signature

_OPTIONAL = ("control", "control-scipy", "jax", "filterpy", "filterpy-functions", "pykalman", "statsmodels")
ADAPTERS = ("scipy", "reference", *_OPTIONAL)
_EXTRAS = {name: name.partition("-")[0] for name in _OPTIONAL}


def as_implementation(target: Any) -> Implementation:
    """An adapter's name, "module", "module:object", "file.py", "file.py:object", or the object itself."""
    if isinstance(target, Implementation):
        return target
    if isinstance(target, str | os.PathLike):
        return loaded(os.fspath(target), signatures)
    name = _importable_name(target)
    label = name or getattr(target, "__name__", type(target).__name__)
    return PythonImplementation(_instance(target, label), label, name and repr(name), signatures())


def loaded(name: str, known: Callable[[], dict[str, Signature]]) -> PythonImplementation:
    """The code of that name. `known` is asked only after the import, so that a child need not wait for it."""
    with exits_as_breakdowns():
        code, file = _load(name)
        implementation = PythonImplementation(_instance(code, name), name, repr(name), known())
    implementation.files = {file: file_digest(file)} if file else {}
    return implementation


def file_digest(path: PathLike) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def _split(target: str) -> tuple[str, list[str]]:
    place, _, member = target.rpartition(":")
    path = member.split(".")
    is_member = place and all(map(str.isidentifier, path)) and not member.endswith(".py")
    return (place, path) if is_member else (target, [])


def _importable_name(code: Any) -> str | None:
    if inspect.ismodule(code):
        return code.__name__
    name = f"{getattr(code, '__module__', '')}:{getattr(code, '__qualname__', '<')}"
    return None if "<" in name else name


def _instance(code: Any, name: str) -> Any:
    if inspect.isfunction(code):
        return {code.__name__: code}
    if not inspect.isclass(code):
        return code
    try:
        return code()
    except Exception as error:
        raise InputError(
            f"cannot be made without arguments ({error}); name an instance", source=name
        ) from error


def _load(target: str) -> tuple[Any, str | None]:
    """The code, and the user's file that it is in."""
    place, path = _split(target)
    if place.endswith(".py") and not Path(place).is_file():
        raise InputError("no such file", source=place)
    if not (place.endswith(".py") or place in ADAPTERS or all(map(str.isidentifier, place.split(".")))):
        remedy = f"name a module, a .py file or one of {', '.join(ADAPTERS)}; run other programs with --exec"
        raise InputError(f"is no target; {remedy}", source=target or '""')
    try:
        module = _import(place)
    except Exception as error:
        remedy = f'; in a clone, run pip install ".[{_EXTRAS[place]}]"' if place in _EXTRAS else ""
        raise InputError(
            f"cannot be imported: {type(error).__name__}: {error}{remedy}", source=place
        ) from error
    file = place if place.endswith(".py") else getattr(module, "__file__", None)
    is_users = file and place not in ADAPTERS and Path(file).is_file()
    try:
        return reduce(getattr, path, module), file if is_users else None
    except AttributeError:
        raise InputError(f"has no {'.'.join(path)}", source=place) from None


def _import(place: str) -> Any:
    if place in ADAPTERS:
        name, _, method = place.partition("-")
        if name == "control":
            return importlib.import_module("lqcert.conformance.adapters.control").Control(method or None)
        return importlib.import_module(f"lqcert.conformance.adapters.{place.replace('-', '_')}")
    # As for `python file.py` and `python -m module`, the code's own folder is searched first.
    folder = str(Path(place).resolve().parent if place.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if not place.endswith(".py"):
        importlib.invalidate_caches()
        return importlib.import_module(place)
    spec: Any = importlib.util.spec_from_file_location(f"lqcert_target_{Path(place).stem}", place)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # Compiled afresh: Python's cache misses an edit that keeps the size, within the same second.
    exec(spec.loader.source_to_code(Path(place).read_bytes(), spec.origin), vars(module))
    return module
