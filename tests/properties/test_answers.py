import json
from fractions import Fraction

import numpy as np
import pytest

from lqcert.conformance import assert_case
from lqcert.properties.answers import PASS_MARK, Case
from lqcert.properties.implementations import Scope
from lqcert.properties.registry import FUNCTIONS, all_checks
from lqcert.reference import EXACT, lyapunov
from lqcert.reference.arithmetic.noise import Noisy

U = 2.0**-53


def lyapunov_case(A):
    return Case(FUNCTIONS["lyapunov"], {"A": np.array(A, dtype=float), "W": np.eye(len(A))}, "given")


def test_verified_answers_are_the_exact_ones_rounded():
    for index in range(18):
        case = FUNCTIONS["lyapunov"].supply.case(FUNCTIONS["lyapunov"], 0, index, Scope())
        exact = np.array(lyapunov(case.inputs["A"], case.inputs["W"], EXACT).tolist(), dtype=Fraction)
        assert np.abs(case.verified[0] - exact.astype(float)).max() <= 2 * U * np.abs(exact).max()


def test_noise_follows_conditioning_and_precision():
    easy, hard = lyapunov_case([[-1, 1], [-1, -1]]), lyapunov_case([[-1e-6, 1], [-1, -1e-6]])
    assert U < easy.answer(U).target.relative_noise < 10 * U
    assert 1e5 * U < hard.answer(U).target.relative_noise < 1e7 * U
    ratio = easy.answer(2.0**-24).target.relative_noise / easy.answer(U).target.relative_noise
    assert ratio == pytest.approx(2.0**29, rel=0.2)


def test_a_swamped_or_missing_answer_is_no_answer():
    assert lyapunov_case([[-1e-6, 1], [-1, -1e-6]]).answer(2.0**-24) is None
    assert lyapunov_case([[0, 1], [-1, 0]]).verified is None
    with pytest.raises(AssertionError, match="inconclusive"):
        assert_case("scipy", "lyapunov.value", A=[[-1e-16, 1], [-1, -1e-16]], W=np.eye(2))


def test_noise_sees_cancellation_and_repeats():
    def level():
        noisy = Noisy()
        big = noisy.matrix(np.array([[1e8]]))
        return noisy.level(big + noisy.eye(1) - big, np.eye(1))

    assert 1e8 * U / 3 < level() == level() < 1e8 * U * 3


@pytest.mark.parametrize("function", [each for each in FUNCTIONS.values() if each.has_one_answer], ids=str)
def test_some_default_case_shows_a_bias_of_1e_12(function):
    def shows_it(case):
        answer = case.answer(U)
        return (
            answer and answer.target.ratio(case.inputs, [M * (1 + 1e-12) for M in answer.values]) > PASS_MARK
        )

    assert any(shows_it(function.supply.case(function, 0, index, Scope())) for index in range(288))


def test_each_public_kind_of_ill_posed_input_has_an_advisory(shared_data):
    for path in (shared_data / "cases").glob("*.json"):
        function = json.loads(path.read_text())["operation"]
        assert all_checks()[f"{function}.{path.stem.removeprefix(function + '_')}"].advisory
