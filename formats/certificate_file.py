"""Reads a saved certificate. Only its shape is checked here; `verify` checks what it says."""

import hashlib
import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, get_args

from lqcert.formats.certificate import (
    CERTIFICATE_FORMAT,
    SYMBOLIC_SUBJECTS,
    Certificate,
    CertificateData,
    Verdict,
)
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.files import printable, read_bytes, strict_json
from lqcert.formats.numbers import shown

# Every other key of a claim is an exact fact.
NON_FACT_KEYS = ("verdict", "statement", "reason", "remedy", "slips", "values", "witness")
_SETTINGS = ("digits", "tolerance", "lam", "effort")
_BOUND = re.compile(r"-?(inf|[0-9]{1,4000}(\.[0-9]{1,4000})?(e[+-]?[0-9]{1,6})?)")


def parse_bound(text: str) -> Fraction | float:
    if text.endswith("inf"):
        return -math.inf if text.startswith("-") else math.inf
    return Fraction(text)


def read_certificate(source: Any) -> tuple[CertificateData, dict[str, str]]:
    """A `Certificate`, its data, or the path of its JSON file; and that file's SHA-256."""
    if isinstance(source, Certificate | dict):
        return _checked(source.data if isinstance(source, Certificate) else source), {}
    with blaming(source=str(source)):
        content = read_bytes(source)
        return _checked(strict_json(content, source)), {str(source): hashlib.sha256(content).hexdigest()}


def _checked(data: Any) -> CertificateData:
    if not isinstance(data, dict) or "claims" not in data:
        raise InputError("is not a certificate; write one with `lqcert certify FILE --json CERTIFICATE.json`")
    if type(data.get("format")) is not int or not 1 <= data["format"] <= CERTIFICATE_FORMAT:
        message = f"is {shown(data.get('format'))}; this lqcert reads formats 1 to {CERTIFICATE_FORMAT}"
        raise InputError(message, key="format")
    if data.get("subject") in SYMBOLIC_SUBJECTS:
        raise InputError("is a symbolic proof, which has no witness to check; run `lqcert prove` again")
    _expect(data, "inputs", _is_table, "the problem's keys")
    _expect(data, "outcome", _is_verdict, "a verdict")
    _expect(data, "subject", lambda subject: isinstance(subject, str), "a word")
    _expect(data, "settings", _are_settings, f"a table of {', '.join(_SETTINGS)}")
    _expect(data, "notes", _are_texts, "a list of sentences")
    _expect({"reading": {}} | data, "reading", _is_reading, "a table of use and ignore")
    _expect(
        data,
        "provenance",
        lambda origin: (
            _is_table(origin) and _is_table(files := origin.get("files")) and _are_texts([*files.values()])
        ),
        "a table with files",
    )
    _expect(data, "omitted", _is_table, "a table of reasons")
    _expect(data, "claims", _is_table, "a table of claims")
    for name in data["claims"]:
        _expect(data["claims"], name, _is_claim, "a claim with a verdict")
        _check_enclosures(data["claims"][name].get("values", {}))
    for section in ("values", "matrices"):
        _expect(data, section, _is_table, "a table of bounds")
        _check_enclosures(data[section])
    named = [*data["claims"], *data["omitted"]]
    _expect(
        data,
        "required",
        lambda names: _are_texts(names) and bool(names) and all(name in named for name in names),
        "a list of the certificate's own claims",
    )
    return data  # type: ignore[return-value]


def _expect(table: dict[str, Any], key: str, holds: Callable[[Any], bool], what: str) -> None:
    if not holds(table.get(key)):
        raise InputError(f"should be {what}; write the certificate again", key=printable(key))


def _check_enclosures(table: dict[str, Any]) -> None:
    for name in table:
        _expect(table, name, _is_enclosure, "a lower and an upper bound, as decimal strings")


def _is_table(value: Any) -> bool:
    return isinstance(value, dict)


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, str) for entry in value)


def _is_reading(value: Any) -> bool:
    return (
        _is_table(value)
        and value.keys() <= {"use", "ignore"}
        and _is_table(use := value.get("use", {}))
        and all(map(_are_texts, ([*use.values()], value.get("ignore", []))))
    )


def _is_verdict(value: Any) -> bool:
    return value in get_args(Verdict)


def _are_settings(value: Any) -> bool:
    return _is_table(value) and set(value) - {"decimals", "fixed_point"} == set(_SETTINGS)


def _is_claim(value: Any) -> bool:
    return (
        _is_table(value)
        and _is_verdict(value.get("verdict"))
        and all(_is_table(value.get(key, {})) for key in ("values", "witness"))
    )


def _is_enclosure(value: Any) -> bool:
    return _is_table(value) and all(_shape(value.get(side)) is not None for side in ("lower", "upper"))


def _shape(bounds: Any) -> tuple[int, ...] | None:
    """The shape of a bound, a list of bounds or a matrix of them; None for anything else."""
    if isinstance(bounds, str):
        return () if _BOUND.fullmatch(bounds) else None
    if not isinstance(bounds, list):
        return None
    shapes = {_shape(entry) for entry in bounds} or {()}
    inner = shapes.pop()
    return None if shapes or inner is None or len(inner) > 1 else (len(bounds), *inner)
