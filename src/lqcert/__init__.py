"""Verified testing and certification for linear-quadratic estimation and control.

`lqcert.certify` proves claims about a filter or controller, `lqcert.conformance` tests an implementation,
and `lqcert.reference` computes the answers. This module imports none of them, so commands start quickly.
"""

__version__ = "0.1.0"
