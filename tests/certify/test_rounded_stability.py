"""A design that its own number format breaks is not good."""

import pytest

from lqcert.certify import InputError, certify, verify

REGULATOR = {"A": "2/5", "B": 1, "Q": "1/25", "R": 4, "dt": 0, "K": -(0.4 + 0.17**0.5)}
LOOP = {"A": 0.4, "B": 1, "dt": 0, "K": -0.45}
OBSERVER = {"A": 0.1, "C": 1, "W1": 0.03, "W2": 1, "L": 0.3}


@pytest.mark.parametrize(
    ("problem", "fine", "broken"),
    [
        (LOOP, {"decimals": 2}, {"decimals": 0}),
        (LOOP | {"K": -9}, {"fixed_point": "Q5.3"}, {"fixed_point": "Q4.4"}),
        (
            LOOP | {"C": 1, "L": 3},
            {"fixed_point": "Q3.4", "decimals": 2},
            {"fixed_point": "Q3.4", "decimals": 0},
        ),
        (REGULATOR | {"B": 2, "R": 16, "K": REGULATOR["K"] / 2}, {"decimals": 1}, {"decimals": 0}),
        (OBSERVER, {"fixed_point": "Q1.3"}, {"fixed_point": "Q2.0"}),
    ],
)
def test_rounding_must_keep_it_stable(problem, fine, broken):
    good, bad = certify(problem, **fine), certify(problem, **broken)
    assert good and good.verdict("stable_rounded") == "proved" and verify(good)
    assert not bad and bad.verdict("stable_rounded") == "refuted" and verify(bad)


def test_initial_states_of_zero_would_make_any_gain_optimal():
    with pytest.raises(InputError, match="cost nothing"):
        certify(REGULATOR, K=-50, initial_states=[[0]])


def test_a_speck_of_feedthrough_is_named():
    gain = (5**0.5 - 1) / 2
    problem = {"A": 1, "B": 1, "C": 1, "Q": 1, "R": 1, "W1": 1, "W2": 1, "dt": 1}
    controller = {"A_K": 1 - 2 * gain, "B_K": gain, "C_K": -gain}
    assert certify(problem, controller)
    assert certify(problem, controller, D_K=1e-17).claims["optimal"]["slips"] == ["feedthrough"]
