"""Checks that are known to fail, each with its reason: `{"lyapunov.near_overflow": "reported upstream"}`."""

from collections.abc import Mapping
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.files import printable, read_entries
from lqcert.formats.output import PathLike


def read_known_failures(path: PathLike) -> dict[str, str]:
    """From a JSON or TOML file."""
    entries = read_entries(path)[0]
    version = entries.pop("format", 1)
    if type(version) is not int or version != 1:
        raise InputError("must be 1, the only format that this version reads", key="format", source=str(path))
    return checked_known_failures(entries, str(path))


def checked_known_failures(entries: Any, source: str | None = None) -> dict[str, str]:
    if not isinstance(entries, Mapping):
        raise InputError("must map the name of each check to a reason", key="known_failures", source=source)
    reasons = {}
    for name, entry in entries.items():
        # TOML reads the unquoted key lyapunov.value as a table.
        pairs = {f"{name}.{key}": value for key, value in entry.items()} if isinstance(entry, Mapping) else {}
        for check, reason in (pairs or {str(name): entry}).items():
            if not (isinstance(reason, str) and reason.strip()):
                raise InputError("needs a reason, as text", key=printable(check), source=source)
            reasons[check] = reason
    return reasons
