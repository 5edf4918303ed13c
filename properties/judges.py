"""The properties, each judged on one case."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from typing import Any, Literal, TypeAlias

import numpy as np

from lqcert.properties.answers import PASS_MARK, Answer, Case, shaped
from lqcert.properties.functions import (
    FUNCTIONS,
    NUMBER,
    BreakdownError,
    Implementation,
    Inputs,
    MalformedError,
    OutOfScopeError,
    RefusalError,
    Values,
    matrix_keys,
)
from lqcert.reference.arithmetic.approx_schur import Floats


@dataclass(frozen=True)
class Outcome:
    """`expected` and `obtained` are matrices or a sentence. A breakdown ends the check."""

    status: Literal["passed", "failed", "inconclusive", "skipped"]
    reason: str = ""
    expected: Values | str = ""
    obtained: Values | str = ""
    ratio: float | None = None
    breakdown: bool = False


Judge: TypeAlias = Callable[[Implementation, Case], Outcome]
PASSED, INCONCLUSIVE = Outcome("passed"), Outcome("inconclusive")
DECLINED = Outcome("skipped", "it reported them as not implemented")


def judged(judge: Judge, implementation: Implementation, case: Case) -> Outcome:
    """The judge's outcome, or the one that an error in the implementation means."""
    if not implementation.declaration.scope.admits(case.inputs):
        return Outcome("skipped", "they are outside its declared scope")
    try:
        return judge(implementation, case)
    except OutOfScopeError:
        return DECLINED
    except (RefusalError, MalformedError, BreakdownError) as error:
        expected = (case.function != "irpg" and case.verified) or "an answer, or an error message"
        return Outcome(
            "failed", str(error), expected, "no answer", breakdown=isinstance(error, BreakdownError)
        )


def _after_value(judge: Callable[[Implementation, Case, Answer, Values], Outcome]) -> Judge:
    """One fault should fail one check, so these look only at cases whose value is right.

    A suite that has not judged the value does so on the same cases first.
    """

    def guarded(implementation: Implementation, case: Case) -> Outcome:
        answer = case.answer(implementation.declaration.scope.roundoff)
        if answer is None:
            return Outcome("skipped", "rounding swamps their answer")
        wrong = Outcome("skipped", "its value is wrong on them already")
        try:
            first = _call(implementation, case, answer, case.inputs)
        except (RefusalError, MalformedError):
            return wrong
        right = answer.yardstick.ratio(case.inputs, first) <= PASS_MARK
        return judge(implementation, case, answer, first) if right else wrong

    return guarded


def _call(implementation: Implementation, case: Case, answer: Answer, inputs: Inputs) -> Values:
    return _shaped(implementation.call(case.function, inputs), case, answer)


def _shaped(returned: Values, case: Case, answer: Answer) -> Values:
    return shaped(returned, answer.values, FUNCTIONS[case.function].results, answer.tolerance)


def _by_ratio(ratio: float, what: str, expected: Values | str, obtained: Values) -> Outcome:
    if ratio <= PASS_MARK:
        return Outcome("passed", ratio=ratio)
    reason = (
        f"{what} is {ratio:.2g} times what rounding explains"
        if ratio < math.inf
        else "the result is not finite"
    )
    return Outcome("failed", reason, expected, obtained, ratio)


def _sign(implementation: Implementation, case: Case) -> Outcome:
    """With no answer to compare with, a cost or the trace of a covariance still cannot be negative."""
    try:
        obtained = tuple(M.real for M in implementation.call(case.function, case.inputs))
    except RefusalError:
        return INCONCLUSIVE
    names = FUNCTIONS[case.function].results
    if case.verified:
        obtained = shaped(obtained, case.verified, names, 0)
    # A Lyapunov equation may have an indefinite W, or an unstable A.
    if names in (NUMBER, ("P",)) or (names == ("X",) and case.verified):
        sign = -1 if "negated" in case.conventions else 1
        trace = float(np.trace(np.atleast_2d(obtained[0])).sum())
        if sign * trace < 0 and not (case.verified and sign * np.trace(case.verified[0]) <= 0):
            reason = f"it gave {trace:.3g} for a trace that must be {'positive' if sign > 0 else 'negative'}"
            return Outcome("failed", reason, case.verified or "an error, or infinity", obtained)
    return INCONCLUSIVE


def value(implementation: Implementation, case: Case) -> Outcome:
    answer = case.answer(implementation.declaration.scope.roundoff)
    if answer is None:
        return _sign(implementation, case) if case.own else INCONCLUSIVE
    returned = implementation.call(case.function, case.inputs)
    try:
        obtained = _shaped(returned, case, answer)
    except MalformedError as error:
        return Outcome("failed", str(error), answer.values, tuple(M.real for M in returned))
    return _by_ratio(answer.yardstick.ratio(case.inputs, obtained), "the error", answer.values, obtained)


@_after_value
def residual(implementation: Implementation, case: Case, answer: Answer, first: Values) -> Outcome:
    if answer.residual is None:
        return Outcome("skipped", "a declared convention changes the equation")
    return _by_ratio(answer.residual.ratio(case.inputs, first), "the residual", answer.values, first)


def _relabelled(M: Floats, shift: int) -> Floats:
    """Each axis rotated, with its first coordinate negated. This is exact, and keeps every norm."""
    M = np.roll(M, (shift, shift), axis=(0, 1))
    M[0] *= -1
    M[:, 0] *= -1
    return M + 0.0


def _relabelled_inputs(inputs: Inputs, shift: int) -> Inputs:
    return inputs | {key: _relabelled(inputs[key], shift) for key in matrix_keys(inputs)}


@_after_value
def invariance(implementation: Implementation, case: Case, answer: Answer, first: Values) -> Outcome:
    inputs = _relabelled_inputs(case.inputs, 1)
    inputs |= {key: np.asfortranarray(inputs[key]) for key in matrix_keys(inputs)}
    expected, obtained = tuple(_relabelled(M, 1) for M in first), _call(implementation, case, answer, inputs)
    what = "with each axis rotated by one place and its first coordinate negated, the change in the result"
    return _by_ratio(answer.yardstick.ratio(inputs, obtained, expected), what, expected, obtained)


@_after_value
def deterministic(implementation: Implementation, case: Case, answer: Answer, first: Values) -> Outcome:
    """The same call again; then a new one, after calls that differ from it a little in one argument each."""
    again = _call(implementation, case, answer, case.inputs)
    outcome = _by_ratio(
        answer.yardstick.ratio(case.inputs, again, first), "the change on a second call", first, again
    )
    if outcome.status == "failed":
        return outcome
    inputs, keys = _relabelled_inputs(case.inputs, -1), matrix_keys(case.inputs)
    nearly_one = 1 - 4 * math.sqrt(implementation.declaration.scope.roundoff)
    relabelled = inputs, tuple(_relabelled(M, -1) for M in first)
    # The first round fools a cache that keeps everything. One that keeps a single entry is fooled only by
    # the call that fills it, so two problems then take turns to evict each other, with one key changed.
    rounds = [(relabelled, keys), *zip(cycle([(case.inputs, first), relabelled]), zip(keys))]
    for (inputs, expected), changed in rounds:
        for key in changed:
            with suppress(RefusalError, MalformedError, OutOfScopeError):
                implementation.call(case.function, inputs | {key: inputs[key] * nearly_one})
        obtained = _call(implementation, case, answer, inputs)
        what = f"after a call with a slightly different {' or '.join(changed)}, the error"
        outcome = _by_ratio(answer.yardstick.ratio(inputs, obtained, expected), what, expected, obtained)
        if outcome.status == "failed":
            break
    return outcome


def pure(implementation: Implementation, case: Case) -> Outcome:
    """LAPACK overwrites only what is in column order, so both orders are tried."""
    for inputs, order in ((case.inputs, "C"), (_relabelled_inputs(case.inputs, 1), "F")):
        with suppress(RefusalError, MalformedError):
            stored = {key: inputs[key].copy(order) for key in matrix_keys(inputs)}
            implementation.call(case.function, inputs | stored)
        if changed := ", ".join(implementation.modified):
            return Outcome("failed", f"it changed {changed}", "no change", f"a change in {changed}")
    return PASSED


def refuses(truth: str, *, above: float = math.inf) -> Judge:
    """An error passes, as does a result that is not finite, or is beyond `above` / the unit roundoff."""

    def judge(implementation: Implementation, case: Case) -> Outcome:
        try:
            obtained = tuple(M.real for M in implementation.call(case.function, case.inputs))
        except (RefusalError, MalformedError):
            return PASSED
        largest: Any = max((np.abs(M).max(initial=0) for M in obtained), default=math.inf)
        if not largest < above / implementation.declaration.scope.roundoff:
            return PASSED
        return Outcome("failed", f"it gave a finite answer, but {truth}", "an error, or infinity", obtained)

    return judge
