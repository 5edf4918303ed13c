"""The properties, each judged on one case."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal, TypeAlias

import numpy as np

from lqcert.properties.answers import (
    PASS_MARK,
    SEARCH_MARK,
    SWAMPED,
    Answer,
    Case,
    Target,
    seen_through,
    shaped,
    size_of,
)
from lqcert.properties.implementations import (
    BreakdownError,
    Implementation,
    MalformedError,
    OutOfScopeError,
    RefusalError,
)
from lqcert.properties.invariants import broken
from lqcert.properties.signatures import Axis, Inputs, Quantity, Values
from lqcert.reference.arithmetic import Floats


@dataclass(frozen=True)
class Judgement:
    """`expected` and `obtained` are matrices or a sentence. A breakdown ends the check.

    `error` is relative. A failure is `shared` if the textbook method, on SciPy, is no better on that case.
    """

    status: Literal["passed", "failed", "inconclusive", "skipped"]
    reason: str = ""
    expected: Values | str = ""
    obtained: Values | str = ""
    ratio: float | None = None
    breakdown: bool = False
    error: float | None = None
    shared: bool = False
    cause: str = ""


Judge: TypeAlias = Callable[[Implementation, Case], Judgement]
PASSED, INCONCLUSIVE = Judgement("passed"), Judgement("inconclusive")
DECLINED = Judgement("skipped", "it reported them as not implemented")


def judged(judge: Judge, implementation: Implementation, case: Case) -> Judgement:
    """The judge's outcome, or the one that an error in the implementation means."""
    if not implementation.declaration.scope.admits(case.inputs, case.sizes):
        return Judgement("skipped", "they are outside its declared scope")
    try:
        return judge(implementation, case)
    except OutOfScopeError:
        return DECLINED
    except (RefusalError, MalformedError, BreakdownError) as error:
        expected = (case.function.has_one_answer and case.verified) or "an answer, or an error message"
        breakdown = isinstance(error, BreakdownError)
        return Judgement("failed", str(error), expected, "no answer", breakdown=breakdown)


def _answer(implementation: Implementation, case: Case, mark: float) -> Answer | None:
    """The answer, with room for the accuracy that is declared. None if the tolerance then swamps it."""
    declared = implementation.declaration
    if not (answer := case.answer(declared.scope.roundoff)):
        return None
    if accuracy := declared.accuracy.get(case.function.name):
        answer = Answer(answer.values, answer.target.within(accuracy, mark))
    return answer if mark * answer.target.relative_noise <= SWAMPED else None


def _after_value(judge: Callable[[Implementation, Case, Answer, Values], Judgement]) -> Judge:
    """One fault should fail one check, so these look only at cases whose value is right.

    A suite that has not judged the value does so on the same cases first.
    """

    def guarded(implementation: Implementation, case: Case) -> Judgement:
        answer = _answer(implementation, case, PASS_MARK)
        if answer is None:
            return Judgement("skipped", "rounding swamps their answer")
        wrong = Judgement("skipped", "its value is wrong on them already")
        try:
            first = _call(implementation, case, answer, case.inputs)
        except (RefusalError, MalformedError):
            return wrong
        right = answer.target.ratio(case.inputs, first) <= PASS_MARK
        return judge(implementation, case, answer, first) if right else wrong

    return guarded


def _call(implementation: Implementation, case: Case, answer: Answer, inputs: Inputs) -> Values:
    return shaped(implementation.call(case.function.name, inputs), case, answer.tolerance)


def _by_ratio(ratio: float, what: str, expected: Values | str, obtained: Values) -> Judgement:
    if ratio <= PASS_MARK:
        return Judgement("passed", ratio=ratio)
    reason = f"{what} is {ratio:.2g} times what rounding explains"
    reason = reason if ratio < math.inf else "the result is not finite"
    return Judgement("failed", reason, expected, obtained, ratio)


def correct_digits(error: float) -> int:
    return max(0, math.floor(-math.log10(max(error, 1e-16)))) if error < math.inf else 0


def _by_invariants(implementation: Implementation, case: Case) -> Judgement:
    """With no tolerance to judge by, a result must still have its invariants. An error is as good as any."""
    try:
        obtained = tuple(M.real for M in implementation.call(case.function.name, case.inputs))
    except RefusalError:
        return INCONCLUSIVE
    error = None
    if case.verified:
        obtained, view = shaped(obtained, case, 0), case.function.comparison.view
        with np.errstate(all="ignore"):
            error = Target(view, seen_through(view, case.inputs, case.verified), ()).error(
                case.inputs, obtained
            )
    if reason := broken(case, obtained, implementation.declaration.scope.roundoff):
        return Judgement("failed", reason, case.verified or "an error, or infinity", obtained, error=error)
    return replace(INCONCLUSIVE, error=error)


def _by_value(implementation: Implementation, case: Case, answer: Answer, mark: float) -> Judgement:
    returned = implementation.call(case.function.name, case.inputs)
    try:
        obtained = shaped(returned, case, answer.tolerance * mark / PASS_MARK)
    except MalformedError as problem:
        return Judgement("failed", str(problem), answer.values, tuple(M.real for M in returned))
    ratio, error = answer.target.ratio(case.inputs, obtained), answer.target.error(case.inputs, obtained)
    if ratio <= mark:
        return Judgement("passed", ratio=ratio, error=error)
    accuracy, digits = implementation.declaration.accuracy.get(case.function.name), correct_digits(error)
    right = f"{digits} digits are" if digits > 1 else f"{digits or 'no'} digit is"
    limit = f"it declares {accuracy:g}" if accuracy else f"that is {ratio:.2g} times what rounding explains"
    reason = f"the relative error is {error:.2g}, so {right} right; {limit}"
    reason = reason if ratio < math.inf else "the result is not finite"
    cause, (_, view, _, blame) = "", case.function.comparison
    if blame:
        wrong = [each > mark for each in answer.target.ratios(case.inputs, obtained)]
        where, cause = blame(wrong, answer.target.values, seen_through(view, case.inputs, obtained))
        reason = f"{where}; {reason}"
    return Judgement("failed", reason, answer.values, obtained, ratio, error=error, cause=cause)


def value(implementation: Implementation, case: Case) -> Judgement:
    if answer := _answer(implementation, case, PASS_MARK):
        return _by_value(implementation, case, answer, PASS_MARK)
    if case.answer(implementation.declaration.scope.roundoff):
        return Judgement("inconclusive", "The declared accuracy leaves no digit to test")
    return _by_invariants(implementation, case) if case.own else INCONCLUSIVE


def searched(implementation: Implementation, case: Case) -> Judgement:
    if answer := _answer(implementation, case, SEARCH_MARK):
        return _by_value(implementation, case, answer, SEARCH_MARK)
    return _by_invariants(implementation, case) if case.verified else INCONCLUSIVE


@_after_value
def residual(implementation: Implementation, case: Case, answer: Answer, first: Values) -> Judgement:
    if answer.residual is None:
        return Judgement("skipped", "it declares an accuracy, or a convention that changes the equation")
    return _by_ratio(answer.residual.ratio(case.inputs, first), "the residual", answer.values, first)


def _relabelled(M: Floats, axes: Sequence[Axis], shift: int) -> Floats:
    """Each axis but time rotated, with its first coordinate negated. This is exact, and keeps every norm."""
    for place, axis in enumerate(axes, -len(axes)):
        if axis not in ("time", "one"):
            M = np.roll(M, shift, axis=place)
            np.moveaxis(M, place, 0)[0] *= -1
    return M + 0.0


def _relabelled_call(case: Case, values: Values, shift: int) -> tuple[Inputs, Values]:
    """The inputs of a case and the results for it, both relabelled."""

    def moved(M: Floats, quantity: Quantity) -> Floats:
        return _relabelled(M, case.function.axes(quantity, case.conventions), shift)

    arrays = {name: moved(case.inputs[name], case.function.arguments[name]) for name in case.function.arrays}
    parts = zip(values, case.function.results, case.result_shapes, strict=False)
    return case.inputs | arrays, tuple(moved(M.reshape(shape), of).reshape(M.shape) for M, of, shape in parts)


@_after_value
def invariance(implementation: Implementation, case: Case, answer: Answer, first: Values) -> Judgement:
    inputs, expected = _relabelled_call(case, first, 1)
    inputs |= {key: np.asfortranarray(inputs[key]) for key in case.function.arrays}
    obtained = _call(implementation, case, answer, inputs)
    what = "with each axis rotated by one place and its first coordinate negated, the change in the result"
    return _by_ratio(answer.target.ratio(inputs, obtained, expected), what, expected, obtained)


@_after_value
def deterministic(implementation: Implementation, case: Case, answer: Answer, first: Values) -> Judgement:
    """The same call again; then a new one, after calls that differ from it a little in one argument each."""
    again = _call(implementation, case, answer, case.inputs)
    ratio = answer.target.ratio(case.inputs, again, first)
    outcome = _by_ratio(ratio, "the change on a second call", first, again)
    if outcome.status == "failed":
        return outcome
    relabelled, keys = _relabelled_call(case, first, -1), case.function.arrays
    nearly_one = 1 - 4 * math.sqrt(implementation.declaration.scope.roundoff)
    # The first round fools a cache that keeps everything. One that keeps a single entry is fooled only by
    # the call that fills it, so two problems then take turns to evict each other, with one key changed.
    rounds = [(relabelled, keys), *zip(cycle([(case.inputs, first), relabelled]), zip(keys))]
    for (inputs, expected), changed in rounds:
        for key in changed:
            with suppress(RefusalError, MalformedError, OutOfScopeError):
                implementation.call(case.function.name, inputs | {key: inputs[key] * nearly_one})
        obtained = _call(implementation, case, answer, inputs)
        what = f"after a call with a slightly different {' or '.join(changed)}, the error"
        outcome = _by_ratio(answer.target.ratio(inputs, obtained, expected), what, expected, obtained)
        if outcome.status == "failed":
            break
    return outcome


def pure(implementation: Implementation, case: Case) -> Judgement:
    """LAPACK overwrites only what is in column order, so both orders are tried."""
    for inputs, order in ((case.inputs, "C"), (_relabelled_call(case, (), 1)[0], "F")):
        with suppress(RefusalError, MalformedError):
            stored = {key: inputs[key].copy(order) for key in case.function.arrays}
            implementation.call(case.function.name, inputs | stored)
        if changed := ", ".join(implementation.modified):
            return Judgement("failed", f"it changed {changed}", "no change", f"a change in {changed}")
    return PASSED


def half_the_digits(implementation: Implementation, case: Case) -> Judgement:
    """For a well-conditioned problem on which the noise model, which follows a plain method, is swamped."""
    expected = case.verified
    assert expected
    tolerance = implementation.declaration.scope.roundoff**0.5 * size_of(expected)
    obtained = shaped(implementation.call(case.function.name, case.inputs), case, tolerance)
    if size_of([obtained[0] - expected[0]]) <= tolerance:
        return PASSED
    return Judgement("failed", "over half of the digits are wrong", expected, obtained)


def refuses(truth: str, *, above: float = math.inf) -> Judge:
    """An error passes, as does a result that is not finite, or is beyond `above` / the unit roundoff."""

    def judge(implementation: Implementation, case: Case) -> Judgement:
        try:
            obtained = tuple(M.real for M in implementation.call(case.function.name, case.inputs))
        except (RefusalError, MalformedError):
            return PASSED
        largest = max((np.abs(M).max(initial=0) for M in obtained), default=math.inf)
        if not largest < above / implementation.declaration.scope.roundoff:
            return PASSED
        return Judgement("failed", f"it gave a finite answer, but {truth}", "an error, or infinity", obtained)

    return judge


infinite = refuses("the true value is infinite")
