"""What the answer is: problems, arithmetics, matrix equations and output estimation."""

from lqcert.reference.arithmetic import EXACT, FLOAT64, Ball, Balls, Multiprecision
from lqcert.reference.equations import discrete_lyapunov, discrete_riccati, lyapunov, riccati
from lqcert.reference.errors import NoSolutionError, PrecisionError
from lqcert.reference.estimation import FilterEvaluation, GainEvaluation, PlantModel, Realization, similar
from lqcert.reference.loading import as_problem
from lqcert.reference.problems import Controller, Filter, Gain, LQRProblem, Plant, Problem

__all__ = [
    "EXACT",
    "FLOAT64",
    "Ball",
    "Balls",
    "Controller",
    "Filter",
    "FilterEvaluation",
    "Gain",
    "GainEvaluation",
    "LQRProblem",
    "Multiprecision",
    "NoSolutionError",
    "Plant",
    "PlantModel",
    "PrecisionError",
    "Problem",
    "Realization",
    "as_problem",
    "discrete_lyapunov",
    "discrete_riccati",
    "lyapunov",
    "riccati",
    "similar",
]
