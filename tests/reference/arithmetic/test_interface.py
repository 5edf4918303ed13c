"""Every arithmetic gives the same answers."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from instances import covariance, kronecker_lyapunov, stable_matrix

from lqcert.reference import EXACT, FLOAT64, Balls, Multiprecision
from lqcert.reference.arithmetic import MODULAR
from lqcert.reference.errors import SingularError

ROUNDING = [FLOAT64, Multiprecision(100), Balls(100)]


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("arithmetic", [*ROUNDING, EXACT])
def test_sylvester_and_its_adjoint_solve_their_equations(arithmetic, discrete):
    rng = np.random.default_rng(0)
    A, B = (stable_matrix(rng, n, discrete=discrete) for n in (5, 2))
    W = rng.normal(size=(5, 2))
    first, second = (arithmetic.dynamics(arithmetic.matrix(M), discrete) for M in (A, B))
    for left, M in ((first, A), (first.adjoint, A.T)):
        for right, N in ((second, B), (second.adjoint, B.T)):
            X = FLOAT64.matrix(left.sylvester(right, arithmetic.matrix(W)))
            assert np.abs((M @ X @ N.T - X if discrete else M @ X + X @ N.T) + W).max() < 1e-12


@pytest.mark.parametrize("discrete", [False, True])
def test_exact_and_modular_agree_with_the_kronecker_solution(discrete):
    rng = np.random.default_rng(1)
    A, W = rng.normal(size=(4, 4)), covariance(rng, 4)
    exact = kronecker_lyapunov(A, W, discrete)
    for field in (EXACT, MODULAR):
        assert field.is_zero(
            field.dynamics(field.matrix(A), discrete).lyapunov(field.matrix(W)) - field.matrix(exact)
        )


@pytest.mark.parametrize("arithmetic", ROUNDING)
def test_whitener_ignores_units(arithmetic):
    units = np.array([2.0**-60, 1, 2.0**50, 8])
    M = arithmetic.matrix(covariance(np.random.default_rng(2), 4) * units * units[:, None])
    S = arithmetic.whitener(M)
    assert np.abs(FLOAT64.matrix(S @ M @ S.mT) - np.eye(4)).max() < 1e-13


@pytest.mark.parametrize("n", [2, 7])
@pytest.mark.parametrize("discrete", [False, True])
def test_a_batch_equals_its_members_and_a_bad_member_spoils_no_other(n, discrete):
    rng = np.random.default_rng(3)
    good = [stable_matrix(rng, n, discrete=discrete) for _ in range(2)]
    marginal = np.eye(n) * discrete
    batch = FLOAT64.dynamics(np.stack([*good, marginal, np.full((n, n), np.nan)]), discrete)
    assert batch.stable.tolist() == [True, True, False, False]
    with np.errstate(all="ignore"):
        X = batch.lyapunov(np.eye(n))
    for A, member in zip(good, X, strict=False):
        assert np.allclose(member, FLOAT64.dynamics(A, discrete).lyapunov(np.eye(n)), rtol=1e-10, atol=1e-10)


def test_float64_does_not_take_rounding_for_stability():
    rng = np.random.default_rng(4)
    for _ in range(50):
        M = rng.integers(1, 9, (3, 3)).astype(float)
        singular = M - np.diag(M.sum(axis=1))
        assert FLOAT64.dynamics(singular).stable is False


def test_float64_honours_the_scale_that_lapack_returns():
    X = FLOAT64.dynamics(-1e-3 * np.eye(2)).lyapunov(1e290 * np.eye(2))
    assert X[0, 0] == pytest.approx(5e292)


def test_multiprecision_speaks_mpmath_without_touching_its_global_precision():
    arithmetic = Multiprecision.for_digits(80)
    third = arithmetic.context.matrix([[arithmetic.context.mpf(1) / 3]])
    back = arithmetic.to_mpmath(arithmetic.inv(arithmetic.matrix(third)))
    assert abs(back[0, 0] - 3) < 1e-79 and mpmath.mp.dps == 15


def test_exact_singular_matrices_are_refused():
    with pytest.raises(SingularError):
        EXACT.inv(EXACT.matrix([[1, Fraction(1, 3)], [3, 1]]))
