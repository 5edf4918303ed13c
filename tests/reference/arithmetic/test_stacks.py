"""Stacks of small float64 matrices take routes of their own."""

import itertools

import numpy as np
import pytest

from lqcert.reference.arithmetic import FLOAT64


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_stability_of_order_two_is_that_of_trace_and_determinant(scale):
    A = np.reshape(list(itertools.product((-2, -1, 0, 1), repeat=4)), (-1, 2, 2))
    expected = (A[:, 0, 0] + A[:, 1, 1] < 0) & (A[:, 0, 0] * A[:, 1, 1] > A[:, 0, 1] * A[:, 1, 0])
    assert (FLOAT64.dynamics(A * float(scale)).stable == expected).all()


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 3), (4, 2)])
def test_a_member_that_is_not_finite_spoils_no_other_equation(n, k, discrete):
    rng = np.random.default_rng(n)
    A, B, W = (rng.normal(size=(3, *shape)) for shape in ((n, n), (k, k), (n, k)))
    A[0, 0, 0] = np.nan
    first, second = FLOAT64.dynamics(A, discrete), FLOAT64.dynamics(B, discrete)
    residual = first.residual(second, first.sylvester(second, W), W)
    assert np.isnan(residual[0]).all() and not first.stable[0]
    assert residual[1:] == pytest.approx(0, abs=1e-10)
