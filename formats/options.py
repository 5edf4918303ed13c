"""The numbers and names that a user types as options."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import exact_number, shown


def typed_number(value: Any, key: str) -> Fraction:
    try:
        # A setting is typed, not computed: 1e-8 means that decimal.
        return exact_number(repr(value) if type(value) is float else value)
    except InputError as error:
        raise InputError(error.message, key=key) from None


def whole_number(value: Any, key: str, least: int, most: int) -> int:
    number = typed_number(value, key)
    if number.denominator != 1 or not least <= number <= most:
        raise InputError(f"is {shown(value)}; give a whole number from {least} to {most:,}", key=key)
    return int(number)


def chosen_names(given: Any, known: Collection[str], what: str, key: str | None = None) -> list[str]:
    """The names in a comma-separated string, or in several, each of which must be `known`."""
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    names = [name for part in parts for name in str(part).lower().replace("-", "_").replace(",", " ").split()]
    for name in names:
        if name not in known:
            guess = "".join(f"did you mean {match}? " for match in get_close_matches(name, known, 1))
            raise InputError(f"{shown(name)} is no {what}; {guess}choose from {', '.join(known)}", key=key)
    return list(dict.fromkeys(names))
