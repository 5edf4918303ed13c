"""Hypothesis strategies for linear-quadratic problems, and the properties that implementations must have.

The strategies are public. The properties, in `registry`, are run through `lqcert.conformance`.
The strategies load on first use, so that the process of the code under test starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    return getattr(
        import_module(f"{__name__}.strategies.{'dynamics' if name == 'FAMILIES' else 'drawn'}"), name
    )
