"""Linear-quadratic-Gaussian control: the cost of a dynamic controller, its gradient and the optimum."""

from lqcert.reference.lqg.evaluation import LQGEvaluation
from lqcert.reference.lqg.model import LQGMatrices, LQGModel
from lqcert.reference.lqg.problem import LQGProblem

__all__ = ["LQGEvaluation", "LQGMatrices", "LQGModel", "LQGProblem"]
