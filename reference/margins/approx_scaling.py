"""Suggests the scaling D that makes ‖D (T + ½ I) D⁻¹‖∞ least, and that peak. It proves nothing."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.arithmetic.approx_schur import approx_balancing
from lqcert.reference.errors import EffortError
from lqcert.reference.margins.transfer import Transfer

_GRID = 80
_ZOOMS, _ZOOM_POINTS, _PEAKS = 7, 9, 3
_SHARPNESS = (16, 256)  # powers of the norms that stand in for the maximum
_MOST_LOG_SCALE = 14
_WIDTH = 1e-8
_WIDENINGS = (_WIDTH, 1e-6, 1e-3, 1, 1e3, 1e12, 1e60, 1e280)


def approx_scaling(transfer: Transfer) -> tuple[list[float], float]:
    """The squares of D's entries, and the margin that they seem to give."""
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, OverflowError):
        response, grid = _response(transfer)
        samples = response(grid)
        logs = _unit_free_logs(transfer, samples)
        logs += _best_logs(_scaled(samples, logs))
        weights = np.exp(2 * (logs - logs.mean()))
        margin = 1 / _peak(lambda w: np.linalg.svdvals(_scaled(response(w), logs))[:, 0], grid)
        if all(0 < number < np.inf for number in (*weights, margin)):
            return weights.tolist(), margin
    return [1.0] * transfer.inputs, 1.0


def bracket(holds: Callable[[Fraction], bool], guess: float) -> list[float]:
    """Two close numbers, of which only the first `holds`. A poor guess costs more tests, and no digits."""
    low = next((x for step in _WIDENINGS if (x := guess / (1 + step)) and holds(Fraction(x))), None)
    if low is None:
        raise EffortError("the margin for all inputs is below the range of float64")
    # No margin is above 2, as T vanishes at infinity.
    high = next(x for step in _WIDENINGS if not holds(Fraction(x := min(guess * (1 + step), 3))))
    while high > low * (1 + 3 * _WIDTH) and low < (middle := low**0.5 * high**0.5) < high:
        low, high = (middle, high) if holds(Fraction(middle)) else (low, middle)
    return [low, high]


def _response(transfer: Transfer) -> tuple[Callable[[Floats], NDArray[Any]], Floats]:
    """T + ½ I as a function of the frequency, in radians per sample if discrete; and frequencies to try."""
    loop, m = transfer.loop, transfer.inputs
    F, B, C = map(FLOAT64.matrix, (loop.F, loop.B[:, :m], loop.control))
    units = np.exp2(approx_balancing(F))
    F, B, C = F * units / units[:, None], B / units[:, None], C * units
    if not loop.discrete:  # the unit of time changes no peak
        F, B = F / np.abs(F).max(), B / np.abs(F).max()
    poles = np.linalg.eigvals(F).astype(complex)

    def response(w: Floats) -> NDArray[Any]:
        s = np.exp(1j * w) if loop.discrete else 1j * w
        return C @ np.linalg.solve(s[:, None, None] * np.eye(len(F)) - F, B[None]) + np.eye(m) / 2

    poles = np.append(np.log(poles[poles != 0]), np.pi) if loop.discrete else poles
    sizes = np.abs(poles[poles != 0]) if poles.any() else np.ones(1)
    last = np.pi if loop.discrete else 30 * sizes.max()
    evenly = np.linspace(0, last, _GRID // 2) if loop.discrete else np.array([0, last * 1e9])
    grid = np.concatenate([evenly, np.geomspace(sizes.min() / 30, last, _GRID), np.abs(poles.imag)])
    return response, np.unique(grid)


def _scaled(samples: NDArray[Any], logs: Floats) -> NDArray[Any]:
    return samples * np.exp(logs[:, None] - logs)


def _unit_free_logs(transfer: Transfer, samples: NDArray[Any]) -> Floats:
    """The scaling that brings the couplings closest to 1. It undoes any change of the inputs' units."""
    m, sizes = transfer.inputs, np.abs(samples).max(axis=0)
    coupled = np.array([[i != j and transfer.numerator(i, j) != 0 for j in range(m)] for i in range(m)])
    samples[:, ~coupled & ~np.eye(m, dtype=bool)] = 0
    rows, columns = np.nonzero(coupled & (sizes > 0))
    return np.linalg.lstsq(np.eye(m)[rows] - np.eye(m)[columns], -np.log(sizes[rows, columns]))[0]


def _best_logs(samples: NDArray[Any]) -> Floats:
    """The peak is convex in the logarithms of D."""
    from scipy.optimize import minimize

    def soft_peak(logs: Floats, power: int) -> tuple[float, Floats]:
        left, values, right = np.linalg.svd(_scaled(samples, logs))
        shares = (values / values.max()) ** power
        slope = np.einsum("wik,wk->i", np.abs(left) ** 2 - np.abs(right.mT) ** 2, shares) / shares.sum()
        return np.log(values.max()) + np.log(shares.sum()) / power, slope

    logs = np.zeros(samples.shape[1])
    limits = [(-_MOST_LOG_SCALE, _MOST_LOG_SCALE)] * len(logs)
    for power in _SHARPNESS:
        logs = minimize(soft_peak, logs, (power,), "L-BFGS-B", True, bounds=limits, options={"maxiter": 30}).x
    return logs


def _peak(gain: Callable[[Floats], Floats], grid: Floats) -> float:
    gains = gain(grid)
    padded = np.pad(gains, 1)
    tops = np.flatnonzero((gains >= padded[:-2]) & (gains >= padded[2:]))
    peak = gains.max()
    for top in tops[np.argsort(-gains[tops])][:_PEAKS]:
        near, best = grid, top
        for _ in range(_ZOOMS):
            left, right = near[max(best - 1, 0)], near[min(best + 1, len(near) - 1)]
            near = np.union1d(*(np.linspace(near[best], end, _ZOOM_POINTS) for end in (left, right)))
            best = np.argmax(values := gain(near))
        peak = max(peak, values[best])
    return float(peak)
