"""Python code under test."""

import inspect
import io
import sys
import warnings
from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from difflib import get_close_matches
from typing import Any

import numpy as np

from lqcert.conformance.declaration import declaration_from
from lqcert.formats.errors import InputError
from lqcert.formats.numbers import shown
from lqcert.properties.functions import (
    FUNCTIONS,
    GROUPS,
    BreakdownError,
    Implementation,
    Inputs,
    MalformedError,
    OutOfScopeError,
    RefusalError,
    Values,
    matrix_keys,
)

DECLARATION = "LQCERT"
_GROUP_TYPES = {name: namedtuple(name, keys) for name, keys in GROUPS.items()}
_OTHER_NAMES = {
    "lyap": "lyapunov",
    "dlyap": "discrete_lyapunov",
    "care": "riccati",
    "dare": "discrete_riccati",
    "lqe": "kalman_gain",
    "dlqe": "discrete_predictor_gain or discrete_filter_gain",
    "discretekalmangain": "discrete_predictor_gain or discrete_filter_gain",
    "lqr": "lqr_gain",
    "dlqr": "discrete_lqr_gain",
}


def near_misses(names: list[str]) -> tuple[str, ...]:
    """A note on each name that looks meant for a function which is not defined."""
    missing = {name.replace("_", ""): name for name in FUNCTIONS if name not in names}
    missing |= {other: name for other, name in _OTHER_NAMES.items() if not set(name.split()) & set(names)}
    notes = []
    for name in names:
        if name not in FUNCTIONS and not name.startswith("_"):
            for match in get_close_matches(
                name.lower().replace("_", "").removeprefix("solve"), missing, 1, 0.75
            ):
                notes.append(f"{name} is not a name that is tested; did you mean {missing[match]}?")
    return tuple(notes)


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

    def __init__(self, code: Any, name: str, source: str | None) -> None:
        self.name, self.source = name, source
        names = [str(key) for key in (code if isinstance(code, Mapping) else dir(code))]

        def member(key: str) -> Any:
            return code.get(key) if isinstance(code, Mapping) else getattr(code, key, None)

        self._functions = {key: found for key in FUNCTIONS if (found := member(key)) is not None}
        for key, function in self._functions.items():
            self._check_signature(key, function)
        self.functions = tuple(self._functions)
        self._earlier: list[tuple[Any, Any]] = []
        self.declaration = declaration_from(member(DECLARATION) or {}, name)
        if DECLARATION not in names and isinstance(member(DECLARATION.lower()), Mapping):
            raise InputError(f"must be written {DECLARATION}", key=DECLARATION.lower(), source=name)
        self.notes = near_misses([key for key in names if key in self._functions or key not in FUNCTIONS])

    def _check_signature(self, key: str, function: Callable[..., Any]) -> None:
        parameters = FUNCTIONS[key].parameters
        try:
            inspect.signature(function).bind(*parameters)
        except TypeError:
            message = f"cannot be called as {key}({', '.join(parameters)}); wrap it in a function that can"
            raise InputError(message, key=key, source=self.name) from None
        except ValueError:
            pass  # A compiled function may have no signature to read.

    def call(self, function: str, inputs: Inputs) -> Values:
        dtype, signature = self.declaration.scope.dtype, FUNCTIONS[function]
        printed = io.StringIO()
        with (
            warnings.catch_warnings(),
            np.errstate(all="ignore"),
            redirect_stdout(printed if self.captures_output else sys.stdout),
            redirect_stderr(printed if self.captures_output else sys.stderr),
            exits_as_breakdowns(),
        ):
            warnings.simplefilter("ignore")
            given = inputs | {key: inputs[key].astype(dtype) for key in matrix_keys(inputs)}
            arguments = [
                _GROUP_TYPES[name](*(given[key] for key in GROUPS[name])) if name in GROUPS else given[name]
                for name in signature.parameters
            ]
            try:
                result = self._functions[function](*arguments)
            except NotImplementedError as error:
                raise OutOfScopeError(str(error)) from error
            except Exception as error:
                raise RefusalError(f"it raised {type(error).__name__}: {error}") from error
            finally:
                self.output = printed.getvalue()
                self.modified = tuple(
                    key
                    for key in matrix_keys(inputs)
                    if not np.array_equal(given[key], inputs[key].astype(dtype))
                )
        parts = _parts(result, signature.results)
        values = tuple(map(_array, parts))
        if not all(np.array_equal(_array(part), M, equal_nan=True) for part, M in self._earlier):
            self.modified += ("the result of the call before",)
        self._earlier = list(zip(parts, values, strict=True))
        return values


def _parts(result: Any, names: tuple[str, ...]) -> list[Any]:
    if len(names) == 1:
        if isinstance(result, tuple):
            raise MalformedError(f"it returned a tuple of {len(result)}; return {names[0]} alone")
        return [result]
    keys = GROUPS["filter"]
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
        return np.array(value, dtype=complex if np.iscomplexobj(value) else float)
    except Exception as error:
        detail = f" ({error})" if str(error) else ""
        raise MalformedError(f"it returned {shown(value)}, which is no number or matrix{detail}") from None
