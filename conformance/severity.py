"""How bad a failure is: whether the code is wrong or fragile, where, and at worst by how much."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from lqcert.conformance.counterexamples import Failure
from lqcert.properties.answers import Case, size_of
from lqcert.properties.invariants import broken
from lqcert.properties.scales import Rescaled
from lqcert.properties.strategies.dynamics import FAMILIES

_MOST_NAMED = 3
_ORDINARY = 1e4


def consequence(failure: Failure, roundoff: float) -> str:
    case, outcome = failure
    return "" if isinstance(outcome.obtained, str) else broken(case, outcome.obtained, roundoff)


def worst_of(failures: Sequence[Failure], roundoff: float) -> Failure:
    """One with a consequence, then the largest error. A refusal misleads nobody, and ranks last."""

    def harm(failure: Failure) -> tuple[bool, float]:
        error = failure[1].error or 0
        return bool(consequence(failure, roundoff)), error if error < math.inf else 0

    return max(failures, key=harm)


def _extremes(case: Case) -> set[str]:
    """The arguments that are far from 1 in size, in words."""
    sizes = {name: size_of([np.nan_to_num(case.inputs[name])]) for name in case.function.arrays}
    return {
        f"{name} is {'tiny' if size < 1 else 'huge'}"
        for name, size in sizes.items()
        if size and not 1 / _ORDINARY < size < _ORDINARY
    }


def _is_easy(case: Case, roundoff: float) -> bool:
    answer = case.family == "benign" and not (case.traits or _extremes(case)) and case.answer(roundoff)
    return bool(answer and answer.target.relative_noise < _ORDINARY * roundoff)


def is_wrong(failures: Sequence[Failure], roundoff: float) -> bool:
    """Whether an easy case lacks half of its digits. A refusal, or a malformed result, has none."""
    return any(
        (outcome.error is None or outcome.error > roundoff**0.5) and _is_easy(case, roundoff)
        for case, outcome in failures
    )


def in_words(case: Case) -> str:
    size = f"{case.order} state{'s' * (case.order > 1)}"
    if case.family not in FAMILIES:
        return f"{'your problem ' * case.own}{case.family}, with {size}"
    where = f", where {' and '.join(case.traits)}" * bool(case.traits)
    return f"a case of the {case.family.replace('_', ' ')} family with {size}{where}"


def regime(trials: Sequence[Failure], failures: Sequence[Failure], smallest: Case) -> str:
    """Where the failures lie. It completes the sentence "It loses digits …"."""
    cases = [case for case, _ in failures]
    if scaled := [case for case in cases if isinstance(case, Rescaled)]:
        mildest: dict[tuple[int, bool], Case] = {
            (case.scaling[0], case.scaling[1] > 0): case
            for case in sorted(scaled, key=lambda case: -abs(case.decades))
        }
        return "; and ".join(f"once {case.traits[0]}" for case in [*mildest.values()][::-1][:_MOST_NAMED])
    if smallest.traits:
        return f"where {' and '.join(smallest.traits)}"
    extremes = Counter(words for case in cases for words in sorted(_extremes(case)))
    common = [words for words, number in extremes.items() if 2 * number > len(cases)]
    rest = [case for case in cases if _extremes(case).isdisjoint(common)]
    parts = [f"where {' or '.join(common)}"] * bool(common) + ([_families(trials, rest)] if rest else [])
    return ", and ".join(parts)


def _families(trials: Sequence[Failure], cases: Sequence[Case]) -> str:
    failed = Counter(case.family for case in cases)
    tried = Counter(case.family for case, outcome in trials if outcome.status in ("passed", "failed"))
    least = min(case.order for case in cases)
    sizes = f", from {least} states up" * (least > 2)
    if failed.keys() >= set(FAMILIES):
        return f"in every family of cases{sizes}"
    names = {family: f"{family.replace('_', ' ')} cases" for family in FAMILIES}
    named = (f"{names.get(family, family)} ({n} of {tried[family]})" for family, n in failed.most_common())
    return f"on {', '.join(named)}{sizes}"
