"""Implementations to test, or to copy as the start of your own."""
