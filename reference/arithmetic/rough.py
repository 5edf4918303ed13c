"""A float64 matrix with a proved bound on the norm of its error: enough to check a witness that has room.

A sum of n products, in any order and rounding mode, errs by at most about n 2⁻⁵² times their total size,
and by Cauchy–Schwarz those sums have a norm of at most ‖A‖ ‖B‖. `_TINY` covers underflow. An overflow makes
the bounds infinite or NaN, and then they prove nothing.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from lqcert.reference.arithmetic.magnitudes import Doubles

_ROUNDING, _TINY = 2.0**-52, 2.0**-400
# It covers the rounding of the bounds themselves.
_SLACK = 1 + 2.0**-20


class Rough:
    """All matrices within a Frobenius distance `error` of `values`."""

    def __init__(self, values: Doubles, error: float = 0.0) -> None:
        self.values, self.error, self.shape = values, error * _SLACK, values.shape

    @classmethod
    def of_limbs(cls, balls: Any) -> "Rough":
        def unscaled(values: Doubles, exponent: int) -> "Rough":
            return cls(np.ldexp(values, max(-4000, min(exponent, 4000))))

        middle = unscaled(balls.middle.floats, balls.middle.exponent)
        radius = unscaled(*balls.radius).norm if balls.radius else 0
        return cls(middle.values, middle.norm * 2.0**-44 + radius + _TINY)

    @cached_property
    def norm(self) -> float:
        """At least the norm of each of the matrices."""
        entries = self.values.ravel("K")
        return (math.sqrt(entries @ entries) + self.error + _TINY) * _SLACK

    @property
    def mT(self) -> "Rough":
        return Rough(self.values.T, self.error)

    def __add__(self, other: "Rough") -> "Rough":
        return Rough(self.values + other.values, self.error + other.error + self._lost_with(other))

    def __sub__(self, other: "Rough") -> "Rough":
        return Rough(self.values - other.values, self.error + other.error + self._lost_with(other))

    def _lost_with(self, other: "Rough") -> float:
        return (self.norm + other.norm) * _ROUNDING

    def __matmul__(self, other: "Rough") -> "Rough":
        rounding = self.norm * other.norm * (self.shape[1] * _ROUNDING) + _TINY
        return Rough(self.values @ other.values, self.error * other.norm + self.norm * other.error + rounding)
