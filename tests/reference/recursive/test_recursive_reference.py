"""The recursions against one conditioning of the joint Gaussian, in fractions."""

import json
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import fmpq, fmpq_mat

from lqcert.formats.errors import InputError
from lqcert.properties.cases import seeded
from lqcert.properties.strategies.dynamics import FAMILIES, Shape
from lqcert.properties.strategies.recursive import FEATURES, filter_run
from lqcert.reference import (
    EXACT,
    Balls,
    Multiprecision,
    PrecisionError,
    discretize,
    discretize_noise,
    kalman_filter,
    kalman_predict,
    kalman_smoother,
    kalman_update,
    log_likelihood,
)

fractions = np.frompyfunc(Fraction, 1, 1)


def solved(S, B):
    """S⁻¹ B and det S."""
    S, B = (fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in M]) for M in (S, B))
    X = np.array([[Fraction(str(x)) for x in row] for row in S.solve(B).tolist()])
    return X, Fraction(str(S.det()))


def conditioned(run, known):
    """The states' moments given the first `known` measurements; and their eᵀ S⁻¹ e, det S and number."""
    T, n = len(run["y"]), len(run["x0"])

    def at(key, t):
        return fractions(run[key][t] if run[key].ndim == 3 else run[key])

    mean, joint = fractions(run["x0"]), fractions(run["P0"])
    for t in range(T - 1):
        A = at("A", t)
        mean = np.vstack([mean, A @ mean[-n:] + at("B", t) @ fractions(run["u"][t, :, None])])
        cross = A @ joint[-n:]
        joint = np.block([[joint, cross.T], [cross, cross[:, -n:] @ A.T + at("W1", t)]])
    read = [(t, i) for t, i in zip(*np.nonzero(~np.isnan(run["y"])), strict=True) if t < known]
    distance, determinant = 0, 1
    if read:
        H = np.array([[0] * (t * n) + list(at("C", t)[i]) + [0] * ((T - t - 1) * n) for t, i in read], object)
        noise = np.array([[at("W2", t)[i, j] * int(t == s) for s, j in read] for t, i in read])
        e, cross = fractions([[run["y"][place]] for place in read]) - H @ mean, H @ joint
        X, determinant = solved(cross @ H.T + noise, np.hstack([e, cross]))
        distance, mean, joint = (e.T @ X[:, :1]).item(), mean + cross.T @ X[:, :1], joint - cross.T @ X[:, 1:]
    blocks = np.array([joint[t * n : (t + 1) * n, t * n : (t + 1) * n] for t in range(T)])
    return mean.reshape(T, n), blocks, (distance, determinant, len(read))


def short_run(index):
    features = [name for place, name in enumerate(FEATURES) if index >> place & 1]
    shape = Shape(FAMILIES[index % len(FAMILIES)], 1 + index % 3, bits=4)
    run = filter_run(seeded(index), shape, features, (4,), ("W1", "P0")[: index % 5 // 2])
    return {key: M[:4] if M.ndim == 3 or key in "yu" else M for key, M in run.items()}


def holds(balls, exact):
    return all(x in ball for ball, x in zip(np.ravel(balls), np.ravel(exact), strict=True))


@pytest.mark.parametrize("index", range(16))
def test_the_recursions_condition_the_joint_gaussian(index):
    run = short_run(index)
    arguments = run, run["y"], run["u"]
    given = [conditioned(run, known) for known in range(1, 5)]
    filtered = [np.array([given[t][part][t] for t in range(4)]) for part in (0, 1)]
    for function, truth in ((kalman_filter, filtered), (kalman_smoother, given[-1][:2])):
        assert all(map(np.array_equal, function(*arguments, EXACT), truth))
        for arithmetic in ({}, {"arithmetic": Multiprecision(100)}):
            for M, N in zip(function(*arguments, **arithmetic), truth, strict=True):
                assert np.abs((M.astype(float) - N).astype(float)).max() <= 1e-9 * np.abs(N).max()
        for bits in (8, 12, 16, 24, 40, 200):
            try:
                assert all(map(holds, function(*arguments, Balls(bits)), truth))
            except PrecisionError:
                assert bits < 200
    distance, determinant, count = given[-1][2]
    with mpmath.workprec(300):
        number = [mpmath.mpf(x.numerator) / x.denominator for x in map(Fraction, (distance, determinant))]
        truth = -(number[0] + mpmath.log(number[1]) + count * mpmath.log(2 * mpmath.pi)) / 2
        truth = Fraction(mpmath.nstr(truth, 80))
    enclosure = log_likelihood(*arguments, Balls(200))
    assert truth in enclosure
    assert enclosure.accurate_bits > 60
    assert math.isclose(log_likelihood(*arguments), truth, rel_tol=1e-9)
    assert math.isclose(log_likelihood(*arguments, Multiprecision(100)), truth, rel_tol=1e-14)


@pytest.mark.parametrize("A", [[[1, 1], [0, 1]], [["11/10", "7/10"], ["-3/5", "13/10"]]])
def test_balls_stay_narrow_and_true_over_a_long_run(A):
    model = {"A": A, "C": [1, "3/10"], "W1": np.eye(2), "W2": 1, "x0": [0, 0], "P0": np.eye(2)}
    y = np.sin(np.arange(300))
    for function in (kalman_filter, kalman_smoother):
        for wide, narrow in zip(*(function(model, y, None, Balls(bits)) for bits in (40, 200)), strict=True):
            assert max(ball.bounds[1] - ball.bounds[0] for ball in wide.flat) < 1e-4
            assert holds(wide, [ball.bounds[0] for ball in narrow.flat])


def test_the_two_steps_make_a_run():
    run = short_run(1)
    x, P = kalman_update(run["C"], run["W2"], run["x0"], run["P0"], run["y"][0], EXACT)
    x, P = kalman_predict(run["A"], run["B"], run["W1"], x, P, run["u"][0], EXACT)
    means, covariances, _ = conditioned(run, 1)
    assert (x.ravel().tolist(), P.tolist()) == (means[1].tolist(), covariances[1].tolist())


@pytest.mark.parametrize("bits", [6, 10, 20, 100])
@pytest.mark.parametrize("rate", [-2000, -3, 1])
def test_sampling_encloses_the_closed_form(rate, bits):
    with mpmath.workprec(300):
        growth = mpmath.exp(mpmath.mpf(rate) / 2)
        truth = [
            Fraction(mpmath.nstr(x, 80))
            for x in (growth, 5 * (growth - 1) / rate, 3 * (growth**2 - 1) / (2 * rate))
        ]
    balls = (*discretize(rate, 5, 0.5, Balls(bits)), discretize_noise(rate, 3, 0.5, Balls(bits)))
    assert holds(balls, truth)
    assert bits < 100 or balls[2].item().accurate_bits > 60
    floats = (*discretize(rate, 5, 0.5), discretize_noise(rate, 3, 0.5))
    assert np.ravel(floats) == pytest.approx(list(map(float, truth)), rel=1e-11)


def test_sampling_is_exact_only_where_it_is_rational():
    assert discretize([[0, 1], [0, 0]], [0, 1], "7/3", EXACT)[1].ravel().tolist() == [
        Fraction(49, 18),
        Fraction(7, 3),
    ]
    with pytest.raises(PrecisionError, match="nilpotent"):
        discretize(-1, 1, 1, EXACT)


def test_the_reported_cases_have_their_published_values(shared_data):
    paths = sorted((shared_data / "recursive").glob("*.json"))
    assert paths
    for path in paths:
        case, balls = json.loads(path.read_text()), Balls(300)
        if "y" in case:
            means, covariances = kalman_filter(case, case["y"], arithmetic=balls)
            found = {"filtered_means": means, "filtered_covariances": covariances}
            found["last_filtered_covariance"] = covariances[-1]
            found["smoothed_means"], found["smoothed_covariances"] = kalman_smoother(
                case, case["y"], None, balls
            )
            found["log_likelihood"] = log_likelihood(case, case["y"], arithmetic=balls)
        else:
            found = {"A_discrete": discretize(case["A"], [0, 0], case["sampling_step"], balls)[0]}
            found["W1_discrete"] = discretize_noise(case["A"], case["W1"], case["sampling_step"], balls)
        for key in case["expected"].keys() - {"wrong"}:
            got, expected = (np.array(M, dtype=float).ravel() for M in (found[key], case["expected"][key]))
            assert got == pytest.approx(expected, rel=1e-14, abs=1e-60), (path.name, key)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"A": np.eye(3)}, "must be 2×2, but is 3×3"),
        ({"A": np.ones((5, 2, 2))}, "has 5 steps, and y has 3"),
        ({"W2": -1}, "must be positive semidefinite"),
        ({"W2": 0, "P0": np.zeros((2, 2))}, "singular"),
        ({"W1": [[1, 1], [0, 1]]}, "symmetric"),
        ({"P0": None}, "is missing"),
        ({"x0": [0, math.nan]}, "x0"),
        ({"y": [[1, 2]]}, "must have a row for each step"),
        ({"y": [1, math.inf]}, "y"),
        ({"u": [1, 2, 3]}, "is needed, as u is given"),
    ],
)
def test_bad_input_is_named(change, message):
    identity = np.eye(2)
    run = {
        "A": identity,
        "C": [1, 0],
        "W1": identity,
        "W2": 1,
        "x0": [0, 0],
        "P0": identity,
        "y": [1, 2, 3],
    } | change
    with pytest.raises((InputError, ArithmeticError), match=message):
        kalman_filter(run, run["y"], run.get("u"))
