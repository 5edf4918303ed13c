"""Models and measurements for recursive filters."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np
from scipy.linalg import block_diag

from lqcert.properties.signatures import Inputs
from lqcert.properties.strategies.choices import (
    TENTHS,
    Choose,
    definite_matrix,
    matrix,
    nonzero_matrix,
    semidefinite_matrix,
    units,
)
from lqcert.properties.strategies.dynamics import Shape, destabilised, stable_matrix
from lqcert.reference.arithmetic import Floats
from lqcert.reference.recursive.filtering import VARYING

LENGTHS = (1, 2, 3, 3, 4, 5, 6, 10)
LONG = 300
STEPS = (1.0, 0.5, 0.1, 2.0, 0.25)
_MOST_SENSORS = 4


def chains(choose: Choose, n: int) -> list[int]:
    """How many derivatives a tracker follows along each of its axes."""
    length = choose((2, 3))
    return [min(length, n - start) for start in range(0, n, length)]


def tracker(lengths: list[int], dt: float) -> Inputs:
    """A and W1 for chains of integrators whose last members are driven by white noise."""
    A, W1 = [], []
    for n in lengths:
        A.append(sum(np.eye(n, k=k) * dt**k / math.factorial(k) for k in range(n)))
        depth = np.arange(n)[::-1]
        weights, powers = np.array([1 / math.factorial(k) for k in depth]), depth + depth[:, None] + 1
        W1.append(
            [[float(f"{x:.6g}") for x in row] for row in np.outer(weights, weights) * dt**powers / powers]
        )
    return {"A": np.round(block_diag(*A), 6), "W1": block_diag(*W1)}


def _positions(choose: Choose, shape: Shape, lengths: list[int]) -> Floats:
    """A sensor for each position. Code of a fixed size gets as many of them as fit, and then others."""
    C = block_diag(*(np.eye(1, n) for n in lengths))[: shape.m]
    return (
        np.vstack([C, nonzero_matrix(choose, shape.m - len(C), shape.n)])
        if shape.m and len(C) < shape.m
        else C
    )


def _oscillators(choose: Choose, n: int, radius: float) -> Floats:
    angles = choose((1.0, 0.6, 0.3)) + 1.2 * np.arange(n // 2)
    turns = [np.array([[math.cos(a), math.sin(a)], [-math.sin(a), math.cos(a)]]) for a in angles]
    return np.round(radius * block_diag(*turns, np.eye(n % 2)), 3)


def _covariance(choose: Choose, n: int) -> Floats:
    """Multiples of the identity are common, as code often takes a number for them."""
    return (definite_matrix(choose, n) if choose((False, True, True, True, True)) else np.eye(n)) * choose(
        (1.0, 1.0, 0.5, 4.0, 0.125)
    )


def _plain_model(choose: Choose, shape: Shape, m: int) -> Inputs:
    n = shape.n
    return {
        "A": stable_matrix(choose, shape._replace(discrete=True)),
        "B": np.zeros((n, shape.k or 1)),
        "C": nonzero_matrix(choose, m, n),
        "W1": _covariance(choose, n),
        "W2": _covariance(choose, m),
        "x0": matrix(choose, n, 1),
        "P0": _covariance(choose, n),
    }


def _model(choose: Choose, shape: Shape) -> Inputs:
    n, hard = shape.n, shape.family not in ("benign", "badly_scaled")
    kind = "stable" if hard else choose(("stable", "tracker", "unstable", "marginal", "stable"))
    lengths = chains(choose, n) if kind == "tracker" else []
    m = shape.m or len(lengths) or min(choose((1, 2, 3, n, n + 1)), _MOST_SENSORS)
    model = _plain_model(choose, shape if hard else shape.benign, m)
    if lengths:
        model |= tracker(lengths, choose(STEPS)) | {"C": _positions(choose, shape, lengths)}
    elif kind == "unstable":
        model["A"] = destabilised(choose, model["A"], discrete=True)
    elif kind == "marginal":
        model["A"] = _oscillators(choose, n, 1) if choose((False, True)) else np.eye(n)
    if hard:
        # A wide or a narrow prior, a sharp or a dull sensor, or a plant that is barely disturbed.
        key, power = choose((("P0", 0), ("P0", 1), ("W2", -1), ("W1", -2), ("W2", 1), ("P0", -1)))
        model[key] = model[key] * 2.0 ** (power * (shape.bits + choose((0, -2, shape.bits // 3))))
    return model


def _measurements(choose: Choose, shape: Shape, length: int, m: int) -> Floats:
    y = matrix(choose, length, m)
    oddity = choose(("none", "none", "none", "zero", "outlier", "repeat"))
    if oddity != "none":
        t = choose(range(length))
        y[t] = {"zero": 0, "outlier": y[t] * 2.0**shape.bits, "repeat": y[t - 1]}[oddity]
    return y


def _with_inputs(choose: Choose, shape: Shape, run: Inputs) -> Inputs:
    k = shape.k or choose((1, 2, 3))
    return {"B": nonzero_matrix(choose, shape.n, k), "u": nonzero_matrix(choose, len(run["y"]), k)}


def _time_varying(choose: Choose, shape: Shape, run: Inputs) -> Inputs:
    times = range(len(run["y"]))
    if choose((False, False, True)):
        # A tracker that is sampled irregularly.
        lengths = chains(choose, shape.n)
        steps = [tracker(lengths, choose(STEPS)) for _ in times]
        return {key: np.array([step[key] for step in steps]) for key in ("A", "W1")}

    def varied(key: str) -> Floats:
        M = run[key]
        rows = np.array([[choose((1.0, 0.5, -1.0, 0.75, 1.25))] for _ in M])
        return M * (rows * rows.T) if key in ("W1", "W2") else M * rows + 0.0

    keys = choose((("A",), VARYING, ("A", "W1"), ("W1",), ("C",), ("W2",), ("C", "W2"), ("A", "B"), VARYING))
    return {key: np.array([varied(key) for _ in times]) for key in keys}


def _missing(choose: Choose, shape: Shape, run: Inputs) -> Inputs:
    y, t = run["y"].copy(), choose(range(len(run["y"])))
    if choose((False, False, False, True)):
        gap = 2 * shape.bits
        u = np.resize(run["u"], (len(y) + gap, run["u"].shape[1]))
        return {"y": np.insert(y, [t] * gap, np.nan, axis=0), "u": u}
    y[[s == t or choose((False, False, True)) for s in range(len(y))]] = np.nan
    return {"y": y}


def _partly_missing(choose: Choose, shape: Shape, run: Inputs) -> Inputs:
    m = shape.m or max(run["y"].shape[1], choose((2, 3)))
    y = matrix(choose, len(run["y"]), m)
    first = choose(range(len(y)))
    for t, row in enumerate(y):
        if t == first or choose((False, True)):
            row[(choose(range(m)) + np.arange(choose(range(1, m)))) % m] = np.nan
    more = {"C": nonzero_matrix(choose, m, shape.n), "W2": _covariance(choose, m)}
    return {"y": y} | (more if m > len(run["C"]) else {})


# In an order in which none undoes another.
FEATURES: dict[str, Callable[[Choose, Shape, Inputs], Inputs]] = {
    "inputs": _with_inputs,
    "partly_missing": _partly_missing,
    "missing": _missing,
    "time_varying": _time_varying,
}


def _in_other_units(choose: Choose, shape: Shape, run: Inputs) -> Inputs:
    """All states are tiny or huge, and so are all measurements. Within each, the units differ less."""
    states, sensors = (
        units(choose, size, choose((0, shape.bits // 3)))[:, None]
        * 2.0 ** (choose((0, -5, 5)) * shape.bits // 2)
        for size in (shape.n, run["y"].shape[1])
    )
    factors = {
        "A": states / states.T,
        "B": states,
        "C": sensors / states.T,
        "W1": states * states.T,
        "W2": sensors * sensors.T,
        "x0": states,
        "P0": states * states.T,
        "y": sensors.T,
    }
    return {key: run[key] * factor for key, factor in factors.items()}


def filter_run(
    choose: Choose,
    shape: Shape,
    features: Collection[str] = (),
    lengths: Sequence[int] = LENGTHS,
    singular: Collection[str] = (),
) -> Inputs:
    """A model with y and u. It has all the `features`, and the covariances named in `singular` are so."""
    run = _model(choose, shape)
    for key in singular:
        zero = shape.n == 1 or choose((False, False, True))
        run[key] = np.zeros((shape.n, shape.n)) if zero else semidefinite_matrix(choose, shape.n)
    length = max(choose(lengths), 2 if features else 1)
    run |= {"y": _measurements(choose, shape, length, len(run["C"])), "u": np.zeros((length, shape.k or 1))}
    for name, add in FEATURES.items():
        if name in features:
            run |= add(choose, shape, run)
    return run | _in_other_units(choose, shape, run) if shape.family == "badly_scaled" else run


def long_run(choose: Choose, shape: Shape) -> Inputs:
    """A well-conditioned model, on which nothing but a drift can go wrong. Errors grow where det A > 1."""
    n, m = shape.n, shape.m or (shape.n + 1) // 2
    run = _plain_model(choose, shape.benign, m) | {"C": matrix(choose, m, n, TENTHS[1:])}
    if shape.family in ("stiff", "jordan"):
        lengths = chains(choose, n)
        run |= tracker(lengths, choose(STEPS[:2])) | {"C": _positions(choose, shape, lengths)}
        run["W2"] = _covariance(choose, len(run["C"]))
        if shape.family == "stiff":
            # The covariance is still falling at the end, which shows code that freezes its gain.
            run["W1"] *= 2.0 ** -(12 + shape.bits)
    elif shape.family in ("benign", "lightly_damped"):
        run["A"] = _oscillators(choose, n, choose((1.2, 1.3, 1.15)) if shape.family == "benign" else 1)
    pattern = nonzero_matrix(choose, 7, len(run["C"]))
    return run | {"y": np.resize(pattern, (LONG, len(run["C"]))), "u": np.zeros((LONG, shape.k or 1))}
