"""What it costs to round a filter or gain for deployment."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from lqcert.certify.estimation import optimality
from lqcert.certify.findings import Finding, NotApplicable
from lqcert.certify.values import Value
from lqcert.certify.work import Work, per_case
from lqcert.reference.problems import Filter, Gain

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
def _rounded(work: Work, to_decimals: bool) -> Filter | Gain:
    decimals = work.settings.decimals
    if to_decimals and decimals is None:
        raise NotApplicable("No number of decimals was given; add --decimals N.")

    def entry(value: Any) -> Fraction:
        return round(Fraction(value), decimals) if to_decimals else nearest_float32(Fraction(value))  # type: ignore[return-value]

    matrices = {key: np.frompyfunc(entry, 1, 1)(M) for key, M in work.policy.matrices().items()}
    return Filter(**matrices) if isinstance(work.policy, Filter) else Gain(matrices["L"], work.policy.form)


def optimal_when_rounded(work: Work, *, to_decimals: bool) -> Finding:
    return replace(optimality.optimal(work, _rounded(work, to_decimals)), values={})


def gap_when_rounded(work: Work, *, to_decimals: bool) -> Value:
    return optimality.gap(work, _rounded(work, to_decimals))
