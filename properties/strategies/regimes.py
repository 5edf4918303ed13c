"""Regimes that real use meets and random entries do not, in which shortcuts and guards go wrong."""

from contextlib import suppress

import numpy as np

from lqcert.properties.strategies.choices import TENTHS, Choose, matrix
from lqcert.properties.strategies.dynamics import Shape
from lqcert.reference.arithmetic import FLOAT64, Floats
from lqcert.reference.control import LQRMatrices
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.estimation import FilterEvaluation, PlantMatrices, PlantModel, Realization, similar


def off_symmetry(choose: Choose, A: Floats) -> Floats:
    """A symmetric A is often moved by less than `allclose` sees. Its eigenvalues move no further."""
    if len(A) > 1 and np.array_equal(A, A.T) and choose((False, True, True)):
        return A + 1e-9 * np.triu(matrix(choose, len(A), len(A), TENTHS[1:]), 1)
    return A


def with_sensor_units(choose: Choose, shape: Shape, plant: PlantMatrices) -> PlantMatrices:
    """The same plant, with its last sensor read in a far larger unit."""
    scales = np.ones((len(plant.C), 1))
    scales[-1] = 2.0 ** -(choose((0, 2, 4, 4)) * shape.bits // 3)
    return plant._replace(C=plant.C * scales, W2=plant.W2 * scales * scales.T)


def with_faint_noise(choose: Choose, shape: Shape, plant: PlantMatrices) -> PlantMatrices:
    """A stable plant that is barely disturbed, so that P is near the thresholds that code cleans up with."""
    return plant._replace(W1=plant.W1 * 2.0 ** -(3 * shape.bits + choose((0, 1, 2, 3))))


def nearly_reconditioned(choose: Choose, plant: PlantMatrices, K: Realization) -> Realization:
    """An equivalent filter whose Σ22 is near I, as it is in the middle of a run."""
    n = K.A_K.shape[0]
    basis = np.eye(n) + choose((1e-2, 1e-4, 1e-6, 1e-9)) * matrix(choose, n, n, TENTHS[1:]) / n
    with np.errstate(all="ignore"), suppress(NoSolutionError):
        moved = similar(FLOAT64, FilterEvaluation(PlantModel(plant), K).reconditioned(), basis)
        if all(np.isfinite(FLOAT64.matrix(M)).all() for M in moved):
            return moved
    return K


def delay_ring(choose: Choose, problem: LQRMatrices) -> LQRMatrices:
    """A damped shift with a cost on one state, so that at K = 0 free steps come between costly ones."""
    identity = np.eye(len(problem.A))
    return problem._replace(
        A=choose((0.5, 0.9)) * np.roll(identity, 1, axis=0),
        Q=np.diag(identity[choose((0, min(2, len(identity) - 1)))]),
        initial_states=identity[:1],
    )
