"""How runs are compared step by step, and the properties that only filters have."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from lqcert.properties import judges
from lqcert.properties.answers import PASS_MARK, Case, seen_through, shaped
from lqcert.properties.definitions import ENTRIES, Comparison
from lqcert.properties.implementations import Implementation, OutOfScopeError, RefusalError
from lqcert.properties.judges import INCONCLUSIVE, PASSED, Judgement
from lqcert.properties.signatures import Inputs, Values
from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Balls, Floats, Matrix
from lqcert.reference.arithmetic.noise import frobenius
from lqcert.reference.equations.solvers import discrete_riccati
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.recursive.estimates import Estimate
from lqcert.reference.recursive.filtering import update

# A drift has grown by the first factor in all, and by less than the second in its last step.
_GROWTH, _LEAP = 20, 100
_SETTLED = 10
# A form loses digits if its error is this many times that of the better ones.
_WORSE = 30
_DRIFT = (
    "the covariance is not kept symmetric, and the skew part of its rounding error grows at each step. "
    "Replace P by (P + Pᵀ) / 2 after each update, or use Joseph's form"
)
_CANCELS = (
    "the short form of the update, P − L C P, cancels when the prior is much wider than the sensor's noise. "
    "Use Joseph's form, (I − L C) P (I − L C)ᵀ + L W2 Lᵀ, or a square-root or UD filter"
)


def _steps(arithmetic: Arithmetic, inputs: Inputs, values: Sequence[Matrix]) -> list[Matrix]:
    means, covariances = values
    length, n = means.shape
    return [M for t in range(length) for M in (means[t : t + 1, :], covariances[t * n : (t + 1) * n, :])]


def _first_wrong(wrong: list[bool], expected: Values, obtained: Values, *, backward: bool) -> tuple[str, str]:
    times = np.flatnonzero(np.reshape(wrong, (-1, 2)).any(axis=1))
    t = times[-1 if backward else 0]
    P, truth = obtained[2 * t + 1], expected[2 * t + 1]
    what = " and ".join(
        name for name, bad in zip(("mean", "covariance"), wrong[2 * t :], strict=False) if bad
    )
    words = f"the first step that goes wrong{' in the backward pass' * backward} is step {t}, in its {what}"
    if not math.isfinite(error := frobenius(P - truth)):
        return words, ""
    if frobenius(P - P.T) > error / 2 and _has_grown(
        expected[1 : 2 * t + 2 : 2], obtained[1 : 2 * t + 2 : 2]
    ):
        return f"{words}, and P is no longer symmetric", _DRIFT
    indefinite = wrong[2 * t + 1] and np.linalg.eigvalsh(P + P.T)[0] < -error / 100
    return f"{words}{', and P is not semidefinite' * bool(indefinite)}", ""


def _has_grown(expected: Values, obtained: Values) -> bool:
    """Whether the last skew part crept up from rounding. That of a slip leaps."""
    skews = [
        frobenius(P - P.T) / (frobenius(truth) or 1) for truth, P in zip(expected, obtained, strict=True)
    ]
    return len(skews) > 3 and _GROWTH * max(skews[:2]) < skews[-1] < _LEAP * skews[-2]


def _wrong_part(wrong: list[bool], expected: Values, obtained: Values) -> tuple[str, str]:
    return "both x and P are wrong" if all(wrong) else f"only {'xP'[wrong[1]]} is wrong", ""


STEPS = Comparison("steps", _steps, blame=partial(_first_wrong, backward=False))
STEPS_BACKWARD = STEPS._replace(blame=partial(_first_wrong, backward=True))
PARTS = ENTRIES._replace(blame=_wrong_part)


def singular(implementation: Implementation, case: Case) -> Judgement:
    """Code that factors its covariances may say that it cannot, but must not be silently wrong."""
    try:
        return judges.value(implementation, case)
    except RefusalError as error:
        raise OutOfScopeError from error


def _steady_covariance(inputs: Inputs) -> Floats:
    balls = Balls(128)
    P = discrete_riccati(inputs["A"].T, inputs["C"].T, inputs["W1"], inputs["W2"], balls)
    C, W2, x = (balls.matrix(inputs[key]) for key in ("C", "W2", "x0"))
    return FLOAT64.matrix(update(Estimate(balls, x, P), C, W2, C @ x)[0].covariance)


def steady_state(implementation: Implementation, case: Case) -> Judgement:
    answer = case.answer(implementation.declaration.scope.roundoff)
    if answer is None:
        return Judgement("skipped", "rounding swamps their answer")
    unsettled, noise = Judgement("skipped", "the true filter has not settled"), answer.target.noise[-1]
    try:
        steady = _steady_covariance(case.inputs)
    except (NoSolutionError, PrecisionError):
        return unsettled
    if frobenius(answer.target.values[-1] - steady) > _SETTLED * noise:
        return unsettled
    last = shaped(implementation.call(case.function.name, case.inputs), case, answer.tolerance)[1][
        -case.order :
    ]
    if frobenius(last - steady) <= (PASS_MARK + _SETTLED) * noise:
        return PASSED
    off = frobenius(last - steady) / frobenius(steady)
    reason = f"the last covariance has a relative error of {off:.2g} from that of the Riccati equation"
    return Judgement("failed", reason, (steady,), (last,))


def digits(implementation: Implementation, case: Case) -> Judgement:
    """Each entry of a covariance is measured in its own standard deviations, so that small ones count.

    Where a variance shrinks by the factor r, the short form loses the digits of r, a square-root form half of
    them, and Joseph's form often none. The standard is the worse of the last two.
    """
    if not case.verified:
        return INCONCLUSIVE
    function, inputs, roundoff = case.function, case.inputs, implementation.declaration.scope.roundoff

    def covariances(values: Sequence[Matrix]) -> Floats:
        return np.array(
            seen_through(function.comparison.view, inputs, tuple(map(FLOAT64.matrix, values)))[1::2]
        )

    truth = covariances(case.verified)
    deviations = np.sqrt(truth.diagonal(axis1=1, axis2=2))

    def errors(values: Sequence[Matrix]) -> Floats:
        relative = np.abs(covariances(values) - truth) / deviations[:, None] / deviations[:, :, None]
        return np.maximum(np.nan_to_num(relative, nan=1).max(axis=(1, 2)), 2.0**-53)

    with np.errstate(all="ignore"):
        joseph = errors(function.formula_under(case.conventions)(FLOAT64, inputs)) * (roundoff * 2.0**53)
        root = roundoff * np.sqrt(inputs["P0" if "P0" in inputs else "P"].max()) / deviations.min(axis=1)
        allowed = _WORSE * np.maximum.accumulate(np.maximum(joseph, root))
        if not allowed[0] < 0.1:
            return Judgement("skipped", "every form loses most digits on them")
        obtained = shaped(implementation.call(function.name, inputs), case, 0)
        found = errors(obtained)
    for t in np.flatnonzero((found > allowed) & (allowed < 0.1)):
        kept, best = (judges.correct_digits(error[t]) for error in (found, joseph))
        where = f"the covariance of step {t}" if "P0" in inputs else "P"
        reason = f"{where} has {kept} correct digit{'s' * (kept != 1)}, where Joseph's form keeps {best}"
        return Judgement("failed", reason, case.verified, obtained, cause=_CANCELS)
    return PASSED
