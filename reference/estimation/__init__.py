"""Output estimation."""
