"""Neural controllers for non-linear systems."""
