"""What the answer is."""
