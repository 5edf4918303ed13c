"""Arithmetics."""
