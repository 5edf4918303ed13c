"""Proofs in symbols, by the very functions that the numerics run."""

from lqcert.certify.symbolic.api import prove, prove_family, statements

__all__ = ["prove", "prove_family", "statements"]
