"""A program in any language as an implementation."""

import os
from functools import cached_property
from itertools import count

from lqcert.conformance import protocol
from lqcert.conformance.child import Child
from lqcert.conformance.declaration import declaration_from
from lqcert.conformance.implementation import near_misses
from lqcert.formats.errors import InputError
from lqcert.properties.functions import FUNCTIONS, BreakdownError, Declaration, Implementation, Inputs, Values

# MATLAB and Julia take this long to start, however short the timeout for one call.
_LEAST_START_SECONDS = 20


class Worker(Implementation):
    """The shell command of a program that speaks the line protocol.

    It is started when first needed, and again after a crash, a hang, a flood or a garbled reply.
    """

    def __init__(self, command: str, *, timeout: float = 60) -> None:
        if os.name != "posix":
            raise InputError("needs Linux or macOS; elsewhere, export test vectors", key="--exec")
        if not 0 < timeout < float("inf"):
            raise InputError("must be a positive number of seconds", key="timeout")
        self.name, self.source, self.timeout = command, f"Worker({command!r})", timeout
        self._child: Child | None = None
        self._sequence = count(1)

    def _start(self) -> str:
        self._child = Child(self.name)
        return self._exchange(protocol.HELLO, max(self.timeout, _LEAST_START_SECONDS))

    def _exchange(self, request: bytes, timeout: float) -> str:
        assert self._child
        try:
            return self._child.exchange(request, timeout)
        finally:
            self.output = self._child.output

    @cached_property
    def _greeting(self) -> tuple[list[str], Declaration]:
        try:
            names, entries = protocol.greeting(self._start())
        except BreakdownError as error:
            self.close()
            last = "".join(
                f"; its last output was: {line[:300]}" for line in self.output.strip().splitlines()[-1:]
            )
            raise InputError(f"did not complete the handshake: {error}{last}", source=self.name) from None
        return names, declaration_from(entries, self.name)

    @property
    def functions(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(name for name in FUNCTIONS if name in self._greeting[0])

    @property
    def declaration(self) -> Declaration:  # type: ignore[override]
        return self._greeting[1]

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return near_misses(self._greeting[0])

    def call(self, function: str, inputs: Inputs) -> Values:
        sequence = next(self._sequence)
        try:
            if not (self._child and self._child.stop.alive):
                protocol.greeting(self._start())
            return protocol.result(
                self._exchange(protocol.request(sequence, function, inputs), self.timeout), sequence
            )
        except BreakdownError:
            self.close()
            raise

    def close(self) -> None:
        if self._child:
            self._child.stop()
