"""Lyapunov and Riccati equations, in continuous and discrete time."""

from lqcert.reference.equations.solvers import (
    discrete_lyapunov,
    discrete_riccati,
    kalman_covariance,
    lyapunov,
    riccati,
)

__all__ = ["discrete_lyapunov", "discrete_riccati", "kalman_covariance", "lyapunov", "riccati"]
