"""The numbers that a user types as options."""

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
