"""python-control's solvers and gains, through Slycot or through SciPy."""

from typing import Any

import control
import numpy as np

Array = Any

_UNSCALED = "Slycot's Riccati solvers lose digits, or give up, where B or the weights are far from 1"
# Each pattern stands for the checks `scale` and `structure`.
_SLYCOT_FAILURES = dict.fromkeys(("*riccati.s[ct]*", "*_gain.s[ct]*"), _UNSCALED)


class Control:
    """`method` is "slycot" or "scipy"; by default python-control takes Slycot if it is installed."""

    LQCERT: dict[str, Any] = {"conventions": ["u=-Kx"], "features": ["cross_terms"]}  # noqa: RUF012

    def __init__(self, method: str | None = None) -> None:
        self._method = method
        if control.exception.slycot_check() and method != "scipy":
            self.LQCERT = self.LQCERT | {"known_failures": _SLYCOT_FAILURES}

    def lyapunov(self, A: Array, W: Array) -> Array:
        return control.lyap(A, W, method=self._method)

    def discrete_lyapunov(self, A: Array, W: Array) -> Array:
        return control.dlyap(A, W, method=self._method)

    def riccati(self, A: Array, C: Array, W1: Array, W2: Array, W12: Array = None) -> Array:
        return control.care(A.T, C.T, W1, W2, W12, method=self._method)[0]

    def discrete_riccati(self, A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
        return control.dare(A, B, Q, R, N, method=self._method)[0]

    def kalman_gain(self, A: Array, C: Array, W1: Array, W2: Array) -> Array:
        return control.lqe(A, np.eye(len(A)), C, W1, W2, method=self._method)[0]

    def discrete_predictor_gain(self, A: Array, C: Array, W1: Array, W2: Array) -> Array:
        """Unlike MATLAB's, python-control's `dlqe` returns the predictor gain."""
        return control.dlqe(A, np.eye(len(A)), C, W1, W2, method=self._method)[0]

    def lqr_gain(self, A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
        return control.lqr(A, B, Q, R, *[N] * (N is not None), method=self._method)[0]

    def discrete_lqr_gain(self, A: Array, B: Array, Q: Array, R: Array, N: Array = None) -> Array:
        return control.dlqr(A, B, Q, R, *[N] * (N is not None), method=self._method)[0]
