"""Systems and policies, and how they are read from files and objects."""

from lqcert.reference.problems.parts import Controller, Filter, Gain, LQRProblem, Plant, Problem

__all__ = ["Controller", "Filter", "Gain", "LQRProblem", "Plant", "Problem"]
