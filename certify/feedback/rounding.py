"""What it costs to round a policy for deployment."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TypeVar

import numpy as np

from lqcert.certify.findings import Finding, NotApplicable, proved, refuted
from lqcert.certify.rules import ClaimRule, ValueRule
from lqcert.certify.values import Value, about
from lqcert.certify.work import System, Work, per_case
from lqcert.formats.numbers import Data
from lqcert.reference.arithmetic import Matrix
from lqcert.reference.problems.problem import Part

Policy = TypeVar("Policy", bound=Part)
Rounding = Callable[[Fraction], Fraction]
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


class _Overflow(NotApplicable):
    """It refutes the claim, and leaves no gap to enclose."""


def _as_stored(policy: Part) -> dict[str, Data]:
    """The matrices, and a gain with the sign that it was given with."""
    given = policy.matrices() | policy.entries()
    return {key: given[key] for key in policy.MATRICES}


def _fixed_point(work: Work[object, Part]) -> Rounding:
    if (name := work.settings.fixed_point) is None:
        raise NotApplicable("No format was given; add one, as in --fixed-point Q4.12.")
    whole, fractional = map(int, name[1:].split("."))

    def width(entry: float | Fraction) -> int:
        """The bits of its two's complement."""
        steps = round(Fraction(entry) * 2**fractional)
        return (steps if steps >= 0 else ~steps).bit_length() + 1

    entries = [(key, *item) for key, M in _as_stored(work.policy).items() for item in np.ndenumerate(M)]
    key, (i, j), widest = max(entries, key=lambda item: width(item[2]))
    if width(widest) > whole + fractional:
        raise _Overflow(
            f"Row {i + 1}, column {j + 1} of {key}, about {about(Fraction(widest))}, overflows {name}, which "
            f"holds −{2 ** (whole - 1)} up to just under {2 ** (whole - 1)}. "
            f"Q{width(widest) - fractional}.{fractional} holds every entry."
        )
    return lambda entry: Fraction(round(entry * 2**fractional), 2**fractional)


def _decimals(work: Work[object, Part]) -> Rounding:
    if (places := work.settings.decimals) is None:
        raise NotApplicable("No number of decimals was given; add --decimals N.")
    return lambda entry: round(entry, places)


# By the ending of the names of its claim and its value: each format in words, and how to round to it.
_FORMATS: dict[str, tuple[str, Callable[[Work[object, Part]], Rounding]]] = {
    "float32": ("float32", lambda work: nearest_float32),
    "rounded": ("the given decimals", _decimals),
    "fixed_point": ("the given fixed-point format", _fixed_point),
}


@per_case
def _rounded_policy(work: Work[object, Policy], ending: str) -> Policy:
    nearest = _FORMATS[ending][1](work)
    entrywise = np.frompyfunc(lambda entry: nearest(Fraction(entry)), 1, 1)

    def rounded(M: Data) -> Data:
        if nearest is nearest_float32 and M.dtype == np.float64 and np.abs(M).max() < _FLOAT32_OVERFLOW / 2:
            return M.astype(np.float32).astype(np.float64)
        return entrywise(M)

    matrices = {key: rounded(M) for key, M in _as_stored(work.policy).items()}
    return type(work.policy)(**vars(work.policy) | matrices)


def _rounded(work: Work[System, Policy], ending: str) -> Work[System, Policy]:
    return work.with_policy(_rounded_policy(work, ending), f"optimal_{ending}")


def rounding_claims(
    optimal: Callable[[Work[System, Policy]], Finding], *, default: bool
) -> tuple[ClaimRule[System, Policy], ...]:
    """The subject's own `optimal`, for the rounded policy. `default` is whether float32 is tried unasked."""

    def prove(ending: str, work: Work[System, Policy]) -> Finding:
        try:
            return replace(optimal(_rounded(work, ending)), values={})
        except _Overflow as overflow:
            return refuted(str(overflow))

    return tuple(
        ClaimRule(
            f"optimal_{ending}",
            f"In the units given, it is still optimal when rounded to {words}.",
            partial(prove, ending),
            default and ending == "float32",
        )
        for ending, (words, _) in _FORMATS.items()
    )


def rounding_values(gap: Callable[[Work[System, Policy]], Value]) -> tuple[ValueRule[System, Policy], ...]:
    def rule(ending: str) -> ValueRule[System, Policy]:
        return ValueRule(f"gap_{ending}", f"optimal_{ending}", lambda work: gap(_rounded(work, ending)))

    return tuple(map(rule, _FORMATS))


def rounded_stability_claim(
    matrix_of: Callable[[Work[System, Policy]], Matrix],
) -> ClaimRule[System, Policy]:
    """`matrix_of` gives the exact state matrix that the policy must keep stable."""

    def prove(work: Work[System, Policy]) -> Finding:
        given = {"rounded": work.settings.decimals, "fixed_point": work.settings.fixed_point}
        if not (endings := [ending for ending, setting in given.items() if setting is not None]):
            raise NotApplicable("No format was given; add --decimals N or --fixed-point Qm.n.")
        for ending in endings:
            try:
                F = work.balls.matrix(matrix_of(_rounded(work, ending)))
            except _Overflow as overflow:
                return refuted(str(overflow))
            if not work.balls.dynamics(F, work.case.problem.system.discrete).stable:
                return refuted(
                    f"Rounded to {_FORMATS[ending][0]}, it is not stable.", remedy="Keep more digits."
                )
        return proved("Every entry fits, and every pole is still stable.")

    statement = "In the units given, it fits the format asked for, and stays stable."
    return ClaimRule("stable_rounded", statement, prove, default=False, quality="safe to round")
