"""The formulas for an observer gain. They use the error dynamics alone, so the plant need not be stable."""

from typing import Any

from lqcert.reference.arithmetic import Matrix, Scalar
from lqcert.reference.estimation.model import PlantModel
from lqcert.reference.feedback import FeedbackEvaluation


class GainEvaluation:
    """The observer x̂′ = A x̂ + L (y − C x̂), whose error has the dynamics F = A − L C.

    `model` is a `PlantModel`, and `L` the gain. With `form="filter"`, L is the gain of the measurement
    update x̂ ← x̂ + L (y − C x̂) in discrete time. Then the error is that after the update, and
    F = (I − L C) A. `feedback` evaluates the transposed problem at K = −Lᵀ.

    >>> from lqcert.reference import GainEvaluation, Plant, PlantModel
    >>> model = PlantModel(Plant(A=[[-1]], C=[[1]], W1=[[3]], W2=[[1]], dt=0))
    >>> float(GainEvaluation(model, [[3]]).loss), float(model.optimal_loss)
    (1.5, 1.0)
    """

    def __init__(self, model: PlantModel, L: Any, form: str = "predictor") -> None:
        self.model, self.arithmetic = model, model.arithmetic
        self.L = self.arithmetic.matrix(L)
        self.feedback = FeedbackEvaluation(
            model.feedback(form), self.arithmetic.exactly(lambda L: -L.mT, self.L)
        )

    @property
    def stable(self) -> Any:
        return self.feedback.stable

    @property
    def X(self) -> Matrix:
        """The covariance of x − x̂."""
        return self.feedback.P

    @property
    def error_covariance(self) -> Matrix:
        return self.model.outputs(self.X)

    @property
    def loss(self) -> Scalar:
        """tr(G X Gᵀ)."""
        return self.feedback.cost

    def gradient(self) -> Matrix:
        return -self.feedback.gradient.mT
