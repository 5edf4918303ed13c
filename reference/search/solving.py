"""`solve`, the one call that finds a filter or a controller by policy search."""

from collections.abc import Callable
from fractions import Fraction
from pkgutil import resolve_name
from typing import Any

from lqcert.formats.errors import InputError
from lqcert.formats.limits import MAX_DIGITS
from lqcert.formats.numbers import shown
from lqcert.formats.options import typed_number, whole_number
from lqcert.reference.descent.engine import Progress
from lqcert.reference.descent.history import Stop
from lqcert.reference.loading import as_problem
from lqcert.reference.problems.keys import check_keywords
from lqcert.reference.search.attempts import Options
from lqcert.reference.search.gains import SEARCHES
from lqcert.reference.search.irpg import METHODS
from lqcert.reference.search.sampled import LEAST_SAMPLES, MAX_SAMPLED_NUMBERS
from lqcert.reference.search.solution import Solution

MAX_STEPS = 10**9


class Unfinished(KeyboardInterrupt):
    """Ctrl-C, with the best policy found until then, in `solution`.

    >>> from lqcert.reference import Unfinished, solve
    >>> try:
    ...     solution = solve(A=-1, C=1, W1=3, W2=1, dt=0)
    ... except Unfinished as interrupt:
    ...     solution = interrupt.solution
    """

    def __init__(self, solution: Solution) -> None:
        self.solution = solution


def solve(
    *sources: Any,
    method: str = "default",
    seed: int = 0,
    digits: int | None = None,
    tolerance: Any = None,
    lam: Any = None,
    step: Any = None,
    max_steps: int | None = None,
    samples: int | None = None,
    record: bool = False,
    progress: Progress | None = None,
    notice: Callable[[str], None] | None = None,
    **entries: Any,
) -> Solution:
    """Search for a plant's optimal filter by IR-PG, or for an LQR or LQG controller by policy gradient.

    `sources` and `entries` are as for `certify`; a policy among them is the start. `digits` asks for the
    optimal loss to that many digits, in multiprecision. `samples` makes IR-PG model-free, on a simulated
    trajectory of that length. `lam`, `step` and `max_steps` replace the method's own. `method` is a name
    in `METHODS` or "natural", and `seed` fixes the random start. `progress(step, loss)` is called after
    each step, and `notice(sentence)` before the first if the plant fails one of the paper's assumptions.
    `record=True` refuses, before searching, a problem whose run could not be saved.

    The result is true only if the policy's relative gap, measured after the search, is within `tolerance`:
    by default 1e-8, or 10^−digits, or 5% when model-free.

    >>> from lqcert.reference import solve
    >>> solve(A=-1, C=1, W1=3, W2=1, dt=0).headline
    'Found a filter whose relative gap is about ...'
    """
    check_keywords(entries, solve)
    problem = as_problem(*sources, **entries)
    if method not in (known := dict.fromkeys([*METHODS, *SEARCHES])):
        raise InputError(f"{shown(method)} is no method; choose from {', '.join(known)}", key="method")
    if digits is not None:
        digits = whole_number(digits, "digits", 1, MAX_DIGITS)
    if samples is not None:
        samples = whole_number(samples, "samples", LEAST_SAMPLES, MAX_SAMPLED_NUMBERS)
        if digits:
            raise InputError("sampling noise leaves few digits; give samples or digits", key="digits")
    if tolerance is None:
        tolerance = "0.05" if samples else f"1e-{digits or 8}"
    options = Options(
        method,
        whole_number(seed, "seed", 0, 2**64 - 1),
        _between(tolerance, "tolerance", "1e-9999", "0.999"),
        digits,
        None if lam is None else _between(lam, "lam", "0", "1e300"),
        None if step is None else float(_between(step, "step", "1e-300", "1e300")),
        None if max_steps is None else whole_number(max_steps, "max_steps", 1, MAX_STEPS),
        samples,
        record,
        progress,
        notice,
    )
    result = resolve_name(problem.kind.solver)(problem.system, problem.policy, options)
    solution = Solution(problem, options, result)
    if result.stop is Stop.INTERRUPTED:
        raise Unfinished(solution)
    return solution


def _between(value: Any, key: str, least: str, most: str) -> Fraction:
    number = typed_number(value, key)
    if not Fraction(least) <= number <= Fraction(most):
        raise InputError(f"is {shown(value)}; give a number from {least} to {most}", key=key)
    return number
