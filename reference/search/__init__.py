"""Policy search: descent with a line search, IR-PG and its oracles, and `solve`."""

from lqcert.reference.descent.history import Stop
from lqcert.reference.search.solution import Solution
from lqcert.reference.search.solving import Unfinished, solve

__all__ = ["Solution", "Stop", "Unfinished", "solve"]
