"""The error that blames the user's input, and never lqcert."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The arguments of the running command, so that a remedy can be a command to paste; None from Python.
COMMAND_LINE: ContextVar[list[str] | None] = ContextVar("command_line", default=None)


class InputError(ValueError):
    """Bad input or usage. `message` gives the cause and the remedy.

    `key` is the entry at fault and `source` the file that it came from, where they are known.

    >>> from lqcert.certify import InputError
    >>> from lqcert.reference import Controller
    >>> try:
    ...     Controller(K=[[1, 2], [3]])
    ... except InputError as error:
    ...     print(error)
    K: row 2 has length 1 and row 1 has length 2; make them equal
    """

    def __init__(self, message: str, *, key: str | None = None, source: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.key = key
        self.source = source

    def __str__(self) -> str:
        return ": ".join(part for part in (self.source, self.key, self.message) if part)


@contextmanager
def blaming(
    key: str | None = None, *, source: str | os.PathLike[str] | None = None, within: str | None = None
) -> Iterator[None]:
    """Put `key` and `source`, where given, on an InputError. `within` is the table that its key stands in."""
    try:
        yield
    except InputError as error:
        error.key = ".".join(filter(None, (within, key or error.key))) or None
        error.source = os.fspath(source) if source else error.source
        raise
