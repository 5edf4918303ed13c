"""Neural controllers for non-linear systems, trained by policy gradient. Needs JAX and optax."""

from lqcert.studies.nonlinear.task import Task
from lqcert.studies.nonlinear.training import Optimizer

__all__ = ["Optimizer", "Task"]
