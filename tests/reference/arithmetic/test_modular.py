import numpy as np
import pytest

from lqcert.reference.arithmetic import EXACT, MODULAR
from lqcert.reference.errors import SingularError


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("repeated", [None, [2] * 6, [2, 2, 2, 2, 3, 4]])
def test_a_sylvester_equation_modulo_the_prime_gives_the_image_of_the_exact_solution(discrete, repeated):
    rng = np.random.default_rng(0)
    A, W = rng.normal(size=(7, 7)), rng.normal(size=(7, 6))
    B = np.diag(repeated) / 8 if repeated else rng.normal(size=(6, 6))
    exact, image = (
        field.dynamics(field.matrix(A), discrete).sylvester(
            field.dynamics(field.matrix(B), discrete), field.matrix(W)
        )
        for field in (EXACT, MODULAR)
    )
    assert MODULAR.is_zero(MODULAR.matrix(exact) - image)


def test_a_singular_equation_has_no_image():
    dynamics = MODULAR.dynamics(MODULAR.matrix([[1, 5], [0, -1]]))
    with pytest.raises(SingularError):
        dynamics.lyapunov(MODULAR.eye(2))


def test_a_long_array_of_floats_keeps_each_exact_value():
    M = np.ldexp(np.random.default_rng(0).normal(size=(6, 7)), np.arange(-1080, 1020, 50).reshape(6, 7))
    assert EXACT.matrix(M).tolist() == M.tolist()
    assert MODULAR.is_zero(MODULAR.matrix(M) - MODULAR.matrix(M.tolist()))
