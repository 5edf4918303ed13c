"""LQR policy gradient: the cost, its gradient and the extrapolation error, in any arithmetic."""

from lqcert.reference.control.controllers import ControllerEvaluation
from lqcert.reference.control.fixed_step import policy_gradient
from lqcert.reference.control.model import LQRMatrices, LQRModel, stack_problems
from lqcert.reference.control.systems import identity_system, random_systems, shift_system

__all__ = [
    "ControllerEvaluation",
    "LQRMatrices",
    "LQRModel",
    "identity_system",
    "policy_gradient",
    "random_systems",
    "shift_system",
    "stack_problems",
]
