"""What is true of every right answer, however much rounding blurs its digits."""

import numpy as np

from lqcert.properties.answers import Case, size_of
from lqcert.properties.signatures import Values
from lqcert.properties.strategies.dynamics import growth
from lqcert.reference.arithmetic import Floats


def _least_eigenvalue(M: Floats) -> float:
    return float(np.linalg.eigvalsh(M / 2 + M.mT / 2).min())


def _standard(case: Case, values: Values) -> Values:
    """The results as they would be without conventions, each in its own shape."""
    values = tuple(M.reshape(shape) for M, shape in zip(values, case.result_shapes, strict=True))
    for name in case.conventions:
        values = tuple(map(case.function.all_conventions[name].undo, values))
    return values


def broken(case: Case, obtained: Values, roundoff: float) -> str:
    """In words, an invariant that the verified answer has by a clear margin, and that `obtained` lacks."""
    function, margin = case.function, roundoff**0.5
    sizes = [M.size for M in obtained]
    if sizes != [np.prod(shape) for shape in case.result_shapes] or not np.isfinite(size_of(obtained)):
        return ""
    values, exact = _standard(case, obtained), case.verified and _standard(case, case.verified)
    for index, (result, M) in enumerate(zip(function.results, values, strict=True)):
        # One that is merely symmetric must be semidefinite where the verified one is.
        N = exact[index] if exact else None
        binds = result.symmetric and (
            result.semidefinite if N is None else N.any() and _least_eigenvalue(N) >= -roundoff * size_of([N])
        )
        if binds and (least := _least_eigenvalue(M)) < -(margin**0.5) * size_of([M]):
            if not result.axes:
                return f"the result is {least:.3g}, and cannot be negative"
            return f"{result.name} has the eigenvalue {least:.3g}, and must be semidefinite"
    standard = case.unprepared if case.conventions else case
    if function.resulting_loop and exact and standard:
        with np.errstate(all="ignore"):
            right, loop = (function.resulting_loop(standard.inputs, each) for each in (exact, values))
        discrete = function.discrete
        if np.isfinite(loop).all() and growth(right, discrete) < discrete - margin * size_of([right]):
            rate, what = growth(loop, discrete), "modulus" if discrete else "real part"
            if rate >= discrete:
                return f"the result does not stabilise: its closed loop has a pole of {what} {rate:.3g}"
    return ""
