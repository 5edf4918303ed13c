"""The numbers and names that a user types as options."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.numbers import exact_number, shown


def typed_number(value: Any, key: str) -> Fraction:
    with blaming(key):
        # A setting is typed, not computed: 1e-8 means that decimal.
        return exact_number(repr(value) if type(value) is float else value)


def whole_number(value: Any, key: str, least: int, most: int) -> int:
    number = typed_number(value, key)
    if number.denominator != 1 or not least <= number <= most:
        raise InputError(f"is {shown(value)}; give a whole number from {least} to {most:,}", key=key)
    return int(number)


def chosen_names(given: Any, known: Collection[str], what: str, key: str | None = None) -> list[str]:
    """The names in a comma-separated string, or in several, each of which must be `known`."""
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    names = [name for part in parts for name in str(part).lower().replace("-", "_").replace(",", " ").split()]
    check_names(names, known, what, key)
    return list(dict.fromkeys(names))


def check_names(names: Iterable[str], known: Collection[str], what: str, key: str | None = None) -> None:
    """Refuse a name that is not `known`, and suggest the one that it abbreviates or resembles."""
    for name in names:
        if name not in known:
            close = [other for other in known if other.startswith(name)] or get_close_matches(name, known, 1)
            guess = f"did you mean {close[0]}? " if close else ""
            raise InputError(f"{shown(name)} is no {what}; {guess}choose from {', '.join(known)}", key=key)
