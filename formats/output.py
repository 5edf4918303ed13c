"""Writing results: atomically, and never over an input."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from lqcert.formats.errors import InputError

PathLike = str | os.PathLike[str]


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, an output that is an input, is named twice or cannot be written.

    An output of None is one that was not asked for.
    """
    taken = {_identity(Path(name)): f"is the input {name}" for name in inputs}
    for name in outputs:
        if name is None:
            continue
        path = Path(name)
        identity = _identity(path)
        try:
            obstacle = taken.get(identity) or _obstacle(path)
        except (OSError, ValueError) as error:
            raise _unwritable(name, error) from None
        if obstacle:
            raise InputError(f"{obstacle}; choose another name for the output", source=str(name))
        taken[identity] = "is named for two outputs"


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text so that the file is at all times either the old one or the whole new one."""
    # File names that are not Unicode reach the text as lone surrogates.
    content = text.encode(errors="backslashreplace")
    try:
        if _is_stream(Path(path)):
            Path(path).write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except OSError as error:
        raise _unwritable(path, error) from None


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".lqcert-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _identity(path: Path) -> object:
    """Equal for two names of one file, whether by symbolic or by hard link."""
    try:
        status = path.stat()
    except OSError:
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def _is_stream(path: Path) -> bool:
    """Pipes and devices, such as /dev/stdout, are written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


def _obstacle(path: Path) -> str | None:
    if path.is_dir():
        return "is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "is read-only"
    if _is_stream(path):
        return None
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        return f"its folder, {folder}, does not exist"
    return None if os.access(folder, os.W_OK | os.X_OK) else f"its folder, {folder}, is read-only"


def _unwritable(name: PathLike, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(f"cannot be written ({cause}); choose another place for it", source=str(name))
