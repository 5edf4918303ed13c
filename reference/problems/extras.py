"""What any problem may say beside its system and its policy: labels, specs and a controller's period."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError, blaming
from lqcert.formats.numbers import number_to_json, shown
from lqcert.reference.problems.merging import Merged
from lqcert.reference.problems.parts import sampling_time
from lqcert.reference.problems.problem import System
from lqcert.reference.problems.shapes import check_sizes

_NAMED_AXES = {"state_names": "state", "input_names": "input", "output_names": "measurement"}


def _texts(value: Any) -> list[str]:
    texts = np.array(value, dtype=object).ravel().tolist()
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"is {shown(value)}; give a list of texts")
    return [text.strip() for text in texts]


def _text(value: Any) -> str:
    items = np.array(value, dtype=object).ravel().tolist()
    if len(items) != 1 or isinstance(items[0], dict):
        raise InputError(f"is {shown(value)}; give one text")
    return f"{items[0]:.15g}" if isinstance(items[0], float) else str(items[0])


def _period(value: Any) -> float | str:
    if isinstance(value, bool) or np.any(np.array(value, dtype=object) == -1) or not sampling_time(value):
        raise InputError("must be a positive time")
    return number_to_json(sampling_time(value))


_READERS: dict[str, Callable[[Any], Any]] = {
    "title": _text,
    "revision": _text,
    **dict.fromkeys(_NAMED_AXES, _texts),
    "specs": _texts,
    "controller_dt": _period,
}


def read_extras(merged: Merged, system: System) -> dict[str, Any]:
    """Their values, as JSON holds them."""
    extras, sizes = dict[str, Any](), check_sizes(system.matrices())
    for key, read in _READERS.items():
        for entry in merged.take_all(key):
            with blaming(entry.name, source=entry.source):
                value = read(entry.value)
                if key == "specs":
                    value = [*extras.get(key, ()), *value]
                elif extras.get(key, value) != value:
                    raise InputError("is given twice, differently; keep one")
                if (axis := _NAMED_AXES.get(key)) in sizes and len(value) != sizes[axis][0]:
                    raise InputError(
                        f"has {len(value)} names; give one for each of the {sizes[axis][0]} {axis}s"
                    )
            extras[key] = value
    return extras
