import flint
import mpmath
import numpy as np
import pytest

from lqcert.formats.errors import InputError
from lqcert.formats.numbers import exact_array
from lqcert.reference.arithmetic.ball import Ball
from lqcert.reference.arithmetic.balls import Balls
from lqcert.reference.problems import LQRProblem

UNITS = [2.0 ** np.array(powers) for powers in ([0, 0], [100, -100], [-100, 0], [100, 100], [-100, -100])]


def is_read(Q="I", initial_states=None):
    try:
        LQRProblem(np.eye(2), "I", Q, "I", 3, initial_states)
    except InputError:
        return False
    return True


@pytest.mark.parametrize(
    ("Q", "is_good"),
    [
        ([[1, 0.1], [0.1 + 1e-15, 1]], True),
        ([[1, 0.1], [0.1 + 1e-7, 1]], False),
        ([[1, 0.5], [0.5 + 2**-23, 1]], True),
        ([[1, 1], [1, 1 - 1e-12]], True),
        ([[1, 1], [1, 1 - 1e-4]], False),
        ([[1, 0], [0, 0]], True),
        ([[1, 0], [0, -1e-30]], False),
        ([[1, 1e-30], [1e-30, 0]], False),
    ],
)
def test_units_do_not_decide_whether_a_weight_is_read(Q, is_good):
    assert {is_read(Q=np.outer(unit, unit) * Q) for unit in UNITS} == {is_good}


@pytest.mark.parametrize(("states", "is_good"), [([[1, 1], [0, 1]], True), ([[0.1, 0.3], [1, 3]], False)])
def test_units_do_not_decide_whether_initial_states_are_read(states, is_good):
    assert {is_read(initial_states=unit * states) for unit in UNITS} == {is_good}


def test_a_ball_never_loses_its_radius():
    wide = flint.arb(1, 0.5)
    ours = Ball(wide, 53)
    balls = [wide, flint.arb_mat([[wide]]), flint.acb(1, flint.arb(0, 1)), ours, Balls(53).matrix([[ours]])]
    for value in (*balls, mpmath.iv.mpf([1, 2]), mpmath.iv.matrix([[mpmath.iv.mpf([1, 2])]])):
        with pytest.raises(InputError, match="range of numbers"):
            exact_array(value)
    assert exact_array([flint.arb(0.1), mpmath.iv.mpf(0.1), Ball.of(0.1, 53)]).tolist() == [[0.1] * 3]
