"""Descent with a line search on any landscape, which every policy search shares."""
