"""Claims about an LQG problem and its controller."""
