"""The keys of a problem file, and their other spellings."""

import re

from lqcert.reference.problems.parts import Filter, LQRProblem, Plant

FILTER_KEYS = Filter.MATRICES
GAIN_KEYS = ("L", "L_predictor", "L_filter")
POLICY_KEYS = (*FILTER_KEYS, *GAIN_KEYS, "K")
FEEDTHROUGH_KEYS = ("D", "D_K")
PLANT_KEYS = (*Plant.MATRICES, "B_w", "Q_w", "dt", *FILTER_KEYS, *GAIN_KEYS, *FEEDTHROUGH_KEYS)
LQR_KEYS = (*LQRProblem.MATRICES, "horizon", "dt", "K", *FEEDTHROUGH_KEYS)
KEYS = frozenset((*PLANT_KEYS, *LQR_KEYS))
MEANINGS = {
    "A": "the state matrix",
    "B": "the input matrix",
    "C": "the measurement matrix",
    "W1": "the process noise covariance",
    "W2": "the measurement noise covariance",
    "Q": "the state weight",
    "R": "the input weight",
    "Q_w": "the covariance of the noise that enters through B_w",
    "dt": "the sampling time, without which the regulator could be in continuous time",
    **dict.fromkeys(FILTER_KEYS, "part of the filter, which is A_K, B_K and C_K"),
}


def plain(name: str) -> str:
    return re.sub(r"[\s_\-{}]", "", name).lower().replace("₁", "1").replace("₂", "2")


# Single letters keep their case: g, k and l are more often gravity, a stiffness and a length.
_SPELLINGS = {plain(key): key for key in KEYS if len(key) > 1} | {"ts": "dt"}
PLAIN_KEYS = frozenset((*map(plain, KEYS), *_SPELLINGS))


def canonical(name: str) -> str | None:
    """The key that `name` spells, as `Ak`, `A_k` and `AK` spell A_K."""
    name = name.strip()
    return name if name in KEYS else _SPELLINGS.get(plain(name))
