"""Built-in implementations."""
