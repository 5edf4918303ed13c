"""Strategies, and the properties that every implementation must have."""
