"""Python code in a process of its own, so that its exit, hang or crash is a finding.

It runs as any worker does. Its lines hold pickles, as the checks of Python code also need the order in which
a matrix is stored, the shape of a result, and what a call changed.
"""

import faulthandler
import os
import pickle
import sys
from binascii import a2b_base64, b2a_base64
from contextlib import suppress
from typing import Any

from lqcert.conformance.implementation import signatures
from lqcert.conformance.protocol import MARK
from lqcert.conformance.targets import loaded
from lqcert.conformance.worker import ChildImplementation, Offer
from lqcert.formats.errors import InputError
from lqcert.formats.output import PathLike
from lqcert.properties.implementations import (
    Branch,
    BreakdownError,
    MalformedError,
    OutOfScopeError,
    RefusalError,
)
from lqcert.properties.signatures import Inputs, Values

_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"


def _line(message: Any) -> bytes:
    return b2a_base64(pickle.dumps(message))


def _message(line: str | bytes) -> Any:
    return pickle.loads(a2b_base64(line))


class Isolated(ChildImplementation):
    """A Python `target`, named as on the command line, in a child process.

    `timeout` is the seconds to wait for one call.

    >>> from lqcert.conformance import Isolated, assert_case
    >>> assert_case(Isolated("scipy"), "lyapunov.value", A=-1, W=2)
    """

    shares_memory = True

    def __init__(self, target: PathLike, *, timeout: float = 60) -> None:
        self.name = os.fspath(target)
        self.source = repr(self.name)
        super().__init__([sys.executable, "-u", "-c", _PROGRAM, self.name, *sys.path], timeout)

    def _greet(self, timeout: float) -> Offer:
        line = self._exchange(_line(signatures()), timeout)
        if isinstance(message := _message(line), Exception):
            raise message
        return message

    def _ask(self, function: str, inputs: Inputs) -> Values:
        result, self.modified = _message(self._exchange(_line((function, inputs)), self.timeout))
        if isinstance(result, Exception):
            raise result
        return result

    def take_branches(self) -> set[Branch]:
        if self._ready:
            with suppress(BreakdownError):
                return _message(self._exchange(_line(None), self.timeout))
        return set()


def serve(target: str) -> None:
    """The child's side. The code under test gets an empty stdin, and its stdout goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    sys.argv[:] = [target]

    def reply(message: Any) -> None:
        replies.write(MARK + _line(message))
        replies.flush()

    try:
        code = loaded(target, lambda: _message(requests.readline()))
    except (InputError, BreakdownError) as error:
        reply(error)
        return
    code.captures_output = False
    reply(Offer(code.functions, code.declaration, code.notes, dict(code.files)))
    for line in requests:
        call = _message(line)
        try:
            reply((code.call(*call), code.modified) if call else code.take_branches())
        except (OutOfScopeError, RefusalError, MalformedError, BreakdownError) as error:
            reply((error, code.modified))
