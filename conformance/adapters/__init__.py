"""Implementations to test, or to copy as the start of your own. Each imports its library when it is loaded."""
