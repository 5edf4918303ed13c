"""LQR problems and their controllers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lqcert.properties.strategies.choices import (
    QUARTERS,
    Choose,
    definite_matrix,
    matrix,
    nonzero_matrix,
    semidefinite_matrix,
)
from lqcert.properties.strategies.dynamics import Shape, stable_matrix
from lqcert.properties.strategies.estimation import is_stable
from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.control import LQRMatrices
from lqcert.reference.estimation import PlantMatrices, PlantModel

HORIZONS = (1, 2, 0, 3, math.inf, 5, 8, math.inf, 13, 30, math.inf, 70, 4, 260)
# Up to this horizon a closed loop may be unstable, and its cost stays far from overflow.
SHORT_HORIZON = 8


def controlled_problem(
    choose: Choose, shape: Shape, horizons: Sequence[float] = HORIZONS
) -> tuple[LQRMatrices, Floats]:
    """A problem, and a K whose closed loop A + B K is a stable matrix of the family. A need not be stable."""
    n, m = shape.n, choose((1, 2, 3, shape.n, shape.n + 1))
    B = np.eye(n) if m == n and choose((True, False)) else nonzero_matrix(choose, n, m)
    K = matrix(choose, m, n) * choose((0.0, 1.0, 0.5, 0.25, 0.5, 0.25))
    A = np.round(stable_matrix(choose, shape._replace(discrete=True)) - B @ K, 13)
    Q = choose((definite_matrix, definite_matrix, semidefinite_matrix))(choose, n)
    weight = choose((None, definite_matrix, definite_matrix, definite_matrix, semidefinite_matrix))
    R = weight(choose, m) if weight else np.zeros((m, m))
    return LQRMatrices(A, B, Q, R, choose(horizons), initial_states(choose, n, n + 2)), K


def initial_states(choose: Choose, n: int, most: int) -> Floats:
    """Unit vectors, or any rows. These are exact, so that dependent ones are exactly so."""
    count = choose(range(1, most + 1))
    if count <= n and choose((True, False, False)):
        return np.eye(count, n)
    return nonzero_matrix(choose, count, n, QUARTERS)


def stabilising_controller(choose: Choose, problem: Any) -> Floats:
    """For a stabilisable problem: the LQR gain of unit weights, disturbed as far as stays stable."""
    A, B = (np.asarray(M, dtype=float) for M in (problem.A, problem.B))
    n, m = B.shape
    dual = PlantModel(PlantMatrices(A.T, B.T, np.eye(n), np.eye(m), np.eye(n), discrete=True))
    K = -FLOAT64.matrix(dual.kalman_gain).T
    change = matrix(choose, m, n) / 4
    while not is_stable(A + B @ (K + change), discrete=True):
        change /= 4
    return K + change
