"""Linear algebra with proofs: definiteness, eigenvalues, ranks and subspaces."""
