"""A line of progress from deep inside a long proof. Nothing is shown unless a command is watching."""

from collections.abc import Callable
from contextvars import ContextVar

WATCHER: ContextVar[Callable[[str], None]] = ContextVar("watcher", default=lambda text: None)


def advance(text: str) -> None:
    WATCHER.get()(text)
