"""A program in any language as an implementation."""

from abc import abstractmethod
from itertools import count
from typing import Any, NamedTuple

from lqcert.conformance import protocol
from lqcert.conformance.child import Child
from lqcert.conformance.declaration import declaration_from
from lqcert.conformance.driving import driven_filter
from lqcert.conformance.implementation import near_misses, signatures
from lqcert.formats.errors import InputError
from lqcert.properties.implementations import BreakdownError, Declaration, Implementation
from lqcert.properties.signatures import Inputs, Values

# MATLAB, Julia and PyTorch take this long to start, however short the timeout for one call.
_LEAST_START_SECONDS = 20


class Offer(NamedTuple):
    """What a child says of itself when it starts."""

    functions: tuple[str, ...]
    declaration: Declaration
    notes: tuple[str, ...]
    files: dict[str, str]


class ChildImplementation(Implementation):
    """Code in a process that is started when first needed, and again after it breaks down."""

    def __init__(self, command: str | list[str], timeout: float) -> None:
        if not 0 < timeout < float("inf"):
            raise InputError("must be a positive number of seconds", key="timeout")
        self._command, self.timeout = command, timeout
        self._child: Child | None = None
        self._ready = False

    @abstractmethod
    def _greet(self, timeout: float) -> Offer:
        """Make the first exchange with a child that has been launched."""

    @abstractmethod
    def _ask(self, function: str, inputs: Inputs) -> Values:
        """Make one call of a child that is running."""

    def launch(self) -> None:
        """Have the process running, without waiting until it is ready."""
        if not (self._child and self._child.stop.alive):
            self._child = Child(self._command)

    def _start(self) -> Offer:
        self.launch()
        try:
            offer = self._greet(max(self.timeout, _LEAST_START_SECONDS))
        except BaseException:
            self.close()
            raise
        self._ready = True
        return offer

    def _exchange(self, request: bytes, timeout: float) -> str:
        assert self._child
        try:
            return self._child.exchange(request, timeout)
        finally:
            self._ready &= self._child.stop.alive
            self.output = self._child.output

    def __getattr__(self, name: str) -> Any:
        """What the child offers is known only once it runs."""
        if name not in Offer._fields:
            raise AttributeError(name)
        vars(self).update(self._start()._asdict())
        return vars(self)[name]

    def call(self, function: str, inputs: Inputs) -> Values:
        try:
            if not self._ready:
                self._start()
            return self._ask(function, inputs)
        except InputError as error:
            raise BreakdownError(f"it could not be started again: {error}") from None
        except BreakdownError:
            self.close()
            raise

    def close(self) -> None:
        self._ready = False
        if self._child:
            self._child.stop()


class Worker(ChildImplementation):
    """A program that speaks the line protocol, as a target for `check`.

    The shell runs `command` when it is first needed. `timeout` is the seconds to wait for one reply.

    >>> from lqcert.conformance import Worker
    >>> target = Worker("octave-cli --quiet --norc worker.m", timeout=120)
    """

    def __init__(self, command: str, *, timeout: float = 60) -> None:
        super().__init__(command, timeout)
        self.name, self.source = command, f"Worker({command!r})"
        self._sequence = count(1)

    def _greet(self, timeout: float) -> Offer:
        assert self._child
        known = signatures()
        names, entries = protocol.greeting(self._exchange(protocol.HELLO, timeout))
        if (channel := entries.pop("requests", "stdin")) not in ("stdin", "file"):
            raise InputError("must be stdin or file", key="requests", source=self.name)
        self._child.reads_file = channel == "file"
        functions = tuple(name for name in known if name in names)
        declaration = declaration_from(entries, self.name, functions)
        return Offer(functions + declaration.driven, declaration, near_misses(names, known), {})

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except BreakdownError as error:
            lines = self.output.strip().splitlines()
            last = f"; its last output was: {lines[-1][:300]}" if lines else ""
            raise InputError(f"did not complete the handshake: {error}{last}", source=self.name) from None

    def _ask(self, function: str, inputs: Inputs) -> Values:
        if function in self.declaration.driven:
            return driven_filter(self._ask, inputs)
        sequence = next(self._sequence)
        reply = self._exchange(protocol.request(sequence, function, inputs), self.timeout)
        return protocol.result(reply, sequence)
