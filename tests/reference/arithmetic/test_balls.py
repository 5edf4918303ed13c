import math
from contextlib import suppress
from fractions import Fraction

import flint
import numpy as np
import pytest
from instances import (
    FAMILIES,
    covariance,
    encloses,
    exactly_stable,
    fractions,
    kronecker_lyapunov,
    stable_matrix,
)

from lqcert.reference import Ball, Balls, PrecisionError
from lqcert.reference.arithmetic.multiprecision import RefinedDynamics

BOTH_TIMES = pytest.mark.parametrize("discrete", [False, True])


@pytest.mark.parametrize("bits", [2, 8, 200])
def test_scalar_operations_hold_the_exact_result(bits):
    a, b = Fraction(22, 7), Fraction(-1, 3)
    x, y = Ball.of(a, bits), Ball.of(b, bits)
    for ball, exact in [(x + y, a + b), (1 - y, 1 - b), (x * y, a * b), (2 / x, 2 / a), (abs(y), -b)]:
        assert exact in ball
    assert a in (x * x).sqrt() and a in x.max(y) and b in x.min(y) and a in y.hull(x)


def test_overlapping_balls_prove_no_comparison():
    around_zero = Ball.of(Fraction(1, 3), 20) * 3 - 1
    proofs = [around_zero.is_below, around_zero.is_at_most, around_zero.is_above, around_zero.is_at_least]
    assert not any(proof(0) for proof in proofs)
    assert not around_zero.is_zero() and not around_zero.is_nonzero()
    assert (1 / around_zero).bounds == (-math.inf, math.inf)
    with pytest.raises(TypeError):
        bool(around_zero)


def test_the_global_precision_of_flint_is_left_alone():
    balls = Balls(500)
    assert balls.inv(balls.matrix([[3]]))[0, 0].accurate_bits > 490
    assert flint.ctx.prec == 53


@BOTH_TIMES
@pytest.mark.parametrize("family", FAMILIES)
def test_lyapunov_holds_the_exact_solution_at_any_precision_and_succeeds_once_it_rises(family, discrete):
    rng = np.random.default_rng(1)
    for n in (1, 2, 4):
        A, W = stable_matrix(rng, n, family, discrete), covariance(rng, n)
        exact, stable = kronecker_lyapunov(A, W, discrete), exactly_stable(A, discrete)
        for bits in (4, 12, 30, 64, 600):
            balls = Balls(bits)
            dynamics = balls.dynamics(balls.matrix(A), discrete)
            assert dynamics.stable == stable
            with suppress(*([PrecisionError] if bits < 600 else [])):
                assert encloses(dynamics.lyapunov(balls.matrix(W)), exact)
                assert encloses(
                    dynamics.adjoint.lyapunov(balls.matrix(W)), kronecker_lyapunov(A.T, W, discrete)
                )
        assert dynamics.lyapunov(balls.matrix(W))[0, 0].accurate_bits > 100


def test_the_enclosure_covers_every_matrix_in_a_ball():
    balls, A = Balls(100), np.array([[-1.0, 2], [0, -3]])
    wide = balls.widen(balls.matrix(A), balls.number(2**-8))
    X = balls.dynamics(wide).lyapunov(balls.eye(2))
    for corner in (-1, 1):
        assert encloses(X, kronecker_lyapunov(A + corner * 2.0**-8, np.eye(2)))


@pytest.mark.parametrize(
    ("A", "discrete", "stable"),
    [
        ([[0, 1], [-1, 0]], False, False),
        ([["-1e-300", 1], [-1, 0]], False, True),
        ([["1e-300", 1], [-1, 0]], False, False),
        ([["-1/3", "1/3"], ["1/3", "-1/3"]], False, False),
        ([["3/5", "4/5"], ["-4/5", "3/5"]], True, False),
        ([[-1]], True, False),
        ([[0, 1], [0, 0]], True, True),
        ([[0, 1], [0, 0]], False, False),
    ],
)
def test_stability_at_the_boundary_is_decided_exactly(A, discrete, stable):
    balls = Balls(64)
    assert balls.dynamics(balls.matrix(A), discrete).stable is stable


def test_a_ball_across_the_boundary_stays_undecided():
    balls = Balls(64)
    wide = balls.widen(balls.matrix([[-0.5]]), balls.number(1))
    with pytest.raises(PrecisionError):
        _ = balls.dynamics(wide).stable


@BOTH_TIMES
def test_wrong_guesses_never_give_a_wrong_enclosure(monkeypatch, discrete):
    rng = np.random.default_rng(2)
    honest = RefinedDynamics.sylvester

    def careless(self, other, W, **options):
        return honest(self, other, W, **options) + self.arithmetic.matrix(rng.normal(size=W.shape) * 1e-3)

    monkeypatch.setattr(RefinedDynamics, "sylvester", careless)
    balls = Balls(100)
    for _ in range(20):
        for A in (stable_matrix(rng, 3, discrete=discrete), rng.normal(size=(3, 3))):
            W = covariance(rng, 3)
            X = balls.dynamics(balls.matrix(A), discrete).lyapunov(balls.matrix(W))
            assert encloses(X, kronecker_lyapunov(A, W, discrete)) and X[0, 0].accurate_bits < 30


@BOTH_TIMES
def test_forged_witnesses_never_decide_stability_wrongly(monkeypatch, discrete):
    rng = np.random.default_rng(3)
    monkeypatch.setattr(RefinedDynamics, "approx_quick_decay_factors", lambda _: [rng.normal(size=(1, 1))])
    monkeypatch.setattr(
        RefinedDynamics,
        "approx_growth_witness",
        lambda _: (rng.normal(), rng.normal(size=(1, 1)), np.eye(1)),
    )
    balls, answers = Balls(64), set()
    for _ in range(400):
        A = rng.normal(size=(1, 1)) * 1.5
        answer = balls.dynamics(balls.matrix(A), discrete).evidently_stable
        assert answer in (None, exactly_stable(fractions(A), discrete))
        answers.add(answer)
    assert answers == {None, True, False}


def test_bounds_too_long_to_write_down_move_outward():
    huge = Ball.of(3, 64)
    for _ in range(60):
        huge = huge * huge
    (lower, upper), (least, most) = huge.bounds, (1 / huge).bounds
    assert lower > 10**100_000 and upper == math.inf and (-huge).bounds == (-upper, -lower)
    assert least == 0 < most < Fraction(1, 10**100_000) and (-1 / huge).bounds == (-most, 0)
