"""The error that blames the user's input, and never lqcert."""

from contextvars import ContextVar

# The arguments of the running command, so that a remedy can be a command to paste; None from Python.
COMMAND_LINE: ContextVar[list[str] | None] = ContextVar("command_line", default=None)


class InputError(ValueError):
    """Bad input or usage, with the cause and the remedy.

    `key` is the entry at fault and `source` the file that it came from, where they are known.
    """

    def __init__(self, message: str, *, key: str | None = None, source: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.key = key
        self.source = source

    def __str__(self) -> str:
        return ": ".join(part for part in (self.source, self.key, self.message) if part)
