"""The recursive functions, for callers.

Each runs in the `arithmetic` that it is given. Results are NumPy arrays: of floats by default, and otherwise
of that arithmetic's balls, mpmath numbers or fractions. Only balls and fractions prove anything.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.formats.errors import InputError
from lqcert.reference.arithmetic import EXACT, FLOAT64, Arithmetic, Matrix, Scalar, as_array
from lqcert.reference.recursive import filtering, sampling
from lqcert.reference.recursive.arguments import covariance, inputs, matrix, numbers, read_run
from lqcert.reference.recursive.estimates import Estimate

Pair = tuple[NDArray[Any], NDArray[Any]]


def _checked(*results: Any) -> Any:
    """Float64 has only NaN to say what the other arithmetics raise."""
    if any(M.dtype == float and not np.isfinite(M).all() for M in map(np.asarray, results)):
        raise ArithmeticError("C P Cᵀ + W2 is singular in float64, or a number overflows; try Balls")
    return results


def _estimate(arithmetic: Arithmetic, x: Any, P: Any) -> tuple[Estimate, int]:
    n = len(x := matrix(x, "x", None, 1))
    return Estimate(arithmetic, arithmetic.matrix(x), arithmetic.matrix(covariance(P, "P", n))), n


def kalman_predict(
    A: Any, B: Any, W1: Any, x: Any, P: Any, u: Any = None, arithmetic: Arithmetic = FLOAT64
) -> Pair:
    """The column `A` `x` + `B` `u` and the matrix A `P` Aᵀ + `W1`, in `arithmetic`. B and u may be None.

    >>> from lqcert.reference import kalman_predict
    >>> kalman_predict(A=2, B=None, W1=1, x=3, P=1)
    (array([[6.]]), array([[5.]]))
    """
    state, n = _estimate(arithmetic, x, P)
    B, u = inputs(B, None if u is None else numbers(u, "u").reshape(1, -1), n, 1)
    data = matrix(A, "A", n, n), matrix(B, "B", n, u.size), covariance(W1, "W1", n), u.reshape(-1, 1)
    state = filtering.predict(state, *map(arithmetic.matrix, data))
    return as_array(state.mean), as_array(state.covariance)


def kalman_update(C: Any, W2: Any, x: Any, P: Any, y: Any, arithmetic: Arithmetic = FLOAT64) -> Pair:
    """The mean `x` and covariance `P` given `y` = `C` x + v, with v of covariance `W2`, in `arithmetic`.

    >>> from lqcert.reference import EXACT, kalman_update
    >>> kalman_update(C=1, W2=1, x=0, P=2, y=1, arithmetic=EXACT)[0].item()
    Fraction(2, 3)
    """
    state, n = _estimate(arithmetic, x, P)
    m = len(C := matrix(C, "C", None, n))
    state, _ = filtering.update(
        state, *map(arithmetic.matrix, (C, covariance(W2, "W2", m), matrix(y, "y", m, 1)))
    )
    return _checked(as_array(state.mean), as_array(state.covariance))


def _stacked(steps: Sequence[tuple[Matrix, Matrix]]) -> Pair:
    return _checked(
        np.array([as_array(x)[:, 0] for x, _ in steps]), np.array([as_array(P) for _, P in steps])
    )


def kalman_filter(model: Any, y: Any, u: Any = None, arithmetic: Arithmetic = FLOAT64) -> Pair:
    """The means, T×n, and covariances, T×n×n, of the states given the measurements up to each step.

    `model` is a `StateSpaceModel`, or a dict of its fields. `y` is T×m, with NaN or None for what is missing.
    `u` is T×k, and u[t] leads from step t to t + 1. The results are arrays of the numbers of `arithmetic`.

    >>> from lqcert.reference import Balls, kalman_filter
    >>> model = dict(A=1, C=1, W1=1, W2=1, x0=0, P0=1)
    >>> kalman_filter(model, [2, None, 4])[1].ravel().round(3)
    array([0.5  , 1.5  , 0.714])
    >>> kalman_filter(model, [2, None, 4], arithmetic=Balls(100))[0][-1, 0]
    [3.142857142857142857142857... +/- ...]
    """
    return _stacked(filtering.filtered(arithmetic, read_run(model, y, u)))


def kalman_smoother(model: Any, y: Any, u: Any = None, arithmetic: Arithmetic = FLOAT64) -> Pair:
    """The same as `kalman_filter`, for `model`, `y`, `u` and `arithmetic`, but given all the measurements.

    >>> from lqcert.reference import EXACT, kalman_smoother
    >>> kalman_smoother(dict(A=1, C=1, W1=1, W2=1, x0=0, P0=1), [2, 4], arithmetic=EXACT)[0][0, 0]
    Fraction(8, 5)
    """
    return _stacked(filtering.smoothed(arithmetic, read_run(model, y, u)))


def log_likelihood(model: Any, y: Any, u: Any = None, arithmetic: Arithmetic = FLOAT64) -> Scalar:
    """The logarithm of the density of `y`. `model`, `u` and `arithmetic` are as in `kalman_filter`.

    >>> from lqcert.reference import log_likelihood
    >>> print(log_likelihood(dict(A=1, C=1, W1=1, W2=1, x0=0, P0=1), [2]))
    -2.26551212348...
    """
    if arithmetic is EXACT:
        raise InputError("cannot be exact, as a logarithm is irrational; use Balls", key="arithmetic")
    return _checked(filtering.likelihood(arithmetic, read_run(model, y, u)))[0]


def _dynamics(arithmetic: Arithmetic, A: Any, dt: Any) -> tuple[Matrix, Scalar, int]:
    n = len(np.atleast_1d(numbers(A, "A")))
    if (step := matrix(dt, "dt", 1, 1).item()) < 0:
        raise InputError("cannot be negative", key="dt")
    return arithmetic.matrix(matrix(A, "A", n, n)), arithmetic.number(step), n


def discretize(A: Any, B: Any, dt: Any, arithmetic: Arithmetic = FLOAT64) -> Pair:
    """(A_d, B_d) of ẋ = `A` x + `B` u, for an input that is held over steps of `dt`, in `arithmetic`.

    >>> from lqcert.reference import discretize
    >>> discretize([[0, 1], [0, 0]], [0, 1], 0.5)[1].tolist()
    [[0.125], [0.5]]
    """
    A, dt, n = _dynamics(arithmetic, A, dt)
    A_d, B_d = sampling.zero_order_hold(arithmetic, A, arithmetic.matrix(matrix(B, "B", n, None)), dt)
    return as_array(A_d), as_array(B_d)


def discretize_noise(A: Any, W1: Any, dt: Any, arithmetic: Arithmetic = FLOAT64) -> NDArray[Any]:
    """The covariance that white noise of intensity `W1` adds to ẋ = `A` x + w in the time `dt`.

    `arithmetic` may be `EXACT` if A is nilpotent, as a chain of integrators is.

    >>> from lqcert.reference import EXACT, discretize_noise
    >>> discretize_noise([[0, 1], [0, 0]], [[0, 0], [0, 1]], "1/2", EXACT)[0, 0]
    Fraction(1, 24)
    """
    A, dt, n = _dynamics(arithmetic, A, dt)
    return as_array(sampling.sampled_noise(arithmetic, A, arithmetic.matrix(covariance(W1, "W1", n)), dt))
