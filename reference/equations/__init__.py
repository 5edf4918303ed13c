"""Lyapunov and Riccati equations, in continuous and discrete time."""
