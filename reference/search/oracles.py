"""All that IR-PG may learn of a plant: for a filter of its choice, the loss, the covariance and gradients."""

import copy
from abc import ABC, abstractmethod
from typing import Any, Protocol

import numpy as np

from lqcert.reference.arithmetic import Arithmetic, Matrix, Scalar
from lqcert.reference.descent.landscape import Members
from lqcert.reference.estimation import FilterEvaluation, PlantModel, Realization


class Answers(Protocol):
    """The paper's Eval and Grad, of the loss and of functions of the covariance, at one filter or a stack."""

    @property
    def loss(self) -> Scalar: ...

    @property
    def regularizer(self) -> Scalar: ...

    @property
    def covariance(self) -> tuple[Matrix, Matrix]:
        """Σ12 and Σ22."""

    def gradient(self, lam: Any = 0) -> Realization: ...


class Oracle(ABC):
    """`shapes` are those of A_K, B_K and C_K, and `batch` is that of a stack of plants."""

    noisy = False

    def __init__(self, model: PlantModel) -> None:
        self.arithmetic: Arithmetic = model.arithmetic
        self._model, self.discrete = model, model.discrete
        (m, n), p = model.C.shape[-2:], model.G.shape[-2]
        self.shapes = (n, n), (n, m), (p, n)
        matrices = model.A, model.C, model.W1, model.W2, model.G
        self.batch = np.broadcast_shapes(*(M.shape[:-2] for M in matrices))

    @abstractmethod
    def ask(self, K: Realization, members: Members | None = None) -> Answers:
        """`members` picks from a stack of plants the one for each filter."""

    def inputs(self, answers: Answers) -> tuple[Matrix, Matrix]:
        """What a filter sees of its own input y: E[y x̂ᵀ], and y's covariance or its noise's intensity."""
        raise NotImplementedError("this oracle does not serve the Gauss–Newton method")


class ExactOracle(Oracle):
    """Answers from the Lyapunov equations, in the model's arithmetic."""

    def __init__(self, model: PlantModel) -> None:
        super().__init__(model)
        # Computed once for the whole stack, and from then on only indexed.
        _ = model.state_measurement_covariance, model.measurement_covariance, model.output_covariance

    def ask(self, K: Realization, members: Members | None = None) -> FilterEvaluation:
        if not self.batch or members is None or np.array_equal(members, np.arange(self.batch[0])):
            return FilterEvaluation(self._model, K)
        return FilterEvaluation(self._members(members), K)

    def inputs(self, answers: Answers) -> tuple[Matrix, Matrix]:
        return self._model.C @ answers.covariance[0], self._model.measurement_covariance

    def _members(self, members: Members) -> PlantModel:
        """As much of the model of these plants as the loss, the regulariser and their gradients need."""
        model = copy.copy(self._model)
        for name, value in vars(self._model).items():
            if isinstance(value, np.ndarray) and value.ndim == 3:
                setattr(model, name, value.take(members, axis=0))
        if len(model.A.shape) == 3:
            model.dynamics = self.arithmetic.dynamics(model.A, model.discrete)
            model.adjoint = model.dynamics.adjoint
        return model
