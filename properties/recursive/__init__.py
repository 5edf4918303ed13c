"""What the checks of recursive filters need: the filter as people write it, its slips, and judges of runs."""
