"""Python code under test."""

import inspect
import io
import sys
import warnings
from collections import defaultdict, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from lqcert.conformance.branches import Tracer
from lqcert.conformance.declaration import declaration_from
from lqcert.conformance.driving import driven_filter
from lqcert.formats.errors import InputError
from lqcert.formats.numbers import shown
from lqcert.properties.implementations import (
    Branch,
    BreakdownError,
    Implementation,
    MalformedError,
    OutOfScopeError,
    RefusalError,
)
from lqcert.properties.signatures import Group, Inputs, Signature, Values

DECLARATION = "LQCERT"


def signatures() -> dict[str, Signature]:
    """The functions that code may define, in a form that a child process can load without the reference."""
    from lqcert.properties.registry import FUNCTIONS

    return {
        name: Signature(name, f.parameters, f.results, f.other_names, f.optional)
        for name, f in FUNCTIONS.items()
    }


@cache
def _tuple_type(group: Group) -> Any:
    return namedtuple(group.name, [member.name for member in group.members])


def near_misses(names: list[str], known: Mapping[str, Signature]) -> tuple[str, ...]:
    """A note on each name that looks meant for a function which is not defined."""
    meant = defaultdict(list)
    for name, signature in known.items():
        for other in (name, *signature.other_names):
            meant[other.replace("_", "")].append(name)
    missing = [other for other, functions in meant.items() if not set(functions) & set(names)]
    return tuple(
        f"{name} is not a name that is tested; did you mean {' or '.join(meant[match])}?"
        for name in names
        if name not in known and not name.startswith("_")
        for match in get_close_matches(name.lower().replace("_", "").removeprefix("solve"), missing, 1, 0.75)
    )


@contextmanager
def exits_as_breakdowns() -> Iterator[None]:
    """`sys.exit` and its like would end the caller's program, so they are no way to report an error."""
    try:
        yield
    except (Exception, KeyboardInterrupt):
        raise
    except BaseException as error:
        raise BreakdownError(f"it raised {error!r}") from error


class PythonImplementation(Implementation):
    """The functions of a module, an object or a mapping."""

    shares_memory = True
    captures_output = True

    def __init__(self, code: Any, name: str, source: str | None, known: Mapping[str, Signature]) -> None:
        self.name, self.source, self._signatures = name, source, known
        names = [str(key) for key in (code if isinstance(code, Mapping) else dir(code))]

        def member(key: str) -> Any:
            return code.get(key) if isinstance(code, Mapping) else getattr(code, key, None)

        self._functions = {key: found for key in known if (found := member(key)) is not None}
        for key, function in self._functions.items():
            if not _takes(function, known[key].parameters):
                message = f"cannot be called as {known[key]}; wrap it in a function that can"
                raise InputError(message, key=key, source=name)
        self.functions = tuple(self._functions)
        self.files = {}
        self._earlier: list[tuple[Any, Any]] = []
        self.declaration = declaration_from(member(DECLARATION) or {}, name, self.functions)
        self.functions = tuple(key for key in known if key in self.functions + self.declaration.driven)
        self._tracer = Tracer(self._functions.values())
        if DECLARATION not in names and isinstance(member(DECLARATION.lower()), Mapping):
            raise InputError(f"must be written {DECLARATION}", key=DECLARATION.lower(), source=name)
        # A module or a constant was not meant as a function, whatever its name.
        others = [key for key in names if key not in known and callable(_static_member(code, key))]
        self.notes = near_misses([*self.functions, *others], known)

    def take_branches(self) -> set[Branch]:
        return self._tracer.take()

    def call(self, function: str, inputs: Inputs) -> Values:
        if function in self.declaration.driven:
            return driven_filter(self.call, inputs)
        dtype, signature = self.declaration.scope.dtype, self._signatures[function]
        optional = signature.optional_in(inputs)
        parameters = (*signature.parameters, *optional.values())
        if optional and not _takes(self._functions[function], parameters):
            raise OutOfScopeError(f"it does not take {' and '.join(optional)}")
        printed = io.StringIO()
        with (
            warnings.catch_warnings(action="ignore"),
            np.errstate(all="ignore"),
            redirect_stdout(printed if self.captures_output else sys.stdout),
            redirect_stderr(printed if self.captures_output else sys.stderr),
            exits_as_breakdowns(),
        ):
            sent = {key: inputs[key].astype(dtype) for key in (*signature.arrays, *optional)}
            given = inputs | {key: M.copy("K") for key, M in sent.items()}
            arguments = [
                _tuple_type(each)(*(given[member.name] for member in each.members))
                if isinstance(each, Group)
                else given[each.name]
                for each in parameters
            ]
            try:
                with self._tracer.watching():
                    result = self._functions[function](*arguments)
            except NotImplementedError as error:
                raise OutOfScopeError(str(error)) from error
            except Exception as error:
                raise RefusalError(f"it raised {type(error).__name__}: {error}") from error
            finally:
                self.output = printed.getvalue()
                self.modified = tuple(key for key in sent if not _same(given[key], sent[key]))
        parts = _parts(result, signature.result_names)
        values = tuple(map(_array, parts))
        if not all(_same(_array(part), M) for part, M in self._earlier):
            self.modified += ("the result of the call before",)
        self._earlier = list(zip(parts, values, strict=True))
        return values


def _takes(function: Callable[..., Any], arguments: Iterable[object]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:
        pass  # A compiled function may have no signature to read.
    return True


def _same(M: Any, N: Any) -> bool:
    return M.shape == N.shape and (M.tobytes() == N.tobytes() or np.array_equal(M, N, equal_nan=True))


def _static_member(code: Any, key: str) -> Any:
    """Found without running any property of the user's."""
    return code.get(key) if isinstance(code, Mapping) else inspect.getattr_static(code, key, None)


def _detached(value: Any) -> Any:
    """NumPy cannot read a PyTorch tensor that requires gradients."""
    if isinstance(value, list | tuple):
        return [_detached(part) for part in value]
    return value.detach().cpu().numpy() if hasattr(value, "detach") else value


def _parts(result: Any, names: list[str]) -> list[Any]:
    if len(names) == 1:
        if isinstance(result, tuple):
            raise MalformedError(f"it returned a tuple of {len(result)}; return {names[0]} alone")
        return [result]
    keys = [name.removeprefix("∇") for name in names]
    if all(hasattr(result, key) for key in keys):
        return [getattr(result, key) for key in keys]
    if isinstance(result, Mapping) and set(keys) <= set(result):
        return [result[key] for key in keys]
    if not isinstance(result, tuple | list):
        raise MalformedError(f"it returned {shown(result)}, not the tuple ({', '.join(names)})")
    return list(result)


def _array(value: Any) -> Any:
    try:
        if value is None or isinstance(value, str | bytes):
            raise TypeError
        data = _detached(value)
        return np.array(data, dtype=complex if np.iscomplexobj(data) else float)
    except Exception as error:
        detail = f" ({error})" if str(error) else ""
        raise MalformedError(f"it returned {shown(value)}, which is no number or matrix{detail}") from None
