"""The same problem in other units. Powers of two change no digit, so the two are exactly equivalent."""

import numpy as np
from instances import fractions

# These speak of the range of float32, of decimals, or of lengths and angles in the coordinates given.
ABOUT_COORDINATES = {
    "optimal_float32",
    "optimal_rounded",
    "stable_rounded",
    "optimal_fixed_point",
    "bound_4_1_as_printed",
    "extrapolates",
    "exploration_floor",
    "agrees_with_baseline",
}


def in_other_units(entries, rng, spread=100):
    """The entries with each state, input, measurement and output, and the cost, times its own 2^k."""

    def exponents(key, axis=0):
        size = np.shape(entries[key])[axis] if key in entries else 0
        extreme = rng.random(size) < 0.3
        return np.where(extreme, rng.choice([-spread, spread], size), rng.integers(-spread, spread + 1, size))

    x, xi, u, y, z = exponents("A"), exponents("A_K"), exponents("B", 1), exponents("C"), exponents("G")
    cost = rng.integers(-spread, spread + 1)
    rows_and_columns = {
        "A": (x, -x),
        "B": (x, -u),
        "C": (y, -x),
        "G": (z, -x),
        "W1": (x, x),
        "W2": (y, y),
        "W12": (x, y),
        "N": (cost - x, -u),
        "Sigma0": (x, x),
        "P": (cost - x, -x) if "R" in entries else (x, x),
        "Q": (cost - x, -x),
        "R": (cost - u, -u),
        "initial_states": (np.zeros(1, dtype=int), x),
        "K": (u, -x),
        "L_predictor": (x, -y),
        "L_filter": (x, -y),
        "A_K": (xi, -xi),
        "B_K": (xi, -y),
        "C_K": (u if "R" in entries else z, -xi),
    }
    return {
        key: value if np.ndim(value) == 0 else _scaled(value, np.add.outer(*rows_and_columns[key]))
        for key, value in entries.items()
    }


def _scaled(M, exponents):
    if M.dtype == object:
        return fractions(M) * fractions(np.ldexp(1.0, exponents))
    scaled = np.ldexp(M.astype(float), exponents)
    assert (np.ldexp(scaled, -exponents) == M).all(), "the change of units was not exact"
    return scaled
