"""What it costs to round a policy for deployment."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TypeVar

import numpy as np

from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.rules import ClaimRule, ValueRule
from lqcert.certify.values import Value
from lqcert.certify.work import System, Work, per_case
from lqcert.reference.problems.problem import Part

Policy = TypeVar("Policy", bound=Part)
_FLOAT32_BITS = 24
_FLOAT32_LEAST_EXPONENT = -149
_FLOAT32_OVERFLOW = 2**128


def nearest_float32(number: Fraction) -> Fraction:
    """Rounded once, ties to even; going through float64 would round twice."""
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    if abs(number) >= Fraction(2) ** exponent:
        exponent += 1
    unit = Fraction(2) ** max(exponent - _FLOAT32_BITS, _FLOAT32_LEAST_EXPONENT)
    rounded = round(number / unit) * unit
    if abs(rounded) >= _FLOAT32_OVERFLOW:
        raise NotApplicable("An entry is beyond the range of float32.")
    return rounded


@per_case
def _rounded_policy(work: Work[object, Policy], claim: str) -> Policy:
    decimals = work.settings.decimals
    if claim == "optimal_rounded" and decimals is None:
        raise NotApplicable("No number of decimals was given; add --decimals N.")
    nearest = partial(round, ndigits=decimals) if claim == "optimal_rounded" else nearest_float32
    entrywise = np.frompyfunc(lambda entry: nearest(Fraction(entry)), 1, 1)
    given = work.policy.matrices() | work.policy.entries()  # a gain with the sign that it is stored with
    matrices = {key: entrywise(given[key]) for key in work.policy.MATRICES}
    return type(work.policy)(**vars(work.policy) | matrices)


def _rounded(work: Work[System, Policy], claim: str) -> Work[System, Policy]:
    return work.with_policy(_rounded_policy(work, claim), claim)


def rounding_claims(
    optimal: Callable[[Work[System, Policy]], Finding], *, default: bool
) -> tuple[ClaimRule[System, Policy], ...]:
    """The subject's own `optimal`, for the rounded policy. `default` is whether float32 is tried unasked."""

    def rule(name: str, target: str, default: bool) -> ClaimRule[System, Policy]:
        statement = f"In the units given, it is still optimal when rounded to {target}."
        return ClaimRule(
            name, statement, lambda work: replace(optimal(_rounded(work, name)), values={}), default
        )

    return rule("optimal_float32", "float32", default), rule("optimal_rounded", "the given decimals", False)


def rounding_values(gap: Callable[[Work[System, Policy]], Value]) -> tuple[ValueRule[System, Policy], ...]:
    def rule(name: str, claim: str) -> ValueRule[System, Policy]:
        return ValueRule(name, claim, lambda work: gap(_rounded(work, claim)))

    return rule("gap_float32", "optimal_float32"), rule("gap_rounded", "optimal_rounded")
