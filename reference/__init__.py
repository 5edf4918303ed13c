"""Compute the answers: problems, arithmetics, matrix equations, losses, gradients and policy search.

`FLOAT64` and `EXACT` are the arithmetics of floats and of rationals. `METHODS` has the methods of `irpg`.
The names are listed in `__init__.pyi`, and each is loaded when it is first used.
"""

import lazy_loader

import lqcert.reports  # noqa: F401  (lets results display themselves in a notebook)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
