"""What a proof returns."""

from dataclasses import dataclass, field
from typing import Any

from lqcert.certify.values import Value
from lqcert.formats.certificate import Verdict
from lqcert.formats.exhibits import Exhibit


class NotApplicable(Exception):
    """The claim or value is left out. The message, a sentence, says why."""


@dataclass(frozen=True)
class Finding:
    """A verdict and its reason, in plain sentences.

    `verify` rechecks the verdict, the `values` and the `facts`, which are exact JSON values. `complete` is
    false when the verdict stands but more precision would add to the evidence.
    """

    verdict: Verdict
    reason: str
    remedy: str | None = None
    values: dict[str, Value] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    exhibits: list[Exhibit] = field(default_factory=list)
    complete: bool = True


def proved(reason: str, **evidence: Any) -> Finding:
    return Finding("proved", reason, **evidence)


def refuted(reason: str, **evidence: Any) -> Finding:
    return Finding("refuted", reason, **evidence)


def undecided(reason: str, remedy: str, **evidence: Any) -> Finding:
    """For what more precision would not settle. Where it might, raise `PrecisionError`."""
    return Finding("undecided", reason, remedy, **evidence)
