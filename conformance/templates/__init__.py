"""Starter adapters and workers."""
