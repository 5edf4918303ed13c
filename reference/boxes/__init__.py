"""Stability and loss for every plant in a box, by Lyapunov functions that are polynomials."""
