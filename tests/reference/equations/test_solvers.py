import json
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from instances import (
    FAMILIES,
    covariance,
    encloses,
    equation_with_known_solution,
    exact_solve,
    fractions,
    kronecker_lyapunov,
    stable_matrix,
)

from lqcert import reference
from lqcert.formats.errors import InputError
from lqcert.reference import (
    EXACT,
    Balls,
    Multiprecision,
    NoSolutionError,
    PrecisionError,
    discrete_lyapunov,
    discrete_riccati,
    lyapunov,
    riccati,
)
from lqcert.reference.equations import riccati_proof
from lqcert.reference.equations.approx_riccati import Guess
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.equations.solvers import kalman_covariance

BOTH_TIMES = pytest.mark.parametrize("discrete", [False, True])


@BOTH_TIMES
@pytest.mark.parametrize("family", FAMILIES)
def test_lyapunov_is_right_to_the_last_digit_in_float64_and_mpmath(family, discrete):
    rng = np.random.default_rng(0)
    A, W = stable_matrix(rng, 5, family, discrete), covariance(rng, 5)
    exact, solve = kronecker_lyapunov(A, W, discrete), discrete_lyapunov if discrete else lyapunov
    size = np.abs(exact).max()
    assert np.abs(fractions(solve(A, W)) - exact).max() <= size / 2**51
    arithmetic = Multiprecision.for_digits(60)
    assert (
        np.abs(np.array(arithmetic.midpoints(solve(A, W, arithmetic)).tolist()) - exact).max()
        <= size / 10**59
    )
    assert solve(A, W, EXACT).tolist() == exact.tolist()


@BOTH_TIMES
@pytest.mark.parametrize("A", [[[3, 1], [0, -0.5]], [[2, 1, 0], [0, 2, 0], [1, 0, -0.25]], [[4, -3], [3, 4]]])
def test_lyapunov_needs_neither_stability_nor_symmetry(A, discrete):
    W = np.random.default_rng(1).normal(size=(len(A), len(A)))
    X = (discrete_lyapunov if discrete else lyapunov)(A, W, Balls(100))
    assert encloses(X, kronecker_lyapunov(A, W, discrete)) and X[0, 0].accurate_bits > 90


@BOTH_TIMES
def test_a_large_unstable_lyapunov_equation_needs_no_polynomial(monkeypatch, discrete):
    monkeypatch.setattr("lqcert.reference.arithmetic.balls.algebraic_sylvester", None)
    A, W = np.random.default_rng(5).normal(size=(40, 40)), np.eye(40)
    X = (discrete_lyapunov if discrete else lyapunov)(A, W)
    assert np.abs((A @ X @ A.T - X if discrete else A @ X + X @ A.T) + W).max() < 1e-12 * np.abs(X).max()


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_scales(scale):
    A = np.array([[-1.0, 1], [0, -2]])
    assert lyapunov(A * scale, np.eye(2) * scale) == pytest.approx(lyapunov(A, np.eye(2)), rel=1e-15)
    P = riccati(A, np.eye(2), np.eye(2) * scale, np.eye(2) * scale)
    assert P / scale == pytest.approx(riccati(A, np.eye(2), np.eye(2), np.eye(2)), rel=1e-15)


def test_a_solution_beyond_float64_is_refused_there_only():
    with pytest.raises(OverflowError):
        lyapunov([[-1e-300]], [[1e300]])
    assert Fraction(1e300) / Fraction(1e-300) / 2 in lyapunov([[-1e-300]], [[1e300]], Balls(60))[0, 0]


@BOTH_TIMES
@pytest.mark.parametrize("family", ["benign", "lightly_damped", "jordan", "badly_scaled", "integer"])
def test_riccati_holds_the_exact_solution_at_any_precision(family, discrete):
    rng = np.random.default_rng(2)
    for n, m in ((1, 1), (2, 3), (4, 1)):
        data, P = equation_with_known_solution(rng, n, m, family, discrete)
        for bits in (6, 16, 40, 100):
            with suppress(PrecisionError):
                equation = RiccatiEquation(EXACT, *data, discrete).within(Balls(bits))
                assert encloses(riccati_proof.enclose_solution(equation), P)
        enclosure = kalman_covariance(*data, Balls(100), discrete=discrete)
        assert encloses(enclosure, P) and enclosure[0, 0].accurate_bits > 90


@BOTH_TIMES
def test_wrong_riccati_guesses_never_give_a_wrong_enclosure(monkeypatch, discrete):
    rng, balls, outcomes = np.random.default_rng(3), Balls(80), set()
    for _ in range(300):
        data, P = equation_with_known_solution(rng, int(rng.integers(1, 3)), 1, "benign", discrete)
        guess = P.astype(float) + rng.normal(size=P.shape) * 10.0 ** rng.uniform(-4, 1)
        monkeypatch.setattr(riccati_proof, "approx_solutions", lambda *_, guess=guess: [Guess(guess)])
        try:
            assert encloses(
                riccati_proof.enclose_solution(RiccatiEquation(EXACT, *data, discrete).within(balls)), P
            )
            outcomes.add("enclosed")
        except PrecisionError:
            outcomes.add("undecided")
    assert outcomes == {"enclosed", "undecided"}


def with_cross_term(rng, n, m, family, discrete, singular=False):
    """Choose P*, its gain and a stable closed loop, and work back to A, W1 and W12 exactly."""
    P, W2, F = map(
        fractions, (covariance(rng, n), covariance(rng, m), stable_matrix(rng, n, family, discrete))
    )
    C, L = fractions(rng.normal(size=(m, n))), fractions(rng.normal(size=(n, m)))
    if singular:
        W2[0, :] = W2[:, 0] = 0
    A, S = F + L @ C, W2 + C @ P @ C.T if discrete else W2
    W1 = L @ S @ L.T + (P - A @ P @ A.T if discrete else -A @ P - P @ A.T)
    W12 = L @ S - (A @ P if discrete else P) @ C.T
    return RiccatiEquation(EXACT, A, C, W1, W2, discrete, W12), P, L


CROSS_CASES = pytest.mark.parametrize(("discrete", "singular"), [(False, False), (True, False), (True, True)])


@CROSS_CASES
@pytest.mark.parametrize("family", ["benign", "lightly_damped", "badly_scaled"])
def test_a_cross_term_keeps_the_exact_solution_at_any_precision(family, discrete, singular):
    rng = np.random.default_rng(6)
    for n, m in ((1, 1), (2, 3), (4, 1)):
        equation, P, L = with_cross_term(rng, n, m, family, discrete, singular)
        assert equation.within(EXACT).gain(EXACT.matrix(P)).tolist() == L.tolist()
        for bits in (6, 12, 20, 40):
            with suppress(PrecisionError):
                assert encloses(riccati_proof.enclose_solution(equation.within(Balls(bits))), P)
        enclosure = kalman_covariance(*equation[1:5], Balls(100), discrete=discrete, W12=equation.W12)
        assert encloses(enclosure, P) and enclosure[0, 0].accurate_bits > 90


@CROSS_CASES
def test_wrong_guesses_never_give_a_wrong_enclosure_with_a_cross_term(monkeypatch, discrete, singular):
    rng, enclosed = np.random.default_rng(7), 0
    for _ in range(100):
        equation, P, _ = with_cross_term(rng, int(rng.integers(1, 3)), 1, "benign", discrete, singular)
        guess = P.astype(float) + rng.normal(size=P.shape) * 10.0 ** rng.uniform(-4, 1)
        monkeypatch.setattr(riccati_proof, "approx_solutions", lambda *_, guess=guess: [Guess(guess)])
        with suppress(PrecisionError):
            assert encloses(riccati_proof.enclose_solution(equation.within(Balls(80))), P)
            enclosed += 1
    assert 10 < enclosed < 90


def test_a_cross_term_follows_a_change_of_units():
    equation, P, _ = with_cross_term(np.random.default_rng(8), 2, 2, "benign", True)
    A, C, W1, W2, _, W12 = equation[1:]
    T, U = fractions(np.diag([1e-20, 1e15])), fractions(np.diag([1e12, 1e-9]))
    back = exact_solve(T, fractions(np.eye(2)))
    scaled = T @ A @ back, U @ C @ back, T @ W1 @ T, U @ W2 @ U
    assert encloses(kalman_covariance(*scaled, Balls(60), discrete=True, W12=T @ W12 @ U), T @ P @ T)


def test_a_solution_of_zero_is_found_exactly():
    assert not discrete_riccati([[-0.5, -0.5], [0, 0]], [[1], [1]], np.zeros((2, 2)), [[1]]).any()
    # An identified model in innovation form, w = L v, whose filter makes no error.
    F, C, L = fractions([[-0.3, 0.1], [0.2, -0.7]]), fractions([[0.3, 1.1]]), fractions([[0.9], [-2.3]])
    A = F + L @ C
    assert not riccati(A, C, 3 * L @ L.T, [[3]], W12=3 * L).any()
    assert not discrete_riccati(A.T, C.T, 3 * L @ L.T, [[3]], N=3 * L).any()
    # Zero solves this one too, but does not stabilise.
    assert riccati([[2]], [[1]], [[1]], [[1]], W12=[[1]]).tolist() == [[2]]


def test_a_cross_term_can_leave_no_solution():
    # Once the part of the noise that is measured is taken out, an integrator without noise is left.
    with pytest.raises(NoSolutionError, match="imaginary axis"):
        riccati([[1]], [[1]], [[1]], [[1]], W12=[[1]])
    with pytest.raises(NoSolutionError, match="unit circle"):
        discrete_riccati([[2]], [[1]], [[1]], [[1]], N=[[1]])
    with pytest.raises(InputError, match=r"^N: must be 1×1"):
        discrete_riccati([[2]], [[1]], [[1]], [[1]], N=[[1, 0]])


def test_riccati_conventions_match_scipy():
    rng = np.random.default_rng(4)
    A, B, Q, R = rng.normal(size=(6, 6)), rng.normal(size=(6, 2)), covariance(rng, 6), covariance(rng, 2)
    assert riccati(A, B.T, Q, R) == pytest.approx(scipy.linalg.solve_continuous_are(A.T, B, Q, R), rel=1e-8)
    assert discrete_riccati(A, B, Q, R) == pytest.approx(
        scipy.linalg.solve_discrete_are(A, B, Q, R), rel=1e-8
    )
    N = rng.normal(size=(6, 2)) / 20
    continuous, discrete = scipy.linalg.solve_continuous_are, scipy.linalg.solve_discrete_are
    assert riccati(A, B.T, Q, R, W12=N) == pytest.approx(continuous(A.T, B, Q, R, s=N), rel=1e-8)
    assert discrete_riccati(A, B, Q, R, N=N) == pytest.approx(discrete(A, B, Q, R, s=N), rel=1e-8)


def test_an_unstable_mode_without_noise_gets_the_stabilising_root():
    assert riccati([[1]], [[1]], [[0]], [[1]], EXACT).tolist() == [[2]]
    assert discrete_riccati([[2]], [[1]], [[0]], [[1]], EXACT).tolist() == [[3]]


def test_discrete_riccati_takes_a_singular_input_weight():
    assert discrete_riccati([[2, 1], [0, 3]], np.eye(2), np.eye(2), np.zeros((2, 2))) == pytest.approx(
        np.eye(2)
    )


def test_an_irrational_solution_is_not_passed_off_as_exact():
    with pytest.raises(PrecisionError):
        riccati([[-1]], [[1]], [[1]], [[1]], EXACT)


@pytest.mark.parametrize(
    ("solve", "arguments", "cause"),
    [
        (lyapunov, ([[1, 5], [0, -1]], np.eye(2)), "sum to 0"),
        (discrete_lyapunov, ([[2, 5], [0, 0.5]], np.eye(2)), "multiply to 1"),
        (riccati, (np.diag([1, -1]), [[0, 1]], np.eye(2), [[1]]), "not detectable"),
        (riccati, ([[0, 1], [-1, 0]], [[1, 0]], np.zeros((2, 2)), [[1]]), "gets no noise"),
        (riccati, ([[-1]], [[1]], [[-2]], [[1]]), "imaginary axis"),
        (riccati, ([[-1]], [[1]], [[-1]], [[1]]), "imaginary axis"),
        (discrete_riccati, (np.diag([2, 0]), [[0], [1]], np.eye(2), [[1]]), "not stabilisable"),
        (discrete_riccati, ([[0.5]], [[1, 2]], [[1]], np.zeros((2, 2))), "neither effect nor cost"),
        (discrete_riccati, ([[-1]], [[1]], [[0]], [[1]]), "has no cost"),
        (discrete_riccati, ([[0.5]], [[1]], [[-1]], [[1]]), "unit circle"),
        (discrete_riccati, ([[0.5]], [[1]], [[0]], [[0]]), "pencil is singular"),
        # The cost sees (z − 1) / z², so it falls without end as a pole nears 1.
        (discrete_riccati, ([[0, 1], [0, 0]], [[0], [1]], [[1, -1], [-1, 1]], [[0]]), "unit circle"),
    ],
)
def test_refusals_name_their_cause(solve, arguments, cause):
    with pytest.raises(NoSolutionError, match=cause):
        solve(*arguments)


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        (([[1]], [[1, 2]], [[1]], [[1]]), "C"),
        (([[1]], [[1]], [[1]], [[0]]), "W2"),
        (([[1]], [[1]], np.eye(2), [[1]]), "W1"),
    ],
)
def test_bad_input_names_its_key(arguments, key):
    with pytest.raises(InputError, match=f"^{key}: "):
        riccati(*arguments)


def test_reported_hard_cases(shared_data):
    paths = sorted((shared_data / "cases").glob("*.json"))
    assert paths
    for path in paths:
        case = json.loads(path.read_text())
        solve, expected, _ = (
            getattr(reference, case.pop("operation")),
            case.pop("expected"),
            case.pop("source"),
        )
        if isinstance(expected, list):
            X = np.array(solve(**case, arithmetic=Balls(150)).tolist())
            assert all(
                abs(x - Fraction(e)).is_below(1e-30) for x, e in zip(X.flat, np.ravel(expected), strict=True)
            )
        elif expected.startswith("refusal"):
            with pytest.raises(NoSolutionError, match=r"singular|no noise"):
                solve(**case)
        elif expected.startswith("about"):
            assert solve(**case) == pytest.approx(5e292 * np.eye(2))
        else:
            A, C, W1, W2 = (np.array(case[key]) for key in ("A", "C", "W1", "W2"))
            assert solve(**case) == pytest.approx(scipy.linalg.solve_continuous_are(A.T, C.T, W1, W2))
