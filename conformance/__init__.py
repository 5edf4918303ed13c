"""Testing an implementation against verified answers: from Python, from pytest, or in any language.

pytest loads this package in every run, so it imports nothing until one of its names is used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
