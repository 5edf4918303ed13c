"""The script that `matlab.py` runs: SciPy reads MAT-files up to -v7, and h5py those of -v7.3.

It answers with a table of variables, or with the InputError that refuses the file.
"""

import io
import json
import math
import pickle
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_DEPTH, MAX_ENTRIES, MAX_NAMES, check_limit
from lqcert.formats.numbers import Unreadable

_HEADER_BYTES = 128
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMERIC = {"double", "single", "logical", "sparse", *_INTEGERS}
_OBJECT = Unreadable(
    "is a MATLAB object, cell array or struct array, which cannot be read; save plain matrices "
    "(for a model, [A, B, C, D, Ts] = ssdata(sys)) and put text in single quotes"
)
_DAMAGED = "is damaged, or is stored in a way that cannot be read; save it again as a full matrix of doubles"
_TEXT = Unreadable("is text in several pieces; give a matrix", (0,))


@dataclass
class Reader:
    path: str
    needed: list[str] | None
    names: int = 0

    def read(self) -> dict[str, Any]:
        with Path(self.path).open("rb") as file:
            header = file.read(_HEADER_BYTES)
            if header.endswith(b"\x00\x02IM"):
                import h5py

                with h5py.File(file, "r") as root:
                    return self.group(root, 0)
            return self.table(self.version_4(file) if 0 in header[:4] else self.version_5(file, header), 0)

    def table(self, pairs: Iterable[tuple[str, Any]], depth: int) -> dict[str, Any]:
        check_limit(depth, MAX_DEPTH, "levels of nesting")
        table = {}
        for name, value in pairs:
            self.names += 1
            check_limit(self.names, MAX_NAMES, "variables")
            if name in table:
                raise InputError(f"holds {name!r} twice; keep one")
            table[name] = value
        return table

    def skipped(self, name: str, shape: tuple[int, ...]) -> Unreadable | None:
        """What stands for an array of numbers that is not to be loaded."""
        shape = tuple(map(int, shape))
        if math.prod(shape) > MAX_ENTRIES:
            return Unreadable(f"has more entries than the limit of {MAX_ENTRIES:,}", shape)
        if self.needed is not None and name.replace("_", "").lower() not in self.needed:
            return Unreadable("was not loaded; name it in --use", shape)
        return None

    def version_4(self, file: BinaryIO) -> Iterator[tuple[str, Any]]:
        from scipy.io import whosmat

        for name, shape, kind in whosmat(file):
            yield name, self.variable(file, name, shape, kind)

    def version_5(self, file: BinaryIO, header: bytes) -> Iterator[tuple[str, Any]]:
        from scipy.io import loadmat, whosmat

        if header[-4:] not in (b"\x00\x01IM", b"\x01\x00MI"):
            raise ValueError("no MAT-file")
        # One variable at a time, so that one which SciPy cannot list does not hide the rest.
        while tag := file.read(8):
            size = int.from_bytes(tag[4:], "little" if header.endswith(b"IM") else "big")
            piece = io.BytesIO(header + tag + file.read(size))
            if len(piece.getbuffer()) != _HEADER_BYTES + 8 + size:
                raise ValueError("truncated, so later variables may be lost")
            try:
                [(name, shape, kind)] = whosmat(piece, chars_as_strings=False)
            except TypeError:  # an object of a classdef has no shape, and keeps its name in its first field
                [(name, value)] = (item for item in loadmat(piece).items() if not item[0].startswith("__"))
                yield value[0][0].decode() if name == "None" else name, _OBJECT
            else:
                if name != "__function_workspace__":  # SciPy's name for MATLAB's own store of objects
                    yield name, self.variable(piece, name, shape, kind)

    def variable(self, file: BinaryIO, name: str, shape: tuple[int, ...], kind: str) -> Any:
        from scipy.io import loadmat

        if kind in _NUMERIC and (skipped := self.skipped(name, shape)):
            return skipped
        if kind == "char" and math.prod(shape) > MAX_ENTRIES:
            return _TEXT
        if kind not in (*_NUMERIC, "char", "cell", "struct") or math.prod(shape) > MAX_ENTRIES:
            return _OBJECT
        try:
            return self.converted(name, loadmat(file, variable_names=[name])[name], 0)
        except InputError:
            raise
        except Exception:  # SciPy meets what it cannot read with errors of a dozen types
            # A struct could hide anything, so it counts as a number, which is never passed over.
            damaged = Unreadable(_DAMAGED, () if kind == "struct" else shape)
            return {"char": _TEXT, "cell": _OBJECT}.get(kind, damaged)

    def converted(self, name: str, value: Any, depth: int) -> Any:
        if hasattr(value, "toarray"):
            return self.skipped(name, value.shape) or _dense(value)
        if type(value) is not np.ndarray:
            return _OBJECT
        if value.dtype.kind == "U":
            return _TEXT if value.size > 1 else "".join(value.flat)
        if value.dtype.names and value.size == 1:
            fields = ((key, self.converted(key, value[key].item(), depth + 1)) for key in value.dtype.names)
            return self.table(fields, depth + 1)
        if value.dtype.kind in "OV":
            is_text = not value.dtype.names and all(i is None or i.dtype.kind == "U" for i in value.flat)
            return _TEXT if is_text else _OBJECT
        return self.skipped(name, value.shape) or value

    def group(self, group: Any, depth: int) -> dict[str, Any]:
        # Names that begin with # are MATLAB's stores for the contents of cells and objects.
        names = (name for name in group if not name.startswith("#"))
        return self.table(((name, self.node(group, name, depth)) for name in names), depth)

    def node(self, group: Any, name: str, depth: int) -> Any:
        import h5py

        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            return _OBJECT
        node = group[name]
        kind = _matlab_class(node)
        if "MATLAB_sparse" in node.attrs:
            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            return self.skipped(name, shape) or _sparse(node, shape)
        if isinstance(node, h5py.Group):
            return self.group(node, depth + 1) if kind == "struct" else _OBJECT
        if node.attrs.get("MATLAB_empty"):
            return np.empty((0, 0))
        shape = node.shape[::-1]  # MATLAB stores by columns
        if kind == "char":
            is_line = shape[0] == 1 and node.size <= MAX_ENTRIES
            return _numbers(node).astype("<u2").tobytes().decode("utf-16-le", "replace") if is_line else _TEXT
        if kind == "cell" and all(_matlab_class(node.file[item]) == "char" for item in node[()].flat):
            return _TEXT
        return (self.skipped(name, shape) or _numbers(node).T) if kind in _NUMERIC else _OBJECT


def _matlab_class(node: Any) -> str:
    return np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()


def _numbers(dataset: Any) -> Any:
    if dataset.external or dataset.is_virtual:
        raise InputError("keeps numbers in other files, which its hash would not cover; save it again")
    values = dataset[()]
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _sparse(node: Any, shape: tuple[int, int]) -> Any:
    from scipy.sparse import csc_array

    if "data" not in node:
        return np.zeros(shape)
    return _dense(csc_array(tuple(_numbers(node[part]) for part in ("data", "ir", "jc")), shape))


def _dense(matrix: Any) -> Any:
    matrix = matrix.tocsc()
    matrix.check_format(full_check=True)  # toarray trusts the indices
    return matrix.toarray()


def main() -> None:
    warnings.simplefilter("ignore")
    reply: dict[str, Any] | InputError
    try:
        reply = Reader(**json.load(sys.stdin)).read()
    except InputError as refusal:
        reply = refusal
    except ImportError as error:
        reply = InputError(f"cannot be read without {error.name}; install that package")
    pickle.dump(reply, sys.stdout.buffer)


if __name__ == "__main__":
    main()
