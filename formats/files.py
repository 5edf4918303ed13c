"""Reading users' files. Nothing in one is unpickled or evaluated, and every failure is an InputError."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from lqcert.formats.arrays import parse_npy, parse_npz
from lqcert.formats.errors import InputError, blaming
from lqcert.formats.limits import MAX_DEPTH, MAX_FILE_BYTES, MAX_FILE_VALUES, check_limit
from lqcert.formats.matlab import read_mat
from lqcert.formats.numbers import shown
from lqcert.formats.output import PathLike
from lqcert.formats.tables import parse_table

_CHUNK = 2**20
_DEEP_TOML_KEY = r"""(?m)(?:^|[{,\[])[ \t]*+(?:(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+)"""


def read_json(path: PathLike) -> Any:
    """Strict JSON: no repeated key, no NaN or infinity, and within the limits on size and depth."""
    return strict_json(read_bytes(path), path)


def strict_json(content: bytes, path: PathLike) -> Any:
    """As `read_json`, for content that has been read already."""
    with _reading(path):
        document = _parse_json(content)
        for value in _values(document):
            if type(value) is float and not math.isfinite(value):
                raise InputError(f"holds the number {value}, which JSON does not allow; write the file again")
        return document


def read_entries(path: PathLike, needed: Collection[str] | None = None) -> tuple[dict[str, Any], str]:
    """The named entries of a JSON, TOML, .npz or .mat file, and its SHA-256.

    With `needed`, names in lower case and without underscores, a MAT-file's other arrays are not loaded.
    """
    with _reading(path):
        if is_matrix_file(path):
            raise InputError(f"holds one matrix and no name for it; give it as --set NAME={path}")
        if Path(path).suffix.lower() == ".mat":
            return read_mat(Path(path), needed)
        entries, digest = _read(path, _ENTRY_PARSERS)
        if not isinstance(entries, dict):
            raise InputError('holds no named entries; write it as {"A": [[-1, 0], [0, -2]], "C": ...}')
        return entries, digest


def read_matrix(path: PathLike, *, gaps: bool = False) -> tuple[Any, str, list[str]]:
    """The one matrix in a .csv, .tsv, .txt or .npy file, its SHA-256, and remarks on how it was read.

    With `gaps`, a table may have missing values.
    """
    parsers = {ending: partial(parse, gaps=gaps) for ending, parse in _MATRIX_PARSERS.items()}
    with _reading(path):
        (matrix, remarks), digest = _read(path, parsers)
        return matrix, digest, remarks


def is_matrix_file(path: PathLike) -> bool:
    return Path(path).suffix.lower() in _MATRIX_PARSERS


def read_bytes(path: PathLike) -> bytes:
    """The content of a file that is neither empty nor past the limit on size."""
    content = bytearray()
    with _reading(path):
        check_limit(Path(path).stat().st_size, MAX_FILE_BYTES, "bytes")
        with Path(path).open("rb") as file:
            while chunk := file.read(_CHUNK):  # a pipe does not tell its size
                content += chunk
                check_limit(len(content), MAX_FILE_BYTES, "bytes")
        if not content:
            raise InputError("is empty; save it again")
    return bytes(content)


def _read(path: PathLike, parsers: Mapping[str, Callable[[bytes], Any]]) -> tuple[Any, str]:
    content = read_bytes(path)
    parse = parsers.get(Path(path).suffix.lower())
    if parse is None:
        endings = [*parsers, *[".mat"] * (parsers is _ENTRY_PARSERS)]
        raise InputError(f"is of no known type; save it as one of {', '.join(endings)}, with that ending")
    return parse(content), hashlib.sha256(content).hexdigest()


@contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    """Name the file in any error, and put into words those that all parsers share."""
    source = str(path)
    if "\0" in source:
        raise InputError(f"{shown(source)} is no file name; check the path")
    with blaming(source=source):
        try:
            yield
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror}); check the path") from None
        except UnicodeDecodeError:
            raise InputError("is not UTF-8 text; save it as UTF-8") from None
        except RecursionError:
            raise InputError(f"has more levels of nesting than the limit of {MAX_DEPTH}") from None
        except MemoryError:
            raise InputError("does not fit in memory; keep only the matrices needed") from None


def _parse_json(content: bytes) -> Any:
    _check_size(content)
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"is not valid JSON at {place} ({error.msg}); {_json_remedy(error)}") from None
    except (InputError, UnicodeDecodeError):
        raise
    except ValueError:
        raise _long_integer() from None


def _json_remedy(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if not after.strip():
        return "it ends too early, so save it again"
    if after.startswith("```"):
        return "remove the Markdown fence around it"
    if after.startswith(("//", "/*", "#", "%")):
        return "remove the comment, or use TOML, which has comments"
    if (before.endswith(",") and after[0] in "]}") or "trailing comma" in error.msg:
        return "remove the comma before the closing bracket"
    if after[0] in "'‘’“”" or "property name" in error.msg:
        return 'put names and strings in plain double quotes, as in "A"'
    return f"correct {shown(after[:20])}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError("is given twice; keep one", key=printable(key))
    return table


def _parse_toml(content: bytes) -> dict[str, Any]:
    import tomllib

    _check_size(content)
    text = content.decode("utf-8-sig")
    # The parser's memory grows as the square of the number of parts in a dotted key.
    if re.search(f"{_DEEP_TOML_KEY}{{{MAX_DEPTH}}}", text):
        raise RecursionError
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'is not valid TOML: {error}; give each key once, as A = [[1, 0.5], [0, 1]] or A = "[1 .5; 0 1]"'
        ) from None
    except ValueError:
        raise _long_integer() from None


def _parse_npy(content: bytes, *, gaps: bool) -> tuple[Any, list[str]]:
    return parse_npy(content), []


def _parse_table(content: bytes, *, gaps: bool) -> tuple[Any, list[str]]:
    return parse_table(content.decode("utf-8-sig"), gaps=gaps)


def _check_size(content: bytes) -> None:
    # A list or a table costs several times the memory of a number.
    containers = content.count(b"[") + content.count(b"{") + content.count(b":") + content.count(b"=")
    check_limit(content.count(b",") + 3 * containers, MAX_FILE_VALUES, "values")


def _values(document: Any) -> Iterator[Any]:
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        yield from level
        tables = [item for value in level if type(value) is dict for item in value.values()]
        level = tables + [item for value in level if type(value) is list for item in value]
        if not level:
            return
    raise RecursionError


def _long_integer() -> InputError:
    return InputError("holds an integer with thousands of digits; write it as a string, or round it")


def printable(key: object) -> str:
    """A user's key, as it can stand in a one-line message."""
    return key if isinstance(key, str) and key.isprintable() and 0 < len(key) <= 40 else shown(key)


_ENTRY_PARSERS = {".json": _parse_json, ".toml": _parse_toml, ".npz": parse_npz}
_MATRIX_PARSERS = {".csv": _parse_table, ".tsv": _parse_table, ".txt": _parse_table, ".npy": _parse_npy}
