"""Claims, their proofs and certificates."""
