"""Output estimation: the loss, the regulariser, their gradients and the Kalman filter, in any arithmetic."""

from lqcert.reference.estimation.filters import FilterEvaluation
from lqcert.reference.estimation.gains import GainEvaluation
from lqcert.reference.estimation.model import PlantMatrices, PlantModel, Realization, similar

__all__ = ["FilterEvaluation", "GainEvaluation", "PlantMatrices", "PlantModel", "Realization", "similar"]
