"""The lines that lqcert and a worker exchange. docs/protocol.md describes them."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from lqcert.formats.numbers import shown
from lqcert.properties.implementations import BreakdownError, OutOfScopeError, RefusalError
from lqcert.properties.signatures import Inputs, Values

VERSION = 1
MARK = b"@lqcert "
REQUEST_VARIABLE = "LQCERT_REQUEST"
HELLO = f"0 hello {VERSION}\n".encode()
_SIZE = re.compile(r"[0-9]{1,6}")
# As C, MATLAB, Julia and Fortran print them. Python's float() alone would take "1_0" too.
_NUMBER = re.compile(
    r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE
)


def request(sequence: int, function: str, inputs: Inputs) -> bytes:
    words = [str(sequence), function]
    for value in inputs.values():
        M = np.atleast_2d(value)
        M = M.reshape(-1, M.shape[-1])
        words += [*map(str, M.shape), *map(repr, M.ravel().tolist())]
    return f"{' '.join(words)}\n".encode()


def _garbled(why: str, line: str) -> BreakdownError:
    return BreakdownError(f"its reply is garbled, as {why}: {shown(line)}")


def _fields(line: str, sequence: int) -> tuple[str, str]:
    number, status, rest = [*line.split(None, 2), "", "", ""][:3]
    if number != str(sequence):
        raise _garbled(f"it does not start with the request's number, {sequence}", line)
    return status, rest


def greeting(line: str) -> tuple[list[str], dict[str, Any]]:
    """The functions that a worker offers, and its declaration."""
    status, rest = _fields(line, 0)
    words = rest.split()
    if status != "hello" or not words:
        raise _garbled(f'it must be "0 hello {VERSION}" and the names of functions', line)
    if words[0] != str(VERSION):
        raise BreakdownError(
            f"it speaks version {shown(words[0])} of the protocol, and lqcert speaks {VERSION}"
        )
    settings = (word.partition("=") for word in words if "=" in word)
    return [word for word in words[1:] if "=" not in word], {key: _setting(text) for key, _, text in settings}


def _setting(text: str) -> Any:
    for read in (int, float):
        with suppress(ValueError):
            return read(text)
    return {"true": True, "false": False}.get(text, text)


def result(line: str, sequence: int) -> Values:
    """The matrices of a reply, which is what follows the mark."""
    status, rest = _fields(line, sequence)
    if status == "unsupported":
        raise OutOfScopeError(rest)
    if status == "error":
        raise RefusalError(f"it reported the error: {rest}")
    if status != "ok":
        raise _garbled("its second word is not ok, error or unsupported", line)
    words, start = rest.split(), 0
    matrices: list[Any] = []
    while start < len(words) or not matrices:
        sizes = words[start : start + 2]
        if len(sizes) < 2 or not all(map(_SIZE.fullmatch, sizes)):
            raise _garbled("a matrix does not start with its numbers of rows and columns", line)
        rows, columns = map(int, sizes)
        entries = words[start + 2 : start + 2 + rows * columns]
        if len(entries) < rows * columns or not all(map(_NUMBER.fullmatch, entries)):
            raise _garbled(f"a {rows}×{columns} matrix is not followed by that many real numbers", line)
        matrices.append(np.array(list(map(float, entries))).reshape(rows, columns))
        start += 2 + len(entries)
    return tuple(matrices)
