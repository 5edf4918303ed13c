"""MATLAB's MAT-files, as `save` writes them up to -v7.

SciPy's compiled reader trusts the sizes and type codes in a file, so one damaged byte can kill the process.
Only the parts that a problem needs are read here: numbers, sparse matrices, text and structs.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.arrays import damage_reported
from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_DEPTH, MAX_ENTRIES, MAX_FILE_BYTES, MAX_NAMES, check_limit
from lqcert.formats.numbers import Unreadable, shown

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"\x00\x01IM": "<", b"\x01\x00MI": ">"}
# The types of an element, and then the classes of an array.
_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MATRIX, _COMPRESSED, _UTF8, _UTF16, _UTF32 = 14, 15, 16, 17, 18
_STRUCT, _CHAR, _SPARSE, _NUMERIC, _OPAQUE = 2, 4, 5, range(6, 16), 17
_LOGICAL_FLAG, _COMPLEX_FLAG = 0x200, 0x800

_RESAVE = "save it again with save('-v7', 'name.mat', ...)"
_OBJECT = Unreadable(
    "is a MATLAB object, cell array or struct array, which cannot be read; save plain matrices "
    "(for a model, [A, B, C, D, Ts] = ssdata(sys)) and put text in single quotes"
)

Element = tuple[int, memoryview]


def parse_mat(content: bytes) -> dict[str, Any]:
    version = content[_HEADER_BYTES - 4 : _HEADER_BYTES]
    if version == b"\x00\x02IM" or content.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise InputError(f"is a v7.3 (HDF5) file, which is not read; {_RESAVE}")
    if content.startswith((b"# Created by Octave", b"Octave-1-")):
        raise InputError(f"is in Octave's own format, which is not read; {_RESAVE}")
    with damage_reported("MATLAB file", "save -v7"):
        if 0 in content[:4]:
            return _version_4(content)
        reader = _Reader(_BYTE_ORDERS[version])
        return _table(reader.variables(memoryview(content)[_HEADER_BYTES:]))


def _version_4(content: bytes) -> dict[str, Any]:
    from scipy.io import loadmat  # plain Python, for this version

    table = loadmat(io.BytesIO(content))
    return {name: "\n".join(M) if M.dtype.kind == "U" else M for name, M in table.items()}


def _table(pairs: Iterator[tuple[str, Any]]) -> dict[str, Any]:
    table = {}
    for name, value in pairs:
        if name in table:
            raise InputError(f"holds {shown(name)} twice; keep one")
        if name:  # the nameless variable is MATLAB's own store of objects
            table[name] = value
    return table


class _Reader:
    def __init__(self, order: str) -> None:
        self.order = order
        self.unpacked = 0
        self.arrays = 0

    def variables(self, body: memoryview) -> Iterator[tuple[str, Any]]:
        for kind, payload in self.elements(body):
            yield self.array(self.inflated(payload) if kind == _COMPRESSED else (kind, payload), 0)

    def elements(self, body: memoryview) -> Iterator[Element]:
        at = 0
        while at < len(body):
            kind, size = struct.unpack_from(self.order + "II", body, at)
            if kind >> 16:  # up to four bytes share the tag's eight
                kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + 8
            else:
                start = at + 8
                end = start + size + (0 if kind == _COMPRESSED else -size % 8)
            if start + size > min(end, len(body)):
                raise ValueError("truncated")
            yield kind, body[start : start + size]
            at = end

    def inflated(self, payload: memoryview) -> Element:
        stream = zlib.decompressobj()
        head = stream.decompress(payload, 8)
        kind, size = struct.unpack(self.order + "II", head)
        self.charge(size)
        body = stream.decompress(stream.unconsumed_tail, size + 8)
        if not stream.eof:  # only at the end is the checksum tested
            raise ValueError("truncated")
        return kind, memoryview(body)[:size]

    def charge(self, size: int) -> None:
        self.unpacked += size
        check_limit(self.unpacked, MAX_FILE_BYTES, "unpacked bytes")

    def numbers(self, element: Element) -> NDArray[Any]:
        return np.frombuffer(element[1], self.order + _DTYPES[element[0]])

    def array(self, element: Element, depth: int) -> tuple[str, Any]:
        self.arrays += 1
        check_limit(self.arrays, MAX_NAMES, "variables")
        check_limit(depth, MAX_DEPTH, "levels of nesting")
        if element[0] != _MATRIX:
            raise ValueError("not an array")
        if not element[1]:
            return "", np.empty((0, 0))
        parts = self.elements(element[1])
        flags = int(self.numbers(next(parts))[0])
        kind = flags & 0xFF
        shape = () if kind == _OPAQUE else tuple(self.numbers(next(parts))[:32].tolist())
        name = bytes(next(parts)[1]).decode("latin-1")
        if min(shape, default=0) < 0:
            raise ValueError("negative size")
        size = math.prod(shape)
        if size > MAX_ENTRIES:
            return name, Unreadable(f"has more entries than the limit of {MAX_ENTRIES:,}")
        if kind in _NUMERIC:
            return name, self.values(parts, flags).reshape(shape, order="F")
        if kind == _SPARSE:
            return name, self.sparse(parts, flags, shape)
        if kind == _CHAR and size in (0, shape[-1]):
            return name, self.text(next(parts)) if size else ""
        if kind == _STRUCT and size == 1:
            return name, _table(self.fields(parts, depth))
        return name, _OBJECT

    def values(self, parts: Iterator[Element], flags: int) -> NDArray[Any]:
        real = self.numbers(next(parts))
        if not flags & _COMPLEX_FLAG:
            return real
        self.charge(16 * real.size)
        return real + 1j * self.numbers(next(parts))

    def sparse(self, parts: Iterator[Element], flags: int, shape: tuple[int, ...]) -> Any:
        from scipy.sparse import csc_array

        rows, starts = self.numbers(next(parts)), self.numbers(next(parts))
        # MATLAB mislabels the type of a logical matrix's values, which are all 1.
        values = np.ones(len(rows)) if flags & _LOGICAL_FLAG else self.values(parts, flags)
        matrix = csc_array((values[: starts[-1]] * 1.0, rows[: starts[-1]], starts), shape, copy=True)
        matrix.check_format(full_check=True)
        if starts[-1] != matrix.nnz or (np.diff(matrix.indptr) < 0).any():  # unchecked above if nnz is 0
            raise ValueError("columns out of order")
        return matrix

    def text(self, element: Element) -> str:
        end = "le" if self.order == "<" else "be"
        codecs = {_UTF8: "utf-8", _UTF16: f"utf-16-{end}", 4: f"utf-16-{end}", _UTF32: f"utf-32-{end}"}
        return bytes(element[1]).decode(codecs.get(element[0], "latin-1"), errors="replace")

    def fields(self, parts: Iterator[Element], depth: int) -> Iterator[tuple[str, Any]]:
        width = int(self.numbers(next(parts))[0])
        names = bytes(next(parts)[1])
        for start in range(0, len(names), max(width, 1)):
            name = names[start : start + width].partition(b"\0")[0].decode("latin-1")
            yield name, self.array(next(parts), depth + 1)[1]
