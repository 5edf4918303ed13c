"""A child process that answers lines, and that can neither block nor outlive its caller.

Threads serve its pipes, because Windows can neither select on a pipe nor keep one from blocking.
"""

import os
import signal
import subprocess
import time
import weakref
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue, SimpleQueue
from tempfile import TemporaryDirectory, TemporaryFile
from threading import Thread
from typing import IO, Any

from lqcert.conformance.protocol import MARK, REQUEST_VARIABLE
from lqcert.properties.implementations import BreakdownError

MOST_BYTES_PER_CALL = 64 * 2**20
_CHUNK = 2**16
_CHUNKS_WAITING = 256
_OUTPUT_KEPT = 8000
_GRACE_SECONDS = 1
_WATCH_SECONDS = 0.05


class Child:
    """Runs a shell command, or a list of arguments. Stopping it stops all that it started."""

    def __init__(self, command: str | list[str]) -> None:
        # A file, unlike a second pipe, is sure to hold all that was printed before a reply.
        self._stderr = TemporaryFile(buffering=0)  # noqa: SIM115
        folder = TemporaryDirectory(prefix="lqcert-", ignore_cleanup_errors=True)
        self._request_file = Path(folder.name, "request")
        self._process = process = subprocess.Popen(
            command,
            shell=isinstance(command, str),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=os.environ | {REQUEST_VARIABLE: str(self._request_file)},
            start_new_session=True,  # Windows ignores this.
        )
        self._requests: SimpleQueue[bytes] = SimpleQueue()
        self._chunks: Queue[bytes] = Queue(_CHUNKS_WAITING)
        # This runs at the latest when the interpreter exits.
        self.stop = weakref.finalize(self, _stop, process, self._requests, self._chunks, self._stderr, folder)
        Thread(target=_write, args=(process.stdin, self._requests), daemon=True).start()
        Thread(target=_read, args=(process.stdout, self._chunks), daemon=True).start()
        self._unread = bytearray()
        self._printed = b""
        self.reads_file = False

    @property
    def output(self) -> str:
        """The end of its stray stdout and its stderr during the last exchange."""
        return self._printed.decode(errors="replace")

    def exchange(self, request: bytes, timeout: float) -> str:
        """What follows the mark on the next line that has one."""
        self._printed = b""
        try:
            if self.reads_file:
                draft = self._request_file.with_suffix(".draft")
                draft.write_bytes(request)
                draft.replace(self._request_file)
            else:
                self._requests.put(request)
            reply = self._receive(timeout)
        except BaseException:
            _kill(self._process)
            self._keep(self._unread)
            self._keep_stderr()
            self.stop()
            raise
        self._keep_stderr()
        return reply

    def _receive(self, timeout: float) -> str:
        deadline, received = time.monotonic() + timeout, 0
        while time.monotonic() < deadline:
            with suppress(Empty):
                if not (chunk := self._chunks.get(timeout=_WATCH_SECONDS)):
                    raise BreakdownError(f"it {self._ending()} without a reply")
                if (reply := self._reply(chunk)) is not None:
                    return reply
                received += len(chunk)
            if received + self._stderr_size() > MOST_BYTES_PER_CALL:
                raise BreakdownError(f"it printed over {MOST_BYTES_PER_CALL >> 20} MiB without a reply")
        raise BreakdownError(f"it gave no reply in {timeout:g} s; it may hang, or may not flush its output")

    def _reply(self, chunk: bytes) -> str | None:
        self._unread += chunk
        if b"\n" not in chunk:
            return None
        start = self._unread.find(MARK)
        end = self._unread.find(b"\n", start) if start >= 0 else -1
        stray = start if start >= 0 else self._unread.rfind(b"\n") + 1
        reply = self._unread[start + len(MARK) : end].decode(errors="replace") if end >= 0 else None
        self._keep(self._unread[:stray])
        del self._unread[: max(stray, end + 1)]
        return reply

    def _keep(self, printed: bytes | bytearray) -> None:
        self._printed = (self._printed + printed[-_OUTPUT_KEPT:])[-_OUTPUT_KEPT:]

    def _stderr_size(self) -> int:
        return os.fstat(self._stderr.fileno()).st_size

    def _keep_stderr(self) -> None:
        """The child shares the position in the file, so it goes on writing from the start."""
        if size := self._stderr_size():
            self._stderr.seek(max(size - _OUTPUT_KEPT, 0))
            self._keep(self._stderr.read(_OUTPUT_KEPT))
            self._stderr.seek(0)
            self._stderr.truncate()

    def _ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)
        status = self._process.returncode
        if status is None:
            return "closed its output"
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _write(stream: IO[bytes], requests: SimpleQueue[bytes]) -> None:
    # If the child has gone, the end of its output will tell.
    with suppress(OSError), stream:
        for request in iter(requests.get, b""):
            stream.write(request)
            stream.flush()


def _read(stream: IO[bytes], chunks: Queue[bytes]) -> None:
    with stream:
        while chunk := os.read(stream.fileno(), _CHUNK):
            chunks.put(chunk)
    chunks.put(b"")


def _kill(process: Any) -> None:
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    process.kill()


def _stop(
    process: Any,
    requests: SimpleQueue[bytes],
    chunks: Queue[bytes],
    stderr: IO[bytes],
    folder: TemporaryDirectory[str],
) -> None:
    """The end of its input, or of the folder for its requests, asks it to leave."""
    try:
        requests.put(b"")
        folder.cleanup()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
    finally:
        _kill(process)
        process.wait()
        stderr.close()
        # The reading thread may be waiting for room.
        while not chunks.empty():
            chunks.get()
