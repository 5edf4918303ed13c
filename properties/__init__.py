"""Hypothesis strategies for linear-quadratic problems, and the properties that implementations must have.

The strategies are public, and `FAMILIES` names the kinds of dynamics that they draw. The properties are run
through `lqcert.conformance`. Names load on first use, so that a child process starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
