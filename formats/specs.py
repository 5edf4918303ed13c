"""Requirements on values, as users type them: `phase_margin>=30`."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import shown
from lqcert.formats.options import typed_number

RELATIONS = {">=": "at least", "<=": "at most", ">": "above", "<": "below"}
_SPEC = re.compile(r"([a-z][\w-]*)\s*([<>]=?)\s*([-+.\d][-+./\de]*)\s*(db|deg|°)?")
_SIGNS = str.maketrans({"≥": ">=", "≤": "<=", "−": "-"})
_UNITS = {"db": ("dB", "gain_margin"), "deg": ("", "phase_margin"), "°": ("", "phase_margin")}
_MOST_DECIBELS = 10_000


class Spec(NamedTuple):
    """Its text, `str(spec)`, is the name of its claim."""

    value: str
    relation: str
    number: str
    unit: str

    def __str__(self) -> str:
        return "".join(self)

    @property
    def bound(self) -> Fraction:
        return typed_number(self.number, "specs")


def read_spec(text: str) -> Spec:
    if not (match := _SPEC.fullmatch(text.translate(_SIGNS).lower().strip())):
        raise InputError(
            f"{shown(text)} is no spec; write a value's name, then >=, <=, > or <, then a number, "
            "as in 'phase_margin>=30'. A shell needs the quotes",
            key="specs",
        )
    value, relation, number, typed_unit = match.groups()
    value = value.replace("-", "_")
    unit, suits = _UNITS.get(typed_unit, ("", ""))
    if not value.startswith(suits):
        raise InputError(f"{shown(text)} has a unit that only {suits} has; leave it out", key="specs")
    spec = Spec(value, relation, number, unit)
    if abs(spec.bound) > _MOST_DECIBELS and unit:
        raise InputError(f"{shown(text)} is past the limit of {_MOST_DECIBELS:,} dB", key="specs")
    if value == "gain_margin_lower" and (">" in relation or spec.bound > (0 if unit else 1)):
        raise InputError(
            f"{shown(text)} asks for no margin, since this factor is below 1 and smaller is better; "
            "write 'gain_margin_lower<=-6dB', or 'gain_margin>=6dB' for both directions",
            key="specs",
        )
    return spec


def _both_ways(spec: Spec) -> list[Spec]:
    """`gain_margin>=2` asks that the gain may be doubled, and halved."""
    if spec.value != "gain_margin":
        return [spec]
    if "<" in spec.relation or spec.bound <= (0 if spec.unit else 1):
        raise InputError(
            f"{shown(str(spec))} asks for no margin; write it as in 'gain_margin>=6dB'", key="specs"
        )
    inverse = f"-{spec.number.lstrip('+')}" if spec.unit else str(1 / spec.bound)
    lower = Spec("gain_margin_lower", spec.relation.replace(">", "<"), inverse, spec.unit)
    return [lower, spec._replace(value="gain_margin_upper")]


def read_specs(given: object) -> tuple[Spec, ...]:
    """The specs in a text that has commas or semicolons between them, or in several texts."""
    texts = (
        given if isinstance(given, Iterable) and not isinstance(given, str) else [given] * (given is not None)
    )
    parts = [part for text in texts for part in re.split("[,;\n]", str(text)) if part.strip()]
    return tuple(dict.fromkeys(spec for part in parts for spec in _both_ways(read_spec(part))))
