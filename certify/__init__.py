"""Prove or refute claims about a plant, filter, gain or controller, and recheck the certificates.

The names are listed in `__init__.pyi`, and each is loaded when it is first used.
"""

import lazy_loader

import lqcert.reports  # noqa: F401  (lets results display themselves in a notebook)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
