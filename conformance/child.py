"""A child process that answers lines, and that can neither block nor outlive its caller."""

import os
import selectors
import signal
import subprocess
import time
import weakref
from contextlib import suppress
from typing import Any

from lqcert.conformance.protocol import MARK
from lqcert.properties.functions import BreakdownError

MOST_BYTES_PER_CALL = 64 * 2**20
_CHUNK = 2**16
_OUTPUT_KEPT = 8000
_GRACE_SECONDS = 1


class Child:
    """Runs a shell command in a process group of its own, so that stopping it stops all that it started."""

    def __init__(self, command: str) -> None:
        pipe = subprocess.PIPE
        process: Any = subprocess.Popen(
            command, shell=True, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
        self._process = process
        # This runs at the latest when the interpreter exits.
        self.stop = weakref.finalize(self, _stop, process)
        self._unread = bytearray()
        self._printed = b""
        for stream in (process.stdin, process.stdout, process.stderr):
            os.set_blocking(stream.fileno(), False)

    @property
    def output(self) -> str:
        """The end of its stderr and its stray stdout during the last exchange."""
        return self._printed.decode(errors="replace")

    def exchange(self, request: bytes, timeout: float) -> str:
        """What follows the mark on the next line that has one."""
        self._printed = b""
        try:
            return self._exchange(memoryview(request), timeout)
        except BaseException:
            self._keep(self._unread)
            _kill(self._process)
            self.stop()
            raise

    def _exchange(self, unsent: memoryview, timeout: float) -> str:
        process, deadline, received = self._process, time.monotonic() + timeout, 0
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdin, selectors.EVENT_WRITE)
            selector.register(process.stdout, selectors.EVENT_READ)
            selector.register(process.stderr, selectors.EVENT_READ)
            while (remaining := deadline - time.monotonic()) > 0:
                for key, _ in selector.select(remaining):
                    if key.fileobj is process.stdin:
                        if not (unsent := _send(process.stdin, unsent)):
                            selector.unregister(process.stdin)
                        continue
                    chunk = os.read(key.fd, _CHUNK)
                    if (received := received + len(chunk)) > MOST_BYTES_PER_CALL:
                        raise BreakdownError(
                            f"it printed over {MOST_BYTES_PER_CALL >> 20} MiB without a reply"
                        )
                    if key.fileobj is process.stderr:
                        self._keep(chunk)
                        if not chunk:
                            selector.unregister(process.stderr)
                    elif not chunk:
                        raise BreakdownError(f"it {self._ending()} without a reply")
                    elif (reply := self._reply(chunk)) is not None:
                        self._keep(process.stderr.read(_CHUNK) or b"")
                        if unsent:
                            raise BreakdownError("it replied before it had read the whole request")
                        return reply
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

    def _ending(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)
        self._keep(self._process.stderr.read(_CHUNK) or b"")
        status = self._process.returncode
        if status is None:
            return "closed its output"
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


def _send(stream: Any, unsent: memoryview) -> memoryview:
    try:
        return unsent[stream.write(unsent[:_CHUNK]) or 0 :]
    except BrokenPipeError:
        # The child has gone, which the end of its output will tell.
        return unsent[:0]


def _kill(process: Any) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _stop(process: Any) -> None:
    """The end of its input asks it to leave."""
    try:
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
    finally:
        _kill(process)
        process.wait()
        process.stdout.close()
        process.stderr.close()
