"""The recursive Kalman filter, its smoother and likelihood, and the sampling of a continuous model."""
