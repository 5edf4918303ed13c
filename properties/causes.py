"""The likely cause of wrong values: a slip that, made in the reference, gives every one of them."""

import math
import statistics
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, combinations
from typing import Any

import numpy as np

from lqcert.properties.answers import PASS_MARK, Case, size_of
from lqcert.properties.conventions import CONVENTIONS, PER_FUNCTION, formula_of, on_inputs
from lqcert.properties.formulas import FORMULAS, RESIDUALS, UP_TO_ROTATION, Formula, view_of
from lqcert.properties.functions import FUNCTIONS, WEIGHTS, Inputs, Values, matrix_keys
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.errors import NoSolutionError

Failure = tuple[Case, Values]

# A slip must explain all of an error but this share.
_UNEXPLAINED = 1e-3
_FLOAT32_ROUNDOFF = 2.0**-24
_CONFUSED = {
    "lyapunov": ("discrete_lyapunov",),
    "discrete_lyapunov": ("lyapunov",),
    "riccati": ("discrete_riccati",),
    "discrete_riccati": ("riccati",),
    "kalman_gain": ("discrete_predictor_gain", "discrete_filter_gain"),
    "discrete_predictor_gain": ("discrete_filter_gain", "kalman_gain"),
    "discrete_filter_gain": ("discrete_predictor_gain", "kalman_gain"),
    "lqr_gain": ("discrete_lqr_gain",),
    "discrete_lqr_gain": ("lqr_gain",),
}


def _slips(function: str, declared: tuple[str, ...] = ()) -> Iterator[tuple[str, Formula]]:
    """Each slip in words, with the formula that makes it. The most specific come first."""
    for name, convention in CONVENTIONS.items():
        if function in convention.functions and name not in declared:
            yield _in_words(function, [name]), formula_of(function, (*declared, name))
    formula = formula_of(function, declared)
    for other in _CONFUSED.get(function, ()):
        yield f"it computes {other} instead", FORMULAS[other]
    if function in UP_TO_ROTATION:
        yield "it returns the filter that it was given", lambda _, x: [x["A_K"], x["B_K"], x["C_K"]]
    for words, change in _misread_inputs(FUNCTIONS[function].keys):
        yield words, on_inputs(change)(formula)


def _combined_conventions(function: str, declared: tuple[str, ...]) -> Iterator[tuple[str, Formula]]:
    """Code that follows another text often differs in several ways at once."""
    names = [
        name
        for name, convention in CONVENTIONS.items()
        if function in convention.functions and name not in (*declared, "halved", "doubled")
    ]
    for size in range(2, len(names) + 1):
        for group in combinations(names, size):
            yield _in_words(function, group), formula_of(function, (*declared, *group))


def _in_words(function: str, names: Sequence[str]) -> str:
    entries = ", ".join(f'"{function}:{name}"' if name in PER_FUNCTION else f'"{name}"' for name in names)
    differences = "; and ".join(CONVENTIONS[name].description for name in names)
    return f"{differences}. If that is meant, declare the convention{'s' * (len(names) > 1)} {entries}"


def _misread_inputs(keys: tuple[str, ...]) -> Iterator[tuple[str, Callable[[Inputs], Inputs]]]:
    def replaced(key: str, change: Callable[[Any], Any]) -> Callable[[Inputs], Inputs]:
        return lambda inputs: {key: change(inputs[key])}

    for key in keys:
        if key in ("A", "A_K"):
            yield f"{key} is transposed", replaced(key, np.transpose)
        if key in (*WEIGHTS, "G"):
            yield f"{key} is ignored, and taken as the identity", replaced(key, lambda M: np.eye(*M.shape))
        if key in WEIGHTS:
            yield f"only the diagonal of {key} is used", replaced(key, lambda M: np.diag(M.diagonal()))
            yield f"{key} is inverted", replaced(key, np.linalg.inv)
            yield f"{key} is squared, as a standard deviation would be", replaced(key, lambda M: M @ M)
        if key in (*WEIGHTS, "lam"):
            yield f"the term with {key} is missing", replaced(key, lambda M: 0 * M)
        if key == "step":
            yield (
                "the step is halved, or the gradient lacks a factor of 2",
                replaced(key, lambda step: step / 2),
            )
            yield "the step is doubled", replaced(key, lambda step: step * 2)
            yield "it steps along the gradient, not against it", replaced(key, lambda step: -step)
        if key in ("steps", "horizon"):
            yield f"{key} is one too many", replaced(key, lambda count: count + 1)
            yield f"{key} is one too few", replaced(key, lambda count: max(count - 1, 0))
        if key == "initial_states":
            yield "only the first initial state is used", replaced(key, lambda M: M[:1])
            yield "only the last initial state is used", replaced(key, lambda M: M[-1:])
            yield "the initial states are taken as the identity", replaced(key, lambda M: np.eye(M.shape[1]))


def _with_slip(formula: Formula, case: Case) -> Values | None:
    """Empty where the slip leaves no solution; None where it cannot be made, as when shapes disagree."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return tuple(formula(FLOAT64, case.inputs))
    except NoSolutionError:
        return ()
    except (ArithmeticError, ValueError):
        return None


def _distance(case: Case, first: Values, second: Values) -> float:
    if [M.shape for M in first] != [M.shape for M in second]:
        return math.inf
    view = view_of(case.function)
    pairs = zip(view(FLOAT64, case.inputs, first), view(FLOAT64, case.inputs, second), strict=True)
    distance = size_of([M - N for M, N in pairs])
    return distance if math.isfinite(distance) else math.inf


def revealed_slips(case: Case, roundoff: float) -> list[str]:
    """The slips that this case would show."""
    answer = case.answer(roundoff)
    return [
        words.partition(". ")[0]
        for words, formula in _slips(case.function, case.conventions)
        if answer
        and (slipped := _with_slip(formula, case))
        and not _explains(answer.values, (case, slipped), roundoff)
    ]


def _explains(candidate: Values | None, failure: Failure, roundoff: float) -> bool:
    case, obtained = failure
    answer = case.answer(roundoff)
    if candidate is None or answer is None:
        return False
    error = _distance(case, obtained, answer.values)
    error = error if error < math.inf else size_of(answer.values)
    allowed = _UNEXPLAINED * error + PASS_MARK * math.hypot(*answer.yardstick.noise)
    return _distance(case, obtained, candidate) <= allowed


def _fits(formula: Formula, failures: Sequence[Failure], roundoff: float) -> bool:
    """A slip that makes a case unstable leaves any answer possible, so such cases say nothing."""
    explained = 0
    for failure in failures:
        candidate = _with_slip(formula, failure[0])
        if candidate is None or (candidate and math.isfinite(size_of(candidate))):
            if not _explains(candidate, failure, roundoff):
                return False
            explained += 1
    return 2 * explained > len(failures)


def likely_cause(failures: Sequence[Failure], roundoff: float) -> str | None:
    """For failed cases of one function, each with what was obtained."""
    with np.errstate(all="ignore"):
        failures = [failure for failure in failures if math.isfinite(size_of(failure[1]))]
        if not failures:
            return None
        first = failures[0][0]
        place = first.function, first.conventions
        if _fits(formula_of(*place), failures, roundoff):
            # SciPy, on which slips are tried, errs alike here, so any slip without effect would fit.
            return None
        for words, formula in chain(_slips(*place), _combined_conventions(*place)):
            if _fits(formula, failures, roundoff):
                return words
        if any(
            [M.shape for M in obtained] != [M.shape for M in case.verified or ()]
            for case, obtained in failures
        ):
            return None
        return _from_the_errors(failures, roundoff)


def _from_the_errors(failures: Sequence[Failure], roundoff: float) -> str | None:
    function = failures[0][0].function
    names = FUNCTIONS[function].results
    answers = [answer for case, _ in failures if (answer := case.answer(roundoff))]

    def always(change: Callable[[Values], Values]) -> bool:
        pairs = zip(answers, failures, strict=True)
        return all(_explains(change(answer.values), failure, roundoff) for answer, failure in pairs)

    if function in ("riccati", "discrete_riccati") and all(map(_is_another_root, failures)):
        return "it returns a root of the Riccati equation that is not the stabilising one"
    # The best-conditioned case gives the factor most exactly.
    best = min(
        range(len(answers)),
        key=lambda i: answers[i].yardstick.relative_noise if size_of(answers[i].values) else 1,
    )
    size = size_of(answers[best].values)
    factor = (
        sum(np.vdot(M / size, N / size) for M, N in zip(answers[best].values, failures[best][1], strict=True))
        if size
        else 1
    )
    if len(failures) > 2 and always(lambda values: tuple(M * factor for M in values)):
        shown = (
            f"1 {'+' if factor > 1 else '−'} {abs(factor - 1):.2g}"
            if abs(factor - 1) < 1e-3
            else f"{factor:.6g}"
        )
        return f"every result is too large or small by the same factor, {shown}"
    if len(names) > 1 and function not in UP_TO_ROTATION and (words := _wrong_block(failures, names, always)):
        return words
    ratios = [
        answer.yardstick.ratio(case.inputs, obtained)
        for answer, (case, obtained) in zip(answers, failures, strict=True)
    ]
    scale = _FLOAT32_ROUNDOFF / roundoff
    if (
        len(failures) > 2
        and max(ratios) <= PASS_MARK * scale
        and 1e-3 < statistics.median(ratios) / scale < 3
    ):
        return 'the errors are those of float32. If that is meant, declare the dtype "float32"'
    return None


def _wrong_block(
    failures: Sequence[Failure], names: Sequence[str], always: Callable[..., bool]
) -> str | None:
    changes: dict[str, Callable[[Any], Any]] = {
        "is missing: it is zero": np.zeros_like,
        "has the opposite sign": np.negative,
        "is transposed": np.transpose,
        "lacks a factor of 2": lambda M: M / 2,
        "has an extra factor of 2": lambda M: M * 2,
    }
    for i, name in enumerate(names):
        for words, change in changes.items():
            if always(lambda values, i=i, change=change: (*values[:i], change(values[i]), *values[i + 1 :])):
                return f"{name} {words}"
    for i, name in enumerate(names):
        blocks = iter([obtained[i] for _, obtained in failures])
        if always(lambda values, i=i, blocks=blocks: (*values[:i], next(blocks), *values[i + 1 :])):
            return f"only {name} is wrong; a term of it may be missing"
    return None


def _is_another_root(failure: Failure) -> bool:
    case, (P,) = failure
    residual = RESIDUALS[case.function](FLOAT64, case.inputs, [P])
    data = size_of([case.inputs[key] for key in matrix_keys(case.inputs)])
    error = _distance(case, (P,), case.verified or ())
    size = size_of([P])
    return size_of(residual) < 1e-9 * data * (1 + size) * (1 + size) and error > 1e-3 * size
