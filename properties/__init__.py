"""Hypothesis strategies for linear-quadratic problems, and the properties that implementations must have.

The strategies are public. The properties, in `registry`, are run through `lqcert.conformance`.
"""

from lqcert.properties.strategies.drawn import (
    controllers,
    detectable_plants,
    filters,
    lqr_problems,
    plants,
    similarity_transforms,
    stable_matrices,
)
from lqcert.properties.strategies.dynamics import FAMILIES

__all__ = [
    "FAMILIES",
    "controllers",
    "detectable_plants",
    "filters",
    "lqr_problems",
    "plants",
    "similarity_transforms",
    "stable_matrices",
]
