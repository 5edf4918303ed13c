"""The declaration of a subject, with its claims and values, and the precision at which they are settled."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from lqcert.certify.findings import Finding, undecided
from lqcert.certify.values import Value
from lqcert.certify.work import Policy, ProofCase, System, Witness, Work
from lqcert.formats.exhibits import Exhibit
from lqcert.formats.legend import Role
from lqcert.reference.errors import EffortError, PrecisionError
from lqcert.reference.precision import with_rising_precision
from lqcert.reference.problems import Problem

T = TypeVar("T")
# A rule about any policy of a system is also one about each kind of policy.
System_contra = TypeVar("System_contra", contravariant=True)
Policy_contra = TypeVar("Policy_contra", contravariant=True)


@dataclass(frozen=True)
class ClaimRule(Generic[System_contra, Policy_contra]):
    """`prove` returns a finding, or raises `NotApplicable`, `PrecisionError` or `EffortError`.

    A claim that is not `default` is made only on request. `role` says where a report puts it, and `quality`
    is the adjective by which the headline states it. One that is not `affordable` is made only on request
    too. One that the problem has `demanded` is made and required. The claim that it `needs` is made with it.
    """

    name: str
    statement: str
    prove: Callable[[Work[System_contra, Policy_contra]], Finding]
    default: bool = True
    role: Role = "design"
    quality: str = ""
    affordable: Callable[[Work[System_contra, Policy_contra]], bool] = lambda work: True
    demanded: Callable[[Problem], bool] = lambda problem: False
    needs: str | None = None


@dataclass(frozen=True)
class ValueRule(Generic[System_contra, Policy_contra]):
    """`enclose` raises as `prove` does. The value is given whenever `claim` is made, with its effort."""

    name: str
    claim: str
    enclose: Callable[[Work[System_contra, Policy_contra]], Value]
    role: Role = "design"
    meaning: str = ""  # for a report, with the unit if it has one
    # Nearly the value under `controller_dt`. It can withhold the proof of a spec, and give none.
    approx_sampled: Callable[[Work[System_contra, Policy_contra]], Value] | None = None


@dataclass(frozen=True, kw_only=True)
class Subject(Generic[System, Policy]):
    """All that can be said about one type of policy, or none, for one kind of problem.

    `required` names the claims that decide the outcome, unless the user names others. `slips` gives the
    advice, by name, for each usual mistake that explains a refuted `optimal`. `read_run` checks the content
    of a run file, which becomes the witness of `rate` or, if it gives no steps, of `run_optimal`.
    """

    name: str
    policy: type[Policy]
    title: Callable[[System, Policy], str]
    required: Callable[[System], tuple[str, ...]]
    claims: tuple[ClaimRule[System, Policy], ...]
    values: tuple[ValueRule[System, Policy], ...] = ()
    exhibits: Callable[[Work[System, Policy]], list[Exhibit]] = lambda work: []
    slips: Callable[[Work[System, Policy]], dict[str, str]] = lambda work: {}
    read_run: Callable[[System, object], Witness] | None = None

    def required_for(self, case: ProofCase) -> list[str]:
        has_run = self.read_run is not None and not case.witnesses.keys().isdisjoint({"rate", "run_optimal"})
        usual, settings = self.required(cast(System, case.problem.system)), case.settings
        is_rounded = settings.decimals is not None or settings.fixed_point is not None
        return [
            *usual,
            *["stable_rounded"]
            * (is_rounded and not {"closed_loop_stable", "filter_stable"}.isdisjoint(usual)),
            *["run_optimal"] * has_run,
            *["robustly_stable"] * bool(case.problem.box),  # undecided, if there is no policy to judge
            *self.demanded_by(case.problem),
        ]

    def demanded_by(self, problem: Problem) -> list[str]:
        """The claims that the problem's own keys ask for."""
        return [rule.name for rule in self.claims if rule.demanded(problem)]


def settle(
    case: ProofCase,
    compute: Callable[[Work[System, Policy]], T],
    precisions: Iterable[int],
    enough: Callable[[T], bool],
) -> T:
    return with_rising_precision(lambda bits: compute(Work(case, bits)), precisions, enough)


def decide(
    case: ProofCase, prove: Callable[[Work[System, Policy]], Finding], precisions: Iterable[int]
) -> Finding:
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
