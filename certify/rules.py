"""Claims and values, and the rising precision at which they are settled."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from lqcert.certify.findings import Finding, undecided
from lqcert.certify.values import Value
from lqcert.certify.work import Case, Work
from lqcert.formats.exhibits import Exhibit
from lqcert.reference.errors import EffortError, PrecisionError

T = TypeVar("T")


@dataclass(frozen=True)
class ClaimRule:
    """`prove` returns a finding, or raises `NotApplicable`, `PrecisionError` or `EffortError`.

    A claim that is not `default` is made only on request.
    """

    name: str
    statement: str
    prove: Callable[[Work], Finding]
    default: bool = True


@dataclass(frozen=True)
class ValueRule:
    """`enclose` raises as `prove` does. The value is given whenever `claim` is made, with its effort."""

    name: str
    claim: str
    enclose: Callable[[Work], Value]


@dataclass(frozen=True)
class Subject:
    """All that can be said about one problem."""

    name: str
    title: str
    required: tuple[str, ...]
    claims: tuple[ClaimRule, ...]
    values: tuple[ValueRule, ...]
    exhibits: Callable[[Work], list[Exhibit]] = lambda work: []


def settle(
    case: Case, compute: Callable[[Work], T], precisions: Iterable[int], enough: Callable[[T], bool]
) -> T:
    """The first result that is `enough`, or else the last one. Raises `PrecisionError` if there is none."""
    results: list[T] = []
    failure = PrecisionError()
    for bits in precisions:
        try:
            results = [compute(Work(case, bits))]
        except PrecisionError as error:
            if isinstance(error, EffortError):
                failure = error
                break
            failure = PrecisionError(f"{error}, even at {bits} bits")
        else:
            if enough(results[0]):
                break
    if not results:
        raise failure
    return results[0]


def decide(case: Case, prove: Callable[[Work], Finding], precisions: Iterable[int]) -> Finding:
    def enough(finding: Finding) -> bool:
        digits = case.settings.digits
        return finding.complete and all(value.has_digits(digits) for value in finding.values.values())

    try:
        return settle(case, prove, precisions, enough)
    except PrecisionError as error:
        remedy = f"Raise the effort, as with --effort {8 * case.settings.effort}."
        if not isinstance(error, EffortError):
            remedy += " If the two sides are exactly equal, no precision will tell them apart."
        return undecided(sentence(error), remedy)


def sentence(error: Exception) -> str:
    text = str(error)
    return f"{text[:1].upper()}{text[1:]}."
