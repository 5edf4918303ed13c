"""Making a failure small, and writing it down."""

import math
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from lqcert.formats.conformance import Counterexample
from lqcert.properties.answers import Case
from lqcert.properties.cases import shape_at
from lqcert.properties.functions import Check
from lqcert.properties.implementations import Implementation
from lqcert.properties.judges import Judgement, judged
from lqcert.properties.scales import Rescaled
from lqcert.properties.signatures import Values
from lqcert.properties.strategies.drawn import built, chosen_shape
from lqcert.properties.strategies.dynamics import FAMILIES

Failure = tuple[Case, Judgement]

# Shrinking stops after this many cases of order 1, or fewer of a higher order, so that it is repeatable.
_EFFORT = 1200
_SEARCHED = 100


class _Exhausted(BaseException):
    """Ends Hypothesis' search. It is no `Exception`, which Hypothesis would take for a finding."""


@contextmanager
def _without_files() -> Iterator[None]:
    """Hypothesis writes caches even with no database, and they have no place in the user's folder."""
    from hypothesis.configuration import set_hypothesis_home_dir, storage_directory

    with tempfile.TemporaryDirectory() as folder:
        home: Any = storage_directory(intent_to_write=False)
        set_hypothesis_home_dir(folder)
        try:
            yield
        finally:
            set_hypothesis_home_dir(getattr(home, "path", home))


def complexity(failure: Failure) -> tuple[int, int]:
    inputs = failure[0].inputs
    length = len(repr([plain(value) for value in inputs.values()]))
    return failure[0].order, length + int(min(inputs.get("horizon", 0), 9))


def _length(case: Case) -> int:
    return case.function.sizes(case.inputs, case.conventions).get("time", 1)


def _shortest(check: Check, implementation: Implementation, failure: Failure) -> Failure:
    """A run, cut off by bisection where it has just failed."""
    case, passes = failure[0], 0
    arrays = {name: case.inputs[name] for name in case.function.arrays}
    timed = [
        key for key, M in arrays.items() if "time" in case.function.arguments[key].with_rank(M.ndim).axes
    ]
    while (length := (passes + _length(failure[0])) // 2) > passes:
        cut = case.with_inputs({key: arrays[key][:length] for key in timed})
        outcome = judged(check.property.judge, implementation, cut)
        if outcome.status == "failed" and not outcome.breakdown:
            failure = cut, outcome
        else:
            passes = length
    return failure


def shrunk(check: Check, implementation: Implementation, failure: Failure) -> Failure:
    """The simplest failure that Hypothesis finds in the same family, at no higher an order."""
    from hypothesis import HealthCheck, Phase, Verbosity, find, settings
    from hypothesis.errors import HypothesisException

    supply, scope, (first, _) = check.supply, implementation.declaration.scope, failure
    if supply is None or first.family not in FAMILIES:
        return failure
    shape = shape_at(0, scope, supply.largest)
    best, budget = (
        _shortest(check, implementation, failure),
        _EFFORT * min(1, 4 * check.property.share) / first.order,
    )

    def build(choose: Any) -> Case:
        orders = range(scope.n_states or max(first.order - 1, 1), first.order + 1)
        chosen = chosen_shape(choose, shape, ("benign", first.family), orders)
        return supply.built(check.function, choose, chosen, scope, first.conventions)

    def fails(case: Case) -> bool:
        nonlocal best, budget
        outcome = judged(check.property.judge, implementation, case)
        if found := outcome.status == "failed" and not outcome.breakdown:
            best = min(best, (case, outcome), key=complexity)
        budget -= _length(case)
        if budget < 0 or outcome.breakdown:
            raise _Exhausted
        return found

    # Whatever bears on the search is set here, so that the user's own profile has no say.
    fixed = settings(
        backend="hypothesis",
        derandomize=False,
        max_examples=_SEARCHED,
        database=None,
        deadline=None,
        phases=(Phase.generate, Phase.shrink),
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    with _without_files(), suppress(_Exhausted, HypothesisException):
        find(built(build), fails, settings=fixed, random=random.Random(0))
    return best


def plain(value: Any) -> Any:
    """A number or a matrix for JSON, which has no infinity and no NaN."""
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, list):
        return [plain(entry) for entry in value]
    return value if math.isfinite(value) else str(value)


def _result(values: Values | str) -> Any:
    if isinstance(values, str):
        return values
    parts = [plain(M.item() if M.size == 1 == len(values) else np.atleast_2d(M)) for M in values]
    return parts[0] if len(parts) == 1 else parts


def counterexample(check: Check, implementation: Implementation, failure: Failure) -> Counterexample:
    case, outcome = failure
    inputs = {key: plain(value) for key, value in case.inputs.items()}
    target = implementation.source or "implementation"
    if outcome.breakdown and target.startswith(("'", '"')):
        # Replayed in pytest's own process, the case would end or block the whole run.
        target = f"Isolated({target})"
    wrapper = target.partition("(")[0]
    names = f"{wrapper}, assert_case" if wrapper in ("Worker", "Isolated") else "assert_case"
    # A case in other units is held to the tolerance of its base, so its test starts from that.
    given = case.base.inputs if isinstance(case, Rescaled) else case.inputs
    arguments = [target, repr(check.name), *(f"{key}={plain(value)!r}" for key, value in given.items())]
    arguments += [f"scaling={case.scaling}"] if isinstance(case, Rescaled) else []
    head = f"def test_{check.name.replace('.', '_')}():\n    from lqcert.conformance import {names}\n"
    lines = "".join(f"        {argument},\n" for argument in arguments)
    test = f"{head}\n    assert_case(\n{lines}    )\n"
    expected, obtained = _result(outcome.expected), _result(outcome.obtained)
    return Counterexample(inputs=inputs, expected=expected, obtained=obtained, test=test)
