"""What the proofs of one certificate share, so that nothing is computed twice."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, Final, Generic, ParamSpec, TypeAlias, TypeVar, cast

from lqcert.certify.findings import NotApplicable
from lqcert.certify.settings import Settings
from lqcert.reference.arithmetic import Balls
from lqcert.reference.arithmetic.memory import require_memory
from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError
from lqcert.reference.problems import Problem

System = TypeVar("System")
Policy = TypeVar("Policy")
System_co = TypeVar("System_co", covariant=True)
Policy_co = TypeVar("Policy_co", covariant=True)
T = TypeVar("T")
W = TypeVar("W", bound="Work[object, object]")
Rest = ParamSpec("Rest")
Witness: TypeAlias = dict[str, Any]  # JSON
_MATRICES_HELD = 32


class MissingWitness(Exception):
    """A certificate under verification lacks the witness that a proof needs."""


class ProofCase:
    """A problem with its settings. A case that is not `searching` uses only the witnesses it is given."""

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        witnesses: dict[str, Witness] | None = None,
        *,
        searching: bool = True,
    ) -> None:
        self.problem = problem
        self.settings = settings
        self.witnesses = dict(witnesses or {})
        self.searching = searching
        self.results: dict[object, Any] = {}
        self.order: int = max(problem.system.n, getattr(problem.policy, "order", 0))


class Work(Generic[System_co, Policy_co]):
    """A case at one working precision. Its subject guarantees the types of the system and the policy."""

    def __init__(self, case: ProofCase, bits: int, policy: Policy_co | None = None, claim: str = "") -> None:
        self.case = case
        require_memory(case.order, bits, _MATRICES_HELD)
        self.balls: Balls = case.results.setdefault(bits, Balls(bits))
        self.settings = case.settings
        self.system: Final = cast(System_co, case.problem.system)
        self.policy: Final = cast(Policy_co, policy or case.problem.policy)
        self._claim = claim

    def with_policy(self, policy: Policy, claim: str = "") -> "Work[System_co, Policy]":
        """The work on another policy for the same system. `claim` keeps the witnesses found for it."""
        return Work(self.case, self.balls.bits, policy, claim or self._claim)

    def witness(self, claim: str, search: Callable[[], Witness]) -> Witness:
        """The claim's witness, which the certificate stores.

        `search` may run any optimiser. The proof must hold for whatever a forged certificate puts here.
        """
        witnesses = self.case.witnesses.setdefault(self._claim, {}) if self._claim else self.case.witnesses
        if claim not in witnesses:
            if not self.case.searching:
                raise MissingWitness(f"the certificate has no witness for {claim}")
            witnesses[claim] = search()
        return witnesses[claim]


class _Memo:
    """A decorator that computes `compute(work, *arguments)` once, and remembers final failures too."""

    def __init__(self, *, each_precision: bool, each_policy: bool) -> None:
        self.each_precision, self.each_policy = each_precision, each_policy
        self.final = (NotApplicable, NoSolutionError, PrecisionError if each_precision else EffortError)

    def __call__(self, compute: Callable[Concatenate[W, Rest], T]) -> Callable[Concatenate[W, Rest], T]:
        @wraps(compute)
        def remembered(work: W, /, *arguments: Rest.args, **keywords: Rest.kwargs) -> T:
            results, policy = work.case.results, work.policy if self.each_policy else None
            # Hashing a policy reads all its entries. Its id stays its own, as the result keeps it alive.
            key = (compute, self.each_precision and work.balls.bits, id(policy), arguments, *keywords.items())
            if key not in results:
                try:
                    results[key] = compute(work, *arguments, **keywords), policy
                except self.final as error:
                    results[key] = error, policy
            if isinstance(result := results[key][0], Exception):
                raise result
            return cast(T, result)

        return remembered


per_precision = _Memo(each_precision=True, each_policy=True)
# For an exact result, which the first precision that settles it gives for good.
per_case = _Memo(each_precision=False, each_policy=True)
# For what depends on the system alone, and so serves a rounded policy or the end of a run too.
per_system = _Memo(each_precision=False, each_policy=False)
per_system_and_precision = _Memo(each_precision=True, each_policy=False)
