"""What the proofs of one certificate share, so that nothing is computed twice."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import Settings
from lqcert.reference.arithmetic import Balls
from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError
from lqcert.reference.problems import Problem

T = TypeVar("T")


class MissingWitness(Exception):
    """A certificate under verification lacks the witness that a proof needs."""


class Case:
    """A problem with its settings. A case that is not `searching` uses only the witnesses it is given."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        witnesses: dict[str, dict[str, Any]] | None = None,
        *,
        searching: bool = True,
    ) -> None:
        self.problem = problem
        self.settings = settings
        self.witnesses = dict(witnesses or {})
        self.searching = searching
        self.results: dict[Any, Any] = {}
        self.order: int = max(problem.system.n, getattr(problem.policy, "order", 0))


class Work:
    """A case at one working precision."""

    def __init__(self, case: Case, bits: int) -> None:
        self.case = case
        self.balls: Balls = case.results.setdefault(bits, Balls(bits))
        self.settings = case.settings
        self.system: Any = case.problem.system
        self.policy: Any = case.problem.policy

    def witness(self, claim: str, search: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """The claim's witness, as JSON, which the certificate stores.

        `search` may run any optimiser. The proof must hold for whatever a forged certificate puts here.
        """
        witnesses = self.case.witnesses
        if claim not in witnesses:
            if not self.case.searching:
                raise MissingWitness(f"the certificate has no witness for {claim}")
            witnesses[claim] = search()
        return witnesses[claim]


def _remembered(compute: Callable[..., T], *, each_precision: bool) -> Callable[..., T]:
    final: tuple[type[Exception], ...] = (NotApplicable, NoSolutionError, EffortError)
    if each_precision:
        final += (PrecisionError,)

    @wraps(compute)
    def remembered(work: Work, *arguments: Any) -> T:
        results, key = work.case.results, (compute, work.balls.bits if each_precision else None, arguments)
        if key not in results:
            try:
                results[key] = compute(work, *arguments)
            except final as error:
                results[key] = error
        if isinstance(results[key], Exception):
            raise results[key]
        return results[key]

    return remembered


def per_precision(compute: Callable[..., T]) -> Callable[..., T]:
    """Compute `compute(work, *arguments)` once for each working precision."""
    return _remembered(compute, each_precision=True)


def per_case(compute: Callable[..., T]) -> Callable[..., T]:
    """Compute an exact result once, at the first precision that settles it."""
    return _remembered(compute, each_precision=False)
