"""NumPy's binary files."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_FILE_BYTES, MAX_NAMES, check_limit
from lqcert.formats.numbers import Unreadable, shown


def parse_npy(content: bytes) -> Any:
    with damage_reported("NumPy .npy file", "numpy.save"):
        stream = io.BytesIO(content)
        npy = np.lib.format
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            return Unreadable(
                "is a pickled Python object, which is never loaded; save plain arrays of floats"
            )
        # NumPy allocates what the header declares before it reads.
        if math.prod(shape) * dtype.itemsize > len(content):
            raise ValueError("truncated")
        array = np.load(io.BytesIO(content), allow_pickle=False)
        return array.item() if array.ndim == 0 and dtype.kind in "Ub" else array


def parse_npz(content: bytes) -> dict[str, Any]:
    import zipfile

    with damage_reported("NumPy .npz file", "numpy.savez"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        check_limit(sum(member.file_size for member in members), MAX_FILE_BYTES, "unpacked bytes")
        check_limit(len(members), MAX_NAMES, "variables")
        entries = {}
        for member in members:
            key = member.filename.removesuffix(".npy")
            if key in entries:
                raise InputError(f"holds {shown(key)} twice; keep one")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("compressed as NumPy never does")
            with archive.open(member) as file:
                entries[key] = parse_npy(file.read(member.file_size))
        return entries


@contextmanager
def damage_reported(kind: str, writer: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError, RecursionError):
        raise
    except Exception:  # these parsers meet damage with errors of a dozen types
        raise InputError(f"is damaged, or is no {kind}; write it again with {writer}") from None
