"""Systems and policies, and how they are read from files and objects."""

from lqcert.reference.problems.parts import Controller, Filter, Gain, LQRProblem, Plant
from lqcert.reference.problems.problem import Policy, Problem, System

__all__ = ["Controller", "Filter", "Gain", "LQRProblem", "Plant", "Policy", "Problem", "System"]
