"""Steady-state feedback u = K x, in either time domain. An observer gain is its transpose."""

from lqcert.reference.feedback.evaluation import FeedbackEvaluation
from lqcert.reference.feedback.problem import FeedbackMatrices, FeedbackProblem

__all__ = ["FeedbackEvaluation", "FeedbackMatrices", "FeedbackProblem"]
