"""Claims about LQR controllers."""
