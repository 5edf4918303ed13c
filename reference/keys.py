"""The keys of a problem file: their other spellings, and the names that must not go unread."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from lqcert.formats.errors import InputError
from lqcert.formats.literals import Identity, matrix_entries
from lqcert.reference.problems import Filter, LQRProblem, Plant, sampling_time

FILTER_KEYS = Filter.MATRICES
GAIN_KEYS = ("L", "L_predictor", "L_filter")
FEEDTHROUGH_KEYS = ("D", "D_K")
KEYS = frozenset((*Plant.MATRICES, *LQRProblem.MATRICES, *FILTER_KEYS, *GAIN_KEYS, *FEEDTHROUGH_KEYS)) | {
    "B_w",
    "Q_w",
    "K",
    "horizon",
    "dt",
}


def _plain(name: str) -> str:
    return re.sub(r"[\s_\-{}]", "", name).lower().replace("₁", "1").replace("₂", "2")


# Single letters keep their case: g, k and l are more often gravity, a stiffness and a length.
_SPELLINGS = {_plain(key): key for key in KEYS if len(key) > 1} | {"ts": "dt"}

_FILTER_ENDING = "(f|k.|.k|kf|hat|filt|filter|est|obs|kal|kalman|k(old|new|opt|star|final))"
# Names that can only be a slip for a key.
_SLIPS = {
    Plant: {
        **{key: key[0].lower() + _FILTER_ENDING for key in (*FILTER_KEYS, "D_K")},
        "W1": "w1[^2]|w[li]",
        "W2": "w2[^1]",
    },
    LQRProblem: {"horizon": "hori?[sz]i?o?n?s?|horizon."},
}
# Names that other programs use. They count only where the key itself is absent.
_SYNONYMS = {
    Plant: {
        "A": "a|f|phi|ad|arr0",
        "C": "c|h|cd",
        "W1": "q|qn|qd|w|w1.*|processnoise.*",
        "W2": "r|rn|rd|v|rv|w2.*|(measurement|sensor)noise.*",
        "G": "g|cz|gz|g[0-9]",
        "dt": "tsamp(le)?|sampl(e|ing)(time|period|interval|rate)|timestep|deltat|dts|(is)?discrete",
    },
    LQRProblem: {
        "A": "a|ad|arr0",
        "B": "b|bd",
        "Q": "q",
        "R": "r",
        "horizon": "h|n|t|steps|.*horizon.*",
        "initial_states": "s|x0s?|xinit|states|(init|inti|start|train).*(state|cond).*",
    },
}
_POLICY = r"[kl].?|[kl](inf|ss|opt|star|lqr|lqe|kal|kalman|pred\w*|filt\w*|gain)|m|mx|.*gain.*|kest|kalmf"
_POLICY += "|filters?|controllers?|policy|policies|arr[0-9]+"


def canonical(name: str) -> str | None:
    """The key that `name` spells, as `Ak`, `A_k` and `AK` spell A_K."""
    name = name.strip()
    return name if name in KEYS else _SPELLINGS.get(_plain(name))


def stand_in(key: str, names: Collection[str], kind: type[Plant | LQRProblem]) -> str | None:
    """The one of `names` that was probably meant for `key`."""
    patterns = (_SLIPS[kind].get(key), _SYNONYMS[kind].get(key))
    matches = (
        name for pattern in patterns if pattern for name in names if re.fullmatch(pattern, _plain(name))
    )
    return next(matches, None)


def objection(
    name: str, value: Any, system: Plant | LQRProblem, read: Collection[str], unread: Collection[str]
) -> str | None:
    """Why the entry `name` cannot just be left unused, with the remedy; None if it can."""
    kind, shape = type(system), _shape(value)
    has_policy = any(key in read for key in ("K", "A_K", *GAIN_KEYS))
    meant = [key for key, pattern in _SLIPS[kind].items() if re.fullmatch(pattern, _plain(name))]
    if kind is Plant and "dt" not in read and _implies_discrete_time(name, value):
        return "is not read, so the plant would be taken as continuous; give dt beside A, or remove this"
    if name == "form" and "L" in read:
        return "is not a key; name the gain L_predictor or L_filter instead"
    if kind is Plant and not has_policy and _begins_a_realisation(name, unread):
        meant.append("A_K")
    optional = "G" if kind is Plant else "initial_states"
    # S is also the usual name of a Riccati solution.
    could_fit = shape is not None and system.n in shape and (name, shape) != ("S", (system.n, system.n))
    if optional not in read and could_fit and stand_in(optional, [name], kind):
        meant.append(optional)
    if meant:
        return f"is not a key, and looks like {meant[0]}; rename it to {meant[0]}, or remove it"
    if not has_policy and _may_be_policy(name, shape, system.n * system.m):
        key = "L (the gain in A - L C; a filter is A_K, B_K and C_K)" if kind is Plant else "K (u = K x)"
        return f"is not read, so it would go unchecked; name it {key}, or remove it"
    return None if shape is None else _unsupported(name, value, shape, system)


def _implies_discrete_time(name: str, value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(canonical(str(key)) == "dt" and _is_nonzero(item) for key, item in value.items())
    return stand_in("dt", [name], Plant) is not None and _is_nonzero(value)


def _is_nonzero(dt: Any) -> bool:
    try:
        return sampling_time(dt) != 0
    except InputError:
        return True


def _begins_a_realisation(name: str, names: Collection[str]) -> bool:
    """As Ac does beside Bc and Cc, and kf_A beside kf_B and kf_C."""
    places = [at for at, letter in enumerate(name) if letter == "A"]
    return any(all(name[:at] + letter + name[at + 1 :] in names for letter in "BC") for at in places)


def _unsupported(name: str, value: Any, shape: tuple[int, ...], system: Plant | LQRProblem) -> str | None:
    """Terms of the wider problem that lqcert does not solve, under their usual names."""
    n, plain = system.n, _plain(name)
    entries = matrix_entries(value)
    matrix = entries.of_size(n) if isinstance(entries, Identity) else entries
    if not matrix.any():
        return None
    if plain in ("nn", "w12", "w21") or (name == "N" and matrix.size > 1 and system.m in (*shape, 1)):
        return (
            "looks like a cross term, which is not supported; absorb it into A and the weights, or remove it"
        )
    if name == "E" and n > 1 and shape == (n, n) and not np.array_equal(matrix, np.eye(n)):
        return "looks like a descriptor matrix, which is not supported; give E⁻¹ A as A, and remove E"
    if isinstance(system, LQRProblem) and re.fullmatch("q(f|n|t|h|final|terminal)|discount.*", plain):
        return "looks like a terminal weight or a discount, which is not supported; remove it"
    return None


def _may_be_policy(name: str, shape: tuple[int, ...] | None, size: int) -> bool:
    if not re.fullmatch(_POLICY, _plain(name)):
        return False
    if name in ("K", *GAIN_KEYS) and shape not in ((), (1,), (1, 1)):
        return True
    if shape is None:
        return len(name) > 2
    return int(np.prod(shape)) == size and (size > 1 or name in ("K", *GAIN_KEYS) or len(name) > 2)


def _shape(value: Any) -> tuple[int, ...] | None:
    try:
        entries = matrix_entries(value)
    except InputError:
        return None
    return () if isinstance(entries, Identity) else entries.shape
