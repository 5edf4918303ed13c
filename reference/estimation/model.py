"""What depends on the plant alone, computed once and shared by all its filters."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lqcert.reference.arithmetic import FLOAT64, Arithmetic, Dynamics, Matrix, Scalar
from lqcert.reference.equations.riccati_equation import RiccatiEquation
from lqcert.reference.equations.solvers import kalman_covariance
from lqcert.reference.errors import NoSolutionError
from lqcert.reference.feedback import FeedbackMatrices, FeedbackProblem


class Realization(NamedTuple):
    """A filter, or a gradient with respect to one, as matrices of some arithmetic.

    The filter is x̂′ = `A_K` x̂ + `B_K` y, ẑ = `C_K` x̂. Unlike a `Filter` it is not validated, and in
    float64 its matrices may be stacks.

    >>> import numpy as np
    >>> from lqcert.reference import Realization
    >>> Realization(-np.eye(2), np.ones((2, 1)), np.eye(2)).B_K.shape
    (2, 1)
    """

    A_K: Matrix
    B_K: Matrix
    C_K: Matrix


class PlantMatrices(NamedTuple):
    """A plant that is not validated: a stack of float64 plants, or one whose entries are symbols."""

    A: Any
    C: Any
    W1: Any
    W2: Any
    G: Any
    discrete: bool = False


def similar(arithmetic: Arithmetic, K: Realization, S: Matrix) -> Realization:
    """(S A_K S⁻¹, S B_K, C_K S⁻¹): the same filter in another basis.

    The filter `K` and the invertible `S` hold matrices of `arithmetic`.

    >>> from lqcert.reference import FLOAT64, Realization, similar
    >>> one = FLOAT64.eye(1)
    >>> similar(FLOAT64, Realization(-one, one, one), 2 * one).C_K.tolist()
    [[0.5]]
    """
    inverse = arithmetic.inv(S)
    return Realization(S @ K.A_K @ inverse, S @ K.B_K, K.C_K @ inverse)


class PlantModel:
    """x′ = A x + w, y = C x + v, z = G x, with noise intensities W1 and W2, in one arithmetic.

    In discrete time x′ is the next state, and W1 and W2 are covariances per step. `plant` is a `Plant`,
    or a stack in `PlantMatrices`. Every formula runs in `arithmetic`.

    >>> from lqcert.reference import EXACT, Plant, PlantModel
    >>> print(PlantModel(Plant(A=-1, C=1, W1=3, W2=1), EXACT).optimal_loss)
    1
    """

    def __init__(self, plant: Any, arithmetic: Arithmetic = FLOAT64) -> None:
        self.plant = plant
        self.arithmetic = arithmetic
        self.discrete: bool = plant.discrete
        self.A, self.C, self.W1, self.W2, self.G = (
            arithmetic.matrix(M) for M in (plant.A, plant.C, plant.W1, plant.W2, plant.G)
        )
        self.W12 = None if (cross := getattr(plant, "W12", None)) is None else arithmetic.matrix(cross)
        self.riccati = RiccatiEquation(arithmetic, self.A, self.C, self.W1, self.W2, self.discrete, self.W12)
        self._feedback: dict[str, FeedbackProblem] = {}

    def realization(self, K: Any) -> Realization:
        """Anything with `A_K`, `B_K` and `C_K`, in this arithmetic."""
        matrix = self.arithmetic.matrix
        return Realization(matrix(K.A_K), matrix(K.B_K), matrix(K.C_K))

    def observer(self, L: Any, form: str = "predictor") -> Realization:
        """(A − L C, L, G). A filter gain predicts with A L."""
        L = self.arithmetic.matrix(L)
        if form == "filter":
            L = self.A @ L
        return Realization(self.A - L @ self.C, L, self.G)

    def feedback(self, form: str = "predictor") -> FeedbackProblem:
        """The feedback problem whose gain K = −Lᵀ has the cost that the observer gain L has as its loss."""
        if form not in self._feedback:
            self._feedback[form] = (_FilterGainProblem if form == "filter" else _PredictorProblem)(self)
        return self._feedback[form]

    def outputs(self, X: Matrix) -> Matrix:
        """G X Gᵀ."""
        return self.G @ X @ self.G.mT

    @cached_property
    def dynamics(self) -> Dynamics:
        return self.arithmetic.dynamics(self.A, self.discrete)

    @cached_property
    def adjoint(self) -> Dynamics:
        return self.dynamics.adjoint

    @cached_property
    def Sigma11(self) -> Matrix:
        """The covariance of the state."""
        if not np.all(self.dynamics.stable):
            raise NoSolutionError("A is not stable, so the state has no steady covariance")
        return self.dynamics.lyapunov(self.W1)

    @cached_property
    def state_measurement_covariance(self) -> Matrix:
        """Σ11 Cᵀ + W12, or A Σ11 Cᵀ + W12: all that a filter can learn about the state passes through it."""
        covariance = self.Sigma11 @ self.C.mT
        covariance = self.A @ covariance if self.discrete else covariance
        return covariance if self.W12 is None else covariance + self.W12

    @cached_property
    def measurement_covariance(self) -> Matrix:
        return self.riccati.innovation(self.Sigma11)

    @cached_property
    def output_covariance(self) -> Matrix:
        """G Σ11 Gᵀ, the error covariance of the zero filter."""
        return self.outputs(self.Sigma11)

    @cached_property
    def P(self) -> Matrix:
        """P*, the stabilising solution of the Riccati equation."""
        plant = self.plant
        matrices = (plant.A, plant.C, plant.W1, plant.W2)
        batch = np.broadcast_shapes(*(np.shape(M)[:-2] for M in matrices))
        if not batch:
            cross = getattr(plant, "W12", None)
            return kalman_covariance(*matrices, self.arithmetic, discrete=self.discrete, W12=cross)
        A, C, W1, W2 = (np.broadcast_to(M, batch + M.shape[-2:]) for M in matrices)
        members = [
            kalman_covariance(A[i], C[i], W1[i], W2[i], FLOAT64, discrete=self.discrete)
            for i in np.ndindex(batch)
        ]
        return np.array(members).reshape(A.shape)

    @cached_property
    def updated_P(self) -> Matrix:
        """In discrete time, the least error covariance once the current measurement is used too."""
        return self.P - self.riccati.update_gain(self.P) @ (self.C @ self.P)

    @cached_property
    def kalman_gain(self) -> Matrix:
        return self.riccati.gain(self.P)

    @cached_property
    def kalman_filter(self) -> Realization:
        """(A − L* C, L*, G)."""
        return self.observer(self.kalman_gain)

    @cached_property
    def optimal_error_covariance(self) -> Matrix:
        return self.outputs(self.P)

    @cached_property
    def optimal_loss(self) -> Scalar:
        """tr(G P* Gᵀ)."""
        return self.arithmetic.trace(self.optimal_error_covariance)

    @cached_property
    def Z(self) -> Matrix:
        """Z* = Σ11 − P*, the most covariance that any filter explains."""
        return self.Sigma11 - self.P

    def optimal_objective(self, lam: Any) -> Scalar:
        """min L_λ = tr(G P* Gᵀ) + λ tr(Z*⁻¹), which for λ > 0 needs Z* ≻ 0."""
        if not lam:
            return self.optimal_loss
        arithmetic = self.arithmetic
        return self.optimal_loss + arithmetic.trace(arithmetic.inv(self.Z)) * arithmetic.number(lam)


def transposed(plant: Any) -> FeedbackMatrices:
    """(Aᵀ, Cᵀ, W1, W2, W12) as (A, B, Q, R, N), with the rows of G as the initial states."""
    A, C = (M.mT if hasattr(M, "mT") else np.transpose(M) for M in (plant.A, plant.C))
    return FeedbackMatrices(A, C, plant.W1, plant.W2, plant.G, plant.discrete, getattr(plant, "W12", None))


class _PredictorProblem(FeedbackProblem):
    def __init__(self, model: PlantModel) -> None:
        super().__init__(transposed(model.plant), model.arithmetic)
        self._model = model

    @cached_property
    def solution(self) -> Matrix:
        return self._model.P


class _FilterGainProblem(_PredictorProblem):
    """After the update the error e obeys e⁺ = A e + w − L (C A e + C w + v), whose noises are correlated."""

    def __init__(self, model: PlantModel) -> None:
        if model.W12 is not None:
            raise NoSolutionError("with correlated noises, the gain of the update does not fix the filter")
        super().__init__(model)
        self._sensors, self.N = self.B, model.W1 @ model.C.mT
        self.B = model.arithmetic.exactly(lambda A, B: A @ B, self.A, self.B)
        self.R = model.W2 + model.C @ self.N

    def weight(self, K: Matrix) -> Matrix:
        """Joseph's form, which does not cancel when the sensors are precise."""
        kept = self.arithmetic.eye(K.shape[-1]) + self._sensors @ K
        return kept.mT @ self.Q @ kept + K.mT @ self._model.W2 @ K

    @property
    def sizing(self) -> FeedbackProblem:
        return self._model.feedback()

    @cached_property
    def solution(self) -> Matrix:
        return self._model.updated_P
