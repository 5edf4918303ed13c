"""What is said of any steady-state gain, on the one feedback problem. An observer gain is its transpose."""
