"""Claims about every plant in a box, for any subject that says what its loop does."""
