"""MATLAB's MAT-files. They are opened in a child process, since one damaged byte can crash SciPy's reader."""

import hashlib
import json
import os
import pickle
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_MAT_SECONDS

_RESAVE = "save it again with save('-v7', 'name.mat', ...)"


def read_mat(path: Path, needed: Collection[str] | None) -> tuple[dict[str, Any], str]:
    """The variables, with structs as tables, and the SHA-256. An array not `needed` has only its shape."""
    with path.open("rb") as file:
        if file.read(32).startswith((b"# Created by Octave", b"Octave-1-", b"\x89HDF")):
            raise InputError(f"is in one of Octave's own formats, which are not read; {_RESAVE}")
        file.seek(0)
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    request = {"path": str(path), "needed": None if needed is None else list(needed)}
    try:
        child = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("matlab_child.py")],
            input=json.dumps(request).encode(),
            capture_output=True,
            # The child finds the libraries where we do, but never in the user's working directory.
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(p for p in sys.path if p not in ("", str(Path.cwd())))},
            timeout=MAX_MAT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"takes longer to read than the limit of {MAX_MAT_SECONDS} s; {_RESAVE}") from None
    if child.returncode:
        raise InputError(f"is damaged, or is no MATLAB file; {_RESAVE}")
    reply = pickle.loads(child.stdout)  # written by our child, and never part of the file
    if isinstance(reply, InputError):
        raise reply
    return reply, digest
