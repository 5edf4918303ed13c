"""LQR policy gradient."""
