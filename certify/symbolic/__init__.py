"""Identities proved by sympy."""
