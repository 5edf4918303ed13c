"""The likely cause of wrong values: a slip that, made in the reference, gives every one of them."""

import math
import statistics
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, combinations
from typing import Any

import numpy as np

from lqcert.properties.answers import PASS_MARK, Case, seen_through, size_of
from lqcert.properties.conventions import OF_RESULTS, Formula, slips_in
from lqcert.properties.definitions import Definition
from lqcert.properties.signatures import Values
from lqcert.reference.arithmetic import FLOAT64
from lqcert.reference.errors import NoSolutionError

Failure = tuple[Case, Values]

# A slip must explain all of an error but this share.
_UNEXPLAINED = 1e-3
# So many matches are no accident, however many other cases the slip makes unstable.
_ENOUGH = 3
_FLOAT32_ROUNDOFF = 2.0**-24


def _slips(function: Definition, declared: tuple[str, ...]) -> Iterator[tuple[str, Formula]]:
    """Each slip in words, with the formula that makes it. The most specific come first."""
    for name in function.all_conventions:
        if name not in declared:
            yield _in_words(function, [name]), function.formula_under((*declared, name))
    formula = function.formula_under(declared)
    for words, rewrite in chain(function.slips, *map(slips_in, function.arguments.values())):
        yield words, rewrite(formula)


def _combined_conventions(function: Definition, declared: tuple[str, ...]) -> Iterator[tuple[str, Formula]]:
    """Code that follows another text often differs in several ways at once."""
    names = [name for name in function.all_conventions if name not in (*declared, "halved", "doubled")]
    for size in range(2, len(names) + 1):
        for group in combinations(names, size):
            yield _in_words(function, group), function.formula_under((*declared, *group))


def _in_words(function: Definition, names: Sequence[str]) -> str:
    conventions = [function.all_conventions[name] for name in names]
    entries = ", ".join(
        f'"{function.name}:{each.name}"' if each in OF_RESULTS else f'"{each.name}"' for each in conventions
    )
    differences = "; and ".join(each.description for each in conventions)
    return f"{differences}. If that is meant, declare the convention{'s' * (len(names) > 1)} {entries}"


def _with_slip(formula: Formula, case: Case) -> Values | None:
    """Empty where the slip leaves no solution; None where it cannot be made, as when shapes disagree."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return tuple(map(FLOAT64.matrix, formula(FLOAT64, case.inputs)))
    except NoSolutionError:
        return ()
    except (ArithmeticError, ValueError):
        return None


def _shapes(values: Values) -> list[tuple[int, ...]]:
    return [M.shape for M in values]


def _distance(case: Case, first: Values, second: Values) -> float:
    if _shapes(first) != _shapes(second):
        return math.inf
    view = case.function.comparison.view
    pairs = zip(seen_through(view, case.inputs, first), seen_through(view, case.inputs, second), strict=True)
    distance = size_of([M - N for M, N in pairs])
    return distance if math.isfinite(distance) else math.inf


def slipped_values(case: Case) -> Iterator[tuple[str, Values]]:
    """Each slip that can be made on this case, and what it gives."""
    for words, formula in _slips(case.function, case.conventions):
        if slipped := _with_slip(formula, case):
            yield words, slipped


def revealed_slips(case: Case, roundoff: float) -> list[str]:
    """The slips that this case would show."""
    answer = case.answer(roundoff)
    return [
        words.partition(". ")[0]
        for words, slipped in slipped_values(case)
        if answer and not _explains(answer.values, (case, slipped), roundoff)
    ]


def _explains(candidate: Values | None, failure: Failure, roundoff: float) -> bool:
    case, obtained = failure
    answer = case.answer(roundoff)
    if candidate is None or answer is None:
        return False
    error = _distance(case, obtained, answer.values)
    error = error if error < math.inf else size_of(answer.values)
    allowed = _UNEXPLAINED * error + PASS_MARK * math.hypot(*answer.target.noise)
    return _distance(case, obtained, candidate) <= allowed


def _is_finite(values: Values) -> bool:
    return bool(values) and math.isfinite(size_of(values))


def _fits(formula: Formula, failures: Sequence[Failure], roundoff: float) -> bool:
    """A slip that makes a case unstable leaves any answer possible, so such cases say nothing against it."""
    explained = 0
    for failure in failures:
        candidate = _with_slip(formula, failure[0])
        if candidate is None or _is_finite(candidate):
            if not _explains(candidate, failure, roundoff):
                return False
            explained += 1
    return explained >= _ENOUGH or 2 * explained > len(failures)


def likely_cause(failures: Sequence[Failure], roundoff: float) -> str | None:
    """For failed cases of one function, each with what was obtained, which is empty after an error."""
    if not failures:
        return None
    first = failures[0][0]
    place = first.function, first.conventions
    with np.errstate(all="ignore"):
        if not (finite := [failure for failure in failures if _is_finite(failure[1])]):
            return _cause_of_infinity([case for case, obtained in failures if obtained])
        if _fits(first.function.formula_under(first.conventions), finite, roundoff):
            # SciPy, on which slips are tried, errs alike here, so any slip without effect would fit.
            return None
        for words, formula in chain(_slips(*place), _combined_conventions(*place)):
            if _fits(formula, finite, roundoff):
                return words
        shaped_right = all(_shapes(obtained) == _shapes(case.verified or ()) for case, obtained in finite)
        return _from_the_errors(finite, roundoff) if shaped_right else None


def _cause_of_infinity(cases: Sequence[Case]) -> str | None:
    """With no digits to compare, a convention is named only if it alone makes each of these infinite."""
    found = [
        _in_words(case.function, [name])
        for case in cases[:1]
        for name in case.function.all_conventions.keys() - set(case.conventions)
        for formula in [case.function.formula_under((*case.conventions, name))]
        if all((got := _with_slip(formula, each)) is not None and not _is_finite(got) for each in cases)
    ]
    return found[0] if len(found) == 1 else None


def _from_the_errors(failures: Sequence[Failure], roundoff: float) -> str | None:
    function = failures[0][0].function
    names = function.result_names
    answers = [answer for case, _ in failures if (answer := case.answer(roundoff))]

    def always(change: Callable[[Values], Values]) -> bool:
        pairs = zip(answers, failures, strict=True)
        return all(_explains(change(answer.values), failure, roundoff) for answer, failure in pairs)

    if function.other_root and all(map(_is_another_root, failures)):
        return f"it returns {function.other_root}"
    # The best-conditioned case gives the factor most exactly.
    hardness = [answer.target.relative_noise if size_of(answer.values) else 1 for answer in answers]
    best = hardness.index(min(hardness))
    size, pairs = size_of(answers[best].values), zip(answers[best].values, failures[best][1], strict=True)
    factor = sum(np.vdot(M / size, N / size) for M, N in pairs) if size else 1
    if len(failures) > 2 and always(lambda values: tuple(M * factor for M in values)):
        excess = abs(factor - 1)
        shown = f"1 {'+' if factor > 1 else '−'} {excess:.2g}" if excess < 1e-3 else f"{factor:.6g}"
        return f"every result is too large or small by the same factor, {shown}"
    if len(names) > 1 and not function.comparison.up_to and (words := _wrong_block(failures, names, always)):
        return words
    # An iteration that stops early has errors of the same size, so their size is no evidence. The bits are.
    single = all(np.array_equal(M, M.astype(np.float32)) for _, obtained in failures for M in obtained)
    ratios = [
        answer.target.ratio(case.inputs, obtained)
        for answer, (case, obtained) in zip(answers, failures, strict=True)
    ]
    if single and len(failures) > 2 and statistics.median(ratios) * roundoff < 3 * _FLOAT32_ROUNDOFF:
        return 'every result is a float32 number. If that is meant, declare the dtype "float32"'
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
    case, obtained = failure
    if case.function.residual is None:
        return False
    residual = case.function.residual(FLOAT64, case.inputs, obtained)
    data = size_of([case.inputs[key] for key in case.function.arrays])
    error = _distance(case, obtained, case.verified or ())
    size = size_of(obtained)
    return size_of(residual) < 1e-9 * data * (1 + size) * (1 + size) and error > 1e-3 * size
