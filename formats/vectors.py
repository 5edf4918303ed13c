"""Files of test vectors, and of the answers to them. docs/vectors.md describes both."""

import json
import math
import re
from typing import Any, TypedDict, get_origin

import numpy as np
from numpy.typing import NDArray

from lqcert import __version__
from lqcert.formats.errors import InputError
from lqcert.formats.files import printable, read_json
from lqcert.formats.numbers import shown
from lqcert.formats.output import PathLike
from lqcert.formats.records import FORMAT

# JSON has no such numbers, so they come as strings; many encoders write null for them.
_NOT_FINITE = re.compile(r"[+-]?(inf|infinity|nan)", re.IGNORECASE)


class Vector(TypedDict):
    id: str
    function: str
    family: str
    conventions: list[str]
    targets: list[str]
    inputs: dict[str, Any]
    expected: list[Any]
    compare: str  # "entries", or "orthogonal_invariants"
    tolerances: list[float]


class Vectors(TypedDict):
    format: int
    kind: str
    lqcert: str
    profile: str
    seed: int
    dtype: str
    pass_mark: float
    vectors: list[Vector]


def vectors_to_json(settings: dict[str, Any], vectors: list[Vector]) -> str:
    """One vector on each line."""
    head = json.dumps({"format": FORMAT, "kind": "vectors", "lqcert": __version__, **settings})
    lines = ",\n".join(json.dumps(vector, allow_nan=False) for vector in vectors)
    return f'{head[:-1]}, "vectors": [\n{lines}\n]}}\n'


def _require(holds: bool, message: str, path: PathLike, key: str | None = None) -> None:
    if not holds:
        raise InputError(message, key=key and printable(key), source=str(path))


def _require_fields(entries: Any, table: type, path: PathLike, where: str | None) -> None:
    remedy = "export the vectors again"
    _require(isinstance(entries, dict), f"is not a table; {remedy}", path, where)
    for key, kind in table.__annotations__.items():
        kinds = (int, float) if kind is float else (get_origin(kind) or kind,)
        _require(type(entries.get(key)) in kinds, f"has no valid {key}; {remedy}", path, where)


def _document(path: PathLike, key: str) -> dict[str, Any]:
    document = read_json(path)
    _require(isinstance(document, dict) and key in document, f'holds no "{key}"; is it the right file?', path)
    readable = type(document.get("format")) is int and document["format"] == FORMAT
    _require(readable, f"must be {FORMAT}, the only one that is read", path, "format")
    return document


def read_vectors(path: PathLike) -> Vectors:
    document: Any = _document(path, "vectors")
    _require_fields(document, Vectors, path, None)
    seen = set()
    for number, vector in enumerate(document["vectors"], 1):
        _require_fields(vector, Vector, path, f"vector {number}")
        _require(vector["id"] not in seen, "names two vectors", path, vector["id"])
        positive = all(type(size) is float and size > 0 for size in vector["tolerances"])
        _require(positive, "has a tolerance that is no positive number", path, vector["id"])
        seen.add(vector["id"])
    return document


def read_answers(path: PathLike) -> dict[str, Any]:
    """By vector: a number, a matrix, a list of matrices, `{"error": text}` or `"unsupported"`."""
    answers = _document(path, "answers")["answers"]
    _require(isinstance(answers, dict), "must map the id of each vector to its answer", path, "answers")
    return answers


def numbers(value: Any) -> NDArray[np.float64]:
    """A number, or nested lists of them, of which some may not be finite."""

    def read(entry: Any) -> Any:
        if isinstance(entry, list):
            return [read(part) for part in entry]
        if type(entry) in (int, float) or (isinstance(entry, str) and _NOT_FINITE.fullmatch(entry)):
            return float(entry)
        if entry is None:
            return math.nan
        raise InputError(f"{shown(entry)} is not a number")

    try:
        array = np.array(read(value), dtype=float)
    except InputError:
        raise
    except (OverflowError, ValueError):
        raise InputError("is not a matrix of float64 numbers with rows of one length") from None
    if array.ndim > 3:
        raise InputError(f"has {array.ndim} axes, and a sequence of matrices has 3")
    return array
