"""Exact numbers and matrices: whatever a user holds comes in, and goes out again, without rounding."""

import math
import re
import reprlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.errors import InputError
from lqcert.formats.limits import (
    MAX_ENTRIES,
    MAX_EXPONENT,
    MAX_MATRIX_DIGITS,
    MAX_NUMBER_DIGITS,
    check_limit,
)

# An exact matrix: dtype float64 when every entry is a float64, otherwise dtype object holding Fractions.
Data = NDArray[Any]

_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE](?P<exponent>[+-]?[0-9]+))?")
_BITS_PER_DIGIT = math.log2(10)
_MAX_BITS = math.ceil(MAX_NUMBER_DIGITS * _BITS_PER_DIGIT)
_LARGEST = int(sys.float_info.max)
_EXACT_INTEGERS = 2.0**53


@dataclass(frozen=True)
class Unreadable:
    """An entry of a file that holds no numbers we can read. It is an error only if it is needed."""

    reason: str
    shape: tuple[int, ...] | None = None  # of its numbers, where that is known


def exact_number(value: Any) -> Fraction:
    """The value of a real number of any library, or of a string such as "0.1" or "1/3"."""
    number = _fraction(value)
    if max(number.numerator.bit_length(), number.denominator.bit_length()) > _MAX_BITS:
        raise _too_long()
    return number


def exact_array(value: Any) -> Data:
    """A new exact matrix. A number is 1×1, and a flat list is one row."""
    return np.atleast_2d(exact_entries(value))


def exact_entries(value: Any) -> Data:
    """As `exact_array`, but a number keeps no axis and a flat list one, so a caller can orient it."""
    if isinstance(value, np.ndarray):
        return _from_array(value)
    if isinstance(value, list | tuple):
        return _from_lists(value)
    if hasattr(value, "toarray"):  # sparse
        _check_shape(value.shape)
        return _from_array(value.toarray())
    if hasattr(value, "tolist"):  # NumPy's scalars; mpmath, sympy, python-flint, JAX and PyTorch matrices
        value = value.tolist()
    elif hasattr(value, "__array__"):
        return _from_array(np.asarray(value))
    return _from_lists(value) if isinstance(value, list) else _from_numbers([value], ())


def to_json(data: Data) -> list[list[float | str]]:
    """Nested lists that read back to exactly the same numbers."""
    if data.dtype != object:
        return data.tolist()
    return [[number_to_json(entry) for entry in row] for row in data]


def number_to_json(number: Fraction) -> float | str:
    """A float if the number is one, and otherwise the shorter of its exact decimal and "p/q"."""
    if _is_float(number):
        return float(number)
    p, q = number.as_integer_ratio()
    ratio = f"{Decimal(p)}/{Decimal(q)}"  # str(int) stops at 4,300 digits
    twos = (q & -q).bit_length() - 1
    fives = round(math.log(q >> twos, 5))
    places = max(twos, fives)
    if q >> twos != 5**fives or places > MAX_EXPONENT:
        return ratio
    sign, digits, _ = Decimal(p * 10**places // q).as_tuple()
    decimal = str(Decimal((sign, digits, -places))).lower()
    return decimal if len(decimal) <= min(len(ratio) + 2, MAX_NUMBER_DIGITS) else ratio


def shown(value: Any) -> str:
    """A user's value, short enough for a one-line message."""
    try:
        return " ".join(reprlib.repr(value).split())[:80]
    except ValueError:  # repr stops at 4,300 digits
        return "a huge integer"


def _fraction(value: Any) -> Fraction:
    if isinstance(value, Fraction):
        return value
    if isinstance(value, float | np.floating):
        if not np.isfinite(value):
            raise _not_finite(value)
        return Fraction(*value.as_integer_ratio())
    if isinstance(value, str | Decimal):
        return _from_text(str(value))
    if isinstance(value, Rational) and not isinstance(value, bool | np.timedelta64):
        return Fraction(int(value.numerator), int(value.denominator))
    if hasattr(value, "_mpi_"):  # an interval of mpmath
        if value.delta != 0:
            raise _inexact(value)
        return _from_binary(value._mpi_[0], value)
    if hasattr(value, "raw") and hasattr(value, "bits"):  # our own Ball
        return _fraction(value.raw)
    if hasattr(value, "rad") and not value.rad().is_zero():  # a FLINT ball, whose _mpf_ is only its midpoint
        raise _inexact(value)
    if hasattr(value, "_mpf_"):  # mpmath, and sympy's Float
        return _from_binary(value._mpf_, value)
    if hasattr(value, "numerator") and not isinstance(value, bool | np.generic):  # python-flint
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, complex | np.complexfloating) or hasattr(value, "_mpc_"):
        if value.imag:
            raise InputError(f"{value} is complex; give real numbers (a real realisation of the system)")
        return _fraction(value.real)
    if isinstance(value, Unreadable):
        raise InputError(value.reason)
    if value is None:
        raise InputError("null is not a number (some programs write it for NaN); give a finite number")
    raise _not_a_number(value)


def _from_binary(parts: tuple[int, int, int, int], value: Any) -> Fraction:
    sign, mantissa, exponent, _ = parts
    if not mantissa and exponent:
        raise _not_finite(value)
    if abs(exponent) > _MAX_BITS:
        raise _too_long()
    return (-1) ** sign * int(mantissa) * Fraction(2) ** int(exponent)


def _from_text(text: str) -> Fraction:
    top, slash, bottom = text.replace("\N{MINUS SIGN}", "-").partition("/")
    number = _from_decimal(top.strip(), text)
    if not slash:
        return number
    divisor = _from_decimal(bottom.strip(), text)
    if not divisor:
        raise InputError(f"{shown(text)} divides by zero; give a finite number")
    return number / divisor


def _from_decimal(part: str, text: str) -> Fraction:
    if len(part) > MAX_NUMBER_DIGITS + 16:
        raise _too_long()
    match = _DECIMAL.fullmatch(part)
    if not match:
        if part.lower().lstrip("+-") in ("nan", "inf", "infinity"):
            raise _not_finite(part)
        if re.fullmatch(r"[-+0-9.eE ]*[0-9.] ?[ij]", part):
            raise InputError(f"{shown(text)} is complex; give real numbers")
        raise _not_a_number(text)
    if abs(float(match["exponent"] or 0)) > MAX_EXPONENT:
        raise InputError(f"{shown(text)} has an exponent past the limit of ±{MAX_EXPONENT:,}; rescale it")
    return Fraction(Decimal(part))


def _from_array(array: NDArray[Any]) -> Data:
    _check_shape(array.shape)
    if type(array) is not np.ndarray:
        if np.ma.is_masked(array):
            raise InputError("has masked entries; fill them in")
        array = np.asarray(array)
    kind = array.dtype.kind
    if kind in "fiub" and array.itemsize <= 8:
        floats = array.astype(np.float64, order="C")
        if np.isfinite(floats).all() if kind == "f" else np.abs(floats).max() < _EXACT_INTEGERS:
            return floats
    elif kind == "c" and not array.imag.any():
        return _from_array(array.real)
    return _from_numbers(array.flat, array.shape)


def _from_lists(rows: list[Any] | tuple[Any, ...]) -> Data:
    nested = [isinstance(row, list | tuple) or getattr(row, "ndim", 0) > 0 for row in rows]
    shape: tuple[int, ...] = (len(rows),)
    if any(nested):
        if not all(nested):
            raise InputError("mixes numbers and rows; write a matrix as a list of rows, [[1, 2], [3, 4]]")
        shape = (len(rows), len(rows[0]))
        for index, row in enumerate(rows, 1):
            if len(row) != shape[1]:
                raise InputError(
                    f"row {index} has length {len(row)} and row 1 has length {shape[1]}; make them equal"
                )
    _check_shape(shape)
    entries = list(chain.from_iterable(rows)) if any(nested) else rows
    types = set(map(type, entries))
    if types <= {float, np.float64, int} and (
        int not in types or all(abs(entry) < _EXACT_INTEGERS for entry in entries if type(entry) is int)
    ):
        return _from_array(np.array(entries, dtype=np.float64).reshape(shape))
    return _from_numbers(entries, shape)


def _from_numbers(entries: Iterable[Any], shape: tuple[int, ...]) -> Data:
    numbers = list(_checked(entries, shape))
    dtype = np.float64 if all(map(_is_float, numbers)) else object
    return np.fromiter(numbers, dtype, len(numbers)).reshape(shape)


def _checked(entries: Iterable[Any], shape: tuple[int, ...]) -> Iterator[Fraction]:
    bits = 0
    for index, entry in enumerate(entries):
        try:
            number = exact_number(entry)
            p, q = number.as_integer_ratio()
            if p.bit_length() > 1023 and abs(p) > q * _LARGEST:
                raise InputError("the number is beyond the range of float64, 1.8e308; rescale the units")
        except InputError as error:
            raise InputError(_place(index, shape) + error.message) from None
        bits += p.bit_length() + q.bit_length()
        if bits > MAX_MATRIX_DIGITS * _BITS_PER_DIGIT:
            raise InputError(f"has more digits in all than the limit of {MAX_MATRIX_DIGITS:,}")
        yield number


def _place(index: int, shape: tuple[int, ...]) -> str:
    if len(shape) == 2:
        return f"row {index // shape[1] + 1}, column {index % shape[1] + 1}: "
    return f"entry {index + 1}: " if shape else ""


def _is_float(number: Fraction) -> bool:
    p, q = number.as_integer_ratio()
    if q & (q - 1) or q.bit_length() > 1075 or abs(p) > _LARGEST:
        return False
    return (p / q).as_integer_ratio() == (p, q)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) > 2:
        raise InputError(f"has {len(shape)} axes; give one matrix")
    size = math.prod(shape)
    if not size:
        raise InputError("is empty; give a matrix with at least one entry")
    check_limit(size, MAX_ENTRIES, "entries")


def _not_finite(value: Any) -> InputError:
    return InputError(f"{value} is not finite; give a finite number, and check the code that produced it")


def _inexact(value: Any) -> InputError:
    return InputError(
        f"{shown(value)} is a range of numbers, and a proof about one of them says nothing of the rest; "
        "give one exact number, such as its midpoint"
    )


def _not_a_number(value: Any) -> InputError:
    return InputError(f'{shown(value)} is not a number; write one as 0.5, 5e-1, "0.1" or "1/3"')


def _too_long() -> InputError:
    return InputError(f"the number has more digits than the limit of {MAX_NUMBER_DIGITS:,}; round it")
