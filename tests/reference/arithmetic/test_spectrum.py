from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
from instances import exactly_stable

from lqcert.reference import EXACT
from lqcert.reference.arithmetic import spectrum


@pytest.mark.parametrize("bits", [(), (4,), (256,)])
@pytest.mark.parametrize("discrete", [False, True])
def test_stability_agrees_with_the_exact_lyapunov_test(monkeypatch, discrete, bits):
    monkeypatch.setattr(spectrum, "_BALL_BITS", bits)
    rng, answers = np.random.default_rng(0), []
    for n in [1, 2, 3, 4] * 60:
        A = rng.integers(-2, 3, (n, n)) / 2 - (not discrete) * np.eye(n)
        answers.append(spectrum.is_stable(EXACT.matrix(A), discrete))
        assert answers[-1] == exactly_stable(A, discrete)
    assert 40 < sum(answers) < 200


@pytest.mark.parametrize("discrete", [False, True])
def test_marginal_eigenvalues_are_found_among_mirrored_and_repeated_ones(discrete):
    def pair(a, b):
        return np.array([[a, b], [-b, a]], dtype=object)

    tiny = Fraction(1, 10**400)
    if discrete:
        marginal = [pair(Fraction(3, 5), Fraction(4, 5)), [[1]], [[-1]]]
        others = [pair(1, 1), pair(Fraction(1, 2), Fraction(1, 2)), [[1 + tiny]], [[1 / (1 + tiny)]], [[0]]]
    else:
        marginal = [pair(0, 3), [[0]]]
        others = [pair(tiny, 3), pair(-tiny, 3), [[10**300]], [[-(10**300)]]]
    for blocks in (others, 2 * others):
        assert not spectrum.has_marginal_eigenvalue(EXACT.matrix(scipy.linalg.block_diag(*blocks)), discrete)
        for block in marginal:
            for extra in ([block], [block, block]):
                A = scipy.linalg.block_diag(*blocks, *extra)
                assert spectrum.has_marginal_eigenvalue(EXACT.matrix(A), discrete)
