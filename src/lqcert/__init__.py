"""Verified testing and certification for linear-quadratic estimation and control.

`lqcert.certify` proves claims about a filter or controller, `lqcert.conformance` tests an implementation,
and `lqcert.reference` computes the answers. This module imports none of them, so commands start quickly.

PYTEST_DONT_REWRITE keeps pytest from warning where this package was imported before it started.
"""

__version__ = "0.2.0"
