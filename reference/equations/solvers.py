"""Solvers that are right or refuse.

Each takes an arithmetic, float64 by default. In every arithmetic that rounds, the answer is first enclosed
in balls, at as high a precision as its conditioning needs, so its error is below one rounding of its
largest entry. Where no solution exists, or it is not unique, `NoSolutionError` names the cause.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import Data, exact_array
from lqcert.reference.arithmetic import EXACT, FLOAT64, Arithmetic, Balls, Matrix
from lqcert.reference.arithmetic.algebraic import FieldArithmetic
from lqcert.reference.arithmetic.arb_matrices import ArbArithmetic
from lqcert.reference.arithmetic.memory import require_memory
from lqcert.reference.arithmetic.spectrum import has_mirrored_eigenvalues
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.equations.riccati_proof import enclose_solution, obstacle
from lqcert.reference.errors import EffortError, NoSolutionError, PrecisionError
from lqcert.reference.linalg.definite import is_positive_definite
from lqcert.reference.precision import with_rising_precision
from lqcert.reference.problems.rounding import symmetric_matrix
from lqcert.reference.problems.shapes import square_matrix

_LEAST_EXTRA_BITS, _MOST_EXTRA_BITS = 400, 25_000
_MOST_WORK = 2**42  # extra bits² × order³
_GUARD_BITS = 24
_MATRICES_HELD = 14
_RECOGNITION_BITS = 512


def lyapunov(A: Any, W: Any, arithmetic: Arithmetic = FLOAT64) -> Any:
    """The X with A X + X Aᵀ + W = 0. SciPy's solver has the opposite sign of W.

    `A` and `W` are n×n; A need not be stable, nor W symmetric. X is a matrix of `arithmetic`, by default a
    NumPy array. Raises `NoSolutionError` if two eigenvalues of A sum to 0.

    >>> from lqcert.reference import EXACT, lyapunov
    >>> lyapunov([[-1, 1], [0, -1]], [[1, 0], [0, 1]]).tolist()
    [[0.75, 0.25], [0.25, 0.5]]
    >>> lyapunov([["-1/3"]], [[1]], EXACT)[0, 0]
    Fraction(3, 2)
    """
    return _lyapunov(A, W, arithmetic, discrete=False)


def discrete_lyapunov(A: Any, W: Any, arithmetic: Arithmetic = FLOAT64) -> Any:
    """The X with A X Aᵀ − X + W = 0.

    `A`, `W` and `arithmetic` are as in `lyapunov`. Raises `NoSolutionError` if two eigenvalues of A
    multiply to 1.

    >>> from lqcert.reference import discrete_lyapunov
    >>> discrete_lyapunov([[0.5]], [[3]])
    array([[4.]])
    """
    return _lyapunov(A, W, arithmetic, discrete=True)


def riccati(A: Any, C: Any, W1: Any, W2: Any, arithmetic: Arithmetic = FLOAT64, *, W12: Any = None) -> Any:
    """The P with A P + P Aᵀ − L W2 Lᵀ + W1 = 0 that makes A − L C stable, where L = (P Cᵀ + W12) W2⁻¹.

    P is the error covariance of the Kalman filter for ẋ = A x + w and y = C x + v. `W1` and `W2` ≻ 0 are the
    intensities of w and v, and `W12`, n×m, is their cross term. For a regulator pass Aᵀ, Bᵀ, Q, R and N.
    P is a matrix of `arithmetic`, by default a NumPy array. Raises `NoSolutionError` if there is none.

    >>> from lqcert.reference import riccati
    >>> riccati([[-1]], [[1]], [[3]], [[1]])
    array([[1.]])
    """
    A, W1, W2 = square_matrix(A, "A"), symmetric_matrix(W1, "W1"), symmetric_matrix(W2, "W2")
    _shaped(W1, "W1", A.shape)
    if not is_positive_definite(W2):
        raise InputError("must be positive definite", key="W2")
    C = _shaped(C, "C", (len(W2), len(A)))
    W12 = None if W12 is None else _shaped(W12, "W12", C.T.shape)
    return kalman_covariance(A, C, W1, W2, arithmetic, discrete=False, W12=W12)


def discrete_riccati(
    A: Any, B: Any, Q: Any, R: Any, arithmetic: Arithmetic = FLOAT64, *, N: Any = None
) -> Any:
    """The P with Aᵀ P A − P − Kᵀ Λ K + Q = 0 that makes A + B K stable, where K = −Λ⁻¹ (Bᵀ P A + Nᵀ).

    xᵀ P x is the least cost of x⁺ = A x + B u, when a step costs xᵀ Q x + 2 xᵀ N u + uᵀ R u. `R` may be
    singular, but Λ = R + Bᵀ P B must be positive definite. For a filter pass Aᵀ, Cᵀ, W1, W2 and W12.
    P is a matrix of `arithmetic`, by default a NumPy array. Raises `NoSolutionError` if there is none.

    >>> from lqcert.reference import discrete_riccati
    >>> discrete_riccati([[2]], [[1]], [[0]], [[1]])
    array([[3.]])
    """
    A, Q, R = square_matrix(A, "A"), symmetric_matrix(Q, "Q"), symmetric_matrix(R, "R")
    _shaped(Q, "Q", A.shape)
    B = _shaped(B, "B", (len(A), len(R)))
    N = None if N is None else _shaped(N, "N", B.shape)
    return kalman_covariance(A.T, B.T, Q, R, arithmetic, discrete=True, control=True, W12=N)


def kalman_covariance(
    A: Data,
    C: Data,
    W1: Data,
    W2: Data,
    arithmetic: Arithmetic,
    *,
    discrete: bool,
    control: bool = False,
    W12: Data | None = None,
) -> Matrix:
    """P* for validated, exact data. In `EXACT`, a P* that is no simple fraction raises `PrecisionError`."""
    data = RiccatiEquation(EXACT, A, C, W1, W2, discrete, W12)

    @cache
    def refuse() -> None:
        if cause := obstacle(data.within(EXACT), control=control):
            raise NoSolutionError(f"no stabilising solution exists: {cause}")

    def enclose(balls: Balls) -> Matrix:
        # A guess at P* = 0 is all rounding errors, and no precision gives it a correct digit.
        zero = np.zeros(A.shape)
        try:
            P = enclose_solution(data.within(balls), refuse)
        except PrecisionError:
            if _is_solution(data, zero):
                return balls.matrix(zero)
            raise
        return balls.matrix(zero) if not balls.norm(P).is_above(0) and _is_solution(data, zero) else P

    if isinstance(arithmetic, FieldArithmetic):
        enclosure = _to_precision(enclose, refuse, Balls(_RECOGNITION_BITS), len(A))
        return arithmetic.matrix(_recognised(data, enclosure))
    return _to_precision(enclose, refuse, arithmetic, len(A))


def _shaped(value: Any, key: str, shape: tuple[int, ...]) -> Data:
    M = exact_array(value)
    if M.shape != shape:
        raise InputError(f"must be {shape[0]}×{shape[1]}, but is {M.shape[0]}×{M.shape[1]}", key=key)
    return M


def _lyapunov(A: Any, W: Any, arithmetic: Arithmetic, *, discrete: bool) -> Matrix:
    A = square_matrix(A, "A")
    W = _shaped(square_matrix(W, "W"), "W", A.shape)
    symmetric = np.array_equal(W, W.T)

    @cache
    def refuse() -> None:
        if has_mirrored_eigenvalues(EXACT.matrix(A), discrete):
            cause = "multiply to 1" if discrete else "sum to 0"
            raise NoSolutionError(
                f"the Lyapunov operator is singular, as eigenvalues of A {cause}: "
                "no solution exists, or it is not unique"
            )

    def solve(within: Arithmetic) -> Matrix:
        dynamics, source = within.dynamics(within.matrix(A), discrete), within.matrix(W)
        return dynamics.lyapunov(source) if symmetric else dynamics.sylvester(dynamics, source)

    if isinstance(arithmetic, FieldArithmetic):
        refuse()
        return solve(arithmetic)
    return _to_precision(solve, refuse, arithmetic, len(A))


def _to_precision(
    enclose: Callable[[Balls], Matrix], refuse: Callable[[], None], target: Arithmetic, order: int
) -> Matrix:
    """Raise the working precision until the enclosure is as narrow as the target arithmetic can tell."""
    wanted = target.bits if isinstance(target, ArbArithmetic) else 53
    balls, missing = Balls(wanted + _GUARD_BITS), math.inf

    def precisions() -> Iterator[int]:
        # Bounds by norms lose more bits at a larger order.
        extra = _GUARD_BITS + max(0, 2 * order.bit_length() - 10)
        while extra <= _LEAST_EXTRA_BITS or (extra <= _MOST_EXTRA_BITS and extra**2 * order**3 <= _MOST_WORK):
            yield wanted + extra
            enough = min(4 * extra + wanted, extra + missing + _GUARD_BITS)
            extra = 4 * extra if missing == math.inf else int(enough)
        raise EffortError(f"no solution could be enclosed, or ruled out, with {balls.bits} bits")

    def attempt(bits: int) -> Matrix:
        nonlocal balls, missing
        require_memory(order, bits, _MATRICES_HELD)
        balls, missing = Balls(bits), math.inf
        try:
            X = enclose(balls)
        except PrecisionError:
            refuse()
            raise
        if (missing := wanted + 2 - balls.accurate_bits(X)) > 0:
            raise PrecisionError("the enclosure is too wide")
        return _rounded(balls, X, target)

    return with_rising_precision(attempt, precisions())


def _rounded(balls: Balls, X: Matrix, target: Arithmetic) -> Matrix:
    if isinstance(target, Balls):
        return target.matrix(X)
    result = target.matrix(balls.flushed(X))
    if isinstance(result, np.ndarray) and not np.isfinite(result).all():
        raise OverflowError("the solution is beyond float64's range; ask for it in Multiprecision or Balls")
    return result


def _is_solution(equation: RiccatiEquation, P: Matrix) -> bool:
    """Whether a rational, symmetric P is exactly the stabilising solution."""
    equation, P = equation.within(EXACT), EXACT.matrix(P)
    return (
        is_positive_definite(equation.innovation(P))
        and EXACT.is_zero(equation.residual(P))
        and EXACT.is_stable(equation.closed_loop(P), equation.discrete)
    )


def _recognised(equation: RiccatiEquation, enclosure: Matrix) -> Matrix:
    """The simplest rational matrix near the enclosure, if it is exactly the stabilising solution."""
    midpoints = Balls(_RECOGNITION_BITS).midpoints(enclosure).tolist()
    P = EXACT.matrix([[x.limit_denominator(1 << _RECOGNITION_BITS // 3) for x in row] for row in midpoints])
    if _is_solution(equation, P):
        return P
    raise PrecisionError("the solution is not a matrix of simple fractions; enclose it in Balls")
