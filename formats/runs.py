"""The run file: the iterates of a search and, if it is a descent, the step taken from each."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from typing import Any, NamedTuple

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.limits import check_limit
from lqcert.formats.numbers import exact_number, number_to_json, shown
from lqcert.formats.options import check_names
from lqcert.formats.records import FORMAT

MAX_ITERATES = 20_000
DEFAULT_DECREASE = Fraction(1, 100)
# A column of this name may be a part of the policy, so leaving it out is for the user to ask.
_POLICY_KEY = re.compile(r"(?i)[A-D]_?K|K|L(_filter|_predictor)?|feedback")


class RunKeys(NamedTuple):
    """`shared` keys may be given in each iterate or once for all, and `settings` only once."""

    matrices: tuple[str, ...]
    shared: tuple[str, ...]
    settings: tuple[str, ...]


FILTER_RUN = RunKeys(("A_K", "B_K", "C_K"), ("lam", "step"), ("decrease", "recondition"))
GAIN_RUN = RunKeys(("K",), ("step",), ("decrease", "feedback"))


class Iterate(NamedTuple):
    """`lam` and `step` are those of the step that leaves it, so the last iterate's mean nothing."""

    matrices: dict[str, Any]
    lam: Fraction = Fraction(0)
    step: Fraction = Fraction(0)


@dataclass(frozen=True)
class RunFile:
    """Each step is meant to lower L_λ by `decrease` × η ‖∇L_λ‖², with ∇ taken after any reconditioning.

    A run whose steps are all 0 gave none, and promises no descent. `ignored` are the columns left unread.
    """

    keys: RunKeys
    iterates: list[Iterate]
    decrease: Fraction
    recondition: bool = False
    ignored: tuple[str, ...] = ()

    @property
    def has_steps(self) -> bool:
        return bool(self.iterates[0].step)

    @classmethod
    def parse(cls, document: Any, keys: RunKeys) -> "RunFile":
        """The matrices stay as they are written, since only a system can say what shapes they must have."""
        known = ("format", "about", "iterates", "ignore", *keys.settings, *keys.shared)
        if not isinstance(document, Mapping):
            raise InputError(f"must be an object with the keys {', '.join(known)}")
        ignore = document.get("ignore", [])
        ignore = [str(name) for name in ignore] if isinstance(ignore, list | tuple) else [str(ignore)]
        check_names({str(key): None for key in document if key not in ignore}, known, "key of a run")
        if document.get("format", FORMAT) != FORMAT:
            raise InputError(
                f"is {shown(document['format'])}; this lqcert reads format {FORMAT}", key="format"
            )
        given = document.get("iterates")
        if not isinstance(given, list | tuple) or len(given) < 2:
            wanted = ", ".join(keys.matrices)
            raise InputError(f"must be a list of at least two iterates, each with {wanted}", key="iterates")
        check_limit(len(given), MAX_ITERATES, "iterates", key="iterates")
        decrease = _number(document.get("decrease", DEFAULT_DECREASE), "decrease", positive=True)
        recondition = document.get("recondition", "recondition" in keys.settings)
        if not isinstance(recondition, bool):
            raise InputError(f"is {shown(recondition)}; give true or false", key="recondition")
        ignored = _ignored_columns(given, keys, ignore)
        shared = {key: document[key] for key in (*keys.shared, "feedback") if key in document}
        rows = [shared | {key: entry[key] for key in entry if key not in ignored} for entry in given]
        stepping = len(rows) - 1 if any("step" in row for row in rows) else 0
        iterates = [_iterate(row, f"iterates[{t}]", keys, t < stepping) for t, row in enumerate(rows)]
        # A certificate holds the run without those columns, and must still name them.
        unread = sorted({*ignored, *ignore} - set(known))
        return cls(keys, iterates, decrease, recondition, tuple(unread))

    def to_json(self) -> dict[str, Any]:
        iterates = [
            iterate.matrices
            | {key: number_to_json(getattr(iterate, key)) for key in self.keys.shared if iterate.step}
            for iterate in self.iterates[:-1]
        ]
        return {
            "format": FORMAT,
            "decrease": number_to_json(self.decrease),
            **({"recondition": self.recondition} if "recondition" in self.keys.settings else {}),
            **({"ignore": list(self.ignored)} if self.ignored else {}),
            "iterates": [*iterates, self.iterates[-1].matrices],
        }

    def text(self) -> str:
        start = f'{{"{self.keys.matrices[0]}"'
        return json.dumps(self.to_json()).replace(start, f"\n{start}") + "\n"


def _ignored_columns(iterates: Any, keys: RunKeys, ignore: list[str]) -> set[str]:
    """Whatever else was logged, unless it looks like a key that matters."""
    known, columns = (*keys.matrices, *keys.shared, "about"), set[str]()
    for t, entry in enumerate(iterates):
        if not isinstance(entry, Mapping):
            raise InputError(f"must be an object with {', '.join(keys.matrices)}", key=f"iterates[{t}]")
        columns.update(map(str, entry))
    for name in sorted(extra := columns - set(known) - set(ignore)):
        close = [key for key in keys.shared if name.lower().startswith(key)]
        if close or get_close_matches(name.lower(), keys.shared) or _POLICY_KEY.fullmatch(name):
            remedy = f"use {', '.join(known[:-1])}, or list it under the run's key ignore"
            raise InputError(f"{shown(name)} is no key of a run's iterates; {remedy}", key="iterates")
    return extra | set(ignore)


def _iterate(values: Mapping[str, Any], place: str, keys: RunKeys, steps: bool) -> Iterate:
    for key in (*keys.matrices, *keys.shared * steps):
        if key not in values:
            where = ", here or once for the whole run" * (key in keys.shared)
            raise InputError(f"has no {key}; add it{where}", key=place)
    matrices = {key: values[key] for key in (*keys.matrices, "feedback") if key in values}
    if not steps:
        return Iterate(matrices)
    lam = _number(values.get("lam", 0), f"{place}.lam", positive=False)
    return Iterate(matrices, lam, _number(values["step"], f"{place}.step", positive=True))


def _number(value: Any, key: str, *, positive: bool) -> Fraction:
    with blaming(key):
        number = exact_number(value)
    if number < 0 or (positive and not number):
        raise InputError(
            f"is {shown(value)}; give a number {'above' if positive else 'of at least'} 0", key=key
        )
    return number
