"""The run file: the iterates of a descent on L_λ, and the step taken from each."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.limits import check_limit
from lqcert.formats.numbers import exact_number, number_to_json, shown
from lqcert.formats.options import check_names
from lqcert.formats.records import FORMAT

MAX_ITERATES = 20_000
DEFAULT_DECREASE = Fraction(1, 100)
_MATRICES = ("A_K", "B_K", "C_K")
_SHARED = ("lam", "step")
_KEYS = ("format", "about", "iterates", "decrease", "recondition", *_SHARED)


class Iterate(NamedTuple):
    """`lam` and `step` are those of the step that leaves it, so the last iterate's mean nothing."""

    matrices: dict[str, Any]
    lam: Fraction
    step: Fraction


@dataclass(frozen=True)
class RunFile:
    """Each step is meant to lower L_λ by `decrease` × η ‖∇L_λ‖², with ∇ taken after any reconditioning."""

    iterates: list[Iterate]
    decrease: Fraction
    recondition: bool

    @classmethod
    def parse(cls, document: Any) -> "RunFile":
        """The matrices stay as they are written, since only a plant can say what shapes they must have."""
        _check_keys(document, _KEYS, None)
        if document.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"is {shown(document['format'])}; this lqcert reads format {FORMAT}", key="format"
            )
        given = document.get("iterates")
        if not isinstance(given, list | tuple) or len(given) < 2:
            raise InputError(
                "must be a list of at least two filters, each with A_K, B_K, C_K", key="iterates"
            )
        check_limit(len(given), MAX_ITERATES, "filters", key="iterates")
        decrease = _number(document.get("decrease", DEFAULT_DECREASE), "decrease", positive=True)
        recondition = document.get("recondition", True)
        if not isinstance(recondition, bool):
            raise InputError(f"is {shown(recondition)}; give true or false", key="recondition")
        last = len(given) - 1
        iterates = [_iterate(entry, f"iterates[{t}]", document, t == last) for t, entry in enumerate(given)]
        return cls(iterates, decrease, recondition)

    def to_json(self) -> dict[str, Any]:
        steps = [
            matrices | {"lam": number_to_json(lam), "step": number_to_json(step)}
            for matrices, lam, step in self.iterates[:-1]
        ]
        return {
            "format": FORMAT,
            "decrease": number_to_json(self.decrease),
            "recondition": self.recondition,
            "iterates": [*steps, self.iterates[-1].matrices],
        }

    def text(self) -> str:
        return json.dumps(self.to_json()).replace('{"A_K"', '\n{"A_K"') + "\n"


def _check_keys(table: Any, known: tuple[str, ...], place: str | None) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"must be an object with the keys {', '.join(known)}", key=place)
    check_names(map(str, table), known, "key of a run", place)


def _iterate(entry: Any, place: str, shared: Mapping[str, Any], last: bool) -> Iterate:
    _check_keys(entry, (*_MATRICES, *_SHARED, "about"), place)
    values = {key: shared[key] for key in _SHARED if key in shared} | dict(entry)
    for key in _MATRICES if last else (*_MATRICES, *_SHARED):
        if key not in values:
            where = ", here or once for the whole run" * (key in _SHARED)
            raise InputError(f"has no {key}; add it{where}", key=place)
    matrices = {key: values[key] for key in _MATRICES}
    if last:
        return Iterate(matrices, Fraction(0), Fraction(0))
    lam = _number(values["lam"], f"{place}.lam", positive=False)
    return Iterate(matrices, lam, _number(values["step"], f"{place}.step", positive=True))


def _number(value: Any, key: str, *, positive: bool) -> Fraction:
    with blaming(key):
        number = exact_number(value)
    if number < 0 or (positive and not number):
        raise InputError(
            f"is {shown(value)}; give a number {'above' if positive else 'of at least'} 0", key=key
        )
    return number
