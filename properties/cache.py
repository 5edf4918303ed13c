"""Cases and verified answers, kept between runs. Neither depends on the code under test.

An entry is found by a digest of its question, of lqcert's own source and of the libraries' versions. It is
sealed with a digest of that and its content, so that one which is damaged or misplaced is computed again.
Entries are plain JSON, and nothing in them is executed.
"""

import hashlib
import json
import os
import platform
import sqlite3
import threading
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import flint
import numpy as np
import platformdirs
import scipy

import lqcert.formats
import lqcert.properties
import lqcert.reference

T = TypeVar("T")

VARIABLE = "LQCERT_CACHE"
# A file that has grown past this is started afresh.
_MOST_BYTES = 256 * 2**20


def _plain(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return {"shape": value.shape, "float64": b2a_base64(value.astype("<f8").tobytes()).decode()}


def _restored(entry: dict[str, Any]) -> Any:
    if "float64" not in entry:
        return entry
    return np.frombuffer(a2b_base64(entry["float64"]), "<f8").reshape(entry["shape"]).astype(float)


def _encoded(value: object) -> bytes:
    return json.dumps(value, default=_plain).encode()


@cache
def _origin() -> bytes:
    """All that an answer depends on, but for its question."""
    versions = np.__version__, scipy.__version__, flint.__version__, platform.python_version()
    digest = hashlib.sha256(_encoded([*versions, platform.machine()]))
    for folder in (*lqcert.properties.__path__, *lqcert.reference.__path__, *lqcert.formats.__path__):
        for path in sorted(Path(folder).rglob("*.py")):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()


@cache
def _store(setting: str, _process: int, _thread: int) -> sqlite3.Connection | None:
    """None where there is no cache to be had. A connection must stay in its process and thread."""
    if setting == "off":
        return None
    path = Path(setting or platformdirs.user_cache_dir("lqcert", appauthor=False), "answers.sqlite")
    for _ in range(2):
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            store = sqlite3.connect(path, timeout=2, isolation_level=None)
            store.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, seal BLOB, content BLOB)"
            )
            if path.stat().st_size < _MOST_BYTES:
                return store
            store.close()
        except (OSError, sqlite3.OperationalError):
            return None
        except sqlite3.DatabaseError:
            store.close()
        with suppress(OSError):
            path.unlink()
    return None


def remembered(question: object, compute: Callable[[], T]) -> T:
    """What `compute` gives, with lists for its tuples. It and the `question` are JSON with float arrays."""
    store = _store(os.environ.get(VARIABLE, ""), os.getpid(), threading.get_ident())
    key = hashlib.sha256(_origin() + _encoded(question)).digest()
    if store:
        with suppress(sqlite3.Error):
            query = "SELECT seal, CAST(content AS BLOB) FROM entries WHERE key = ? AND content NOT NULL"
            for seal, content in store.execute(query, [key]).fetchall():
                if seal == hashlib.sha256(key + content).digest():
                    return json.loads(content, object_hook=_restored)
    content = _encoded(compute())
    if store:
        with suppress(sqlite3.Error):
            seal = hashlib.sha256(key + content).digest()
            store.execute("REPLACE INTO entries VALUES (?, ?, ?)", [key, seal, content])
    # Read back, so that a first run sees its arrays stored just as a second one does.
    return json.loads(content, object_hook=_restored)
